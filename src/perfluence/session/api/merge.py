"""Joining the stores of several machines into a study's own."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from perfluence.core.errors import InputError, listed
from perfluence.core.types import Json
from perfluence.core.words import counted
from perfluence.data.record import MAIN_PURPOSE, Role
from perfluence.data.study import HOME, Study
from perfluence.formats.files import PathLike
from perfluence.formats.spaces import is_study
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.folders import locked
from perfluence.measure.ledger import Ledger, ledger_path
from perfluence.session.current_runs import current_runs
from perfluence.session.stored import as_study
from perfluence.store import make_home, open_store


@dataclass(frozen=True)
class Merged:
    added: int  # warm-ups and drift checks too
    known: int  # were there already
    rows: int  # of the study's table now
    notes: tuple[str, ...]
    unlisted: int  # of those added, the warm-ups and drift checks, which no table lists

    def __str__(self) -> str:
        extra = f" and {counted(self.unlisted, 'warm-up')} or drift check{'s' * (self.unlisted > 1)}"
        added = counted(self.added - self.unlisted, "run") + extra * bool(self.unlisted)
        known = f", and skipped {self.known:,} already stored" * bool(self.known)
        return f"Added {added}{known}. The table has {counted(self.rows, 'row')}."

    def to_json(self) -> Json:
        return {"added": self.added, "known": self.known, "rows": self.rows, "notes": list(self.notes)}


def merge(study: Study | PathLike, stores: Sequence[PathLike]) -> Merged:
    """Add the runs of other stores. Each is a store's file, a folder that holds one, or a copy of the study.

    A run is added once, however often it is merged.
    """
    study = as_study(study)
    paths = [path for source in stores for path in _store_files(Path(source), study)]
    make_home(study.home)
    added, unlisted, total, notes = 0, 0, 0, []
    with locked(study.home / "lock"), open_store(study.store_path, write=True) as own:
        seen = {record.uid for record in own.records()}
        for path in paths:
            with open_store(path) as other:
                records, lost = other.readable_records()
            theirs, ours = ledger_path(path), ledger_path(study.store_path)
            if theirs.exists() and not ours.exists() and path.parent.samefile(study.home):  # a renamed study
                shutil.copyfile(theirs, ours)
            Ledger(study.store_path).adopt(Ledger(path))
            if lost:
                notes.append(f"Left out {counted(lost, 'damaged run')} of {path}.")
            added, total = added + own.add(records), total + len(records)
            unlisted += sum(
                each.role in (Role.WARMUP, Role.DRIFT) and each.uid not in seen for each in records
            )
            seen.update(record.uid for record in records)
        data = current_runs(Catalogue(study), own, (MAIN_PURPOSE,)).executions
    return Merged(added, total - added, len(data), (*notes, *data.notes), unlisted)


def _store_files(source: Path, study: Study) -> list[Path]:
    if source.is_dir():
        found = sorted(source.rglob(study.store_path.name))
    else:
        found = [as_study(source).store_path if source.is_file() and is_study(source) else source]
    if not found and (others := sorted(map(str, source.rglob("*.sqlite")))):
        raise InputError(
            f"no store here is called {study.store_path.name}",
            where=str(source),
            remedy=f"If others are this study's, name the files themselves: {listed(others)}.",
        )
    if not found or not found[0].is_file():
        raise InputError(
            "there is no store here",
            where=str(source),
            remedy=f"Name a shard's {HOME}/{study.store_path.name}, or a folder that holds it.",
        )
    return found
