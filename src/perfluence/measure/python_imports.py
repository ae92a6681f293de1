"""The user's own modules that a Python script or function imports, found without running it."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from perfluence.measure.fingerprints import Signature, signature, source_files


def local_modules(
    names: Iterable[str],
    scripts: Iterable[Path],
    folders: Sequence[Path],
    is_hidden: Callable[[str], bool] = lambda _: False,
) -> dict[str, Path]:
    """The files of the modules in `folders` that `names` and the scripts' imports lead to.

    A package counts whole. Names are relative to the folder, so they are the same in every checkout.
    """
    waiting = [*names, *(name for script in scripts for name in _imports(script))]
    seen, found = set(waiting), {}
    while waiting:
        module = waiting.pop()
        for folder, file in () if is_hidden(module) else _files_of(module, folders):
            found[file.relative_to(folder).as_posix()] = file
            new = [name for name in _imports(file) if name not in seen]
            seen.update(new)
            waiting += new
    return dict(sorted(found.items()))


def _files_of(name: str, folders: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    for folder in folders if name.isidentifier() else ():
        files = [folder / f"{name}.py", *folder.glob(f"{name}.*so")]
        if (folder / name).is_dir() and any((folder / name).glob("*.py")):
            files += [*map(Path, source_files(folder / name)), *(folder / name).rglob("*.so")]
        if present := [file for file in files if file.is_file()]:
            yield from ((folder, file) for file in present)
            return


def _imports(file: Path) -> tuple[str, ...]:
    return _parsed_imports(file, signature(str(file))) if file.suffix == ".py" else ()


@lru_cache(maxsize=1 << 14)
def _parsed_imports(file: Path, _: Signature | None) -> tuple[str, ...]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return ()
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    absolute = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return tuple(dict.fromkeys(name.partition(".")[0] for name in (*plain, *absolute)))
