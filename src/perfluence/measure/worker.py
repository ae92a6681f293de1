"""Executing jobs on this machine, one at a time."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from perfluence.core.parallel import cores
from perfluence.core.progress import SILENT, Progress
from perfluence.data.record import CUTOFF, Cell, Record, Role
from perfluence.data.run import Status
from perfluence.measure import fingerprints, functions
from perfluence.measure.builds import Builder
from perfluence.measure.fingerprints import Signature
from perfluence.measure.folders import remove, scratch_folder
from perfluence.measure.job import PORT, RUN_DIR, STDERR, STDOUT, STUDY_DIR, VERSION_DIR, Batch, Job, mark
from perfluence.measure.machine import LoadMeter, describe_machine, node_name
from perfluence.measure.metered import Metered, can_share_machine, folder_state
from perfluence.measure.metrics import MetricReader, RepeatRunError
from perfluence.measure.named_files import names_program
from perfluence.measure.process import Limits, Termination
from perfluence.measure.room import Complaints, require_room
from perfluence.measure.stages import Environment, Server, StageError, free_port, require_ok
from perfluence.measure.trouble import as_trouble
from perfluence.vcs import clean_environment

if TYPE_CHECKING:
    from perfluence.measure.suites import SuiteReader

# A hook gets the run's time limit, but a short limit must not fail a slow setup.
_LEAST_SECONDS_FOR_HOOK = 60.0
# So many runs for each core are metered in one go, so that few cores wait for the last of them.
_METERED_PER_CORE = 8
_SHORTEST_CUTOFF = 0.001


@dataclass
class _Attempt:
    """What is known of a run so far."""

    job: Job
    started: float
    before: Mapping[str, Signature | None]  # its named files
    outcome: Termination | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    products: list[str] = field(default_factory=list)  # files that the build writes
    inputs: dict[str, str] = field(default_factory=dict)  # as the measured command found them
    prepared: Mapping[str, Signature | None] | None = None  # after the setup
    complaint: StageError | None = None  # what went wrong in a suite that still left results

    @property
    def limit(self) -> float | None:
        return min(filter(None, (self.job.timeout, self.job.cutoff)), default=None)


class Worker:
    """Keeps a service up between jobs that share it, until it is closed."""

    @as_trouble()
    def __init__(self, progress: Progress = SILENT) -> None:
        self._resources = ExitStack()
        self._scratch = self._resources.enter_context(scratch_folder())
        self._resources.callback(self._stop_server)
        self._inherited = clean_environment()
        self._builder = Builder(self._inherited, progress)
        self._metered = Metered(self._scratch, self._inherited)
        self._server: Server | None = None
        self._metrics, self._complaints = MetricReader(), Complaints()
        self._machine, self._node, self._meter = describe_machine(), node_name(), LoadMeter()

    def close(self) -> None:
        self._resources.close()

    def execute(self, batch: Batch) -> Iterator[Record]:
        """Each job's record, as soon as it is complete."""
        if any(job.is_metered for job in batch.jobs):
            return self._with_meters(batch)
        return (record for _, record in self._in_turn(batch.jobs, give_up=batch.give_up))

    def _with_meters(self, batch: Batch) -> Iterator[Record]:
        """Some runs are timed one by one, and then metered on all cores, unless they write to shared files."""
        began, folder = time.monotonic(), batch.jobs[0].places[STUDY_DIR]
        # A build in place may be overwritten by the next.
        builds = {(j.places[VERSION_DIR], j.build.key) for j in batch.jobs if j.build and j.build.in_place}
        shares = len(builds) == len(dict(builds)) and all(map(can_share_machine, batch.jobs))
        size = _METERED_PER_CORE * cores() if shares else 1
        runs = self._in_turn(_until_cutoff(batch.jobs, began), give_up=batch.give_up)
        while True:
            before = folder_state(folder) if shares else None
            if not (some := list(islice(runs, size))):
                return
            self._stop_server()
            wrote = any(record.changed for _, record in some)
            together = before is not None and not wrote and before == folder_state(folder)
            with as_trouble():
                yield from self._metered.complete(some, together=together)

    def _in_turn(self, jobs: Iterable[Job], *, give_up: bool) -> Iterator[tuple[Job, Record]]:
        failed: set[Cell] = set()
        for job in jobs:
            if job.cell in failed:
                continue
            record = self.run(job)
            if give_up and record.status is not Status.OK and job.role is not Role.DRIFT:
                failed.add(job.cell)
                record = replace(record, role=Role.MEASUREMENT)
            yield job, record

    @as_trouble()
    def run(self, job: Job) -> Record:
        if self._server is not None and (job.service is None or job.service.key != self._server.key):
            self._stop_server()
        if self._server is None:
            self._meter.sample()
        started, error, built = time.time(), None, self._builder.seconds
        attempt = _Attempt(job, started, fingerprints.signatures(job.files))
        try:
            if job.build is not None:
                attempt.products = self._builder.ensure(job, job.build)
            self._run_in_fresh_folder(attempt)
            self._complaints.forget(job)
        except RepeatRunError:
            return self.run(job)
        except StageError as caught:
            error = caught
            self._stop_server()  # it may be stuck in whatever went wrong
            self._complaints.refuse(job, caught)
            timed_out = caught.outcome is not None and caught.outcome.timed_out
            if job.build is not None and not timed_out and self._builder.forget_if_moved(job, job.build):
                return self.run(job)
        record = Record(
            job.uid, job.cell, job.purpose, job.role, Status.OK, started,
            seconds=attempt.outcome.seconds if attempt.outcome else time.time() - started,
            limit=attempt.limit,
            output_bytes=attempt.outcome.output_bytes if attempt.outcome and job.stdout == "tail" else 0,
            node=self._node,
            machine=self._machine,
            load=self._meter.load,
            build_seconds=self._builder.seconds - built,
            adjusted=self._metrics.adjusted,
        )  # fmt: skip
        record = _with_files(record, attempt)
        if error:
            return _failed(record, error, job)
        record = (
            _failed(record, attempt.complaint, job) if attempt.complaint else replace(record, exit_code=0)
        )
        return replace(record, status=Status.OK, metrics=attempt.metrics)

    def _stop_server(self) -> None:
        server, self._server = self._server, None
        if server is not None:
            server.close()

    def _service_places(self, job: Job) -> Mapping[str, str]:
        if job.service is None:
            texts = (*job.command, *job.setup, *job.env.values(), *job.templates.values())
            return {PORT: str(free_port())} if any(mark(PORT) in text for text in texts) else {}
        if self._server is None:
            self._server = Server(job, job.service, self._scratch, self._inherited)
        return self._server.places

    def _run_in_fresh_folder(self, attempt: _Attempt) -> None:
        job, folder = attempt.job, self._scratch / attempt.job.uid
        own = {RUN_DIR: str(folder), STDOUT: f"{folder}.stdout", STDERR: f"{folder}.stderr"}
        places = {**job.places, **self._service_places(job), **own}
        environment = Environment(places, self._inherited, job.env)
        folder.mkdir()
        try:
            self._metrics.prepare(job.sources, environment)
            environment.write(job.templates)
            self._run_with_hooks(attempt, environment)
        finally:
            remove(folder)
            for suffix in (".stdout", ".stderr", ".call"):
                Path(f"{folder}{suffix}").unlink(missing_ok=True)

    def _run_with_hooks(self, attempt: _Attempt, environment: Environment) -> None:
        job = attempt.job
        hook_timeout = job.timeout and max(job.timeout, _LEAST_SECONDS_FOR_HOOK)
        with ExitStack() as left_running:
            try:
                if job.setup:
                    setup = left_running.enter_context(
                        environment.start("setup", job.setup, Limits(hook_timeout))
                    )
                    require_ok(setup.wait(), "setup", "the setup")
                self._measure(attempt, environment)
                if job.verify:
                    verdict = environment.run("verify", job.verify, hook_timeout)
                    require_ok(verdict, "verify", "wrong result: verify")
            finally:
                teardown = environment.run("teardown", job.teardown, hook_timeout) if job.teardown else None
            if teardown is not None:
                require_ok(teardown, "teardown", "the teardown")

    def _measure(self, attempt: _Attempt, environment: Environment) -> None:
        job, places = attempt.job, environment.places
        attempt.prepared = fingerprints.signatures(job.files)
        scripts = (name for name, found in attempt.prepared.items() if found and names_program(job, name))
        attempt.inputs = {name: fingerprints.file_digest(job.files[name]) or "" for name in scripts}
        suite = _suite_reader(job, environment)
        with environment.start(
            "run",
            functions.calling_command(job.call, places) if job.call else job.command,
            Limits(attempt.limit, job.cpus, job.memory_limit),
            stdin=job.stdin and str(environment.path(job.stdin)),
            stdout={"all": places[STDOUT], "tail": None, "none": os.devnull}[job.stdout],
            stderr=places[STDERR] if job.stderr == "all" else None,
        ) as process:
            outcome = attempt.outcome = process.wait()
            require_room(job, environment, attempt.before, attempt.started)
            if self._server is not None:
                self._server.require_alive()
            if suite is not None:
                _read_suite(attempt, suite, outcome, places, process.output())
                return
            require_ok(outcome, "run", "the function's process" if job.call else "the command")
            try:
                attempt.metrics = self._metrics.read(
                    job.sources, environment, _own_metrics(job, outcome, places)
                )
            except StageError as error:
                error.output, error.outcome = process.output(), outcome
                raise


def _suite_reader(job: Job, environment: Environment) -> "SuiteReader | None":
    if job.suite is None:
        return None
    from perfluence.measure.suites import SuiteReader  # the readers take a while to load

    return SuiteReader(job, job.suite, environment)


def _read_suite(
    attempt: _Attempt, suite: "SuiteReader", outcome: Termination, places: Mapping[str, str], output: str
) -> None:
    """One benchmark's failure makes a suite exit with an error, and must not cost the others their results."""
    if outcome.timed_out:
        require_ok(outcome, "run", "the suite")
    try:
        numbers, gap = suite.read()
        attempt.metrics = _own_metrics(attempt.job, outcome, places) | numbers
    except StageError as error:
        require_ok(outcome, "run", "the suite")
        error.output, error.outcome = output, outcome
        raise
    if reason := gap if outcome.ok else f"the suite {outcome.problem}":
        attempt.complaint = StageError("run", reason, output, outcome)


def _until_cutoff(jobs: Iterable[Job], began: float) -> Iterator[Job]:
    """Metered runs come in batches, which share one deadline."""
    for job in jobs:
        left = job.cutoff and max(job.cutoff - (time.monotonic() - began), _SHORTEST_CUTOFF)
        yield replace(job, cutoff=left)


def _own_metrics(job: Job, outcome: Termination, places: Mapping[str, str]) -> dict[str, float]:
    if job.memory_limit is not None and outcome.memory > job.memory_limit:
        raise StageError("run", "the command went over the memory limit")
    metrics = {"time": outcome.seconds, "cpu": outcome.cpu, "memory": float(outcome.memory)}
    returned = functions.call_result(places) if job.call else {}
    if returned is None:
        raise StageError("run", "the function ended its process instead of returning")
    return metrics | returned


def _with_files(record: Record, attempt: _Attempt) -> Record:
    """Sorts the named files into the run's inputs and those that it changed or created."""
    job, before = attempt.job, attempt.before
    changed: list[str] = []
    inputs, created = {}, list(attempt.products)
    for name, after in fingerprints.signatures(job.files).items():
        if name in created or after is before[name] is None:
            continue
        if name in attempt.inputs and attempt.prepared and attempt.prepared[name] == before[name]:
            inputs[name] = attempt.inputs[name]
        elif after != before[name]:
            (changed if before[name] else created).append(name)
        elif found := fingerprints.file_digest(job.files[name]):
            inputs[name] = found
    return replace(record, inputs=inputs, changed=tuple(changed), created=tuple(created))


def _failed(record: Record, error: StageError, job: Job) -> Record:
    outcome = error.outcome
    timed_out = error.stage == "run" and outcome is not None and outcome.timed_out
    return replace(
        record,
        status=Status.TIMEOUT if timed_out else Status.FAILED,
        exit_code=outcome.exit_code if outcome else None,
        signal=outcome.signal if outcome else None,
        stage=CUTOFF if timed_out and record.limit != job.timeout else error.stage,
        reason=error.reason,
        output=error.output,
    )
