"""The second execution of a run, under a meter. The first gave its times, which no meter may disturb."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import psutil

from perfluence.core.errors import InputError, shortened
from perfluence.core.metric import count_key
from perfluence.core.parallel import cores
from perfluence.data.record import CUTOFF, Record
from perfluence.data.run import Status
from perfluence.measure import functions, targets
from perfluence.measure.fingerprints import signature
from perfluence.measure.folders import remove
from perfluence.measure.job import OF_ONE_RUN, PORT, RUN_DIR, STDERR, STDOUT, Job, digest, mark
from perfluence.measure.meters.counters import counter
from perfluence.measure.meters.profilers import profiler
from perfluence.measure.meters.protocol import Meter
from perfluence.measure.process import Limits, Process
from perfluence.measure.stages import Environment, Server, StageError, free_port, require_ok

# A meter makes a run up to this many times slower, so its time limits grow by as much.
_SLOWDOWN = 200
_SECONDS_TO_WRITE = 60.0
# A helper may end just after its parent, as the one of Python's multiprocessing does.
_SECONDS_FOR_LEFTOVERS = 10.0
_PAUSE = 0.01
# Python orders sets by a random seed, which moves its count. A study's own setting wins.
_STEADYING = {"PYTHONHASHSEED": "0"}
# Calls under this share of a run each get their own count of the start, or repeats would hide its error.
_SMALL_CALL = 0.01
# A program that fails now and then may do so under the meter too.
_ATTEMPTS = 5
# A run under valgrind needs about this much memory: so many times its own, and so many bytes.
_MEMORY_FACTOR, _MEMORY_ADDED = 2, 200e6

_Reading = TypeVar("_Reading")


def can_share_machine(job: Job) -> bool:
    """Whether nothing in the study says that two of its runs would get in each other's way."""
    hooks = [" ".join(hook) for hook in (job.setup, job.teardown) if hook]
    is_own = (any(mark(place) in text for place in OF_ONE_RUN) for text in (*hooks, *job.templates))
    return job.service is None and not job.cpus and all(is_own)


def folder_state(folder: str) -> dict[str, object] | None:
    """Changes when a file in it is written, even one that is removed again. None if it is too large to tell."""
    if (files := targets.files_of(folder + targets.FOLDER)) is None:
        return None
    state: dict[str, object] = {file: signature(file) for file in files}
    for parent in {Path(folder), *(Path(file).parent for file in files)}:
        with suppress(OSError):
            state[str(parent)] = parent.stat().st_mtime_ns
    return state


class Metered:
    def __init__(self, scratch: Path, inherited: Mapping[str, str]) -> None:
        self._scratch, self._inherited = scratch, {**inherited, **_STEADYING}
        self._running: set[Process] = set()
        self._loading: dict[str, float] = {}

    def complete(self, runs: Sequence[tuple[Job, Record]], *, together: bool) -> Iterator[Record]:
        """Each record with its reading."""
        memory = _MEMORY_FACTOR * max(record.metrics.get("memory", 0) for _, record in runs) + _MEMORY_ADDED
        threads = int(min(cores(), len(runs), psutil.virtual_memory().available // memory))
        if not together or threads < 2:
            yield from (self._alone(job, record) for job, record in runs)
            return
        failed = []
        with ThreadPoolExecutor(threads) as pool:
            futures = [pool.submit(self._read, job, record) for job, record in runs]
            try:
                for run, future in zip(runs, futures, strict=True):
                    try:
                        yield future.result()
                    except StageError:
                        failed.append(run)  # perhaps only for its neighbour
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                while not all(future.done() for future in futures):
                    for process in list(self._running):
                        process.stop()
                    time.sleep(_PAUSE)
        yield from (self._alone(job, record) for job, record in failed)

    def _alone(self, job: Job, record: Record) -> Record:
        for _ in range(_ATTEMPTS):
            try:
                return self._read(job, record)
            except StageError as caught:
                error = caught
            if error.outcome is not None and error.outcome.timed_out:
                break
        # That is the meter's trouble, so it is not stored as the program's.
        last = shortened(error.output.strip().rpartition("\n")[2], 200)
        advice = (
            "Try the command under [profile] by hand."
            if job.profile and job.profile.command
            else "Valgrind cannot run AVX-512 code or sanitizers: build without them, and without -march=native."
        )
        raise InputError(
            f"the run with {job.cell.configuration} works by itself, but not again under {_meter_name(job)}: "
            f"{error.reason}{f' ({last})' if last else ''}",
            remedy=f"The run must work twice in a row. {advice} Otherwise choose another meter, or another metric.",
        )

    def _read(self, job: Job, record: Record) -> Record:
        if record.status is not Status.OK or not job.is_metered:
            return record
        deadline = job.cutoff and record.started + job.cutoff
        try:
            if job.profile is not None:
                return replace(
                    record, metrics={}, profile=self._by(profiler(job.profile, job), job, deadline)
                )
            meter = counter(job.counter)
            count = self._by(meter, job, deadline)
            count -= self._before_call(meter, job, deadline, count)
            return replace(record, metrics={**record.metrics, count_key(meter.name): max(count, 1.0)})
        except StageError:
            if deadline and time.time() >= deadline:
                return replace(record, status=Status.TIMEOUT, stage=CUTOFF, metrics={}, exit_code=None)
            raise

    def _before_call(self, meter: Meter[float], job: Job, deadline: float | None, whole: float) -> float:
        """Like its time, a function's count leaves out the interpreter's start and the imports."""
        if job.call is None:
            return 0.0
        around = (
            job.env,
            job.setup,
            job.templates,
            job.build and job.build.key,
            job.service and job.service.key,
        )
        key = digest(meter.name, job.cell.recipe, job.cell.version, *around)
        if self._loading.get(key, whole) < (1 - _SMALL_CALL) * whole:
            return self._loading[key]
        count = self._by(meter, replace(job, call=replace(job.call, skip=True)), deadline)
        kept = self._loading.setdefault(key, count)  # of two threads, both subtract the same
        return kept if kept < (1 - _SMALL_CALL) * whole else count

    def _by(self, meter: Meter[_Reading], job: Job, deadline: float | None) -> _Reading:
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            subject = _Subject(job, self._scratch, self._inherited, deadline, self._running)
            return meter.read(subject, Path(folder))


def _has_children(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(psutil.Process(pid).children())
    return False


def _meter_name(job: Job) -> str:
    return job.counter if job.profile is None else profiler(job.profile, job).name


class _Subject:
    def __init__(
        self,
        job: Job,
        scratch: Path,
        inherited: Mapping[str, str],
        deadline: float | None,
        running: set[Process],
    ) -> None:
        self.job, self._scratch, self._inherited = job, scratch, inherited
        self._deadline, self._running = deadline, running

    def run(self, prefix: Sequence[str] = (), env: Mapping[str, str] | None = None) -> None:
        job = self.job
        with ExitStack() as stack:
            outer = Path(tempfile.mkdtemp(dir=self._scratch))
            stack.callback(remove, outer)
            (folder := outer / "run").mkdir()
            own = {RUN_DIR: str(folder), STDOUT: f"{folder}.stdout", STDERR: f"{folder}.stderr"}
            places = {**job.places, PORT: str(free_port()), **own}
            server = None
            if (step := job.service) is not None:
                wait = min(step.timeout * _SLOWDOWN, self._limit() or step.timeout * _SLOWDOWN)
                step = replace(step, timeout=wait)
                server = Server(
                    job, step, self._scratch, self._inherited, (prefix, env or {}), _SECONDS_TO_WRITE
                )
                stack.callback(server.close)
                places |= server.places
            plain = Environment(places, self._inherited, job.env)
            plain.write(job.templates)
            try:
                if job.setup:
                    setup = stack.enter_context(plain.start("setup", job.setup, Limits(self._limit())))
                    with self._stoppable(setup):
                        require_ok(setup.wait(), "setup", "the setup")
                self._execute(replace(plain, env={**job.env, **(env or {})}), prefix)
                if server is not None:
                    server.require_alive()
            finally:
                if job.teardown:
                    plain.run("teardown", job.teardown, job.timeout and job.timeout + _SECONDS_TO_WRITE)

    def _execute(self, environment: Environment, prefix: Sequence[str]) -> None:
        job, places = self.job, environment.places
        with (
            environment.start(
                "run",
                (*prefix, *(functions.calling_command(job.call, places) if job.call else job.command)),
                Limits(self._limit(), job.cpus),
                stdin=job.stdin and str(environment.path(job.stdin)),
                stdout={"all": places[STDOUT], "tail": None, "none": os.devnull}[job.stdout],
                stderr=places[STDERR] if job.stderr == "all" else None,
            ) as process,
            self._stoppable(process),
        ):
            require_ok(process.wait(), "run", "it")
            if not self._outlast(process) and job.counter:
                raise InputError(
                    f"the run with {job.cell.configuration} leaves a process running, so its count is not whole",
                    remedy="Let the command wait for all that it starts, or start that process as the [service].",
                )

    def _outlast(self, process: Process) -> bool:
        """Whether all that the command left behind ends soon."""
        end, launcher = time.monotonic() + _SECONDS_FOR_LEFTOVERS, process._launcher.pid
        while _has_children(launcher):
            if time.monotonic() > end:
                return False
            self._limit()
            time.sleep(_PAUSE)
        return True

    @contextmanager
    def _stoppable(self, process: Process) -> Iterator[None]:
        self._running.add(process)
        try:
            yield
        finally:
            self._running.discard(process)

    def _limit(self) -> float | None:
        left = self._deadline and self._deadline - time.time()
        if left is not None and left <= 0:
            raise StageError("run", "the time ran out")
        slowed = self.job.timeout and self.job.timeout * _SLOWDOWN + _SECONDS_TO_WRITE
        return min(filter(None, (left, slowed)), default=None)
