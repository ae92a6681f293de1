"""The driver's side: submit, collect, and resubmit what was lost."""

import time
import uuid
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import replace

from perfluence.core.errors import InputError, listed
from perfluence.core.progress import Progress
from perfluence.data.record import Cell, Record
from perfluence.data.run import Status
from perfluence.data.study import Study
from perfluence.measure.folders import remove
from perfluence.measure.job import Batch, Job
from perfluence.measure.slurm.cluster import PREFIX, Cluster, Submission
from perfluence.measure.slurm.task import Task, builds_collide, split

DEFAULT_TASKS = 8
# A task that ends this often without finishing its next block never will.
_MOST_ATTEMPTS = 3
_SECONDS_BETWEEN_READS = 0.2
# The controller is asked ever more rarely, to spare a shared cluster during long studies.
_FIRST_PAUSE, _PAUSE_SHARE, _LONGEST_PAUSE = 0.5, 0.02, 30.0
_SECONDS_BEFORE_SAYING_WHY = 30.0


class SlurmExecutor:
    is_local = False

    def __init__(self, study: Study, progress: Progress) -> None:
        self._study, self._progress, self._cluster = study, progress, Cluster(study.slurm)
        where = (self._cluster.name, study.slurm.partition, study.slurm.constraint)
        self.machine = f"Slurm {', '.join(filter(None, where))}"
        self._home = study.home / "slurm" / study.store_path.stem
        self._claims = self._home / f"nodes-{uuid.uuid4().hex[:12]}"
        self._reference: Job | None = None
        self._submitted: list[Submission] = []
        self._attempts: Counter[str] = Counter()
        self._failed: set[Cell] = set()

    def recover(self) -> Generator[Record, None, None]:
        """What these jobs fail to finish is missing from the store, and so is planned again."""
        folders = sorted(self._home.glob(f"{PREFIX}*"))
        self._submitted = [Submission(self._cluster, folder) for folder in folders]
        if self._submitted:
            self._progress.note("picking up the Slurm jobs of an earlier call")
        yield from self._collect(resubmit=False)
        remove(self._home)

    def execute(self, batch: Batch) -> Generator[Record, None, None]:
        if not batch.jobs:
            return
        if self._reference is None or self._reference.cell in self._failed:
            self._reference = batch.jobs[0]
        count = min(self._study.slurm.tasks or DEFAULT_TASKS, self._cluster.array_limit)
        if count > 1 and builds_collide(batch.jobs):
            count = 1
            self._progress.note(
                "the builds overwrite each other, so one node does all; build into {build.dir} for more"
            )
        parts = split(batch.jobs, self._study.space, count)
        self._claims.mkdir(parents=True, exist_ok=True)
        self._failed.clear()
        try:
            self._submit(
                [Task(tuple(part), batch.give_up, self._reference, str(self._claims)) for part in parts]
            )
            yield from self._collect(resubmit=True)
        finally:
            self._cancel()

    def close(self) -> None:
        self._cancel()
        remove(self._claims)

    def _cancel(self) -> None:
        while self._submitted:
            self._submitted.pop().cancel()

    def _submit(self, tasks: list[Task]) -> None:
        self._submitted.append(submission := Submission.prepare(self._cluster, self._home, tasks))
        try:
            submission.submit()
        except InputError:
            remove(submission.folder)  # a refused job leaves nothing to pick up
            raise

    def _collect(self, *, resubmit: bool) -> Iterator[Record]:
        started = next_poll = time.monotonic()
        is_explained = False
        while self._submitted:
            if is_due := (now := time.monotonic()) >= next_poll:
                next_poll = now + min(_FIRST_PAUSE + _PAUSE_SHARE * (now - started), _LONGEST_PAUSE)
            for submission in list(self._submitted):
                if is_due:
                    submission.poll_queue()
                for results in submission.new_results():
                    is_explained = True
                    self._failed.update(r.cell for r in results.records if r.status is not Status.OK)
                    yield from results.records
                self._handle_ended(submission, resubmit)
                reasons = sorted(submission.reasons - {"None"})
                if reasons and not is_explained and now - started > _SECONDS_BEFORE_SAYING_WHY:
                    is_explained = True
                    self._progress.note(f"waiting in Slurm's queue: {listed(reasons)}")
            time.sleep(_SECONDS_BETWEEN_READS if self._submitted else 0)

    def _handle_ended(self, submission: Submission, resubmit: bool) -> None:
        lost = [(task, finished) for task, finished in submission.take_ended() if finished < len(task.blocks)]
        rest = [self._rest_of(task, finished, submission) for task, finished in lost] if resubmit else []
        if rest := [task for task in rest if task.blocks]:
            self._progress.note(f"{len(rest)} of the Slurm tasks ended early; resubmitting their runs")
            self._submit(rest)
        if submission.is_over:
            self._submitted.remove(submission)
            remove(submission.folder)

    def _rest_of(self, task: Task, finished: int, submission: Submission) -> Task:
        """The blocks that are left, without the cells that the task had given up on."""
        blocks = task.blocks[finished:]
        self._attempts[blocks[0][0].uid] += 1
        if self._attempts[blocks[0][0].uid] >= _MOST_ATTEMPTS:
            raise InputError(
                f"a Slurm task ended {_MOST_ATTEMPTS} times without finishing a run: {submission.log_tail()}",
                remedy="The nodes need this folder and this Python at the same paths, and enough [slurm] time.",
            )
        if task.give_up:
            kept = (tuple(job for job in block if job.cell not in self._failed) for block in blocks)
            blocks = tuple(filter(None, kept))
        return replace(task, blocks=blocks)
