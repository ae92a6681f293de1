"""Finding the program that starts every command: launcher.c, compiled on first use, or its fallback."""

import atexit
import functools
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perfluence.core.errors import InputError

_SOURCE = Path(__file__).with_name("launcher.c")
FALLBACK = (sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher_fallback.py")))
_USAGE_EXIT_CODE = 2
_SECONDS_TO_COMPILE = 60


def require_posix() -> None:
    if os.name != "posix":
        raise InputError(
            "perfluence cannot measure programs on Windows",
            remedy="Measure inside WSL. Commands that only read tables, models or stored runs work here.",
        )


@functools.cache
def launcher_command() -> tuple[str, ...]:
    require_posix()
    system = f"{sys.platform} {platform.machine()}"
    name = f"launcher-{hashlib.sha256(_SOURCE.read_bytes() + system.encode()).hexdigest()[:16]}"
    for folder in _cache_folders():
        if _works(folder / name) or (_compile(folder / name) and _works(folder / name)):
            return (str(folder / name),)
    return FALLBACK


def _cache_folders() -> Iterator[Path]:
    if base := os.environ.get("XDG_CACHE_HOME"):
        yield Path(base).absolute() / "perfluence"
    elif home := os.environ.get("HOME"):
        yield Path(home, "Library/Caches" if sys.platform == "darwin" else ".cache", "perfluence")
    temporary = tempfile.mkdtemp(prefix="launcher-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    yield Path(temporary)


def _works(program: Path) -> bool:
    try:
        return subprocess.run([program], capture_output=True).returncode == _USAGE_EXIT_CODE
    except OSError:
        return False


def _compile(program: Path) -> bool:
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if compiler is None:
        return False
    try:
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            partial = Path(folder, program.name)
            command = [compiler, "-O1", "-o", str(partial), str(_SOURCE)]
            subprocess.run(command, capture_output=True, check=True, timeout=_SECONDS_TO_COMPILE)
            partial.replace(program)
    except (OSError, subprocess.SubprocessError):
        return False
    return True
