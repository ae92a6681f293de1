"""The samples of several files under one set of names, so that like is compared with like."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeAlias

from perfluence.core.errors import InputError, listed, suggest
from perfluence.core.metric import TIME, Metric
from perfluence.formats.results import hyperfine
from perfluence.formats.results.records import BenchmarkRun
from perfluence.formats.results.registry import ResultFile

Entry: TypeAlias = tuple[str, BenchmarkRun]  # with its version

_SHORT_CODE = 8


def merged_samples(files: Sequence[ResultFile]) -> tuple[list[Entry], list[str]]:
    """Also gives notes."""
    entries = [(file.version, sample) for file in files for sample in file.results.samples]
    notes: list[str] = []
    if all(file.format == hyperfine.NAME for file in files):
        entries = _one_command(entries, notes)
    entries = _split_by_environment(_split_by_code(entries, notes), notes)
    versions = defaultdict(set)
    for version, sample in entries:
        versions[sample.identity].add(version)
    if len({version for version, _ in entries}) > 1 and all(len(each) == 1 for each in versions.values()):
        notes.append("no benchmark has the same name and parameters in two versions, so none can be compared")
    return entries, notes


def _one_command(entries: list[Entry], notes: list[str]) -> list[Entry]:
    """Each version's program usually has its own path."""
    pairs = dict.fromkeys((version, sample.benchmark) for version, sample in entries)
    commands = list(dict.fromkeys(command for _, command in pairs))
    if len(commands) < 2 or len(pairs) > len({version for version, _ in pairs}):
        return entries
    notes.append(f"each version has one command, so these count as the same benchmark: {listed(commands)}")
    return [(version, replace(sample, benchmark=min(commands))) for version, sample in entries]


def _split_by_code(entries: list[Entry], notes: list[str]) -> list[Entry]:
    codes = defaultdict(set)
    for _, sample in entries:
        if sample.code:
            codes[sample.benchmark].add(sample.code)
    changed = {name: None for name, seen in codes.items() if len(seen) > 1}
    if changed:
        notes.append(
            f"the benchmark's own code changed, so results before and after stay apart: {listed(changed)}"
        )
    return [
        (
            version,
            replace(sample, benchmark=f"{sample.benchmark} @{sample.code[:_SHORT_CODE]}")
            if sample.benchmark in changed
            else sample,
        )
        for version, sample in entries
    ]


def _split_by_environment(entries: list[Entry], notes: list[str]) -> list[Entry]:
    """What differs between runs of one benchmark and version is an option; between versions, a warning."""
    overall: dict[str, dict[str, None]] = defaultdict(dict)
    first: dict[object, BenchmarkRun] = {}
    options: dict[str, None] = {}
    for version, sample in entries:
        other = first.setdefault((version, sample.identity), sample).environment
        for key, value in sample.environment.items():
            if value:
                overall[key][value] = None
            if value != other.get(key, ""):
                options[key] = None
    for key, values in overall.items():
        if len(values) > 1 and key not in options:
            notes.append(
                f"the files differ in {key} ({listed(values)}), which may explain a change between them"
            )
    if not options:
        return entries
    return [
        (
            version,
            replace(
                sample,
                parameters={**{key: sample.environment.get(key, "") for key in options}, **sample.parameters},
            ),
        )
        for version, sample in entries
    ]


def merged_metrics(
    files: Sequence[ResultFile], higher: Collection[str], lower: Collection[str]
) -> tuple[dict[Metric, Metric], list[str]]:
    """Each metric as read and as it goes in the table; that of the most benchmarks first. Also gives notes."""
    benchmarks = defaultdict(set)
    for file in files:
        for sample in file.results.samples:
            for metric, value in sample.values.items():
                if value == value:
                    benchmarks[metric].add(sample.benchmark)
    found = sorted(benchmarks, key=lambda metric: (-len(benchmarks[metric]), metric != TIME)) or [TIME]
    final: dict[Metric, Metric] = {}
    taken: dict[str, None] = {}
    for metric in found:
        name = metric.name or "unnamed"
        while name in taken:  # the same name in another unit
            name = f"{name} ({metric.unit or 'no unit'})"
        taken[name] = None
        final[metric] = Metric(
            name, metric.unit, name in higher or (metric.higher_is_better and name not in lower)
        )
    for name in (*higher, *lower):
        if name not in taken:
            raise InputError(f"the results have no metric '{name}'", remedy=suggest(name, taken))
        if name in higher and name in lower:
            raise InputError(f"--higher and --lower both name '{name}'", remedy="Give it to one of them.")
    undirected = {name for file in files for name in file.results.undirected}
    asked = [
        new.name for old, new in final.items() if old.name in undirected and new.name not in (*higher, *lower)
    ]
    note = (
        f"is higher or lower better for {listed(asked)}? The files do not say, so lower is assumed; "
        "tell `import` with --higher or --lower"
    )
    return final, [note] if asked else []
