"""Table 3.3 of the dissertation again: the `influence` learner after six sampling strategies.

python benchmarks/dissertation_table.py [--seeds 10] [--systems x264,LLVM]
"""

import argparse
import statistics

from _common import table
from _populations import populations

from perfluence.learning.evaluation.api import evaluate

STRATEGIES = ("t-wise", "solver", "random-solver", "distance", "diversified", "random")
# The rules of the original runs.
SETTINGS = {"stop_error": 10, "min_gain": 0.25, "max_rounds": 70, "backward": False}
# Mean errors in per cent from Table 3.3: for each strategy in turn, at the three sizes.
PUBLISHED = {
    "BerkeleyDBC": "122.9 29.0 26.5  49.5 46.8 42.0  45.1 46.1 18.1  320.0 75.1 15.0  237.0 12.7 9.3  121.3 39.1 12.2",
    "Dune": "15.5 12.5 11.4  23.6 15.1 11.8  43.3 16.8 11.2  24.4 15.2 11.4  21.5 11.8 11.0  17.6 11.5 11.3",
    "JavaGC": "36.7 32.1 23.7  54.2 59.3 35.8  41.9 37.8 30.2  72.9 43.8 28.2  56.0 29.9 13.2  55.8 13.9 12.3",
    "LLVM": "6.2 6.2 5.8  9.5 5.5 5.2  5.6 5.2 5.4  5.8 5.2 5.3  5.9 5.3 5.2  5.6 5.2 5.2",
    "lrzip": "27.2 28.2 13.4  47.3 27.3 23.9  91.5 36.0 25.0  162.5 39.7 21.9  134.2 25.1 18.2  62.7 18.3 15.6",
    "VP9": "100.3 96.3 45.3  413.0 224.2 80.8  470.2 89.1 94.5  721.9 125.0 84.5  189.8 66.5 32.0  80.6 27.2 23.3",
    "x264": "20.9 11.9 10.9  26.2 40.4 42.2  18.5 22.2 33.2  14.7 10.0 9.4  12.6 8.8 9.0  13.5 9.2 9.1",
}


def cell(population, strategy, t, seeds):
    # t-wise has a size of its own; the others get that of the original t-wise sample.
    n = f"t{t}" if strategy == "t-wise" else population.sizes[t - 1]
    replay = evaluate(
        population.data, strategies=strategy, learners="influence", n=n, seeds=seeds, settings=SETTINGS
    )
    return replay.evaluation.results[0].mean


def rows(systems, seeds):
    cells = {t: [] for t in (1, 2, 3)}
    for population in populations(systems):
        published = list(map(float, PUBLISHED[population.name].split()))
        for t, earlier in cells.items():
            pairs = [
                (cell(population, s, t, seeds), published[3 * at + t - 1]) for at, s in enumerate(STRATEGIES)
            ]
            earlier.append(pairs)
            yield (
                population.name,
                population.sizes[t - 1],
                *(f"{ours:.1f} ({theirs})" for ours, theirs in pairs),
            )
    for t, all_pairs in cells.items():
        means = [map(statistics.mean, zip(*column, strict=True)) for column in zip(*all_pairs, strict=True)]
        yield "**mean**", f"t = {t}", *(f"{ours:.1f} ({theirs:.1f})" for ours, theirs in means)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--systems", default="")
    arguments = parser.parse_args()
    print("Mean error in per cent over the whole population; the published cell in brackets.\n")
    table(["system", "n", *STRATEGIES], rows(arguments.systems, arguments.seeds))


if __name__ == "__main__":
    main()
