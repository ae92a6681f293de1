"""Which source file uses which."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from perfluence.commits.syntax.languages import JAVASCRIPT, TSX, TYPESCRIPT, language_of
from perfluence.commits.syntax.references import References

_SCRIPT_SUFFIXES = (*JAVASCRIPT.suffixes, *TYPESCRIPT.suffixes, *TSX.suffixes)
_FOLDER_MODULES = ("/__init__", "/index")


def stem(path: str) -> str:
    return path.rpartition(".")[0]


def folder(path: str) -> str:
    return path.rpartition("/")[0]


def endings(path: str) -> list[str]:
    """The path a/b/c gives a/b/c, b/c and c."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def folders_above(path: str) -> Iterator[str]:
    """From the file's own folder up to the root, which is ""."""
    while path:
        path = folder(path)
        yield path


class ImportGraph:
    """Imports resolved without a build system, so where in doubt a file uses every candidate."""

    def __init__(self, files: Mapping[str, References]) -> None:
        self._files = files
        self._used: dict[str, list[str]] = {}
        self._resolvers = {
            "python": self._python,
            "java": self._java,
            "path": self._script,
            "go": self._go,
            "include": self._include,
        }

    def used_by(self, path: str) -> list[str]:
        """The files that `path` uses directly."""
        if path not in self._used:
            language = language_of(path)
            found = self._resolvers[language.import_style](path) if language and path in self._files else ()
            self._used[path] = sorted(set(found) - {path})
        return self._used[path]

    def users(self, paths: Iterable[str], seen: set[str]) -> set[str]:
        """`paths` and the files that use them, however indirectly, except those `seen`. Extends `seen`."""
        pending = [member for path in paths for member in self._with_package(path)]
        found = set()
        while pending:
            path = pending.pop()
            if path not in seen:
                seen.add(path)
                found.add(path)
                pending += self._direct_users.get(path, ())
        return found

    def _with_package(self, path: str) -> list[str]:
        """Importing any module of a Python package runs the package's __init__.py."""
        if path.endswith("/__init__.py"):
            return [path, *(other for other in self._files if other.startswith(folder(path) + "/"))]
        return [path]

    @cached_property
    def _direct_users(self) -> dict[str, list[str]]:
        users = defaultdict(list)
        for path in self._files:
            for used in self.used_by(path):
                users[used].append(path)
        return users

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """Files by every ending of their path without the suffix; a folder stands for its index file."""
        modules = defaultdict(list)
        for path in self._files:
            name = stem(path)
            for ending in endings(folder(name) if name.endswith(_FOLDER_MODULES) else name):
                modules[ending].append(path)
        return modules

    def _python(self, path: str) -> Iterator[str]:
        for dotted in self._files[path].imports:
            name = dotted.lstrip(".").replace(".", "/")
            if levels := len(dotted) - len(dotted.lstrip(".")):
                name = posixpath.normpath(posixpath.join(path, *[".."] * levels, name))
            for module in (name, folder(name)):
                if found := [m for m in self._modules.get(module, ()) if self._importable(m, module, path)]:
                    yield from found
                    break
        for above in folders_above(path):
            if (conftest := posixpath.join(above, "conftest.py")) in self._files:
                yield conftest

    def _importable(self, file: str, module: str, importer: str) -> bool:
        """`import json` does not mean some_package/json.py."""
        root = stem(file).removesuffix("/__init__").removesuffix(module)
        in_package = f"{root}__init__.py" in self._files and root not in ("", folder(importer) + "/")
        return file.endswith(".py") and not in_package

    @cached_property
    def _packages(self) -> dict[str, dict[str, list[str]]]:
        """Java files by package and class."""
        packages: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path, found in self._files.items():
            if path.endswith(".java"):
                packages[found.package][stem(path).rpartition("/")[2]].append(path)
        return packages

    def _java(self, path: str) -> Iterator[str]:
        own = self._files[path]
        for visible in (own.package, *(name[:-2] for name in own.imports if name.endswith(".*"))):
            classes = self._packages.get(visible, {})
            for name in classes.keys() & own.classes:
                yield from classes[name]
        for name in own.imports:
            while name:  # a static or nested import goes on after the class
                name, _, last = name.rpartition(".")
                if name in self._packages and last in self._packages[name]:
                    yield from self._packages[name][last]
                    break

    def _script(self, path: str) -> Iterator[str]:
        for name in self._files[path].imports:
            module = stem(name) if name.endswith(_SCRIPT_SUFFIXES) else name
            if module.startswith("."):
                module = posixpath.normpath(posixpath.join(folder(path), module))
            elif "/" in module:
                module = module.lstrip("@~#/")  # the usual aliases for the source folder
            else:
                continue
            module = "index" if module == "." else module.removesuffix("/index")
            yield from (file for file in self._modules.get(module, ()) if file.endswith(_SCRIPT_SUFFIXES))

    @cached_property
    def _go_packages(self) -> dict[str, list[str]]:
        packages = defaultdict(list)
        for path in self._files:
            if path.endswith(".go") and not path.endswith("_test.go"):
                packages[folder(path)].append(path)
        return packages

    def _go(self, path: str) -> Iterator[str]:
        yield from self._go_packages.get(folder(path), ())
        for name in self._files[path].imports:
            # Only the module's root has no folder in its import path; the standard library has no host.
            candidates = [*endings(name), *([""] if "." in name.partition("/")[0] else [])]
            yield from next((self._go_packages[c] for c in candidates if c in self._go_packages), ())

    def _include(self, path: str) -> Iterator[str]:
        """The headers, and the files of the same name, which are taken to implement them."""
        for name in self._files[path].imports:
            header = posixpath.normpath(name).replace("../", "")
            if any(file.endswith(header) for file in self._modules.get(stem(header), ())):
                yield from self._modules.get(stem(posixpath.basename(header)), ())
