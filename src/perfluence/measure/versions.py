"""Where a version's code is, and what identifies it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from perfluence.core.errors import located
from perfluence.data.study import Study, Version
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
        if self.repository is None or self.checkout is None or self.checkout.exists():
            return []
        self.checkout.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=self.checkout.parent, prefix=".partial-"))
        try:
            empty = self.repository.export(self.commit, partial / "files")
            (partial / "files").rename(self.checkout)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return empty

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
        contents = self.repository.read_blobs(filter(None, ids.values())) if any(ids.values()) else {}
        return {path for path, blob in ids.items() if blob and contents[blob] != path.read_bytes()}

    @cached_property
    def _blobs(self) -> Mapping[str, str]:
        return self.repository.snapshot(self.commit).files if self.repository else {}


def find_code(study: Study, version: Version) -> Code:
    """Reads only: nothing is checked out yet."""
    folder = (study.folder / version.folder).resolve() if version.folder else study.folder
    if version.git is None:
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
    checkout = study.home / "checkouts" / commit
    inside = study.folder.resolve().relative_to(repository.root) if _is_written_for_here(study) else Path()
    inside = folder.relative_to(repository.root) if version.folder else inside
    return Code(version, checkout / inside, f"{inside} {commit}", repository, commit, checkout)


def _is_written_for_here(study: Study) -> bool:
    """Whether the study takes {version.dir} for its own folder, as it is without [versions].

    In a checkout it then has to be the same folder, and not the repository's root.
    """
    if study.versions:
        return False
    texts = (*study.run.command, *study.run.env.values(), *(study.service.command if study.service else ()))
    paths = [text.partition(_VERSION_DIR)[2] for text in texts]
    if study.build:
        paths += [text.removeprefix(_VERSION_DIR) for text in (*study.build.command, "Makefile")]
    if isinstance(study.run.function, str):
        module = study.run.function.partition(":")[0].partition(".")[0]
        paths += [module, f"{module}.py"]
    return any(path and os.path.exists(study.folder / path) and not os.path.isabs(path) for path in paths)  # noqa: PTH110, PTH117


def absent_options(study: Study, code: Code) -> tuple[str, ...]:
    """The options whose `since` and `until` leave this version out."""
    return tuple(
        option.name
        for option in study.space.options
        if (option.since is not None and not _in_order(study, code, option.since, is_start=True))
        or (option.until is not None and not _in_order(study, code, option.until, is_start=False))
    )


def _in_order(study: Study, code: Code, bound: str, *, is_start: bool) -> bool:
    """Whether `code` is at or after a `since`, or at or before an `until`."""
    names = [version.name for version in study.versions]
    if code.version.name in names and bound in names:
        distance = names.index(code.version.name) - names.index(bound)
        return distance >= 0 if is_start else distance <= 0
    ref = study.versions[names.index(bound)].git if bound in names else bound
    if ref is None:  # a listed folder, beside a version that is not listed and so counts as newer
        return is_start
    with located(f"{'since' if is_start else 'until'} = '{bound}'"):
        repository = code.repository or Repository.find(code.folder)
        own = code.commit or "HEAD"
        return repository.is_ancestor(ref, own) if is_start else repository.is_ancestor(own, ref)
