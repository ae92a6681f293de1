"""Dividing a batch between tasks so that the versions of a configuration share a node."""

import itertools
import json
from collections.abc import Sequence
from typing import TypeAlias

from perfluence.measure.job import VERSION_DIR, Job
from perfluence.spaces.space import Space

# Neighbouring jobs of one configuration. A block is stored whole or measured again whole.
Block: TypeAlias = tuple[Job, ...]


def split(jobs: Sequence[Job], space: Space, tasks: int) -> list[list[Block]]:
    """At most `tasks` lists of blocks, each in the batch's own order."""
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
