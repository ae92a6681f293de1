"""Predicting the time of Java test files, and how fast their features are read.

SOURCES is the folder into which datasets/tep-gnn/JavaTestFiles.zip of github.com/PADLab/PACE was unpacked.

The PACE paper's Table 4 is one favourable split of 80 to 20 (`random_state=4` in the authors' source), so
cross-validated errors do not compare with it. --splits shows how far that error varies with the split.
"""

import argparse
import csv
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from _common import data_dir, table
from scipy.stats import spearmanr
from sklearn.model_selection import train_test_split

from perfluence.commits.api.features import feature_table
from perfluence.commits.methods.file_model import predict_files
from perfluence.commits.methods.pace import PaceSettings, Style, fit_predict
from perfluence.commits.syntax.languages import JAVA
from perfluence.commits.syntax.parsing import parse

FOLDS = 5
TARGETS = {"h2": 0.65, "rdf4j": 0.71, "dubbo": 0.54, "systemds": 0.73}
# Table 4, with the statistical representation.
PUBLISHED = {"h2": 0.0056, "rdf4j": 0.0003, "dubbo": 0.0076, "systemds": 0.0288}


def projects(sources):
    rows = defaultdict(list)
    with (data_dir() / "commits/test-file-times.csv").open() as file:
        for row in csv.DictReader(file):
            rows[row["project"]].append((sources / row["file"], float(row["seconds"])))
    return rows


def cross_validate(files, seconds, seed):
    """Held-out predictions by each method, and the default method's intervals."""
    styles = [Style.of(file) for file in files]
    fold = np.random.default_rng(seed).permutation(len(files)) % FOLDS
    found = defaultdict(lambda: np.zeros(len(files)))
    for number in range(FOLDS):
        known, asked = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
        times = predict_files(
            [files[i] for i in known], seconds[known], [files[i] for i in asked], seed
        ).times
        for name, values in vars(times).items():
            found[name][asked] = values
        pace = PaceSettings(seed=seed)
        found["pace"][asked] = fit_predict(
            [styles[i] for i in known], seconds[known], [styles[i] for i in asked], pace
        )
        found["mean"][asked] = seconds[known].mean()
    return found


def scores(found, seconds):
    return [
        spearmanr(found["expected"], seconds).statistic,
        spearmanr(found["pace"], seconds).statistic,
        # The metric of the paper's Table 4, but over all files: the mean squared error of times scaled to 0 to 1.
        *(np.mean(((found[name] - seconds) / np.ptp(seconds)) ** 2) for name in ("expected", "pace", "mean")),
        found["expected"].sum() / seconds.sum(),
        found["typical"].sum() / seconds.sum(),
        np.mean((found["low"] <= seconds) & (seconds <= found["high"])),
    ]


def accuracy(sources, seeds):
    for project, rows in projects(sources).items():
        files = feature_table(*(path for path, _ in rows)).features
        seconds = np.array([value for _, value in rows])
        runs = np.array([scores(cross_validate(files, seconds, seed), seconds) for seed in range(seeds)])
        mean = runs.mean(axis=0)
        yield [
            project,
            len(rows),
            TARGETS[project],
            f"{mean[0]:.3f} ({runs[:, 0].min():.3f} to {runs[:, 0].max():.3f})",
            f"{mean[1]:.2f}",
            *(f"{value:.4f}" for value in mean[2:5]),
            *(f"{value:.0%}" for value in mean[5:]),
        ]


def splits(sources, count):
    for project, rows in projects(sources).items():
        styles = [Style.of(file) for file in feature_table(*(path for path, _ in rows)).features]
        seconds = np.array([value for _, value in rows])
        errors = []
        for seed in range(count):
            known, asked, times, truth = train_test_split(styles, seconds, test_size=0.2, random_state=seed)
            errors.append(
                np.mean(((fit_predict(known, times, asked, PaceSettings()) - truth) / np.ptp(seconds)) ** 2)
            )
        low, high = np.quantile(errors, [0.05, 0.95])
        yield [project, PUBLISHED[project], f"{np.mean(errors):.4f}", f"{low:.4f} to {high:.4f}"]


def speed(sources):
    paths = [path for rows in projects(sources).values() for path, _ in rows]
    texts = [path.read_bytes() for path in paths]
    start = time.perf_counter()
    for text in texts:
        parse(text, JAVA)
    parsing = len(paths) / (time.perf_counter() - start)
    rates = []
    for _ in range(3):
        start = time.perf_counter()
        feature_table(*paths)
        rates.append(len(paths) / (time.perf_counter() - start))
    table(
        ["Java files", "files a second", "target", "tree-sitter's parsing alone"],
        [[len(paths), f"{np.median(rates):.0f}", 500, f"{parsing:.0f}"]],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--seeds", type=int, default=5, help="how many times to draw the folds")
    parser.add_argument("--speed", action="store_true", help="time the reading of features instead")
    parser.add_argument(
        "--splits", type=int, metavar="N", help="PACE's error on N splits of 80 to 20 instead"
    )
    arguments = parser.parse_args()
    if arguments.splits:
        header = ["project", "Table 4", "mean over the splits", "90 % of the splits"]
        table(header, splits(arguments.sources, arguments.splits))
        return
    if arguments.speed:
        speed(arguments.sources)
        return
    header = ["project", "files", "target", "Spearman (range over seeds)", "Spearman, PACE"]
    header += ["scaled MSE", "PACE", "training mean", "sum of `seconds`", "sum of medians", "coverage"]
    table(header, accuracy(arguments.sources, arguments.seeds))


if __name__ == "__main__":
    main()
