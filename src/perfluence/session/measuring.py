"""A study opened for measuring: what `run`, `check`, `bisect` and `tune` share."""

import json
import shlex
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from perfluence.core.metric import INSTRUCTIONS, count_key
from perfluence.core.progress import SILENT, Progress
from perfluence.data.record import CUTOFF, MAIN_PURPOSE, Cell, Record, Role
from perfluence.data.run import Run, Status, Trial
from perfluence.data.study import Study, Version
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.checkouts import discard_if_unfit
from perfluence.measure.executors import EXECUTORS, Executor
from perfluence.measure.folders import locked
from perfluence.measure.job import Batch, Job
from perfluence.measure.launcher import require_posix
from perfluence.measure.meters.counters import counter
from perfluence.measure.meters.profilers import profiler
from perfluence.measure.named_files import names_program
from perfluence.measure.preflight import check_cpus, check_version, version_notes
from perfluence.measure.shown import command_line
from perfluence.measure.targets import PATTERN
from perfluence.session.allowance import Budget
from perfluence.session.current_runs import CurrentRuns, current_runs, still_counts
from perfluence.session.reuse import Reuse, renamed_notes
from perfluence.session.suites import summarised
from perfluence.session.watch import Watch
from perfluence.store import Store, make_home, open_store


@dataclass
class Spent:
    """Seconds that measuring took, and the parts of them in which nothing was measured."""

    in_all: float = 0.0
    building: float = 0.0
    checking_out: float = 0.0


class Session:
    def __init__(
        self, catalogue: Catalogue, store: Store, executor: Executor, purpose: str, progress: Progress
    ) -> None:
        self.study, self.catalogue, self.store, self.executor = catalogue.study, catalogue, store, executor
        self._purpose, self._progress = purpose, progress
        self._purposes = tuple(dict.fromkeys((MAIN_PURPOSE, purpose)))
        self._said: set[str] = set()
        self._has_explained_reuse = False
        self._states: dict[str, str] = {}
        self._inspected: set[Path] = set()
        self._watch = Watch(catalogue.ledger, store)
        self.spent = Spent()
        self.measured: list[Run] = []  # all that `measure` has returned
        self.keep_going = False  # see `Job`

    def close(self) -> None:
        self._watch.close()

    @property
    def meter(self) -> str:
        """The name of the one that counts instructions here. Without any, the error says what to install."""
        return counter().name

    def measure(self, trials: Sequence[Trial], /) -> list[Run]:
        """Execute each trial once, and commit each run as it ends."""
        started = time.monotonic()
        runs = dict(self._execute(trials, give_up=False))
        self.spent.in_all += time.monotonic() - started
        self.measured += (ordered := [runs[position] for position in range(len(trials))])
        return ordered

    def build(self, trial: Trial) -> Job | None:
        """Check out and build what the trial needs, and run nothing. Returns its job; None if the build fails."""
        started, (job, named) = time.monotonic(), self._job(replace(trial, warmup=True))
        self._watch.expect({target: name for name, target in named.items()})
        idle = Job(job.uid, job.cell, job.purpose, job.role, job.home, job.places, job.files, ("true",))
        records = list(self.executor.execute(Batch((replace(idle, build=job.build),)))) if job.build else []
        self.spent.building += sum(record.build_seconds for record in records)
        self.spent.in_all += time.monotonic() - started
        return job if all(record.status is Status.OK for record in records) else None

    def stream(self, trials: Sequence[Trial], /) -> Generator[Run, None, None]:
        """Like `measure`, but yields runs as they end, and wastes no time on what has failed.

        A warm-up that fails counts as a measurement, and the later trials of its cell are skipped.
        A suite's run has the mean of its benchmarks as the study's metric.
        """
        with closing(self._execute(trials, give_up=True)) as runs:
            yield from (summarised(run, self.study) for _, run in runs)

    def stored(self, trials: Sequence[Trial], *, own: bool = False) -> list[list[Run]]:
        """Each trial's earlier measurements with the same identity, oldest first.

        They are those made for this purpose and, unless `own`, those made by `run`.
        """
        purposes = (self._purpose,) if own else self._purposes

        def fits(record: Record, cell: Cell, trial: Trial) -> bool:
            has_count = not self._counts(trial) or count_key(self.meter) in record.metrics
            is_whole = has_count or record.status is not Status.OK
            is_meant = record.cell.version == cell.version and record.purpose in purposes
            return record.role is Role.MEASUREMENT and is_meant and is_whole

        return self._earlier(trials, fits)

    def stored_counts(self, trials: Sequence[Trial]) -> list[list[float]]:
        """Each trial's earlier counts. They do not depend on when they were taken, or what for."""
        key = count_key(self.meter)
        found = self._earlier(
            [replace(t, count=True) for t in trials], lambda record, *_: key in record.metrics
        )
        return [[run.metrics[INSTRUCTIONS.name] for run in runs] for runs in found]

    def profile(self, trials: Sequence[Trial], *, fresh: bool = False) -> list[Run]:
        """A profiled run for each trial, from the store unless `fresh`. One that failed has no profile."""
        trials = [replace(trial, profile=True) for trial in trials]

        def fits(record: Record, _: Cell, trial: Trial) -> bool:
            made_by = record.profile and record.profile.profiler
            return bool(made_by) and made_by == profiler(self.study.profile, self._job(trial)[0]).name

        earlier: list[list[Run]] = [[] for _ in trials] if fresh else self._earlier(trials, fits)
        new = iter(self.measure([trial for trial, runs in zip(trials, earlier, strict=True) if not runs]))
        return [runs[-1] if runs else next(new) for runs in earlier]

    def _earlier(
        self, trials: Sequence[Trial], fits: Callable[[Record, Cell, Trial], bool]
    ) -> list[list[Run]]:
        reuse, timeout = (
            Reuse(self.catalogue, self.store, self._watch.folder_digests()),
            self.study.run.timeout,
        )
        found = []
        for trial in trials:
            recipe, configuration = self.catalogue.resolve(trial)
            cell = recipe.cell(configuration, self.executor.machine)
            # One commit goes by many names, which matter only to a run that is told its version.
            is_told = "version" in recipe.placeholders or self.study.run.function
            look_up = self.store.records_of if is_told else self.store.records_like
            found.append([
                self._as_run(record, trial)
                for identity in recipe.identities
                for record in look_up(cell._replace(recipe=identity))
                if fits(record, cell, trial)
                and record.stage != CUTOFF
                and still_counts(
                    record.status,
                    reuse.freshness(cell.version, cell.workload, identity, configuration, json.dumps(record.inputs)),
                    record.limit or 0, timeout, record.seconds,
                )
            ])  # fmt: skip
        if any(found) and not self._has_explained_reuse:
            self.explain_reuse(" ".join((reuse.checked(), *reuse.presence_notes())))
        return found

    def explain_reuse(self, checked: str) -> None:
        if not self._has_explained_reuse:
            self._has_explained_reuse = True
            self._progress.note(checked)

    def current(self) -> CurrentRuns:
        """All that `stored` would give for the study's own versions, as a table in `.data`."""
        self._watch.settle()
        meter = self.meter if self.study.counts else None
        return current_runs(self.catalogue, self.store, self._purposes, self.executor.machine, meter=meter)

    def budget(self, runs: float, seconds: float, started: float) -> Budget:
        """With the warm-ups that the study asks for, and the batches that suit its executor."""
        cold, batched = self.catalogue.switching_is_costly, not self.executor.is_local
        return Budget(runs, seconds, self.study.run.warmup, cold, batched, started)

    def add_version(self, version: Version, state: str = "") -> None:
        """`state` is stored with its runs, for a version whose name will come to mean other files."""
        self._states[version.name] = state
        self.catalogue.add_version(version)
        check_version(self.catalogue, version.name, look_for_programs=self.executor.is_local)
        for note in version_notes(self.catalogue, version.name):
            if note not in self._said:
                self._said.add(note)
                self._progress.note(note)

    def command_line(self, trial: Trial) -> str:
        """For a shell in the study's folder."""
        return command_line(*self.catalogue.resolve(trial), self.executor.machine)

    def _job(self, trial: Trial) -> tuple[Job, dict[str, str]]:
        """With the targets that it depends on, by name."""
        recipe, configuration = self.catalogue.resolve(trial)
        started, checkout = time.monotonic(), recipe.code.checkout
        if checkout is not None and checkout not in self._inspected:
            self._inspected.add(checkout)
            discard_if_unfit(checkout)
        for submodule in recipe.code.check_out():
            self._progress.note(f"submodule {shlex.quote(submodule)} is not initialised, and stays empty")
        self.spent.checking_out += time.monotonic() - started
        purpose = f"{self._purpose} {self._states.get(recipe.code.version.name, '')}".rstrip()
        job = recipe.job(configuration, self.executor.machine, purpose, Role.of(trial), trial.cutoff)
        patterns = {name + PATTERN: target for name, target in recipe.input_patterns.items()}
        if self.keep_going or trial.profile or self._counts(trial):
            job = replace(
                job,
                keep_going=self.keep_going,
                counter=self.meter if self._counts(trial) else "",
                profile=self.study.profile if trial.profile else None,
            )
        return job, recipe.named(configuration) | patterns

    def _counts(self, trial: Trial) -> bool:
        return not (trial.warmup or trial.profile) and (
            self.study.counts if trial.count is None else trial.count
        )

    def _as_run(self, record: Record, trial: Trial) -> Run:
        run = record.as_run(trial)
        if self._counts(trial) and record.status is Status.OK:
            metrics = dict(record.metrics)
            metrics[INSTRUCTIONS.name] = metrics.pop(count_key(self.meter))
            return replace(run, metrics=metrics)
        return run

    def _execute(self, trials: Sequence[Trial], *, give_up: bool) -> Generator[tuple[int, Run], None, None]:
        planned = list(map(self._job, trials))
        jobs, targets = tuple(job for job, _ in planned), {job.cell: named for job, named in planned}
        positions = {job.uid: position for position, job in enumerate(jobs)}
        self._watch.expect({target: name for named in targets.values() for name, target in named.items()})
        with ExitStack() as stack:
            stack.callback(
                lambda: self._watch.interrupted(_data_files(jobs[at] for at in positions.values()))
            )
            for record in stack.enter_context(closing(self.executor.execute(Batch(jobs, give_up)))):
                self.store.add([self._watch.completed(record, targets.get(record.cell, {}))])
                self._watch.note_misread(record.adjusted)
                self.spent.building += record.build_seconds
                if (position := positions.pop(record.uid, None)) is not None:
                    trial = trials[position]
                    if trial.warmup and record.role is Role.MEASUREMENT:
                        trial = replace(trial, warmup=False)
                    yield position, self._as_run(record, trial)


def _data_files(jobs: Iterable[Job]) -> set[str]:
    return {path for job in jobs for name, path in job.files.items() if not names_program(job, name)}


def checked_catalogue(study: Study, executor: Executor, *, versions: bool = True) -> Catalogue:
    require_posix()
    catalogue = Catalogue(study)
    if executor.is_local:
        check_cpus(study)
    for version in catalogue.versions if versions else ():
        check_version(catalogue, version, look_for_programs=executor.is_local)
    return catalogue


@contextmanager
def open_session(
    study: Study, *, executor: str = "local", purpose: str = MAIN_PURPOSE, progress: Progress = SILENT
) -> Iterator[Session]:
    """Waits while another process measures in the same folder."""
    with ExitStack() as stack:
        chosen = EXECUTORS[executor](study, progress)
        # `check` and `bisect` may never touch the study's own versions; `add_version` checks theirs.
        catalogue = checked_catalogue(study, chosen, versions=not purpose.startswith(("check", "bisect")))
        make_home(study.home)
        waiting = "another perfluence is measuring in this folder; waiting for it to end"
        stack.enter_context(locked(study.home / "lock", lambda: progress.note(waiting)))
        for note in () if study.store_path.exists() else renamed_notes(study):
            progress.note(note)
        store = stack.enter_context(open_store(study.store_path, write=True))
        stack.callback(chosen.close)
        for record in chosen.recover():
            store.add([record])
        catalogue.ledger.load()  # the process that we waited for may have added to it
        catalogue.ledger.release()  # what a killed one held
        yield stack.enter_context(closing(Session(catalogue, store, chosen, purpose, progress)))
