"""Wall time and memory of whole `learn` and `predict` commands, on samples of JavaGC and VP9.

python benchmarks/learning_speed.py FOLDER [CASE...]    (the samples are written to FOLDER once)
"""

import argparse
import resource
import sys
from pathlib import Path

import numpy as np
from _common import data_dir, table, timed_command
from _populations import populations

from perfluence.formats.csv_writer import write_dataset

SAMPLES = {"JavaGC": (3465,), "VP9": (100, 450, 3397, 3500, 50_000, 200_000)}
# Name, system, rows, learner, and how often to time it. The largest comes last, as memory is a running maximum.
LEARNING = (
    ("auto-100", "VP9", 100, "auto", 3),
    ("influence-JavaGC", "JavaGC", 3465, "influence", 1),
    ("influence-VP9", "VP9", 3397, "influence", 1),
    ("auto-450", "VP9", 450, "auto", 1),
    ("auto-3500", "VP9", 3500, "auto", 1),
    ("auto-50000", "VP9", 50_000, "auto", 1),
)


def write_samples(folder):
    folder.mkdir(parents=True)
    for name, data, _ in populations(",".join(SAMPLES)):
        order = np.random.default_rng(0).permutation(len(data))
        for n in SAMPLES[name]:
            write_dataset(folder / f"{name}-{n}.csv", data.take(order[:n]))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def rows(folder, cases):
    for name, system, n, learner, repeat in LEARNING:
        if cases and name not in cases:
            continue
        space, model = data_dir() / "populations" / system / "FeatureModel.xml", folder / f"{name}.json"
        flags = ["--space", space, "--learner", learner, "-o", model]
        flags += ["--metric", "ElapsedTime"] if system == "VP9" else []
        seconds, _ = timed_command("learn", folder / f"{system}-{n}.csv", *flags, repeat=repeat)
        yield f"learn, {learner}, {n:,} rows of {system}", f"{seconds:.1f}", f"{peak_megabytes():.0f}"
        if name == "auto-450":
            seconds, _ = timed_command("predict", model, folder / "VP9-200000.csv", "-o", folder / "out.csv")
            yield "predict 200,000 rows with that model", f"{seconds:.1f}", f"{peak_megabytes():.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", help=", ".join(case[0] for case in LEARNING))
    arguments = parser.parse_args()
    if not arguments.folder.exists():
        write_samples(arguments.folder)
    table(["command", "seconds", "peak MB so far"], rows(arguments.folder, arguments.cases))


if __name__ == "__main__":
    main()
