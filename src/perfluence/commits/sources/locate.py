"""Finding the source of a test case from the names in a JUnit file."""

import re
from collections import defaultdict
from functools import cache, cached_property
from typing import NamedTuple

from perfluence.commits.sources.codebase import Codebase
from perfluence.commits.sources.imports import endings, folder, stem

_SEPARATORS = re.compile(r"[\s.>\u203a]+")
_CASE_OF_FUNCTION = re.compile(r"(\w+)(?:[\[(/].*)?", re.DOTALL)


class Location(NamedTuple):
    """A test's file, and its name there. The path is empty if the source was not found."""

    path: str
    name: str


def function_name(case: str) -> str:
    """Without the parameters of test_x[1-2], testX(int)[1] or TestX/sub."""
    match = _CASE_OF_FUNCTION.fullmatch(case)
    return match[1] if match else case


class Locator:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._class_named = cache(self._find_class)

    def locate(self, classname: str, name: str, file: str = "") -> Location:
        if found := self._class_named(classname):
            return Location(found[0], found[1] + name)
        titles = (_title(f"{classname} {name}"), _title(name))
        places = [place for title in titles for place in self._by_title.get(title, ())]
        hint = file.replace("\\", "/") or classname
        for place in places:
            if hint.endswith((place.path, folder(place.path) or place.path)):
                return place
        if places:
            return places[0]
        path = next((ending for ending in endings(hint) if ending in self._codebase.snapshot.files), "")
        return Location(path, name if path else f"{classname}.{name}")

    def _find_class(self, classname: str) -> tuple[str, str] | None:
        """The file that the start of a dotted name stands for, and the classes that follow it."""
        parts = classname.replace("$", ".").split(".")
        for length in range(len(parts), 0, -1):
            if paths := self._by_module.get("/".join(parts[:length])):
                path = min(paths, key=lambda path: (path not in self._codebase.test_files, len(path), path))
                classes = parts[length - 1 :] if path.endswith(".java") else parts[length:]
                return path, "".join(f"{name}." for name in classes)
        return None

    @cached_property
    def _by_module(self) -> dict[str, list[str]]:
        modules = defaultdict(list)
        for path in self._codebase.snapshot.files:
            if path.endswith((".py", ".java")):
                for ending in endings(stem(path)):
                    modules[ending].append(path)
        return modules

    @cached_property
    def _by_title(self) -> dict[str, list[Location]]:
        """For runners that name no file. It needs every test file parsed, so it comes last."""
        titles = defaultdict(list)
        for path, outline in self._codebase.outlines(sorted(self._codebase.test_files)).items():
            for name, unit in outline.tests.items():
                for title in dict.fromkeys((_title(name), _title(unit.short_name))):
                    titles[title].append(Location(path, name))
        return titles


def _title(name: str) -> str:
    return _SEPARATORS.sub(" ", name).strip()
