"""`auto` beside DaL on the four plain tables, and the honesty of its intervals and reported errors.

python benchmarks/learning_tables.py [--seeds 30] [--interval-seeds 10]
"""

import argparse
import csv
from statistics import geometric_mean

import numpy as np
from _common import data_dir, table

from perfluence.learning.evaluation.scores import score
from perfluence.learning.examples import Examples
from perfluence.learning.model import fit
from perfluence.learning.validation import Accuracy
from perfluence.session.api.load import load


def replay(data, n, seeds, interval_seeds):
    """The mean error on the other rows; and, of the first seeds, coverage and reported / true error."""
    population, errors, coverages, ratios = Examples.of(data), [], [], []
    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(len(data))
        if seed >= interval_seeds:  # the same predictor, without the cost of explaining it
            errors.append(score(population, order[:n], "auto", {}, seed).unseen)
            continue
        model, others = fit(data.take(order[:n]), seed=seed), population.take(order[n:])
        predicted, low, high = model.predict(others.codes)
        errors.append(Accuracy.of(others.values, predicted).value)
        coverages.append(np.mean((low <= others.values) & (others.values <= high)))
        ratios.append(model.error.value / errors[-1])
    return np.mean(errors), 100 * np.mean(coverages), ratios


def rows(seeds, interval_seeds, summary):
    with (data_dir() / "tables" / "published-errors.csv").open() as file:
        cases = list(csv.DictReader(file))
    for case in cases:
        data = load(data_dir() / "tables" / f"{case['table']}.csv")
        assert len(data.distinct[0]) == len(data), "a row must be a configuration"
        error, coverage, ratios = replay(data, int(case["train_size"]), seeds, interval_seeds)
        share = error / float(case["dal_mean"])
        summary.append((share, coverage, ratios))
        name = case["table"].removesuffix("_AllNumeric")
        published = case["dal_mean"], case["deepperf_mean"]
        yield (
            name,
            case["train_size"],
            f"{error:.2f}",
            *published,
            f"{share:.2f}",
            f"{coverage:.1f}",
            f"{np.median(ratios):.2f}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--interval-seeds", type=int, default=10)
    arguments = parser.parse_args()
    summary = []
    header = ["table", "n", "auto (%)", "DaL", "DeepPerf", "auto / DaL", "in interval (%)", "reported / true"]
    table(header, rows(arguments.seeds, arguments.interval_seeds, summary))
    shares, coverages, ratios = zip(*summary, strict=True)
    factors = np.exp(np.abs(np.log(np.concatenate(ratios))))
    figures = [
        ("error / DaL's, geometric mean", f"{geometric_mean(shares):.2f}"),
        ("cases lower than DaL", f"{sum(share < 1 for share in shares)} of {len(shares)}"),
        ("unseen values in the 90 % interval", f"{np.mean(coverages):.1f} %"),
        ("factor between reported and true error, median fit", f"{np.median(factors):.2f}"),
    ]
    table(["figure", "measured"], figures)


if __name__ == "__main__":
    main()
