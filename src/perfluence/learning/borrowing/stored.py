"""What a model borrowed, as part of its file. The sources' runs are in it."""

from dataclasses import asdict, astuple

import numpy as np

from perfluence.core.types import Json
from perfluence.data.dataset import Origin
from perfluence.learning import stored
from perfluence.learning.borrowing.borrower import Borrower, Mix
from perfluence.learning.borrowing.source import Source
from perfluence.learning.borrowing.transfer import Parameters, Transfer
from perfluence.learning.borrowing.trend import Trend
from perfluence.learning.examples import Examples
from perfluence.learning.learners import encoded, gp
from perfluence.learning.learners.protocol import Predictor
from perfluence.learning.stored_runs import runs_from_json, runs_to_json
from perfluence.learning.stored_space import space_from_json, space_to_json
from perfluence.learning.validation import Accuracy


def borrower_to_json(borrower: Borrower) -> Json:
    transfer, trend = borrower.transfer, borrower.transfer.trend
    return {
        "share": borrower.share,
        "error_alone": astuple(borrower.error_alone),
        "mixes": [[*mix[:-1], *astuple(mix.error)] for mix in (borrower.known, borrower.unknown)],
        "factors": encoded.features_to_json(transfer.features),
        "kernel": gp.kernel_to_json(transfer.parameters.kernel),
        "numbers": [transfer.unit, *map(float, transfer.parameters[1:])],
        "trend": [trend.weights.tolist(), trend.gains.tolist(), trend.offsets.tolist()],
        "sources": list(map(_source_to_json, trend.sources)),
    }


def _source_to_json(source: Source) -> Json:
    assert source.data is not None
    return {
        "origin": asdict(source.origin),
        "space": space_to_json(source.data.space),
        "predictor": source.model.to_json(),
        "data": runs_to_json(source.data),
    }


def borrower_from_json(data: Json, own: Predictor, examples: Examples) -> Borrower:
    sources = tuple(_source_from_json(each, examples.metric.name) for each in data["sources"])
    weights, gains, offsets = stored.floats(data["trend"], 3, len(sources))
    features = encoded.features_from_json(data["factors"], examples.space)
    unit, slope, leeway = stored.floats(data["numbers"], 3).tolist()
    mixes = stored.floats(data["mixes"], 2, 6)
    if min(unit, leeway, weights.min(), mixes.min()) < 0 or np.max(mixes[:, 0]) > 1:
        raise ValueError("a weight is out of range")
    parameters = Parameters(gp.kernel_from_json(data["kernel"], len(features.factor) + 1), slope, leeway)
    in_logs = tuple(examples.positive and source.examples.positive for source in sources)
    transfer = Transfer(
        examples, features, Trend(sources, weights, gains, offsets, in_logs), unit, parameters
    )
    known, unknown = (Mix(mix[0], mix[1], mix[2], Accuracy(*mix[3:])) for mix in mixes.tolist())
    alone = Accuracy(*stored.floats(data["error_alone"], 3).tolist())
    return Borrower(own, transfer, known, unknown, stored.number(data["share"]), alone)


def _source_from_json(data: Json, metric: str) -> Source:
    runs = runs_from_json(data["data"], space_from_json(data["space"]))
    examples = Examples.of(runs, metric)
    origin = Origin(**{key: None if value is None else str(value) for key, value in data["origin"].items()})
    return Source(origin, examples, runs, gp.load_process(data["predictor"], examples))
