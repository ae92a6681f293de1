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
    return not study.versions and _names_files_in(study, study.folder)


def _root_if_meant(study: Study) -> Path:
    """A study that `check` reads as written for the repository's root means the same to every command."""
    if not study.versions and not _is_written_for_here(study):
        here = study.folder.resolve()
        root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
        if root != here and _names_files_in(study, root):
            return root
    return study.folder


def _names_files_in(study: Study, folder: Path) -> bool:
    texts = (*study.run.command, *study.run.env.values(), *(study.service.command if study.service else ()))
    paths = [text.partition(_VERSION_DIR)[2] for text in texts]
    if study.build:
        paths += [text.removeprefix(_VERSION_DIR) for text in (*study.build.command, "Makefile")]
    if isinstance(study.run.function, str):
        module = study.run.function.partition(":")[0].partition(".")[0]
        paths += [module, f"{module}.py"]
    return any(path and os.path.exists(folder / path) and not os.path.isabs(path) for path in paths)  # noqa: PTH110, PTH117
