"""The programs, scripts and inputs that a study's commands name."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import TypeAlias

from perfluence.measure.fingerprints import SCRIPT_SUFFIXES, signature
from perfluence.measure.job import STUDY_DIR, VERSION_DIR, Job, locate, mark
from perfluence.measure.rendering import ALL_OPTIONS, Renderer, at_home, has_arguments, mentioned
from perfluence.measure.targets import FOLDER, ON_PATH, is_shared
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Kind

# Paths hide in `--input=FILE`, in `sh -c "tool < FILE"` and in search paths.
_SEPARATORS = re.compile(r"""[\s=;|&<>()'",:@`]+""")
# Anything longer is a script or data, not a path.
_LONGEST_PATH = 1024
_FEW_VALUES, _MOST_VALUES_TRIED = 32, 1000
# Holds the place of an option's number in a word.
_ANY_NUMBER = "918273645546372819"
_PROGRAM_NAME = re.compile(r"(?![\d.]+$)\w[\w.+-]{0,99}")

_Lister: TypeAlias = Callable[[Path], set[str] | None]


def _names_in(folder: Path) -> set[str] | None:
    """In lower case, since some file systems ignore it. None if they are kept from us."""
    try:
        return set(map(str.lower, os.listdir(folder)))  # noqa: PTH208 (a Path for each is slow)
    except PermissionError:
        return None
    except (OSError, ValueError):
        return set()


class NamedFiles:
    """Every word that could be a file's path. Whether it is one is decided when it is needed.

    Names are the same in every checkout. Files in `places` that are not given, such as a run's own
    folder or a commit's checkout, are left out: something else already identifies them.
    """

    def __init__(
        self,
        renderer: Renderer,
        places: Mapping[str, str],
        base: str,
        texts: Iterable[str],
        programs: Iterable[str],
        search_path: str | None,
    ) -> None:
        self._renderer, self._places, self._base, self._search_path = renderer, places, base, search_path
        self.fixed: dict[str, str] = {}
        self._varying: list[tuple[str, bool, tuple[str, ...], dict[object, dict[str, str]]]] = []
        words = [(word, False) for text in texts for word in self._words(text)]
        for word, is_program in dict.fromkeys([*words, *((program, True) for program in programs)]):
            if options := self._options_in(word):
                self._varying.append((word, is_program, options, {}))
            else:
                self.fixed |= self._paths(renderer.text(word), is_program)

    def candidates(self, configuration: Mapping[str, Value | None]) -> dict[str, str]:
        """A portable name → the path."""
        found = dict(self.fixed)
        for word, is_program, options, known in self._varying:
            values = tuple(map(configuration.get, options))
            if values not in known:
                text = replace(self._renderer, configuration=configuration).text(word)
                known[values] = self._paths(text, is_program)
            found |= known[values]
        return found

    def options_that_matter(self) -> tuple[str, ...]:
        """Those on which it may depend which files exist. Most options are numbers that name none."""
        names_in = cache(_names_in)
        names = (name for word in self._varying if self._may_exist(*word[:3], names_in) for name in word[2])
        return tuple(dict.fromkeys(names))

    def _may_exist(self, word: str, is_program: bool, options: tuple[str, ...], names_in: _Lister) -> bool:
        values = self._renderer.space[options[0]].values
        if len(options) > 1 or len(values) > _MOST_VALUES_TRIED:
            return True

        def text_with(value: Value | None) -> str:
            return replace(self._renderer, configuration={options[0]: value}).text(word)

        if len(values) > _FEW_VALUES and self._renderer.space[options[0]].kind is Kind.NUMBER:
            values = (values[0], *self._in_some_name(text_with(_ANY_NUMBER), values, names_in))
        texts = map(text_with, (*values, None))
        paths = (path for text in texts for path in self._paths(text, is_program).values())
        return any(os.path.isdir(path) if path.endswith(FOLDER) else signature(path) for path in paths)  # noqa: PTH112

    def _in_some_name(self, text: str, numbers: Sequence[Value], names_in: _Lister) -> list[Value]:
        """Those with which the text could name a file. Listing a few folders is quicker than trying them all."""
        places = [
            (Path(path.partition(_ANY_NUMBER)[0] + "_").parent, path)
            for path in NamedFiles._paths(self, text, False).values()
            if _ANY_NUMBER in path
        ]
        patterns = [([folder], Path(path).relative_to(folder).parts[0]) for folder, path in places]
        patterns += [(self._program_folders(), word) for word in (text, *_SEPARATORS.split(text))]
        found: set[str] = set()
        for folders, pattern in patterns:
            if _ANY_NUMBER in pattern:
                listings = list(map(names_in, folders))
                if None in listings:
                    return list(numbers)
                names = {pattern.replace(_ANY_NUMBER, str(each)).lower(): str(each) for each in numbers}
                found.update(names[name] for listing in listings for name in names.keys() & (listing or ()))
        return [number for number in numbers if str(number) in found]

    def _options_in(self, text: str) -> tuple[str, ...]:
        return tuple(name for name in mentioned(text) if name in self._renderer.space)

    def _words(self, text: str) -> list[str]:
        space = self._renderer.space
        words = _SEPARATORS.split(text)
        if ALL_OPTIONS in mentioned(text) and ALL_OPTIONS not in space:
            flags = [f"{{{option.name}}}" for option in space.options if has_arguments(option)]
            return [*flags, *(word for word in words if ALL_OPTIONS not in mentioned(word))]
        return [text, *words] if len(self._options_in(text)) < 2 else words

    def _paths(self, text: str, is_program: bool) -> dict[str, str]:
        if is_program and "\0" not in text and "/" not in text:
            return self._on_path(text)
        paths = {}
        for word in map(at_home, dict.fromkeys((text, *_SEPARATORS.split(text)))):
            anchored = word if word.startswith(("\0", "/")) else f"{mark(self._base)}/{word}"
            marks = anchored.split("\0")[1::2]
            if 0 < len(word) < _LONGEST_PATH and all(place in self._places for place in marks):
                path = os.path.normpath(locate(anchored, self._places))
                if path.strip("/"):  # a slash by itself divides
                    paths[self._name(path, anchored)] = path
        return paths

    def _on_path(self, word: str) -> dict[str, str]:
        found = shutil.which(word, path=os.pathsep.join(map(str, self._program_folders())))
        return {word + ON_PATH: found} if found else {}

    def _program_folders(self) -> list[Path]:
        """A relative entry of PATH starts where the command runs."""
        entries = os.get_exec_path(None if self._search_path is None else {"PATH": self._search_path})
        return [Path(self._places.get(self._base, ""), entry) for entry in entries]

    def _name(self, path: str, written: str) -> str:
        if written.startswith((mark(STUDY_DIR), mark(VERSION_DIR))):
            return os.path.relpath(path, self._places[STUDY_DIR])
        return locate(written, {})


class NamedInArguments(NamedFiles):
    """The folders that words name, and the programs on PATH, such as one behind `taskset` or in `sh -c`."""

    def _paths(self, text: str, is_program: bool) -> dict[str, str]:
        found = {
            name + FOLDER: path + FOLDER
            for name, path in super()._paths(text, False).items()
            if not is_shared(path, self._places[STUDY_DIR])
        }
        for word in filter(_PROGRAM_NAME.fullmatch, _SEPARATORS.split(text)):
            found |= self._on_path(word)
        return found


def names_program(job: Job, name: str) -> bool:
    """Such a file is no output even if it changes during a run: somebody rebuilt or edited it."""
    first = (argument.rpartition("/")[2] for argument in job.command[:1])
    file = name.rpartition("/")[2]
    return name.endswith(ON_PATH) or file in first or Path(file).suffix in SCRIPT_SUFFIXES


class Freshness(IntEnum):
    STALE = 0
    # A named file has come or gone: an interrupted run wrote it, say, or `make clean` removed it. That is no
    # evidence against a run that succeeded, but it may be why another failed.
    IF_OK = 1
    FRESH = 2
