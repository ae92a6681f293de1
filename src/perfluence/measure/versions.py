"""Where a version's code is, and what identifies it."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from perfluence.core.errors import located
from perfluence.data.study import Study, Version
from perfluence.measure.checkouts import checkouts_folder, write_once
from perfluence.measure.fingerprints import generated_sources, sources_digest
from perfluence.measure.functions import is_installed
from perfluence.vcs import Repository

_VERSION_DIR = "{version.dir}/"


@dataclass(frozen=True)
class Code:
    version: Version
    folder: Path  # {version.dir}
    fingerprint: str
    repository: Repository | None = None
    commit: str = ""
    checkout: Path | None = None

    def check_out(self) -> list[str]:
        """Write the commit's files, once. Returns the submodules that had to stay empty."""
        if self.repository is None or self.checkout is None:
            return []
        return write_once(self.checkout, partial(self.repository.export, self.commit))

    @cached_property
    def modules(self) -> frozenset[str]:
        """The Python modules and packages that the commit has in its folder, or in that folder's `src`."""
        inside = "".join(f"{part}/" for part in self.folder.relative_to(self.checkout or self.folder).parts)
        module = re.compile(re.escape(inside) + r"(?:src/)?(\w+)(?:/\w+)?\.py")
        return frozenset(match[1] for path in self._blobs if (match := module.fullmatch(path)))

    def differing(self, paths: Iterable[Path]) -> set[Path]:
        """Those files of the working tree that the commit has with other contents."""
        if self.repository is None:
            return set()
        root = self.repository.root
        ids = {path: self._blobs.get(os.path.relpath(path.resolve(), root)) for path in paths}
        if not any(ids.values()):
            return set()
        self.repository.download(self.commit)
        contents = self.repository.read_blobs(filter(None, ids.values()))
        return {path for path, blob in ids.items() if blob and contents[blob] != path.read_bytes()}

    @cached_property
    def _blobs(self) -> Mapping[str, str]:
        return self.repository.snapshot(self.commit).files if self.repository else {}


def find_code(study: Study, version: Version) -> Code:
    """Reads only: nothing is checked out yet."""
    folder = (study.folder / version.folder).resolve() if version.folder else study.folder
    if version.git is None:
        folder = folder if version.folder else _root_if_meant(study)
        # Without a build, the study's own folder also holds much that no run depends on.
        watched = study.build is not None or folder != study.folder
        others = [
            (study.folder / other.folder).resolve()
            for other in study.versions
            if other.folder and not other.git
        ]
        sources = sources_digest(folder, generated_sources(study.home), others) if watched else ""
        return Code(version, folder, f"{os.path.relpath(folder, study.folder)} {sources}")
    with located(f"version '{version.name}'"):
        repository = Repository.find(folder)
        commit = repository.resolve(version.git)
    checkout = checkouts_folder(study.home) / commit
    inside = study.folder.resolve().relative_to(repository.root) if _is_written_for_here(study) else Path()
    inside = folder.relative_to(repository.root) if version.folder else inside
    return Code(version, checkout / inside, f"{inside} {commit}", repository, commit, checkout)


def _is_written_for_here(study: Study) -> bool:
    """Whether the study takes {version.dir} for its own folder, as it is without [versions].

    In a checkout it then has to be the same folder, and not the repository's root.
    """
    paths = [*_below_version_dir(study), *_module_paths(study)]
    if study.build:
        paths += [*study.build.command, "Makefile"]
    return not study.versions and _has_any(study.folder, paths)


def _root_if_meant(study: Study) -> Path:
    """A study that `check` reads as written for the repository's root means the same to every command.

    Only what it cannot run without counts, so that a study which works in its own folder stays there.
    """
    if study.versions or _is_written_for_here(study):
        return study.folder
    here = study.folder.resolve()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    paths = _below_version_dir(study)
    if study.build:
        words = study.build.command
        # The `build` of `cargo build` is no path, though the root may have such a folder.
        paths += [word for word in words if "/" in word or os.path.isfile(root / word)]  # noqa: PTH113
        if words[0] in ("make", "gmake") and not _has_any(here, ["makefile", "GNUmakefile"]):
            paths.append("Makefile")
    elif (module := _module_paths(study)) and "PYTHONPATH" not in study.run.env:
        is_at_hand = _has_any(here / "src", module) or is_installed(module[0])
        paths += [] if is_at_hand else module
    return root if root != here and _has_any(root, paths) else study.folder


def _below_version_dir(study: Study) -> list[str]:
    texts = (*study.run.command, *study.run.env.values(), *(study.service.command if study.service else ()))
    return [
        text.partition(_VERSION_DIR)[2] for text in (*texts, *(study.build.command if study.build else ()))
    ]


def _module_paths(study: Study) -> list[str]:
    if not isinstance(study.run.function, str):
        return []
    module = study.run.function.partition(":")[0].partition(".")[0]
    return [module, f"{module}.py"]


def _has_any(folder: Path, paths: Iterable[str]) -> bool:
    return any(path and os.path.exists(folder / path) and not os.path.isabs(path) for path in paths)  # noqa: PTH110, PTH117
