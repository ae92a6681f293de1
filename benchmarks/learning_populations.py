"""`auto` sampling and the `auto` learner on the seven measured systems, at the dissertation's sizes.

python benchmarks/learning_populations.py [--seeds 10] [--large-seeds 3] [--systems x264,LLVM]
"""

import argparse

import numpy as np
from _common import table
from _populations import populations

from perfluence import sampling
from perfluence.learning.evaluation.scores import score
from perfluence.learning.examples import Examples
from perfluence.spaces.rows import find_rows

# From this size on a replay is slow, and its error hardly depends on the seed.
LARGE = 400


def replay(population, n, seeds):
    """The mean error on the whole population, and on the configurations outside the sample."""
    scores = []
    for seed in range(seeds):
        rows = find_rows(sampling.draw(population.space, "auto", n=n, seed=seed).codes, population.codes)
        assert rows.min() >= 0, "every valid configuration was measured"
        scores.append(score(population, rows, "auto", {}, seed)[:2])
    return np.mean(scores, axis=0)


def rows(arguments):
    errors = []
    for name, data, sizes in populations(arguments.systems):
        population = Examples.of(data)
        errors.append(
            [replay(population, n, arguments.seeds if n < LARGE else arguments.large_seeds) for n in sizes]
        )
        yield name, " / ".join(map(str, sizes)), *cells(errors[-1])
    yield "**mean**", "", *cells(np.mean(errors, axis=0))


def cells(errors):
    return [f"{whole:.2f} ({unseen:.2f})" for whole, unseen in errors]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--large-seeds", type=int, default=3)
    parser.add_argument("--systems", default="")
    arguments = parser.parse_args()
    print("Mean error in per cent over the whole population; over the unseen rows in brackets.\n")
    table(["system", "sizes", "first size", "second size", "third size"], rows(arguments))


if __name__ == "__main__":
    main()
