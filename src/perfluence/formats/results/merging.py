"""Several result files as one: each file's version, the versions' order, and one set of names for all runs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from perfluence.core.errors import InputError, listed, suggest
from perfluence.core.metric import TIME, Metric
from perfluence.formats.results.readers import BenchmarkRun, ResultFile
from perfluence.formats.version_order import is_numbered, is_placed, natural_order

Entry: TypeAlias = tuple[str, BenchmarkRun]  # with its version

# The characters kept of a commit's id, or of a digest of a benchmark's code.
_SHORT_ID = 8


def labelled(files: Sequence[ResultFile]) -> list[ResultFile]:
    """A file without a label gets its commit; or its name, if it repeats another file's benchmarks."""
    unlabelled = [file for file in files if not file.version]
    labels = [_commit_label(file) for file in unlabelled]
    if not all(labels) or _repeat_each_other(unlabelled, labels, by_environment=True):
        # Files that do not repeat each other are parts of one run, as Maven writes a report for each class.
        labels = [""] * len(labels)
        if len(unlabelled) < len(files) or _repeat_each_other(unlabelled, labels, by_environment=False):
            labels = _names(unlabelled)
    given = iter(labels)
    return [file if file.version else replace(file, version=next(given)) for file in files]


def _commit_label(file: ResultFile) -> str:
    commit = file.results.commit[:_SHORT_ID]
    return f"{commit}-dirty" if commit and file.results.dirty else commit


def _repeat_each_other(files: Sequence[ResultFile], labels: Sequence[str], *, by_environment: bool) -> bool:
    """Whether two files under one label hold the same benchmark."""
    seen: set[object] = set()
    for file, label in zip(files, labels, strict=True):
        own = {
            (label, sample.identity, by_environment and tuple(sample.environment.items()))
            for sample in file.results.samples
        }
        if not seen.isdisjoint(own):
            return True
        seen |= own
    return False


def _names(files: Sequence[ResultFile]) -> list[str]:
    """The first part of their paths that tells the files apart: the name, or else a folder's."""
    stems = [Path(file.path.name.removesuffix(".gz").removesuffix(".xz")) for file in files]
    # The .0 of a file named 1.0 is no suffix.
    candidates = [[stem.stem if stem.suffix[1:].isalpha() else stem.name for stem in stems]]
    folders = [file.path.resolve().parent.parts[::-1] for file in files]
    candidates += map(list, zip(*folders, strict=False))
    for names in candidates:
        if not _repeat_each_other(files, names, by_environment=False):
            return names
    raise InputError(
        "the files' names do not tell their versions apart", remedy="Label each, as in 1.0=FILE."
    )


def version_order(files: Sequence[ResultFile]) -> tuple[tuple[str, ...], str]:
    """The labels, oldest first, and what that order rests on."""
    labels = list(dict.fromkeys(file.version for file in files if file.version))
    natural = natural_order(labels)
    # Release numbers come before dates: an old release may be measured, or even patched, after a new one.
    if all(is_numbered(label) and _is_release(label) for label in labels):
        return natural, "their numbers"
    if order := _by_date(files, natural, lambda file: file.results.committed):
        return order, "the dates of their commits"
    if all(map(is_placed, labels)):
        return natural, "their names"
    if order := _by_date(files, natural, lambda file: file.results.measured):
        return _refilled(order, [label for label in natural if is_placed(label)]), "when they were measured"
    unplaced = [label for label in labels if not is_placed(label)]
    basis = "the order in which they were given" if len(unplaced) > 1 else "their names"
    return _refilled(natural, unplaced), basis


def _refilled(order: Sequence[str], some: Sequence[str]) -> tuple[str, ...]:
    """`order`, with the places of `some` taken by them in their own order."""
    members, turn = set(some), iter(some)
    return tuple(next(turn) if label in members else label for label in order)


def _is_release(label: str) -> bool:
    return "." in label or (label[0] in "vV" and label[1:2].isdigit())


def _by_date(
    files: Sequence[ResultFile], natural: Sequence[str], date: Callable[[ResultFile], float | None]
) -> tuple[str, ...]:
    """Empty unless every version has a date, and they are not all the same."""
    dates: dict[str, tuple[float, bool]] = {}
    for file in files:
        if (own := date(file)) is not None:
            dates[file.version] = min(dates.get(file.version, (own, True)), (own, file.results.dirty))
    if not dates.keys() >= set(natural) or len(set(dates.values())) < 2:
        return ()
    return tuple(sorted(natural, key=dates.__getitem__))


def merged_samples(files: Sequence[ResultFile]) -> tuple[list[Entry], list[str]]:
    """Also gives notes."""
    entries = [(file.version, sample) for file in files for sample in file.results.samples]
    notes: list[str] = []
    if all(file.format == "hyperfine" for file in files):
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

    def marked(run: BenchmarkRun) -> BenchmarkRun:
        return replace(run, benchmark=f"{run.benchmark} @{run.code[:_SHORT_ID]}")

    return [(version, marked(run) if run.benchmark in changed else run) for version, run in entries]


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

    def with_options(run: BenchmarkRun) -> BenchmarkRun:
        added = {key: run.environment.get(key, "") for key in options}
        return replace(run, parameters={**added, **run.parameters})

    return [(version, with_options(run)) for version, run in entries] if options else entries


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
    unknown = [
        new.name for old, new in final.items() if old.name in undirected and new.name not in (*higher, *lower)
    ]
    note = (
        f"is higher or lower better for {listed(unknown)}? The files do not say, so lower is assumed; "
        "tell `import` with --higher or --lower"
    )
    return final, [note] if unknown else []
