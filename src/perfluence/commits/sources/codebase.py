"""The source code of a commit, analysed on demand and at most once for each git blob."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import Any, Generic, TypeVar

from perfluence.commits.sources.cache import Cache
from perfluence.commits.sources.imports import ImportGraph
from perfluence.commits.syntax.language import Language
from perfluence.commits.syntax.languages import is_test_file, language_of
from perfluence.commits.syntax.outline import outline
from perfluence.commits.syntax.parsing import collection_paused, parse
from perfluence.commits.syntax.references import References, references
from perfluence.commits.syntax.units import Outline
from perfluence.vcs import Repository, Snapshot

T = TypeVar("T")

# Larger files are generated or bundled: their beginning tells enough, and parsing all would take seconds.
MAX_PARSED_BYTES = 2_000_000
_BLOBS_PER_BATCH = 1000
_CODEBASES_KEPT = 4


class BlobAnalysis(Generic[T]):
    """One analysis of file contents, looked up in memory, then in the cache, and only then computed."""

    def __init__(
        self,
        name: str,
        sources: "Sources",
        compute: Callable[[bytes, Language], Any],
        restore: Callable[[Any], T],
    ) -> None:
        self._name, self._sources, self._compute, self._restore = name, sources, compute, restore
        self._known: dict[str, T] = {}

    def of(self, snapshot: Snapshot, paths: Iterable[str]) -> dict[str, T]:
        """The result for each of `paths` that is a source file of the snapshot."""
        keys, missing = {}, {}
        for path in paths:
            if (blob := snapshot.files.get(path)) and (language := language_of(path)):
                keys[path] = key = f"{self._name} {blob}{language.suffixes[0]}"
                if key not in self._known:
                    missing[key] = (blob, language)
        if missing:
            self._load(snapshot, missing)
        return {path: self._known[key] for path, key in keys.items()}

    def _load(self, snapshot: Snapshot, missing: dict[str, tuple[str, Language]]) -> None:
        cache = self._sources.cache
        plain = cache.get_many(missing)
        unread = [(key, *missing[key]) for key in missing if key not in plain]
        for start in range(0, len(unread), _BLOBS_PER_BATCH):
            batch = unread[start : start + _BLOBS_PER_BATCH]
            blobs = self._sources.repository.read_blobs((blob for _, blob, _ in batch), snapshot)
            with collection_paused():
                computed = {
                    key: self._compute(blobs[blob][:MAX_PARSED_BYTES], lang) for key, blob, lang in batch
                }
            cache.put(computed)
            plain |= computed
        self._known.update((key, self._restore(value)) for key, value in plain.items())


class Sources:
    """The codebases of one repository."""

    def __init__(self, repository: Repository, cache: Cache) -> None:
        self.repository, self.cache = repository, cache
        self.references = BlobAnalysis("references", self, references, lambda plain: References(*plain))
        self.outlines = BlobAnalysis("outline", self, _plain_outline, Outline.from_json)
        self.at = lru_cache(_CODEBASES_KEPT)(self._at)

    def _at(self, commit: str) -> "Codebase":
        return Codebase(self, self.repository.snapshot(commit))


def _plain_outline(source: bytes, language: Language) -> Any:
    return outline(parse(source, language), language).to_json()


class Codebase:
    def __init__(self, sources: Sources, snapshot: Snapshot) -> None:
        self._sources, self.snapshot = sources, snapshot

    @cached_property
    def test_files(self) -> frozenset[str]:
        return frozenset(filter(is_test_file, self.snapshot.files))

    @cached_property
    def references(self) -> dict[str, References]:
        return self.references_of(self.snapshot.files)

    @cached_property
    def imports(self) -> ImportGraph:
        return ImportGraph(self.references)

    def references_of(self, paths: Iterable[str]) -> dict[str, References]:
        return self._sources.references.of(self.snapshot, paths)

    def outlines(self, paths: Iterable[str]) -> dict[str, Outline]:
        return self._sources.outlines.of(self.snapshot, paths)

    def outline(self, path: str) -> Outline:
        """Empty for a file that is missing, or in no known language."""
        return self.outlines([path]).get(path) or Outline({})
