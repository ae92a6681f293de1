"""Models that borrow: beside SeMPL on five systems' environments, and from one release to the next.

python benchmarks/borrowing.py environments|releases [--seeds N] [--first-seed S] [--systems x264,sac]
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import replace
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np
from _common import data_dir, table
from changes import read

from perfluence.data.dataset import Origin, OtherRuns
from perfluence.formats.tables.sources import open_table
from perfluence.learning.borrowing.choice import other_runs
from perfluence.learning.examples import Examples
from perfluence.learning.model import fit
from perfluence.learning.validation import Accuracy
from perfluence.running.budget.planner import BatchSize, Planner
from perfluence.sampling.informative import pick_informative
from perfluence.session.api.load import load
from perfluence.spaces.rows import find_rows

RELEASES = "brotli,FastDownward,MariaDB,OpenVPN,PostgreSQL,VP9,z3"
OLD, NEW, ALONE = 100, 25, 60


def scored(data, rows, others, seed):
    """The error on the other rows, the share of them inside their intervals, and the reported error."""
    # The short model has no part in these figures, and finding its terms would take most of the time.
    model = fit(data.take(rows), seed=seed, others=others, settings={"terms": 0})
    rest = Examples.of(data)
    rest = rest.take(find_rows(rest.codes, model.examples.codes) < 0)
    predicted, low, high = model.predict(rest.codes)
    inside = 100 * np.mean((low <= rest.values) & (rest.values <= high))
    reported = model.borrower.known.error if model.borrower else model.error
    return Accuracy.of(rest.values, predicted).value, inside, model.error.value, reported.value


def environments(arguments):
    published = defaultdict(lambda: defaultdict(list))
    with (data_dir() / "environments" / "published-errors.csv").open() as file:
        for row in csv.DictReader(file):
            published[row["table"]][int(row["n"])].append(float(row["sempl_error"]))
    shares, as_labelled, inside = [], [], []

    def rows():
        for system in arguments.systems.split(",") if arguments.systems else published:
            path = data_dir() / "environments" / f"{system}.csv.xz"
            data = load(path, options=open_table(path, None).header[:-2])
            for n in list(published[system])[0:3:2]:
                found = np.array(
                    [environment(data, workload, n, arguments.range) for workload in data.workloads]
                )
                # SeMPL's code counts the environments from the table's last column.
                theirs = np.array(published[system][n][::-1])
                ours, held, _, reported = found.T
                shares.extend(ours / theirs), as_labelled.extend(ours / theirs[::-1]), inside.extend(held)
                means = (f"{each.mean():.2f}" for each in (ours, reported, theirs))
                ratios = geometric_mean(ours / theirs), max(ours / theirs), max(ours / theirs[::-1])
                yield system, n, *means, *(f"{each:.2f}" for each in ratios), f"{held.mean():.1f}"

    header = [
        "system",
        "n",
        "error",
        "reported",
        "SeMPL",
        "ratio",
        "worst",
        "worst as labelled",
        "in interval",
    ]
    table(header, rows())
    for name, each in (("matched", shares), ("as labelled", as_labelled)):
        over = sum(share > 1.05 for share in each)
        print(f"{name}: geometric mean {geometric_mean(each):.3f}, {over} of {len(each)} cases over 1.05")
    print(f"in interval: {np.mean(inside):.1f} % ({min(inside):.1f} to {max(inside):.1f} by case)")


def environment(data, workload, n, seeds):
    own, others = data.select(workload=workload), list(other_runs(data, None, workload))
    rows = (np.random.default_rng([seed, n]).permutation(len(own))[:n] for seed in seeds)
    return np.mean([scored(own, each, others, seed) for each, seed in zip(rows, seeds, strict=True)], axis=0)


def spread_out(data, n, rng):
    """What the `auto` sampler would measure."""
    order = rng.permutation(len(data))
    return order[pick_informative(data.space, data.codes[order], n)]


def chosen(new, others, rng):
    """What `run --budget` would measure, if all runs cost the same and none were repeated."""
    values = new.values[new.metric().name]
    planner = Planner(new.space, new.codes[rng.integers(len(new))], rng, most_visits=1, others=others)
    rows = []
    # Only these were measured, and one system's feature model contradicts them.
    with patch("perfluence.spaces.solve.even_pool", return_value=rng.permutation(new.codes)):
        while len(rows) < NEW:
            count = min(3, NEW - len(rows))
            for row in find_rows(planner.choose(BatchSize(count, count, 0, np.inf)), new.codes).tolist():
                planner.add(new.codes[row], (0, 0), values[row], 1.0)
                rows.append(row)
    return np.array(rows)


def release(data, step, seed):
    rng = np.random.default_rng([seed, step])
    workload = data.workloads[(step + seed) % len(data.workloads)] if data.workloads else None
    old, new = (data.select(version=version, workload=workload) for version in data.versions[step : step + 2])
    old = old.take(spread_out(old, OLD, rng))
    shuffled = replace(old, codes=rng.permutation(old.codes))
    true, false = ([OtherRuns(Origin(data.versions[step]), each)] for each in (old, shuffled))
    rows = spread_out(new, ALONE, rng)
    cases = (
        (chosen(new, true, rng), true),
        (rows[:NEW], true),
        (rows, []),
        (rows[:NEW], []),
        (rows[:NEW], false),
    )
    return [scored(new, *case, seed)[:3] for case in cases]


def releases(arguments):
    ratios = []

    def rows():
        for system in (arguments.systems or RELEASES).split(","):
            data = read(system)
            steps = range(len(data.versions) - 1)
            found = np.array([release(data, step, seed) for step in steps for seed in arguments.range])
            ours, spread, alone, few, shuffled = errors = np.exp(np.log(found[:, :, 0]).mean(axis=0))
            ratios.append([ours / alone, spread / alone, shuffled / few])
            honesty = f"{found[:, 0, 1].mean():.1f}", f"{np.median(found[:, 0, 2] / found[:, 0, 0]):.2f}"
            yield system, len(steps), *(f"{each:.2f}" for each in (*errors, *ratios[-1])), *honesty
        yield (
            "geometric mean",
            *[""] * 6,
            *(f"{geometric_mean(each):.2f}" for each in np.transpose(ratios)),
            "",
            "",
        )

    errors = ["25 chosen", "25 spread out", "60 alone", "25 alone", "25, shuffled source"]
    compared = ["chosen / 60 alone", "spread out / 60 alone", "shuffled / 25 alone"]
    table(["system", "steps", *errors, *compared, "in interval", "reported / true"], rows())


if __name__ == "__main__":
    parts = {"environments": (environments, 10), "releases": (releases, 2)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--systems", default="")
    given = parser.parse_args()
    part, seeds = parts[given.part]
    given.range = range(given.first_seed, given.first_seed + (given.seeds or seeds))
    part(given)
