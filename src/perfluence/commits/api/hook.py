"""`commits hook`: a forecast before every commit."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from perfluence.commits import hook as script
from perfluence.core.errors import InputError
from perfluence.core.quantities import parse_duration, parse_percent
from perfluence.core.types import Json
from perfluence.formats.files import PathLike, replacing
from perfluence.vcs import Repository

DEFAULT_THRESHOLD = "10%"


@dataclass(frozen=True)
class HookChange:
    path: Path
    installed: bool
    changed: bool
    blocks: bool = False
    #: Whether a hook of the user's was there, and still runs.
    kept: bool = False
    notes: tuple[str, ...] = ()

    def to_json(self) -> Json:
        keys = ("installed", "changed", "blocks", "kept")
        return {
            "hook": str(self.path),
            **{key: getattr(self, key) for key in keys},
            "warnings": list(self.notes),
        }


def allowed_rise(threshold: str, seconds: float) -> float:
    """The seconds that a threshold such as "10%" or "2s" allows on top of a test time."""
    return parse_percent(threshold) * seconds if "%" in threshold else parse_duration(threshold)


def install_hook(
    *,
    block: bool = False,
    threshold: str = DEFAULT_THRESHOLD,
    repository: PathLike = ".",
    store: PathLike | None = None,
) -> HookChange:
    """Add the forecast to git's pre-commit hook. A hook that is there keeps running."""
    allowed_rise(threshold, 1.0)
    repo = Repository.find(repository)
    path = repo.hooks_dir / "pre-commit"
    aside, text = path.with_name(script.KEPT_NAME), _read(path)
    if os.path.lexists(path) and (
        path.is_symlink() or not os.access(path, os.X_OK) or not script.is_shell_script(text)
    ):
        if os.path.lexists(aside):
            raise InputError(
                f"both {path.name} and {aside.name} exist", where=str(path.parent), remedy="Remove one."
            )
        path.rename(aside)
        text = ""
    flags = ["--threshold", threshold, *(["--store", str(Path(store).resolve())] if store else [])]
    updated = script.with_block(text or script.OWN_SCRIPT, script.block(sys.executable, flags, block))
    _write(path, updated)
    notes = []
    if not path.is_relative_to(repo.common_dir):
        notes.append(
            f"core.hooksPath puts the hook in {path.parent}, which others may share; it names this Python"
        )
    kept = os.path.lexists(aside) or script.without_block(updated) != script.OWN_SCRIPT
    return HookChange(path, True, updated != text, block, kept, tuple(notes))


def remove_hook(*, repository: PathLike = ".") -> HookChange:
    """Leave the pre-commit hook as it was before `install_hook`."""
    path = Repository.find(repository).hooks_dir / "pre-commit"
    aside, text = path.with_name(script.KEPT_NAME), _read(path)
    if not script.has_block(text):
        return HookChange(path, installed=False, changed=False, kept=os.path.lexists(path))
    if script.without_block(text) != script.OWN_SCRIPT:
        _write(path, script.without_block(text))
    elif os.path.lexists(aside):
        aside.replace(path)
    else:
        path.unlink()
    return HookChange(path, installed=False, changed=True, kept=os.path.lexists(path))


def _read(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if path.is_file() else ""


def _write(path: Path, text: str) -> None:
    mode = path.stat().st_mode if path.exists() else 0o755
    with replacing(path) as file:
        file.write(os.fsencode(text))
    path.chmod(mode)
