"""What to measure next, from a table of what was measured elsewhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from perfluence.core import words
from perfluence.core.errors import InputError, located, require_known
from perfluence.core.types import Codes
from perfluence.formats.csv_writer import write_csv
from perfluence.formats.files import PathLike, refuse_to_overwrite
from perfluence.formats.study import read_study_space
from perfluence.formats.tables.options import TableOptions
from perfluence.formats.tables.sources import TableSource
from perfluence.session.stored import disregard_outputs
from perfluence.spaces import solve
from perfluence.spaces.rows import recoded
from perfluence.tuning.earlier import evaluations, good_before
from perfluence.tuning.goal import Goal
from perfluence.tuning.ledger import Ledger
from perfluence.tuning.result import Suggestions
from perfluence.tuning.search import Search
from perfluence.tuning.told import Told, read_told


def suggest(
    study: PathLike,
    results: "TableSource | None" = None,
    n: int = 1,
    *,
    require: str | Sequence[str] = (),
    seed: int | None = None,
    output: PathLike | None = None,
    **table: Unpack[TableOptions],
) -> Suggestions:
    """`n` configurations to measure next, which differ from each other and from those in `results`.

    The study needs only its options. A row of `results` without a value is taken to be under way. Without
    `results`, the study's stored runs count. The other keywords say how to read the table.
    """
    if n < 1:
        raise InputError(f"{n} is no number of configurations", where="-n", remedy="Give 1 or more.")
    for key in table:
        require_known("setting", key, TableOptions.__annotations__)
    if table.get("space") or table.get("options"):
        raise InputError("the study names the options", remedy="Leave out --space and --options.")
    refuse_to_overwrite(output, study, results)
    space, settings = read_study_space(study)
    told = read_told(study, space, results, table)
    versions, workloads = (told.data.versions, told.data.workloads) if told.data else ((), ())
    with located(str(study)):
        goal = Goal(space, told.metric, versions[-1] if versions else None, workloads or (None,))
        goal = goal.requiring(require, told.metrics)
    ledger = Ledger(goal)
    for row, runs in evaluations(told.data, goal, np.zeros(len(told.data))) if told.data else ():
        ledger.add(row, runs)
    # Another table gives other draws, so that what was suggested in vain need not come again.
    rng = np.random.default_rng([settings.seed if seed is None else seed, ledger.results])
    starts = good_before(told.data, goal) if told.data else {}
    search = Search(ledger, solve.default_configuration(goal.space)[0], rng, starts.values())
    pending, notes = search.untried(_unfinished(told, goal)), list(dict.fromkeys((*space.notes, *told.notes)))
    if len(pending):
        notes.append(
            f"{words.counted(len(pending), 'configuration')} without a whole result will not be suggested again."
        )
    is_guided = search.has_model and len(ledger.entries) + len(pending) + n > search.spread + 1
    configurations = goal.space.decode(search.ask(n, pending))
    if len(configurations) < n:
        notes.append(f"No other configuration{' with round numbers' * space.has_ranges} is left to measure.")
    if output is not None:
        write_csv(output, space.names, (each.values() for each in configurations))
        disregard_outputs(study, output)
    used = ledger.results * len(goal.workloads)
    return Suggestions(
        tuple(configurations), told.metric, used, is_guided, Path(output) if output else None, tuple(notes)
    )


def _unfinished(told: Told, goal: Goal) -> Codes:
    """Those that wait for a result, and those of the goal's version, which may lack a workload."""
    listed = list(told.waiting)
    if told.data:
        own = told.data.select(version=goal.version)
        listed += own.space.decode(own.distinct[0])
    wider = goal.space.including(listed)
    return goal.space.settled(recoded(wider.encode(listed), wider, goal.space))
