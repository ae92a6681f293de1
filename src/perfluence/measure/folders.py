"""Temporary folders that do not pile up after a crash, and locks that end with their holder."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "perfluence-scratch-"
# A younger folder may belong to a process that has not locked it yet.
_SECONDS_BEFORE_SWEEP = 60


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold an exclusive lock on the file, waiting for whoever has it."""
    with path.open("ab") as file:
        if not _lock(file.fileno(), wait=False):
            on_wait()
            _lock(file.fileno(), wait=True)
        yield


def _lock(descriptor: int, *, wait: bool) -> bool:
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _sweep()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    folder.chmod(0o711)  # a server may run as another user
    try:
        with locked(folder / "lock"):
            yield folder
    finally:
        remove(folder)


def _sweep() -> None:
    """Remove this user's scratch folders whose process was killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > _SECONDS_BEFORE_SWEEP:
                with (folder / "lock").open("r+b") as file:
                    if _lock(file.fileno(), wait=False):
                        remove(folder)


def remove(folder: Path) -> None:
    try:
        folder.rmdir()  # most are empty, and this is far quicker
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
