"""Table 3.3 of the dissertation again: the `influence` learner after six sampling strategies.

python benchmarks/dissertation_table.py [--seeds 10] [--systems x264,LLVM]

The authors count a sample with the round that is best on the whole population. In some of their runs every error,
in learning too, leaves out the values below 1, and in others it does not. So the table is given under both of
their rules, and scored plainly: every value, and the last round.
"""

import argparse
import sys
import time

import numpy as np
from _common import table
from _populations import populations

from perfluence.learning.evaluation.replay import Replay
from perfluence.learning.examples import Examples
from perfluence.regression.forward_selection import Rules, design, select_forward

STRATEGIES = ("t-wise", "solver", "random-solver", "distance", "diversified", "random")
SCORINGS = ("Best round, values from 1 up", "Best round, every value", "Last round, every value")
# The rules of the original runs.
RULES = Rules(stop_error=10, min_gain=0.25, max_rounds=70, max_order=100, backward=False, size_penalty=True)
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


def weights(values, least):
    """Absolute residuals times these sum to the error, in per cent, on the values from `least` up."""
    counted = values >= least
    return 100 * counted / values / max(counted.sum(), 1)


def errors_by_round(whole, rows, least):
    """On the whole population. Values below `least` count in no error, in learning either."""
    space, codes, y = whole.space, np.asfortranarray(whole.codes[rows]), whole.values[rows]
    terms = select_forward(space, codes, y, RULES, weights(y, least))
    columns, rounds = design(space, codes, terms), np.zeros((len(terms), len(terms)))
    for at in range(len(terms)):
        rounds[at, : at + 1] = np.linalg.lstsq(columns[:, : at + 1], y)[0]
    everywhere = np.asfortranarray(whole.codes)
    # The base alone is no round, unless no term was found.
    predicted = rounds[len(terms) > 1 :] @ np.array([term.column(space, everywhere) for term in terms])
    return np.abs(predicted - whole.values) @ weights(whole.values, least)


def errors(whole, rows):
    """Of one sample, under each of the SCORINGS."""
    every = errors_by_round(whole, rows, 0)
    from_one = every if whole.values.min() >= 1 else errors_by_round(whole, rows, 1)
    return from_one.min(), every.min(), every[-1]


def cells(population, seeds):
    """Mean errors: sizes × strategies × scorings."""
    replay = Replay(Examples.of(population.data))

    def cell(strategy, t):
        # t-wise has a size of its own; the others get that of the original t-wise sample.
        n = None if strategy == "t-wise" else population.sizes[t - 1]
        samples = (replay.draw(strategy, n, t, seed) for seed in range(1, seeds + 1))
        return np.mean([errors(replay.population, rows) for rows in samples], axis=0)

    return np.array([[cell(strategy, t) for strategy in STRATEGIES] for t in (1, 2, 3)])


def rows(sizes, ours):
    published = {name: np.array(PUBLISHED[name].split(), float).reshape(-1, 3).T for name in ours}
    lines = [(name, sizes[name], ours[name], published[name]) for name in ours]
    means = (np.mean(list(each.values()), axis=0) for each in (ours, published))
    for name, labels, here, there in [*lines, ("**mean**", ("t = 1", "t = 2", "t = 3"), *means)]:
        for label, *pairs in zip(labels, here, there, strict=True):
            yield name, label, *(f"{a:.1f} ({b:.1f})" for a, b in zip(*pairs, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--systems", default="")
    arguments = parser.parse_args()
    sizes, measured = {}, {}
    for population in populations(arguments.systems):
        sizes[population.name], measured[population.name] = (
            population.sizes,
            cells(population, arguments.seeds),
        )
        print(f"{population.name} is done after {time.process_time():.0f} s of CPU", file=sys.stderr)
    for at, title in enumerate(SCORINGS):
        print(f"{title}: mean error in per cent over the whole population; the published cell in brackets.\n")
        table(
            ["system", "n", *STRATEGIES],
            rows(sizes, {name: each[..., at] for name, each in measured.items()}),
        )


if __name__ == "__main__":
    main()
