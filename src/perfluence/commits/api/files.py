"""`commits files`: the times of test files, learned from those of others."""

from pathlib import Path

from perfluence.commits.api.features import read_features, source_files, syntax_warnings
from perfluence.commits.methods.file_model import (
    MAX_KNOWN_FILES,
    MIN_KNOWN_FILES,
    predict_files,
    predict_like_pace,
)
from perfluence.commits.project import pace_settings
from perfluence.commits.recording.inputs import read_file_times
from perfluence.commits.result import FileTimes
from perfluence.core.errors import InputError, located
from perfluence.formats.files import PathLike


def file_times(
    *paths: PathLike,
    times: PathLike,
    method: str = "auto",
    regressor: str | None = None,
    representation: str | None = None,
    seed: int = 0,
) -> FileTimes:
    """Learn from a table of `file` and `seconds`, and predict the test files `paths`."""
    pace = pace_settings(method, regressor, representation, seed)
    rows, notes = read_file_times(times)
    if len(rows) < MIN_KNOWN_FILES:
        raise InputError(
            f"{len(rows)} files are too few to learn from",
            where=str(times),
            remedy=f"List {MIN_KNOWN_FILES} or more.",
        )
    names = source_files(paths)
    others, known = [read_features(name) for name in names], []
    for row in rows:
        with located(f"{times}, line {row.line}"):
            known.append(read_features(_find(row.file, Path(times).parent)))
    notes += syntax_warnings([*(row.file for row in rows), *names], [*known, *others])
    seconds = [row.seconds for row in rows]
    if pace:
        predictions = predict_like_pace(known, seconds, others, pace)
    else:
        predictions = predict_files(known, seconds, others, seed)
        if len(rows) > MAX_KNOWN_FILES:
            notes.append(f"learned from {MAX_KNOWN_FILES:,} of the {len(rows):,} files, drawn at random")
    return FileTimes(method, names, predictions, tuple(dict.fromkeys(notes)))


def _find(name: str, table_folder: Path) -> Path:
    """Relative to the current folder, or else to the table."""
    spellings = dict.fromkeys((name, name.replace("\\", "/")))
    candidates = [base / spelling for base in (Path(), table_folder) for spelling in spellings]
    return next((path for path in candidates if path.is_file()), candidates[0])
