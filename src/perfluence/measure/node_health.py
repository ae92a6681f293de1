"""Signs that the machines which shared a study are not alike."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from perfluence.core.errors import listed
from perfluence.core.types import Floats, Ints
from perfluence.data.details import Caution

_DIFFERENCE_AT_LEAST, _STANDARD_ERRORS = 0.05, 3.0
_REMEDY = "Their runs are pooled, so an option's effect may be a node's. Choose like nodes, and use --fresh."


def unlike_nodes(machines: Sequence[Mapping[str, str]]) -> Caution | None:
    kinds: dict[str, list[str]] = defaultdict(list)
    for machine in machines:
        kinds[f"{machine.get('processor')}, {machine.get('cpus')} CPUs"].append(machine["name"])
    if len(kinds) < 2:
        return None
    told = "; ".join(f"{listed(names, 4)} ({kind})" for kind, names in kinds.items())
    return Caution("unlike-nodes", f"The nodes are not alike: {told}. {_REMEDY}")


def slow_nodes(values: Floats, cell: Ints, node: Sequence[str], metric: str) -> Caution | None:
    """From runs of the reference: those of the cell that the most nodes have measured."""
    by_cell: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for value, number, name in zip(values.tolist(), cell.tolist(), node, strict=True):
        if value > 0:
            by_cell[number][name].append(np.log(value))
    logs = max(by_cell.values(), key=len, default={})
    freedom = sum(len(series) - 1 for series in logs.values())
    if len(logs) < 2 or not freedom:
        return None
    variance = sum(np.var(series) * len(series) for series in logs.values()) / freedom
    typical = sorted(logs, key=lambda name: np.median(logs[name]))[(len(logs) - 1) // 2]
    apart = []
    for name, series in logs.items():
        difference = np.median(series) - np.median(logs[typical])
        error = np.sqrt(variance * (1 / len(series) + 1 / len(logs[typical])))
        if abs(difference) > max(np.log1p(_DIFFERENCE_AT_LEAST), _STANDARD_ERRORS * error):
            apart.append(f"{name} by {100 * np.expm1(difference):+.0f} %")
    if not apart:
        return None
    return Caution(
        "slow-nodes",
        f"The reference's {metric} differs from that on {typical}: on {listed(apart)}. {_REMEDY}",
    )
