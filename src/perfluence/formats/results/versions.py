"""Which version each result file belongs to, and the order of those versions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from perfluence.core.errors import InputError
from perfluence.formats.results.registry import ResultFile
from perfluence.formats.version_order import is_numbered, is_placed, natural_order

_SHORT_COMMIT = 8


def labelled(files: Sequence[ResultFile]) -> list[ResultFile]:
    """A file without a label gets its commit; or its name, if it repeats another file's benchmarks."""
    unlabelled = [file for file in files if not file.version]
    labels = [_commit_label(file) for file in unlabelled]
    if not all(labels) or _repeat_each_other(unlabelled, labels, by_environment=True):
        if len(unlabelled) < len(files) or _repeat_each_other(
            unlabelled, [""] * len(labels), by_environment=False
        ):
            labels = _names(unlabelled)
        else:  # parts of one run, as Maven writes a report for each class
            labels = [""] * len(labels)
    given = iter(labels)
    return [file if file.version else replace(file, version=next(given)) for file in files]


def _commit_label(file: ResultFile) -> str:
    commit = file.results.commit[:_SHORT_COMMIT]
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
    return _refilled(natural, unplaced), "the order in which they were given" if len(
        unplaced
    ) > 1 else "their names"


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
