"""The order of a plan's runs: shuffled, with the versions of a configuration side by side."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Bools, Ints
from perfluence.running.plan.cells import Plan

# Drift checks are spread evenly, and add at most one run to this many.
_RUNS_PER_CHECK = 15
_GROUPS_PER_CHECK = 4
_MOST_CHECKS = 10


class RunKind(IntEnum):
    WARMUP = 0
    MEASUREMENT = 1
    DRIFT_CHECK = 2


class Order(NamedTuple):
    cell: Ints
    step: Ints


def arrange(plan: Plan, wanted: Ints, cold: Bools, rng: np.random.Generator, *, watch_drift: bool) -> Order:
    """`wanted` runs of each cell; those that are `cold` get their warm-ups first.

    Every cell has its first run before any has its second, so that drift falls on all alike. The reference
    configuration opens: it is the one most likely to work.
    """
    cell = np.repeat(np.arange(len(plan)), wanted)
    turn = np.arange(len(cell)) - np.repeat(np.cumsum(wanted) - wanted, wanted)
    if plan.grouped:
        block = _numbered(plan.configuration[cell])
        part = _numbered(plan.configuration[cell], plan.version[cell])
        rounds = np.zeros_like(turn)
    else:
        block, part = _numbered(turn, plan.configuration[cell], plan.workload[cell]), np.arange(len(cell))
        rounds = turn
    later = (plan.configuration[cell] != 0) | (plan.workload[cell] != 0) & (not plan.grouped) | (rounds > 0)
    order = np.lexsort(
        (turn, cell, rng.permutation(len(cell))[part], rng.permutation(len(cell))[block], later, rounds)
    )
    cell, turn, block = cell[order], turn[order], block[order]

    warm = (turn == 0) & (cold[cell] | plan.grouped)
    step = np.full(len(cell), RunKind.MEASUREMENT)
    if watch_drift:
        places = _places_for_checks(block, plan.grouped)
        cell, step = np.insert(cell, places, plan.reference), np.insert(step, places, RunKind.DRIFT_CHECK)
        warm = np.insert(warm, places, plan.grouped)
    copies = 1 + plan.study.run.warmup * warm
    steps = np.full(copies.sum(), RunKind.WARMUP)
    steps[np.cumsum(copies) - 1] = step
    return Order(np.repeat(cell, copies), steps)


def _numbered(*columns: Ints) -> Ints:
    """The same number for equal rows, counting from zero."""
    keys = np.ravel_multi_index(columns, [column.max(initial=0) + 1 for column in columns])
    return np.unique(keys, return_inverse=True)[1].astype(np.int64)


def _places_for_checks(block: Ints, grouped: bool) -> Ints:
    """Between blocks, so that no check parts a configuration's versions."""
    ends = np.append(np.flatnonzero(np.diff(block)) + 1, len(block))
    count = min(
        _MOST_CHECKS, len(block) // _RUNS_PER_CHECK, len(ends) // (_GROUPS_PER_CHECK if grouped else 1)
    )
    return ends[np.arange(1, count + 1) * len(ends) // max(count, 1) - 1]
