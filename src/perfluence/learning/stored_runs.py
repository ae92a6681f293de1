"""The runs of one version, as a model file holds them."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from perfluence.core.metric import Metric
from perfluence.core.types import INACTIVE, Floats, Json
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.learning import stored
from perfluence.spaces.space import Space


def runs_to_json(data: Dataset) -> Json:
    def with_nulls(column: Floats) -> list[float | None]:
        return [value if math.isfinite(value) else None for value in column.tolist()]

    return {
        "versions": list(data.versions),
        "workloads": list(data.workloads),
        "timeout_limit": data.timeout_limit,
        "timeout_penalty": data.timeout_penalty,
        "metrics": [asdict(metric) for metric in data.metrics],
        "codes": data.codes.T.tolist(),
        "values": {name: with_nulls(column) for name, column in data.values.items()},
        "deviations": {name: with_nulls(column) for name, column in data.deviations.items()},
        **{name: getattr(data, name).tolist() for name in ("status", "workload", "repetitions")},
    }


def runs_from_json(data: Json, space: Space) -> Dataset:
    status = stored.integers(data["status"], -1, below=len(Status))
    rows = len(status)
    sizes = np.array([len(option.values) for option in space.options], np.int64)[:, None]
    codes = stored.integers(data["codes"], len(sizes), rows, low=INACTIVE, below=sizes)
    metrics = tuple(
        Metric(str(each["name"]), str(each["unit"]), bool(each["higher_is_better"]))
        for each in data["metrics"]
    )
    workloads = tuple(map(str, data["workloads"]))

    def column(cells: Any) -> Floats:
        return np.array(cells, float).reshape(rows)

    def optional(cell: Any) -> float | None:
        return None if cell is None else stored.number(cell)

    return Dataset(
        space=space,
        codes=np.ascontiguousarray(codes.T, np.int32),
        metrics=metrics,
        values={metric.name: column(data["values"][metric.name]) for metric in metrics},
        status=status,
        versions=tuple(map(str, data["versions"])),
        version=np.zeros(rows, np.int64),
        workloads=workloads,
        workload=stored.integers(data["workload"], rows, below=max(len(workloads), 1)),
        repetitions=stored.integers(data["repetitions"], rows),
        deviations={name: column(cells) for name, cells in data["deviations"].items()},
        timeout_limit=optional(data["timeout_limit"]),
        timeout_penalty=optional(data["timeout_penalty"]),
    )
