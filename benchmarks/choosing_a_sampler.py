"""Which sampler to choose: each one's error and CPU time on the seven fully measured systems together.

python benchmarks/choosing_a_sampler.py [--seeds 10] [--systems x264,LLVM] [--learners gp,influence]
"""

import argparse
import statistics

from _common import table
from _populations import populations

import perfluence

STRATEGIES = ("auto", "random", "diversified", "distance", "random-solver", "t-wise", "solver")
SIZES = (30, 100)


def arms(result, strategy, n):
    """One for each system."""
    every = (arm for system in result["systems"] for arm in system["results"])
    return [arm for arm in every if (arm["strategy"], arm["n"]) == (strategy, n)]


def cell(result, strategy, n):
    """The geometric mean over the systems; bold for the leader, and for those that it is not shown to beat."""
    text = f"{statistics.geometric_mean(arm['mean'] for arm in arms(result, strategy, n)):.1f} %"
    (tests,) = (each for each in result["tests"] if each["n"] == n)
    return f"**{text}**" if any(arm["strategy"] == strategy for arm in tests["contenders"]) else text


def seconds(result, strategy):
    return max(arm["sampling_seconds"] for arm in arms(result, strategy, SIZES[-1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--systems", default="")
    parser.add_argument("--learners", default="gp,influence")
    arguments = parser.parse_args()
    systems, results = [each.data for each in populations(arguments.systems)], {}
    for learner in arguments.learners.split(","):
        found = perfluence.evaluate(
            systems,
            strategies=STRATEGIES,
            learners=learner,
            n=SIZES,
            seeds=arguments.seeds,
            seed=1,
            times=not results,
        )
        print(found, end="\n\n", flush=True)
        results[learner] = found.to_json()
    timed = next(iter(results.values()))
    table(
        ["strategy", *(f"`{learner}`, n = {n}" for learner in results for n in SIZES), "most CPU time"],
        (
            [
                f"`{name}`",
                *(cell(each, name, n) for each in results.values() for n in SIZES),
                f"{seconds(timed, name):.2f} s",
            ]
            for name in STRATEGIES
        ),
    )


if __name__ == "__main__":
    main()
