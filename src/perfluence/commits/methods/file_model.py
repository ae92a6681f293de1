"""Predicting the time of whole test files: a blend of ridge regression and trees."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfluence.commits.methods.pace import PaceSettings, Style, fit_predict
from perfluence.commits.methods.source_model import (
    Calibration,
    Description,
    Encoder,
    Ridge,
    SourceVectors,
    Times,
    to_log,
)
from perfluence.commits.syntax.features import FileFeatures
from perfluence.commits.syntax.vocabulary import terms
from perfluence.core.types import Floats, Ints

MIN_KNOWN_FILES = 3
# The ridge regression takes cubic time; beyond this many files a random subset is learned from.
MAX_KNOWN_FILES = 3000
_TREES, _WORDS_FOR_TREES = 150, 1500
_RIDGE_SHARE = 0.7
# Stated sleeps are added to the prediction if that at least halves the error on the known files that have some,
# and no more than a tenth of those end over a tenth sooner than their sleeps allow.
_ERROR_LEFT_BY_SLEEPS, _SLEEP_TOLERANCE = 0.5, 0.1
_FOLDS = 5
_NODE_KINDS = 80


@dataclass(frozen=True)
class FilePredictions:
    times: Times
    #: The known files' times, and what was predicted for each without it.
    known_seconds: Floats
    held_out: Times


def predict_files(
    known: Sequence[FileFeatures], seconds: Sequence[float], others: Sequence[FileFeatures], seed: int
) -> FilePredictions:
    from sklearn.ensemble import ExtraTreesRegressor

    rows = np.sort(np.random.default_rng(seed).permutation(len(known))[:MAX_KNOWN_FILES])
    known, measured = [known[row] for row in rows], np.asarray(seconds, dtype=float)[rows]
    kinds = [kind for kind, _ in Counter(k for file in known for k in file.nodes).most_common(_NODE_KINDS)]
    described = [_describe(file, kinds) for file in known]
    encode = Encoder(described)
    learned, asked = encode(described), encode([_describe(file, kinds) for file in others])
    slept = np.array([file.sleep_seconds for file in known])
    share, logs, ridge = _fit_ridge(learned, measured, slept)
    trees = ExtraTreesRegressor(
        _TREES, min_samples_leaf=2, max_features=0.1, bootstrap=True, oob_score=True, random_state=seed
    ).fit(_columns(learned), logs)
    held_out = _RIDGE_SHARE * ridge.held_out + (1 - _RIDGE_SHARE) * trees.oob_prediction_
    predicted = _RIDGE_SHARE * ridge.predict(asked) + (1 - _RIDGE_SHARE) * trees.predict(_columns(asked))
    calibration = Calibration(held_out, logs)
    return FilePredictions(
        _plus(calibration.times(predicted), share * np.array([file.sleep_seconds for file in others])),
        measured,
        _plus(calibration.times(held_out), share * slept),
    )


def _fit_ridge(known: SourceVectors, measured: Floats, slept: Floats) -> tuple[float, Floats, Ridge]:
    """Stated sleeps need no learning, unless the known files show that they lie in code that does not run.

    Returns the share of the sleeps that counts, the logs of the remaining times, and their regression.
    """
    rest = to_log(np.maximum(measured - slept, 0.0))
    ridge = Ridge(known, rest)
    if not slept.any():
        return 1.0, rest, ridge
    logs = to_log(measured)
    plain = Ridge(known, logs)
    sleeping = slept > 0
    with_sleeps = np.abs(np.log(np.exp(ridge.held_out) + slept) - logs)[sleeping].sum()
    without = np.abs(plain.held_out - logs)[sleeping].sum()
    too_quick = np.mean(measured[sleeping] < (1 - _SLEEP_TOLERANCE) * slept[sleeping])
    trusted = with_sleeps < _ERROR_LEFT_BY_SLEEPS * without and too_quick <= _SLEEP_TOLERANCE
    return (1.0, rest, ridge) if trusted else (0.0, logs, plain)


def _columns(items: SourceVectors) -> Floats:
    return np.hstack([items.numbers, items.words[:, :_WORDS_FOR_TREES]])


def predict_like_pace(
    known: Sequence[FileFeatures],
    seconds: Sequence[float],
    others: Sequence[FileFeatures],
    settings: PaceSettings,
) -> FilePredictions:
    """The paper's regressor on the paper's features. The paper has no intervals: these are cross-validated."""
    styles, measured = [Style.of(file) for file in known], np.asarray(seconds, dtype=float)
    fold = np.random.default_rng(settings.seed).permutation(len(known)) % _FOLDS

    def predict(rows: Ints, asked: Sequence[Style]) -> Floats:
        return np.maximum(
            fit_predict([styles[row] for row in rows], measured[rows].tolist(), asked, settings), 0.0
        )

    held_out = np.zeros(len(known))
    for number in np.unique(fold):
        rows = np.flatnonzero(fold == number)
        held_out[rows] = predict(np.flatnonzero(fold != number), [styles[row] for row in rows])
    calibration = Calibration(to_log(held_out), to_log(measured))

    def times(values: Floats) -> Times:
        return replace(calibration.times(to_log(values)), typical=values, expected=values)

    return FilePredictions(
        times(predict(np.arange(len(known)), [Style.of(f) for f in others])), measured, times(held_out)
    )


def _plus(times: Times, seconds: Floats) -> Times:
    return Times(times.typical + seconds, times.expected + seconds, times.low + seconds, times.high + seconds)


def _describe(file: FileFeatures, kinds: Sequence[str]) -> Description:
    counts = [
        file.characters,
        len(file.identifiers),
        *file.traits,
        1000 * file.sleep_seconds,
        len(file.literals),
        min(max(file.literals, default=0.0), 1e9),
        sum(value >= 100 for value in file.literals),
        *file.classes.values(),
        *(file.nodes.get(kind, 0) for kind in kinds),
    ]
    return Description([math.log1p(count) for count in counts], terms(file.identifiers), file.heading)
