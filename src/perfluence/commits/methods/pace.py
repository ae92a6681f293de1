"""The method of Biringa and Kul, "PACE: A Program Analysis Framework for Continuous Performance Prediction".

Each source file of a commit is a row, and every row is labelled with that commit's test time. A regressor
is trained on one commit and predicts the rows of the next.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from perfluence.commits.methods import RawForecast
from perfluence.commits.recording.records import CommitRecord
from perfluence.commits.sources.codebase import BlobAnalysis, Sources
from perfluence.commits.syntax.features import FileFeatures, file_features
from perfluence.commits.syntax.languages import NODE_CLASSES, Language
from perfluence.commits.syntax.parsing import parse
from perfluence.core.errors import require_known
from perfluence.core.extras import require
from perfluence.core.registry import Registry
from perfluence.core.types import Floats
from perfluence.vcs import Snapshot

REGRESSORS: Registry[Callable[[], Any]] = Registry(
    "regressor",
    {
        "knn": "sklearn.neighbors:KNeighborsRegressor",
        "mlp": "sklearn.neural_network:MLPRegressor",
        "svr": "sklearn.svm:SVR",
        "forest": "sklearn.ensemble:RandomForestRegressor",
        "bayesian-ridge": "sklearn.linear_model:BayesianRidge",
    },
)
REPRESENTATIONS = ("statistical", "neural")
DIMENSIONS, SEQUENCE_LENGTH = 32, 64
# The defaults of scikit-learn and gensim, which the paper uses.
_NEIGHBOURS, _MIN_COUNT = 5, 5


class Style(NamedTuple):
    """All that PACE knows of a file."""

    statistical: list[float]
    sequence: list[str]

    @classmethod
    def of(cls, features: FileFeatures) -> "Style":
        return cls(list(features.statistical.values()), features.sequence)


#: Stands in for the files of a commit that has none in a known language.
NO_SOURCE = Style([0.0] * len(NODE_CLASSES), [])


@dataclass(frozen=True)
class PaceSettings:
    """Its repr is part of the keys of cached predictions."""

    regressor: str = "knn"
    representation: str = "statistical"
    seed: int = 0

    def __post_init__(self) -> None:
        require_known("regressor", self.regressor, REGRESSORS)
        require_known("representation", self.representation, REPRESENTATIONS)


def fit_predict(
    known: Sequence[Style], seconds: Sequence[float], others: Sequence[Style], settings: PaceSettings
) -> Floats:
    encode = encoder(known, settings)
    return np.asarray(trained(encode(known), seconds, settings).predict(encode(others)), dtype=float)


def trained(rows: Floats, seconds: Sequence[float], settings: PaceSettings) -> Any:
    from sklearn.exceptions import ConvergenceWarning

    regressor = REGRESSORS[settings.regressor]()
    parameters = {"n_neighbors": min(_NEIGHBOURS, len(rows)), "random_state": settings.seed}
    regressor.set_params(**{name: parameters[name] for name in parameters.keys() & regressor.get_params()})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the paper's network stops after 200 epochs
        return regressor.fit(rows, np.asarray(seconds, dtype=float))


def encoder(known: Sequence[Style], settings: PaceSettings) -> Callable[[Sequence[Style]], Floats]:
    """Files as rows. The neural rows are the word2vec vectors of the first 64 nodes, padded with zeros."""
    if settings.representation == "statistical":
        return lambda files: np.array([file.statistical for file in files])
    vectors = _node_vectors([file.sequence for file in known], settings.seed)

    def encode(files: Sequence[Style]) -> Floats:
        rows = np.zeros((len(files), SEQUENCE_LENGTH, DIMENSIONS))
        for row, file in zip(rows, files, strict=True):
            if found := [vectors[node] for node in file.sequence if node in vectors][:SEQUENCE_LENGTH]:
                row[: len(found)] = found
        return rows.reshape(len(files), -1)

    return encode


def _node_vectors(sentences: list[list[str]], seed: int) -> dict[str, Floats]:
    models = require("gensim.models", "neural", "The neural representation")
    counts = Counter(node for sentence in sentences for node in sentence)
    if not counts:
        return {}
    least = min(_MIN_COUNT, max(counts.values()))
    learned = models.Word2Vec(sentences, vector_size=DIMENSIONS, min_count=least, seed=seed, workers=1).wv
    return {node: learned[node] for node in learned.index_to_key}


def _style(source: bytes, language: Language) -> Style:
    return Style.of(file_features(parse(source, language), source, language))


class Pace:
    """Rolling prediction. Without `sources`, as for a bare series of times, a commit is one empty row."""

    def __init__(self, sources: Sources | None, settings: PaceSettings) -> None:
        self._sources, self._settings = sources, settings
        self._styles = sources and BlobAnalysis("pace", sources, _style, lambda plain: Style(*plain))

    def estimate(self, history: Sequence[CommitRecord], commit: str) -> RawForecast:
        last = history[-1]
        return RawForecast(last.seconds, learned=float(self.rows(last, commit).mean()) - last.seconds)

    def rows(self, last: CommitRecord, commit: str) -> Floats:
        """A prediction for each file of `commit`, from the files of the commit before."""
        if self._sources is None:
            return fit_predict([NO_SOURCE], [last.seconds], [NO_SOURCE], self._settings)
        sources, key = self._sources, f"{self._settings} {last.digest} {commit}"
        predicted = sources.cache.get_or_compute(
            key, lambda: self.rows_of(last, sources.at(commit).snapshot).tolist()
        )
        return np.array(predicted)

    def rows_of(self, last: CommitRecord, snapshot: Snapshot) -> Floats:
        assert self._sources
        known = self.styles(self._sources.at(last.commit).snapshot)
        return fit_predict(known, [last.seconds] * len(known), self.styles(snapshot), self._settings)

    def styles(self, snapshot: Snapshot) -> list[Style]:
        assert self._styles
        return list(self._styles.of(snapshot, snapshot.files).values()) or [NO_SOURCE]
