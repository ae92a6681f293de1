"""Dividing a batch into tasks, and running one on a node. A task writes a file of results, never the store."""

import itertools
import json
import os
import signal
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from perfluence.data.record import Cell, Record, Role
from perfluence.data.run import Status
from perfluence.measure.job import VERSION_DIR, Batch, Job, from_json, to_json
from perfluence.measure.machine import node_name
from perfluence.measure.worker import Worker
from perfluence.spaces.space import Space

# Neighbouring jobs of one configuration. A block is stored whole or measured again whole.
Block: TypeAlias = tuple[Job, ...]

_REFERENCE_RUNS = 3
# Slurm ends a task by signalling all its processes, in no fixed order. A failure is written only after this
# long, so that a run which died with the task is measured again and not blamed on its configuration.
_SECONDS_TO_BE_KILLED = 0.5


def split(jobs: Sequence[Job], space: Space, tasks: int) -> list[list[Block]]:
    """At most `tasks` lists of blocks, each in the batch's order. A configuration's versions share a node."""
    versioned = {option.name for option in space.options if option.since or option.until}
    # An option that some version lacks may take the options that depend on it along.
    ignored = versioned | {option.name for option in space.conditional if versioned}

    def configuration(job: Job) -> str:
        values = json.loads(job.cell.configuration)
        return json.dumps({name: value for name, value in values.items() if name not in ignored})

    task_of: dict[str, int] = {}
    parts: list[list[Block]] = [[] for _ in range(tasks)]
    for key, block in itertools.groupby(jobs, configuration):
        parts[task_of.setdefault(key, len(task_of) % tasks)].append(tuple(block))
    return [part for part in parts if part]


def builds_collide(jobs: Sequence[Job]) -> bool:
    """Whether two of them build different things in one folder, and so cannot run at the same time."""
    builds = {(job.cell.version, job.build.key) for job in jobs if job.build and job.build.in_place}
    return len(builds) > 1 and len({job.places[VERSION_DIR] for job in jobs}) < len(builds)


@dataclass(frozen=True)
class Task:
    blocks: tuple[Block, ...]
    give_up: bool
    reference: Job
    claims: str  # a folder in which a node notes that it has measured the reference


@dataclass(frozen=True)
class ResultLine:
    """One line of a task's results."""

    records: tuple[Record, ...]
    settled: tuple[str, ...] = ()  # the uids of a block's jobs, those given up on too


def results_path(task_path: Path) -> Path:
    return task_path.with_suffix(".results")


def run_task(path: str) -> None:
    # submitit would ignore a cancellation, and requeue the task shortly before its time limit.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGUSR2, lambda *_: None)
    task = from_json(Task, Path(path).read_bytes())
    with closing(Worker()) as worker, results_path(Path(path)).open("a") as file:
        for results in _work(worker, task):
            if any(record.status is Status.FAILED for record in results.records):
                time.sleep(_SECONDS_TO_BE_KILLED)
            file.write(to_json(results) + "\n")
            file.flush()
            os.fsync(file.fileno())


def _work(worker: Worker, task: Task) -> Iterator[ResultLine]:
    failed: set[Cell] = set()
    for number, block in enumerate(task.blocks):
        jobs = tuple(job for job in block if job.cell not in failed)
        records = tuple(worker.execute(Batch(jobs, task.give_up)))
        if task.give_up:
            failed.update(r.cell for r in records if r.status is not Status.OK and r.role is Role.MEASUREMENT)
        yield ResultLine(records, tuple(job.uid for job in block))
        if number == 0 and task.reference.cell not in failed and (checks := _check_node(worker, task)):
            yield ResultLine(tuple(checks))


def _check_node(worker: Worker, task: Task) -> Sequence[Record]:
    """The reference on this node, once for each study that the driver runs."""
    claim = Path(task.claims, node_name())
    if claim.exists():
        return ()
    records = []
    for role in (Role.WARMUP, *[Role.DRIFT] * _REFERENCE_RUNS):
        records.append(worker.run(replace(task.reference, uid=uuid.uuid4().hex, role=role)))
        if records[-1].status is not Status.OK:
            return ()
    claim.touch()
    return records
