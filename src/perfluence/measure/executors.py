"""Where jobs are executed. Every executor passes tests/measure/executor_suite.py."""

from collections.abc import Callable, Generator
from typing import Protocol

from perfluence.core.progress import Progress
from perfluence.core.registry import Registry
from perfluence.data.record import Record
from perfluence.data.study import Study
from perfluence.measure.job import Batch
from perfluence.measure.machine import machine_kind
from perfluence.measure.worker import Worker


class Executor(Protocol):
    """Made from a study and a `Progress`. Making one starts nothing."""

    machine: str  # part of every run's identity: equal where runs may be pooled
    is_local: bool  # programs are looked for here before anything runs

    def recover(self) -> Generator[Record, None, None]:
        """The records of work that an earlier, killed driver left behind."""

    def execute(self, batch: Batch) -> Generator[Record, None, None]:
        """Each job's record under the job's uid, as soon as it is known, in any order.

        Closing the generator abandons the rest. Other records, such as drift checks, may come too.
        """

    def close(self) -> None:
        """Leave nothing running."""


class LocalExecutor:
    is_local = True

    def __init__(self, study: Study, progress: Progress) -> None:
        self.machine, self._progress = machine_kind(), progress
        self._worker: Worker | None = None

    def recover(self) -> Generator[Record, None, None]:
        yield from ()

    def execute(self, batch: Batch) -> Generator[Record, None, None]:
        self._worker = self._worker or Worker(self._progress)
        yield from self._worker.execute(batch)

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker is not None:
            worker.close()


EXECUTORS: Registry[Callable[[Study, Progress], Executor]] = Registry(
    "executor", {"local": LocalExecutor, "slurm": "perfluence.measure.slurm.executor:SlurmExecutor"}
)
