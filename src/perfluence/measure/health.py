"""Signs in the runs, and in the machines that made them, that the measurements should be doubted."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from perfluence.core.errors import listed
from perfluence.core.types import Floats, Ints
from perfluence.data.dataset import Dataset
from perfluence.data.details import Caution
from perfluence.measure.machine import MEMORY_FLOOR
from perfluence.stats.estimates import MAD_TO_SIGMA, Estimate
from perfluence.stats.ratios import as_change

# Below this, starting a process is a large part of a run; hyperfine warns from the same length.
_SHORT_COMMAND = 0.005
# A call is timed in its process, where the limit is cold caches and the clock's own cost.
_SHORT_CALL = 0.0001
# A machine is busy when others use this many CPUs, and this share of them.
_BUSY_CPUS, _BUSY_SHARE = 0.5, 0.1
# Busy or short runs get a warning when they are this share of all.
_SHARE_OF_RUNS = 0.1
# Normal noise never gets this far, and a smaller distance than 25 % is not worth a warning.
_OUTLIER_DEVIATIONS = 6.0
_OUTLIER_AT_LEAST = 0.25
_DRIFT_AT_LEAST, _DRIFT_LEVEL, _DRIFT_FEWEST_RUNS = 0.05, 0.01, 4
_MUCH_OUTPUT = 10e6

_DIFFERENCE_AT_LEAST, _STANDARD_ERRORS = 0.05, 3.0
_NODE_REMEDY = (
    "Their runs are pooled, so an option's effect may be a node's. Choose like nodes, and use --fresh."
)


def busy_machine(load: Floats, cpus: int) -> Caution | None:
    known = load[np.isfinite(load)]
    busy = known > max(_BUSY_CPUS, _BUSY_SHARE * cpus)
    if not busy.any() or busy.mean() < _SHARE_OF_RUNS:
        return None
    return Caution(
        "busy",
        f"The machine was busy during {100 * busy.mean():.0f} % of the runs: other programs used "
        f"{known[busy].mean():.1f} of its {cpus} CPUs. Stop them, and measure again with --fresh.",
    )


def drift(values: Floats, metric: str) -> Caution | None:
    """`values` are the reference configuration's, in the order measured."""
    if len(values) < _DRIFT_FEWEST_RUNS or not (values > 0).all():
        return None
    logs, position = np.log(values), np.arange(len(values), dtype=float)
    # A steady slope, or a step with at least two runs on each side.
    shapes = [position / position[-1], *(1.0 * (position >= at) for at in range(2, len(values) - 1))]
    centred = np.array([shape - shape.mean() for shape in shapes])
    spread = (centred**2).sum(axis=1)
    sizes = centred @ logs / spread
    residual = np.maximum(((logs - logs.mean()) ** 2).sum() - sizes**2 * spread, 1e-18)
    best, degrees_of_freedom = int(np.argmin(residual)), len(values) - 2
    error = np.sqrt(residual[best] / degrees_of_freedom / spread[best])
    # A two-sided t-test of the best shape, with Bonferroni's correction for the number of shapes.
    margin = Estimate(sizes[best], error, degrees_of_freedom).margin(_DRIFT_LEVEL / 2 / len(shapes))
    change = as_change(sizes[best])
    if abs(change) < _DRIFT_AT_LEAST or abs(sizes[best]) < margin:
        return None
    return Caution(
        "drift",
        f"Drift: the {metric} of the reference configuration changed by {100 * change:+.0f} % during the study "
        f"({len(values)} runs of it). The shuffled order spreads that over all configurations as noise. Look "
        "for heat, other programs or state that runs leave behind.",
    )


def outliers(values: Floats, cell: Ints, metric: str) -> Caution | None:
    return _outlier_warning(_outlier_distances(values, cell), metric)


def outliers_in(data: Dataset, cell: Ints) -> dict[tuple[str, str | None], Caution]:
    """By metric and workload."""
    return {
        (metric, data.workloads[at] if data.workloads else None): warning
        for metric, values in data.values.items()
        for at, warning in outliers_by_workload(values, cell, data.workload, metric).items()
    }


def outliers_by_workload(values: Floats, cell: Ints, workload: Ints, metric: str) -> dict[int, Caution]:
    """The noise is taken from all workloads, since one may have too few runs to show it."""
    distances = _outlier_distances(values, cell)
    found = {
        at: _outlier_warning(distances[workload == at], metric)
        for at in np.unique(workload[distances > 0]).tolist()
    }
    return {at: warning for at, warning in found.items() if warning}


def _outlier_distances(values: Floats, cell: Ints) -> Floats:
    """Each run's log distance from its cell's median if that is far, else 0; NaN with too few repeats.

    Far is by the median absolute deviation over all cells.
    """
    rows = np.flatnonzero(values > 0)
    rows = rows[np.lexsort((values[rows], cell[rows]))]
    logs, (_, starts, counts) = (
        np.log(values[rows]),
        np.unique(cell[rows], return_index=True, return_counts=True),
    )
    medians = (logs[starts + (counts - 1) // 2] + logs[starts + counts // 2]) / 2
    judged, distance = np.repeat(counts >= 3, counts), np.abs(logs - np.repeat(medians, counts))
    is_median = np.zeros(len(logs), bool)
    is_median[(starts + counts // 2)[counts % 2 == 1]] = True
    distances = np.full(len(values), np.nan)
    if judged.any():
        deviation = MAD_TO_SIGMA * np.median(distance[judged & ~is_median])
        far = distance > max(_OUTLIER_DEVIATIONS * deviation, np.log1p(_OUTLIER_AT_LEAST))
        distances[rows[judged]] = (distance * far)[judged]
    return distances


def _outlier_warning(distances: Floats, metric: str) -> Caution | None:
    if not (far := distances > 0).any():
        return None
    return Caution(
        "outliers",
        f"Outliers: in {far.sum():,} of {np.isfinite(distances).sum():,} runs {metric} was far from that of "
        f"their repeats, by up to a factor of {np.exp(distances[far].max()):.1f}. They are kept. A quieter "
        "machine or more warm-ups may remove them.",
    )


def short_runs(times: Floats, *, is_function: bool) -> Caution | None:
    least, known = _SHORT_CALL if is_function else _SHORT_COMMAND, times[np.isfinite(times)]
    if not len(known) or (share := (known < least).mean()) < _SHARE_OF_RUNS:
        return None
    return Caution(
        "short",
        f"{100 * share:.0f} % of the runs took under {1000 * least:g} ms, too short for the clock to show "
        "much but the cost of starting. Give the program more work.",
    )


def much_output(sizes: Floats) -> Caution | None:
    if not (sizes > _MUCH_OUTPUT).any():
        return None
    return Caution(
        "output",
        f"Runs wrote up to {sizes.max() / 1e6:,.0f} MB of output, and their time includes saving it. To send "
        "stdout to the null device instead, set discard_output = true under [run].",
    )


def memory_floor(machines: Iterable[Mapping[str, str]]) -> Caution | None:
    floor = next((machine[MEMORY_FLOOR] for machine in machines if MEMORY_FLOOR in machine), None)
    if floor is None:
        return None
    return Caution(
        "memory-floor",
        f"Without a C compiler, peak memory below about {floor} cannot be measured, and reads as that. "
        "Install one (cc, gcc or clang) to remove this floor.",
    )


def unlike_nodes(machines: Sequence[Mapping[str, str]]) -> Caution | None:
    kinds: dict[str, list[str]] = defaultdict(list)
    for machine in machines:
        kinds[f"{machine.get('processor')}, {machine.get('cpus')} CPUs"].append(machine["name"])
    if len(kinds) < 2:
        return None
    described = "; ".join(f"{listed(names, 4)} ({kind})" for kind, names in kinds.items())
    return Caution("unlike-nodes", f"The nodes are not alike: {described}. {_NODE_REMEDY}")


def slow_nodes(values: Floats, cell: Ints, node: Sequence[str], metric: str) -> Caution | None:
    """From runs of the reference: those of the cell that the most nodes have measured."""
    by_cell: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for value, number, name in zip(values.tolist(), cell.tolist(), node, strict=True):
        if value > 0:
            by_cell[number][name].append(np.log(value))
    logs = max(by_cell.values(), key=len, default={})
    degrees_of_freedom = sum(len(series) - 1 for series in logs.values())
    if len(logs) < 2 or not degrees_of_freedom:
        return None
    variance = sum(np.var(series) * len(series) for series in logs.values()) / degrees_of_freedom
    typical = sorted(logs, key=lambda name: np.median(logs[name]))[(len(logs) - 1) // 2]
    differing = []
    for name, series in logs.items():
        difference = np.median(series) - np.median(logs[typical])
        error = np.sqrt(variance * (1 / len(series) + 1 / len(logs[typical])))
        if abs(difference) > max(np.log1p(_DIFFERENCE_AT_LEAST), _STANDARD_ERRORS * error):
            differing.append(f"{name} by {100 * np.expm1(difference):+.0f} %")
    if not differing:
        return None
    return Caution(
        "slow-nodes",
        f"The reference's {metric} differs from that on {typical}: on {listed(differing)}. {_NODE_REMEDY}",
    )
