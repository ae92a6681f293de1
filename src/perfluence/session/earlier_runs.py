"""Stored runs that no longer count, grouped by what they once measured. A model may borrow from them."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Bools
from perfluence.data.dataset import Dataset, Origin, OtherRuns
from perfluence.data.record import Cell
from perfluence.data.run import Status
from perfluence.data.study import CURRENT, Study
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Option, option_of
from perfluence.spaces.space import Space
from perfluence.store import Columns, Store

# For each workload, the groups that were measured last.
_MOST_GROUPS = 4
_LEAST_CONFIGURATIONS = 3


class _Group(NamedTuple):
    cell: Cell  # without its configuration
    configurations: Mapping[int, str]  # by the store's cell id


def earlier_runs(
    study: Study, store: Store, runs: Columns, machine: str | None, as_table: Callable[..., Dataset]
) -> Iterator[OtherRuns]:
    """`runs` are those that were left out. `as_table` makes a table of some of them, from a space and their codes."""
    runs = runs.take(runs.status == Status.OK)
    if not len(runs.id):
        return
    last = np.zeros(runs.cell.max() + 1)
    np.maximum.at(last, runs.cell, runs.started)
    groups = sorted(_groups(store, last > 0), key=lambda group: -last[list(group.configurations)].max())
    taken: dict[str, int] = defaultdict(int)
    for cell, texts in groups:
        if len(set(texts.values())) < _LEAST_CONFIGURATIONS or taken[cell.workload] >= _MOST_GROUPS:
            continue
        taken[cell.workload] += 1
        own, configurations = (
            runs.take(np.isin(runs.cell, list(texts))),
            list(map(json.loads, texts.values())),
        )
        space = _space_of(study.space, configurations)
        codes = space.encode(configurations)[np.searchsorted(list(texts), own.cell)]
        origin = Origin(
            None if cell.version == CURRENT else cell.version,
            machine=cell.machine if cell.machine != machine else None,
            measured=time.strftime("%Y-%m-%d %H:%M", time.localtime(own.started.max())),
        )
        data = as_table(own, space, codes, cell.workload)
        for workload in data.workloads or [None]:
            yield OtherRuns(replace(origin, workload=workload), data.select(workload=workload))


def _groups(store: Store, is_wanted: Bools) -> Iterator[_Group]:
    """Cells belong together if the files that all of them name had the same contents."""
    alike: dict[Cell, list[tuple[int, str, str]]] = defaultdict(list)
    for number, recipe, text, version, workload, machine, inputs in store.cells():
        if number < len(is_wanted) and is_wanted[number]:
            alike[Cell(recipe, "", version, workload, machine)].append((number, text, inputs))
    for cell, members in alike.items():
        files = {inputs: json.loads(inputs) for inputs in {member[2] for member in members}}
        shared = sorted(set.intersection(*map(set, files.values())))
        states: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
        for number, text, inputs in members:
            states[tuple(files[inputs][name] for name in shared)][number] = text
        yield from (_Group(cell, texts) for texts in states.values())


def _space_of(present: Space, configurations: Sequence[Mapping[str, Value]]) -> Space:
    """The options that they have, as the study has them where that fits. No rules are needed to learn."""
    present = present.including(configurations)

    def option(name: str) -> Option:
        values = list(dict.fromkeys(each[name] for each in configurations if name in each))
        if name in present and all(present[name].own(value) is not None for value in values):
            return replace(present[name], when=None, parent=None)
        return option_of(name, values)

    names = dict.fromkeys(name for each in configurations for name in each)
    return Space(tuple(map(option, names)), inferred=True)
