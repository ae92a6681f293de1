"""`run --dry-run`."""

import numpy as np

from perfluence.core.progress import SILENT
from perfluence.data.record import MAIN_PURPOSE
from perfluence.data.study import Study
from perfluence.formats.files import PathLike
from perfluence.measure.command_lines import steps
from perfluence.measure.executors import make_executor
from perfluence.running import wording as words
from perfluence.running.plan.cells import Tally
from perfluence.running.plan.loop import trials_of
from perfluence.running.plan.order import Step
from perfluence.running.plan.sample import adjusted, limit_of, sampled_plan
from perfluence.running.plan.shards import Shard
from perfluence.running.result import DryRun
from perfluence.session.current_runs import current_runs
from perfluence.session.measuring import checked_catalogue
from perfluence.session.stored import as_study
from perfluence.store import open_store

_COMMANDS_SHOWN = 5


def dry_run(
    study: Study | PathLike,
    *,
    n: int | None = None,
    seed: int | None = None,
    budget: float | str | None = None,
    target_error: float | str | None = None,
    shard: str | None = None,
    executor: str = "local",
) -> DryRun:
    """What `run` would measure. Nothing is built, run or stored."""
    adaptive = [] if limit_of(budget, target_error, n, shard) is None else [words.PLAN_IS_ADAPTIVE]
    study = adjusted(as_study(study), n, seed)
    chosen = make_executor(executor, study, SILENT)
    catalogue = checked_catalogue(study, chosen)
    plan, notes = sampled_plan(catalogue, None if shard is None else Shard.parse(shard))
    with open_store(study.store_path) as store:
        current = current_runs(catalogue, store, (MAIN_PURPOSE,), chosen.machine)
    tally = Tally(plan, current.data, current.columns.seconds)
    others = np.random.default_rng(study.sample.seed).permutation(
        np.delete(np.arange(len(plan)), plan.reference)
    )
    cells = np.array([plan.reference, *others[: _COMMANDS_SHOWN - 1]])
    commands = []
    for trial in trials_of(plan, cells, np.full(len(cells), Step.MEASUREMENT)):
        recipe, configuration = catalogue.resolve(trial)
        commands.append((trial, dict(steps(recipe.job(configuration, chosen.machine)))))
    missing = tally.missing()
    return DryRun(
        study=study,
        configurations=len(plan.sample),
        runs=int(missing.sum()),
        warmups=study.run.warmup * int(np.count_nonzero(missing)),
        reused=int(tally.reused.sum()),
        seconds_per_run=float(current.columns.seconds.mean()) if len(current.data) else None,
        commands=tuple(commands),
        notes=(*adaptive, *notes, *current.data.notes),
    )
