"""`commits predict`: what a pending commit will do to the test time."""

import math
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from perfluence.commits.judging import Judge
from perfluence.commits.methods import RawForecast, track_record
from perfluence.commits.methods.anchored import Anchored, summed
from perfluence.commits.methods.pace import Pace
from perfluence.commits.methods.pricing import TimeChange
from perfluence.commits.methods.track_record import RECENT, Baseline, PastForecast
from perfluence.commits.outputs import own_outputs
from perfluence.commits.project import Pending, Project, open_project, pace_settings
from perfluence.commits.recording.records import CommitRecord
from perfluence.commits.result import Forecast
from perfluence.commits.sources.codebase import Codebase, Sources
from perfluence.commits.sources.diff import Diff, compare
from perfluence.commits.syntax.languages import language_of
from perfluence.commits.syntax.parsing import collection_paused
from perfluence.commits.verdict import Span, allowed_rise
from perfluence.core.errors import InputError, listed
from perfluence.core.progress import SILENT, Progress
from perfluence.data.run import Status
from perfluence.formats.files import PathLike

# A diff is far larger than the known ones at this many times the largest, if it is not small anyway.
_FAR_LARGER, _SMALL_DIFF_TOKENS = 3, 1000
_COMMITS_FOR_TRUST = 5


def forecast_commit(
    ref: str | None = None,
    *,
    staged: bool = False,
    base: str | None = None,
    method: str = "auto",
    regressor: str | None = None,
    representation: str | None = None,
    verify: bool = False,
    probe: bool = False,
    threshold: str = "5%",
    budget: float | None = None,
    link: Sequence[str] = (),
    timeout: float | None = None,
    seed: int = 0,
    repository: PathLike = ".",
    store: PathLike | None = None,
    progress: Progress = SILENT,
) -> Forecast:
    """Forecast the working tree, the staged changes or the commit `ref`, from earlier commits only.

    With `probe`, a few tests run on both sides, for at most `budget` seconds. A change within `threshold`, such
    as "5%" or "2s", is no change.
    """
    allowed_rise(threshold, 1.0)
    if (budget is not None or link) and not (probe or verify):
        raise InputError("--budget and --link are for running tests", remedy="Add --probe.")
    if staged and ref:
        raise InputError("--staged and a commit name two different changes", remedy="Give one of them.")
    pace = pace_settings(method, regressor, representation, seed)
    with open_project(repository, store) as project:
        with collection_paused():
            pending = _pending(project, ref, staged, base)
            history, notes = project.history(pending.base)
            result = _forecast(method, project.method(pace), project.sources, history, pending, progress)
            own = project.store.current().get(project.repository.resolve(ref)) if ref else None
            measured = own.seconds if own and own.status is Status.OK else None
            result = replace(result, measured=measured, notes=(*notes, *result.notes))
            judge = Judge(
                project,
                pending,
                history,
                result,
                allowed_rise(threshold, result.seconds - result.change_seconds),
            )
            if not (probe or verify):
                result = judge.unmeasured()
                return replace(result, notes=(*result.notes, *_unread(result.diff)))
        return judge.probed(
            budget, timeout, link, Path(repository), verify=verify, seed=seed, progress=progress
        )


def _pending(project: Project, ref: str | None, staged: bool, base: str | None) -> Pending:
    repo = project.repository
    if ref is None:
        label = "the staged changes" if staged else "the working tree"
        files = repo.staged() if staged else repo.working_tree(without=own_outputs(repo))
        start = repo.merge_base(base, "HEAD") if base else repo.resolve("HEAD")
        return Pending(label, start, Codebase(project.sources, files))
    commit = repo.log(repo.resolve(ref), limit=1)[0]
    start = repo.merge_base(base, commit.id) if base else commit.id
    if start == commit.id:
        if not commit.parents:
            raise InputError(f"{ref} has no earlier commit to learn from", remedy="Name a later commit.")
        start = commit.parents[0]
    return Pending(f"commit {commit.id[:10]}", start, project.sources.at(commit.id))


def _forecast(
    name: str,
    method: Anchored | Pace,
    sources: Sources,
    history: Sequence[CommitRecord],
    pending: Pending,
    progress: Progress,
) -> Forecast:
    past = track_record.rolling_forecasts(method, history, RECENT, progress)
    base = sources.at(pending.base)
    diff = compare(base, pending.after)
    baselines = track_record.baselines_of(history)
    effects: list[TimeChange] = []
    leans_on, notes = None, list(diff.warnings)
    # `gap` leads from the newest record to the base, and `own` from the base to the pending change.
    if isinstance(method, Pace):
        last = history[-1]
        predicted = float(method.rows_of(last, pending.after.snapshot).mean())
        gap, own = RawForecast(last.seconds), RawForecast(0.0, learned=round(predicted - last.seconds, 9))
        notes.append("PACE gives every file of a commit the same label, so it repeats the previous time")
    else:
        notes += _caveats(diff, base, pending.after, past)
        pricer = method.pricer(history)
        gap = summed(pricer.anchor.seconds, pricer.effects(compare(sources.at(history[-1].commit), base)), 0)
        effects = pricer.effects(diff)
        edited = sorted({test.latest.path for test in diff.tests})
        if idle := [path for path in edited if not pricer.is_run(path)]:
            notes.append(
                f"no time is counted for {listed(idle, 3)}: the recorded runs do not include these tests"
            )
        if leans_on := _leaning_on(past, baselines):
            gap = track_record.shrunk(gap)._replace(level=baselines[leans_on])
            effects = [track_record.shrunk(effect) for effect in effects]
            past = [forecast.leaning_on(leans_on) for forecast in past]
        own = summed(0.0, effects, diff.size)
    change = max(own.stated + own.learned, -gap.seconds)
    total = RawForecast(gap.seconds, change, 0.0, math.hypot(gap.down, own.down), math.hypot(gap.up, own.up))
    return Forecast(
        method=name,
        label=pending.label,
        base=pending.base,
        time=Span(total.seconds, *track_record.interval(total, track_record.relative_noise(past))),
        change=Span(change, max(change - own.down, -gap.seconds), change + own.up),
        baselines=baselines,
        leans_on=leans_on,
        recorded=len(history),
        diff=diff,
        effects=sorted(effects, key=lambda effect: (-abs(effect.seconds), -effect.up)),
        notes=tuple(notes),
    )


def _leaning_on(past: Sequence[PastForecast], baselines: dict[Baseline, float]) -> Baseline | None:
    baseline = track_record.baseline_to_lean_on(past)
    if baseline is Baseline.MEDIAN:
        # However well the median did before, it is out of date once the time has moved away from it.
        previous, median = baselines[Baseline.PREVIOUS], baselines[Baseline.MEDIAN]
        if abs(previous - median) > 2 * track_record.relative_noise(past) * median:
            return Baseline.PREVIOUS
    return baseline


def _caveats(diff: Diff, base: Codebase, after: Codebase, past: Sequence[PastForecast]) -> list[str]:
    """Reasons to trust this forecast less than the earlier ones."""
    caveats = []
    if len(past) + 1 < _COMMITS_FOR_TRUST:
        caveats.append(
            f"fewer than {_COMMITS_FOR_TRUST} commits are recorded, so the interval is a rough guess"
        )
    largest = max((forecast.estimate.size for forecast in past), default=0)
    if diff.size > max(_FAR_LARGER * largest, _SMALL_DIFF_TOKENS):
        caveats.append(
            f"this change is far larger than those it learned from ({diff.size:,} tokens in the functions "
            f"it touches, against at most {largest:,})"
        )
    known = {language.name for path in base.snapshot.files if (language := language_of(path))}
    languages = {language.name for file in diff.files if (language := language_of(file.path))}
    if new := sorted(languages - known):
        caveats.append(f"this change is unlike those it learned from: it brings the first {listed(new)} code")
    if libraries := _new_libraries(diff, base, after):
        caveats.append(
            f"this change is unlike those it learned from: it is the first to use {listed(libraries, 3)}"
        )
    return caveats


def _unread(diff: Diff) -> list[str]:
    paths = [file.path for file in diff.files if not language_of(file.path)]
    note = f"the effect of {listed(paths, 3)} cannot be read from source code; --probe measures it"
    return [note] if paths else []


def _new_libraries(diff: Diff, base: Codebase, after: Codebase) -> list[str]:
    """What the change imports from outside the repository that no file did before."""
    changed = after.references_of(file.path for file in diff.files)
    added = {_library(name) for found in changed.values() for name in found.imports}
    if added := added - {"", *sys.stdlib_module_names, "java", "javax"}:
        added -= {_library(name) for found in base.references.values() for name in found.imports}
        added -= {part.partition(".")[0] for path in after.snapshot.files for part in path.split("/")}
    return sorted(added)


def _library(imported: str) -> str:
    return re.split(r"[./]", imported, maxsplit=1)[0]
