"""Profile a sample, and learn in which functions the cost of each option lies."""

import math
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from perfluence import sampling
from perfluence.core.deadline import command_start, within
from perfluence.core.errors import InputError, listed, located, require_known
from perfluence.core.parallel import cores
from perfluence.core.progress import SILENT, Progress
from perfluence.data.record import CUTOFF
from perfluence.data.run import Run, Trial
from perfluence.data.study import PROFILER_NAMES, ProfileSettings, Study
from perfluence.formats.files import PathLike, write_text
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.meters.profilers import profiler as choose_profiler
from perfluence.profiles.analysis import break_down
from perfluence.profiles.result import Explained
from perfluence.sampling.levels import for_sample
from perfluence.session.allowance import FAILURES_BEFORE_STOP, budget_seconds
from perfluence.session.function_study import function_study
from perfluence.session.measuring import Session, open_session
from perfluence.session.stored import as_study, disregard_outputs, refuse_overwriting
from perfluence.session.stored_profiles import current_profiles
from perfluence.spaces import solve
from perfluence.spaces.rows import distinct_rows

_PURPOSE = "explain"
# Runs for each core between two looks at the clock. With more, fewer cores wait for the slowest run.
_RUNS_PER_CORE = 4
# The rest of a budget is for the models.
_PROFILING_SHARE = 0.85


def explain(
    target: Study | PathLike | Callable[..., object],
    *,
    options: Mapping[str, Any] | None = None,
    constraints: Sequence[str] = (),
    folder: PathLike | None = None,
    n: int | None = None,
    seed: int | None = None,
    version: str | None = None,
    workload: str | None = None,
    profiler: str | None = None,
    budget: float | str | None = None,
    output: PathLike | None = None,
    executor: str = "local",
    fresh: bool = False,
    progress: Progress = SILENT,
) -> Explained:
    """Profile the study's sample, and learn a short model of each costly function.

    `target` is a study file, or a function that takes `options` as keywords; a function's profiles are kept
    only if `folder` says where. It is the newest version and the first workload, unless `version` or
    `workload` name others. Profiling and learning end when `budget` does. With `output`, a page is written there.
    """
    started, seconds = command_start(), budget_seconds(budget)
    deadline = started + _PROFILING_SHARE * seconds
    with ExitStack() as stack:
        if callable(target):
            home = folder or stack.enter_context(tempfile.TemporaryDirectory())
            study = function_study(target, options, constraints, None, False, Path(home))
        elif options is not None or constraints or folder:
            cause = "options, constraints and folder describe a function"
            raise InputError(cause, remedy="For a study file, write them in the file.")
        else:
            study = as_study(target)
        if study.is_suite:
            raise InputError(
                "a suite's tool chooses how often to repeat each benchmark, so its profiles do not show costs",
                where=study.name,
                remedy="Use a study without `results`, whose command does the work a fixed number of times.",
            )
        if profiler is not None:
            require_known("profiler", profiler, PROFILER_NAMES, "--profiler")
            study = replace(study, profile=ProfileSettings(profiler))
        if output is not None:
            refuse_overwriting(study, output)
        seed = study.sample.seed if seed is None else seed
        session = stack.enter_context(
            open_session(study, executor=executor, purpose=_PURPOSE, progress=progress)
        )
        trials, notes = _sample(session.catalogue, n, seed, version, workload)
        runs, reused = _profile(session, trials, deadline, fresh, progress)
    if not_run := len(trials) - len(runs):
        why = (
            "the budget ran out. The same command goes on from the stored profiles."
            if time.monotonic() >= deadline
            else "the first runs all failed. Mend the study or the program."
        )
        notes.append(f"Did not profile {not_run} of {len(trials)} configurations: {why}")
    usable = {run.trial.configuration: run.profile for run in runs if run.profile and run.profile.total > 0}
    found = None
    if usable:
        space = study.space.including(list(usable))
        codes, place = space.encode(list(usable)), (trials[0].version, trials[0].workload)
        with within(started + seconds - time.monotonic()):
            found = break_down(space, codes, list(usable.values()), *place, seed=seed, progress=progress)
        if found.unfinished:
            notes.append(
                "The budget cut the analysis short. `perfluence report` does it in full, from the stored profiles."
            )
    failures = tuple(run for run in runs if run.trial.configuration not in usable)
    page = None if output is None else Path(output).absolute()
    result = Explained(study, found, failures, reused, not_run, tuple(notes), page)
    if output is not None:
        write_text(output, result.to_html())
        disregard_outputs(study, output)
    return result


def _sample(
    catalogue: Catalogue, n: int | None, seed: int, version: str | None, workload: str | None
) -> tuple[list[Trial], list[str]]:
    """The configurations that `run` measures, the default first, and notes on what was chosen."""
    study, recipe = catalogue.study, catalogue.recipe(version, workload)
    space, settings = study.space, study.sample
    with located(study.name):
        solve.require_nonempty(space)
        size = settings.n if n is None else n
        space = for_sample(space, settings.strategy, size, settings.numeric)
        default = solve.default_configuration(space)
        sample = sampling.draw(
            space, settings.strategy, n=size, seed=seed, t=settings.t, numeric=settings.numeric, given=default
        )
    # In random order, so that neither a drifting machine nor the end of the budget favours some values.
    codes = np.vstack([default, np.random.default_rng(seed).permutation(sample.codes)])
    chosen = recipe.code.version.name, recipe.workload.name if recipe.workload else None
    codes = catalogue.narrow(codes, chosen[0], space)
    notes = list(sample.notes)
    for noun, given, name, known in (
        ("version", version, chosen[0], catalogue.versions),
        ("workload", workload, chosen[1], catalogue.workloads),
    ):
        if given is None and (others := [other for other in known if other != name]):
            notes.append(f"This is {noun} {name}; --{noun} picks another: {listed(others, 5)}.")
    return [Trial(each, *chosen) for each in space.decode(codes[distinct_rows(codes)[0]])], notes


def _profile(
    session: Session, trials: Sequence[Trial], deadline: float, fresh: bool, progress: Progress
) -> tuple[list[Run], int]:
    """The runs that ended in time, in the trials' order, and how many usable ones came from the store."""
    records = [] if fresh else session.store.profiled()
    if records and trials:  # those of another profiler are not reused
        recipe, configuration = session.catalogue.resolve(trials[0])
        name = choose_profiler(
            session.study.profile, recipe.job(configuration, session.executor.machine)
        ).name
        records = [record for record in records if record.profile and record.profile.profiler == name]
    stored = {
        trial: one.profile
        for trial, one in current_profiles(session.catalogue, session.store, records).items()
    }
    new = [trial for trial in trials if trial not in stored]
    size = max(
        cores() * (_RUNS_PER_CORE if math.isinf(deadline) else 1) if session.executor.is_local else len(new),
        1,
    )
    batches = [
        [trial for trial in trials if trial in stored],
        *(new[at : at + size] for at in range(0, len(new), size)),
    ]
    runs: dict[Trial, Run] = {}
    for number, batch in enumerate(batches):
        left = deadline - time.monotonic()
        all_failed = len(runs) >= FAILURES_BEFORE_STOP and not any(run.profile for run in runs.values())
        if number and (left <= 0 or all_failed):  # the stored ones take no time
            break
        if batch:
            progress.update(len(runs), len(trials), "Profiling")
            cutoff = None if math.isinf(left) else max(left, 0.001)
            made = session.profile([replace(trial, cutoff=cutoff) for trial in batch], fresh=fresh)
            runs |= {trial: run for trial, run in zip(batch, made, strict=True) if run.stage != CUTOFF}
    reused = sum(
        bool(run.profile and run.profile.total and run.profile == stored.get(t)) for t, run in runs.items()
    )
    return [runs[trial] for trial in trials if trial in runs], reused
