"""`commits features`: the feature table of source files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path

from perfluence.commits.methods.pace import PaceSettings, Style, encoder
from perfluence.commits.outputs import note_output
from perfluence.commits.result import FeatureTable
from perfluence.commits.syntax.features import FileFeatures, file_features
from perfluence.commits.syntax.languages import SUFFIXES, language_of
from perfluence.commits.syntax.parsing import as_utf8, collection_paused, parse, syntax_warning
from perfluence.core.errors import InputError, listed
from perfluence.formats.csv_writer import write_csv
from perfluence.formats.files import PathLike, open_input, refuse_to_overwrite

_NOT_THE_PROJECT = ("node_modules", "site-packages", "__pycache__", "__MACOSX")


def feature_table(
    *paths: PathLike, representation: str = "statistical", output: PathLike | None = None, seed: int = 0
) -> FeatureTable:
    """The features of source files, and of those in folders. `output` gets them as a CSV file."""
    settings = PaceSettings(representation=representation, seed=seed)
    names = source_files(paths)
    refuse_to_overwrite(output, *names)
    with collection_paused():
        found = [read_features(name) for name in names]
    neural = None
    if representation == "neural":
        styles = [Style.of(file) for file in found]
        neural = encoder(styles, settings)(styles)
    table = FeatureTable(names, found, neural, tuple(syntax_warnings(names, found)))
    if output is not None:
        rows = table.rows()
        write_csv(output, list(rows[0]), (row.values() for row in rows))
        note_output(output)
    return table


def source_files(paths: Sequence[PathLike]) -> list[str]:
    """The paths as given, with each folder replaced by the source files in it."""
    names = []
    for path in map(str, paths):
        inside = list(_walk(path)) if Path(path).is_dir() else [path]
        if not inside:
            raise InputError("the folder holds no source files", where=path, remedy=_known_suffixes())
        names += inside
    if not names:
        raise InputError("no source files were named", remedy="Name files or folders.")
    return names


def read_features(path: PathLike) -> FileFeatures:
    source = _read(os.fspath(path))
    language = language_of(os.fspath(path).removesuffix(".gz").removesuffix(".xz"))
    if language is None:
        raise InputError("the language of this file is not known", where=str(path), remedy=_known_suffixes())
    source = as_utf8(source, language)
    return file_features(parse(source, language), source, language)


def syntax_warnings(names: Sequence[str], found: Sequence[FileFeatures]) -> list[str]:
    return [
        syntax_warning(name, file.error_line)
        for name, file in zip(names, found, strict=True)
        if file.error_line
    ]


def _read(path: str) -> bytes:
    """Plain files need no buffer. The general reader takes compressed ones, and words the errors."""
    if language_of(path):
        with suppress(OSError), FileIO(path) as file:
            return file.readall()
    with open_input(path) as stream:
        return stream.read()


def _walk(top: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name not in _NOT_THE_PROJECT
        )
        for name in sorted(files):
            if language_of(name) and not name.startswith("."):
                yield os.path.join(folder, name)  # noqa: PTH118 (pathlib would respell the path as given)


def _known_suffixes() -> str:
    return f"Source files end in {listed(SUFFIXES, len(SUFFIXES))}."
