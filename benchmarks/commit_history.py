"""Backtests of commit forecasts: on the PACE paper's two series, and on repositories with recorded times.

Record each REPOSITORY first, with `perfluence commits record`.
"""

import argparse
from pathlib import Path

import numpy as np
from _common import data_dir, table

from perfluence.commits.api.backtest import backtest_commits

PUBLISHED = {"addressbook": 0.0763, "dspace": 0.7366}
FORECASTS = ("model", "previous", "median")


def paper_rows():
    for name, published in PUBLISHED.items():
        times = data_dir() / f"commits/{name}_commits.csv"
        pace, default = (
            backtest_commits(times=times, method=method).paper_means for method in ("pace", "auto")
        )
        means = (*(pace[forecast] for forecast in FORECASTS), default["model"])
        yield [name, published, *(f"{mean:.5f}" for mean in means)]


def saving(rows):
    """How much less absolute error than the previous commit's time, with a 90 % bootstrap interval."""
    missed = np.abs([[row.predicted - row.seconds, row.previous - row.seconds] for row in rows])
    sums = np.random.default_rng(0).choice(missed, (2000, len(rows))).sum(axis=1)
    low, high = np.quantile(1 - sums[:, 0] / sums[:, 1], [0.05, 0.95])
    return f"{1 - missed[:, 0].sum() / missed[:, 1].sum():.0%} ({low:.0%} to {high:.0%})"


def repository_rows(path):
    result = backtest_commits(repository=path)
    for group, moved in (("all", None), ("moved", True), ("the rest", False)):
        if rows := [row for row in result.rows if moved in (None, row.moved)]:
            errors = result.errors(moved)
            yield [
                path.resolve().name,
                f"{group}: {len(rows)}",
                *(f"{errors[forecast].mae:.3f} / {errors[forecast].rmse:.3f}" for forecast in FORECASTS),
                saving(rows),
                f"{np.mean([row.low <= row.seconds <= row.high for row in rows]):.0%}",
            ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path, metavar="REPOSITORY")
    repositories = parser.parse_args().repositories
    table(
        ["series", "paper", "`--method pace`", "previous commit", "running median", "default method"],
        paper_rows(),
    )
    if repositories:
        header = ["project", "forecasts", "MAE / RMSE (s)", "previous commit", "running median"]
        rows = (row for path in repositories for row in repository_rows(path))
        table([*header, "less MAE than previous", "coverage"], rows)


if __name__ == "__main__":
    main()
