"""What each of PACE's representations and regressors costs, and how far it errs (its Sections 6.1 and 6.3)."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import pairwise, product
from typing import NamedTuple, TypeVar

import numpy as np

from perfluence.commits.methods import pace
from perfluence.commits.methods.pace import NO_SOURCE, PaceSettings, Style
from perfluence.commits.methods.track_record import errors
from perfluence.commits.recording.records import CommitRecord
from perfluence.commits.sources.codebase import Cache, Sources
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Floats, Json
from perfluence.stats.estimates import Interval, mean_of
from perfluence.vcs import Repository

_MOST_STEPS = 5
# A coarse clock may read zero, which has no logarithm.
_LEAST_SECONDS = 1e-6
_TAIL = 0.05  # 90 % intervals, like those of the forecasts

_T = TypeVar("_T")


class RegressorCost(NamedTuple):
    representation: str
    regressor: str
    training: Interval
    predicting: Interval
    paper_error: float


class PaceCosts(NamedTuple):
    """CPU seconds for one commit: geometric means over the last few."""

    commits: int
    files: int  # in the last of them
    parsing: Interval  # reading the files and selecting their nodes, which both representations need
    representations: dict[str, Interval]
    regressors: list[RegressorCost]

    def to_json(self) -> Json:
        def plain(value: object) -> object:
            return value.to_json() if isinstance(value, Interval) else value

        return {
            **{key: plain(getattr(self, key)) for key in ("commits", "files", "parsing")},
            "representations": {name: plain(cost) for name, cost in self.representations.items()},
            "regressors": [{key: plain(v) for key, v in each._asdict().items()} for each in self.regressors],
        }


def pace_costs(
    repository: Repository, history: Sequence[CommitRecord], seed: int, progress: Progress = SILENT
) -> PaceCosts:
    """Time each stage afresh, without the cache. The neural representation is left out if gensim is missing."""
    representations = [name for name in pace.REPRESENTATIONS if name != "neural" or find_spec("gensim")]
    settings = [PaceSettings(name, kind, seed) for kind, name in product(representations, pace.REGRESSORS)]
    steps = list(pairwise(history[-_MOST_STEPS - 1 :]))
    spent: dict[object, list[float]] = defaultdict(list)
    missed: dict[PaceSettings, list[float]] = defaultdict(list)

    def timed(key: object, work: Callable[[], _T]) -> _T:
        started = time.process_time()
        result = work()
        spent[key].append(math.log(max(time.process_time() - started, _LEAST_SECONDS)))
        return result

    def styles(commit: str) -> list[Style]:
        return pace.Pace(Sources(repository, Cache(None)), settings[0]).styles(repository.snapshot(commit))

    def cost(key: object) -> Interval:
        return mean_of(spent[key]).interval(_TAIL).mapped(math.exp)

    # Libraries and grammars are loaded before anything is timed.
    for each in settings:
        pace.fit_predict([NO_SOURCE], [1.0], [NO_SOURCE], each)
    known = styles(steps[0][0].commit)
    for done, (last, record) in enumerate(steps):
        progress.update(done, len(steps), "timing PACE's representations and regressors")
        others = timed("parsing", partial(styles, record.commit))
        rows = {
            kind: timed(kind, partial(_rows, known, others, PaceSettings(representation=kind, seed=seed)))
            for kind in representations
        }
        for each in settings:
            before, after = rows[each.representation]
            model = timed(
                (each, "training"), partial(pace.trained, before, [last.seconds] * len(before), each)
            )
            predicted = timed((each, "predicting"), partial(model.predict, after))
            missed[each].append(errors(record.seconds, predicted).paper_mean)
        known = others
    regressors = [
        RegressorCost(
            each.representation,
            each.regressor,
            cost((each, "training")),
            cost((each, "predicting")),
            float(np.mean(missed[each])),
        )
        for each in settings
    ]
    files = 0 if known[0] is NO_SOURCE else len(known)
    return PaceCosts(
        len(steps), files, cost("parsing"), {kind: cost(kind) for kind in representations}, regressors
    )


def _rows(known: Sequence[Style], others: Sequence[Style], settings: PaceSettings) -> tuple[Floats, Floats]:
    encode = pace.encoder(known, settings)
    return encode(known), encode(others)
