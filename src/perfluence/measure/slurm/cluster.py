"""Talking to Slurm. Jobs are known by a name of ours, which is on disk before they are submitted."""

import getpass
import math
import re
import shutil
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from perfluence.core.errors import InputError
from perfluence.core.extras import require
from perfluence.data.study import SlurmSettings
from perfluence.measure.job import from_json, to_json
from perfluence.measure.slurm.task import ResultLine, Task, results_path, run_task

_DEFAULT_MINUTES = 60
_SECONDS_FOR_ANSWER = 60
_DEFAULT_ARRAY_LIMIT = 1001

PREFIX = "perfluence-"
# A network file system may show a file's last lines a little after its task has left the queue.
_SECONDS_TO_SETTLE = 3.0
_SECONDS_WITHOUT_ANSWER = 600.0
_LOG_TAIL = 600


def _ask(*command: str) -> str | None:
    """None if the controller did not answer, which happens now and then on a busy cluster."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS_FOR_ANSWER)
    except subprocess.TimeoutExpired:
        return None
    return done.stdout if done.returncode == 0 else None


def _our_jobs(name: str) -> tuple[str, str]:
    return f"--user={getpass.getuser()}", f"--name={name}"


class Cluster:
    def __init__(self, settings: SlurmSettings) -> None:
        self._settings = settings
        self._submitit = require("submitit", "slurm", "--executor slurm")
        for program in ("sbatch", "squeue", "scancel", "scontrol", "srun"):
            if shutil.which(program) is None:
                raise InputError(
                    f"Slurm's {program} is not on the PATH",
                    where="--executor slurm",
                    remedy="Run this on the cluster's login node, or use --executor local.",
                )
        answer = _ask("scontrol", "show", "config")
        if answer is None:
            raise InputError("Slurm's controller does not answer", remedy="Check the cluster with `sinfo`.")
        configuration = dict(re.findall(r"^(\w+)\s*= (.*)$", answer, re.MULTILINE))
        self.name = configuration.get("ClusterName", "")
        # A cluster without arrays states a limit of 0; a single task is not submitted as an array.
        self.array_limit = max(int(configuration.get("MaxArraySize", _DEFAULT_ARRAY_LIMIT)), 1)

    def submit(self, name: str, work: Callable[[str], None], arguments: Sequence[str], logs: Path) -> None:
        """One exclusive task for each argument."""
        settings = self._settings
        executor = self._submitit.SlurmExecutor(logs)
        executor.update_parameters(
            job_name=name,
            partition=settings.partition,
            constraint=settings.constraint,
            account=settings.account,
            qos=settings.qos,
            time=math.ceil(settings.time / 60) if settings.time else _DEFAULT_MINUTES,
            array_parallelism=len(arguments),
            exclusive=True,
            stderr_to_stdout=True,
            use_srun=False,
            # We resubmit what is missing ourselves; a requeued task would start from its first run again.
            additional_parameters={
                "no-requeue": True,
                **{k: v == "true" or v for k, v in settings.extra.items()},
            },
        )
        try:
            executor.map_array(work, arguments)
        except self._submitit.core.utils.FailedJobError as error:
            reasons = "; ".join(
                line.removeprefix("sbatch: error: ") for line in str(error).strip().splitlines()
            )
            raise InputError(
                f"Slurm refused the job: {reasons}", remedy="Check [slurm] in the study."
            ) from error

    def queue(self, name: str) -> dict[int, str] | None:
        """The tasks that are still waiting or running, each with Slurm's reason. It needs no accounting."""
        # Without --all, the jobs of a hidden partition would seem lost.
        answer = _ask("squeue", "--all", "--noheader", "--array", *_our_jobs(name), "--format=%K %r")
        if answer is None:
            return None
        entries = (line.strip().partition(" ") for line in answer.splitlines() if line.strip())
        return {int(index) if index.isdigit() else 0: reason for index, _, reason in entries}

    def cancel(self, name: str) -> None:
        _ask("scancel", *_our_jobs(name))


class Submission:
    """One submitted array, as a folder of task files and their results. It outlives the driver."""

    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self._cluster, self.folder = cluster, folder
        paths = sorted(folder.glob("*.task"), key=lambda path: int(path.stem))
        self._tasks = {int(path.stem): (path, from_json(Task, path.read_bytes())) for path in paths}
        self._read = dict.fromkeys(self._tasks, 0)
        self._settled: set[str] = set()
        self._gone_since: dict[int, float] = {}
        self._answered = time.monotonic()
        self.reasons: set[str] = set()  # why tasks are waiting

    @staticmethod
    def prepare(cluster: Cluster, home: Path, tasks: Sequence[Task]) -> "Submission":
        """The folder gets its name only when it is whole."""
        draft = home / f"draft-{uuid.uuid4().hex[:12]}"
        draft.mkdir(parents=True)
        for number, task in enumerate(tasks):
            (draft / f"{number}.task").write_text(to_json(task))
        return Submission(cluster, draft.rename(home / draft.name.replace("draft-", PREFIX)))

    def submit(self) -> None:
        paths = [str(path) for path, _ in self._tasks.values()]
        self._cluster.submit(self.folder.name, run_task, paths, self.folder / "logs")

    @property
    def is_over(self) -> bool:
        return not self._tasks

    def new_results(self) -> Iterator[ResultLine]:
        """Whole lines only: the last one may be half written."""
        for number, (path, _) in self._tasks.items():
            if results_path(path).exists():
                with results_path(path).open("rb") as file:
                    file.seek(self._read[number])
                    lines = [line for line in file if line.endswith(b"\n")]
                for line in lines:
                    self._read[number] += len(line)
                    results = from_json(ResultLine, line)
                    self._settled.update(results.settled)
                    yield results

    def poll_queue(self) -> None:
        queue, now = self._cluster.queue(self.folder.name), time.monotonic()
        if queue is None:
            if now - self._answered > _SECONDS_WITHOUT_ANSWER:
                raise InputError(
                    "Slurm's controller has stopped answering", remedy="Repeat the command when it is back."
                )
            return
        self._answered, self.reasons = now, set(queue.values())
        self._gone_since = {
            number: self._gone_since.get(number, now) for number in self._tasks if number not in queue
        }

    def take_ended(self) -> Iterator[tuple[Task, int]]:
        """Each task that has left the queue, with how many of its blocks it finished. Read the results first."""
        for number, since in list(self._gone_since.items()):
            task = self._tasks[number][1]
            finished = sum(block[0].uid in self._settled for block in task.blocks)
            if finished == len(task.blocks) or time.monotonic() - since > _SECONDS_TO_SETTLE:
                del self._tasks[number], self._gone_since[number]
                yield task, finished

    def log_tail(self) -> str:
        logs = sorted(self.folder.glob("logs/*.out"), key=lambda path: path.stat().st_mtime)
        return logs[-1].read_text(errors="replace")[-_LOG_TAIL:].strip() if logs else "it left no log"

    def cancel(self) -> None:
        """The folder stays, so that results which were not read yet are found next time."""
        self._cluster.cancel(self.folder.name)
