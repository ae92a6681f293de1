"""How well `changes` and `workloads` do: on planted changes, on real releases, and in time.

python benchmarks/changes.py planted|single|unpaired|small|releases|workloads|time [--trials N]
"""

import argparse
import itertools

import numpy as np
from _common import data_dir, table, timed_command

from perfluence.compare.changes.comparison import Comparer, history
from perfluence.compare.changes.configurations import DEVIATIONS, beyond, mean_deviation
from perfluence.compare.changes.settings import Settings
from perfluence.compare.pairing import Measurements
from perfluence.compare.workloads.analysis import analyse_workloads
from perfluence.core.metric import TIME
from perfluence.data.dataset import Dataset
from perfluence.session.api.load import load
from perfluence.spaces.condition import Condition
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space

SYSTEMS = ("brotli", "FastDownward", "MariaDB", "OpenVPN", "PostgreSQL", "VP9", "z3")
WORKLOADS = "56 workloads"


def files(system):
    """The measurements, and the flags that read them."""
    folder = data_dir() / ("workloads/FastDownward" if system == WORKLOADS else f"releases/{system}")
    flags = {
        "space": folder / "FeatureModel.xml",
        "deviations": folder / "deviations.csv.xz",
        "metric": "performance",
        "repetitions": 5,
    }
    own = {
        "OpenVPN": {"repetitions": 3, "higher_is_better": True},
        "z3": {"workloads": "Workloads"},
        WORKLOADS: {"workloads": "workloads", "timeout_value": 1800, "timeout_limit": 900},
    }
    return folder / "measurements.csv.xz", flags | own.get(system, {})


def read(system):
    path, flags = files(system)
    return load(path, **flags)


def simulate(space, sides, runs, rng):
    """Two versions, each given as its configurations, true means and relative deviations."""
    codes, mean, noise = (np.repeat(np.concatenate(part), runs, axis=0) for part in zip(*sides, strict=True))
    version = np.repeat([0, 1], [runs * len(side[0]) for side in sides])
    values = mean * np.exp(noise * rng.standard_normal(len(mean)))
    return Dataset.of(space, codes, {TIME: values}, versions=("old", "new"), version=version)


def population(system):
    """The last release's configurations and means, with the deviations of the last two."""
    data = read(system)
    last = len(data.versions) - 1
    matched = Measurements(data).matched(last - 1, last, 0, data.metric())
    noises = [side.deviation / side.mean for side in (matched.old, matched.new)]
    return data.space, matched.codes, matched.new.mean, noises


def plantable(space, codes):
    """For one option and for two: all that are on together in 5 to 95 % of the configurations."""
    varying = [name for name, column in zip(space.names, codes.T, strict=True) if np.ptp(column)]
    conditions = (
        [Condition.of(dict.fromkeys(names, (1,))) for names in itertools.combinations(varying, size)]
        for size in (1, 2)
    )
    kept = ([each for each in some if 0.05 <= each.mask(space, codes).mean() <= 0.95] for some in conditions)
    return [some for some in kept if some]


def is_exact(findings, space, codes, truth):
    """One finding, which holds for just the planted configurations of the whole space."""
    return (
        len(findings) == 1 and findings[0].worse and (findings[0].condition.mask(space, codes) == truth).all()
    )


def compare(data, method="auto"):
    return Comparer(data, None, method, Settings()).pair(0, 1, 0)


def trial_rows(trials, methods, runs=5, apart=False):
    totals = np.zeros(2 * len(methods), int)
    for system in SYSTEMS:
        space, codes, mean, noises = population(system)
        choices, counts = plantable(space, codes), np.zeros_like(totals)
        for trial, is_planted in itertools.product(range(trials), (True, False)):
            rng = np.random.default_rng([trial, is_planted])
            some = choices[trial % len(choices)]
            truth = some[rng.integers(len(some))].mask(space, codes) & is_planted
            order, size = rng.permutation(len(codes)), min(100, len(codes) // 2 if apart else 100)
            old, new = order[:size], order[size : 2 * size] if apart else order[:size]
            sides = (
                (codes[old], mean[old], noises[0][old]),
                (codes[new], (mean * (1 + 0.1 * truth))[new], noises[1][new]),
            )
            data = simulate(space, sides, runs, rng)
            for at, method in enumerate(methods):
                findings = compare(data, method).findings
                counts[2 * at + (not is_planted)] += (
                    is_exact(findings, space, codes, truth) if is_planted else bool(findings)
                )
        totals += counts
        yield system, *(f"{count} / {trials}" for count in counts)
    yield "all", *(f"{total / trials / len(SYSTEMS):.1%}" for total in totals)


def planted(trials):
    header = [
        "System",
        "Named exactly",
        "False alarm",
        "`coefficients`: named exactly",
        "`coefficients`: false alarm",
    ]
    table(header, trial_rows(trials, ("auto", "coefficients")))


def single(trials):
    table(["System, one run each", "Named exactly", "False alarm"], trial_rows(trials, ("auto",), runs=1))


def unpaired(trials):
    table(
        ["System, other configurations", "Named exactly", "False alarm"],
        trial_rows(trials, ("auto",), apart=True),
    )


def small(trials):
    """60 of 1,728 configurations, 2 % noise, 3 runs each, 20 % planted under two options."""
    space = Space(
        (
            *(Option(name) for name in ("cache", "crc", "mmap", "sync")),
            Option("codec", Kind.CHOICE, ("none", "lz4", "zstd")),
            Option("threads", Kind.NUMBER, (1, 2, 4, 8)),
            Option("level", Kind.NUMBER, tuple(range(1, 10))),
        )
    )
    everything = np.array(
        list(itertools.product(*(range(len(each.values)) for each in space.options))), np.int32
    )
    truth, right, alarms = Condition.of({"cache": [1], "codec": ["zstd"]}), 0, 0
    for trial, size in itertools.product(range(trials), (0.2, 0.0)):
        rng = np.random.default_rng([trial, size > 0])
        codes = rng.permutation(everything)[:60]
        mean, noise = (1 + codes[:, 6]) / (1 + codes[:, 5]), np.full(60, 0.02)
        sides = (codes, mean, noise), (codes, mean * (1 + size * truth.mask(space, codes)), noise)
        findings = compare(simulate(space, sides, 3, rng)).findings
        alarms += not size and bool(findings)
        right += [each.condition for each in findings] == [truth] and abs(findings[0].change - size) <= 0.03
    table(["Trials", "That one finding, within 3 points", "False alarm"], [(trials, right, alarms)])


def score(value):
    return f"{100 * value.precision:.1f} / {100 * value.recall:.1f}"


def releases(_):
    def row(system):
        result = history(read(system))
        changed = sum(pair.worse + pair.better for pair in result.pairs)
        found = sum(len(pair.findings) for pair in result.pairs)
        mended = sum(each.mended is not None for each in result.regressions)
        regressions = f"{len(result.regressions)} ({mended})"
        return system, len(result.pairs), changed, found, score(result.agreement["strict"]), regressions

    header = ["System", "Pairs", "Changed configurations", "Findings", "Strict", "Regressions (mended)"]
    table(header, map(row, SYSTEMS))


def aligned_precision(data, result):
    """As in Section 5.4.2: a configuration may also confirm a term by the terms' own threshold."""
    cells, confirmed = Measurements(data), []
    for pair in result.pairs:
        place = data.version_index(pair.old), data.version_index(pair.new), data.workload_index(pair.workload)
        matched = cells.matched(*place, data.metric())
        threshold = DEVIATIONS * max(mean_deviation(matched.old), mean_deviation(matched.new))
        changed = (pair.direction != 0) | (beyond(matched, threshold) != 0)
        confirmed += [changed[each.condition.mask(data.space, pair.codes)].any() for each in pair.findings]
    return np.mean(confirmed)


def workloads(_):
    data = read(WORKLOADS)
    settings = [("auto", Settings())]
    settings += [
        ("coefficients", Settings(threshold=threshold, correction=correction))
        for correction in (True, False)
        for threshold in ("mean", "aligned", "error")
    ]

    def row(method, own):
        result = history(data, method=method, settings=own)
        name = f"`{method}`" + (
            f", {own.threshold}{'' if own.correction else ', uncorrected'}" * (method != "auto")
        )
        found = sum(len(pair.findings) for pair in result.pairs)
        return (
            name,
            found,
            *map(score, result.agreement.values()),
            f"{100 * aligned_precision(data, result):.1f}",
        )

    header = [
        "Method",
        "Findings",
        "Any workload",
        "Same workload",
        "With direction",
        "Strict",
        "Aligned precision",
    ]
    table(header, itertools.starmap(row, settings))
    picks = [
        analyse_workloads(data, pick=count, strategy=way)
        for way in ("cover", "clusters")
        for count in (2, 7, 10)
    ]
    print(f"{sum(picks[0].shown)} changes, {picks[0].changes} distinct; {len(picks[0].clusters)} clusters\n")
    table(
        ["Strategy", "Picked", "Covered", "On a release left out", "Picked at random"],
        [(p.strategy, len(p.picked), p.covered, f"{p.held_out:.1%}", f"{p.at_random:.1%}") for p in picks],
    )


def time(_):
    def row(command, system):
        path, flags = files(system)
        words = [word for key, value in flags.items() for word in (f"--{key.replace('_', '-')}", value)]
        return f"`{command}`, {system}", f"{timed_command(command, path, *words, '--json')[0]:.1f}"

    commands = [
        *(("changes", system) for system in ("VP9", "MariaDB", "z3", WORKLOADS)),
        ("workloads", WORKLOADS),
    ]
    table(["Command", "Seconds"], itertools.starmap(row, commands))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, single, unpaired, small, releases, workloads, time)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--trials", type=int, default=100, help="for each system")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.trials)
