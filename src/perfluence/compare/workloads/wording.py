"""The answer of `workloads` in words."""

from collections.abc import Iterator

from perfluence.compare.workloads.result import Workloads
from perfluence.core.errors import listed
from perfluence.core.words import aligned, counted, percent

_NAMES_SHOWN = 6


def lines(result: Workloads) -> Iterator[str]:
    picked = f"{len(result.picked)} of {counted(len(result.names), 'workload')}"
    if not result.changes:
        if result.strategy == "preselect":
            yield f"Picked {picked}, the longest of each group that enough configurations finish:"
            yield from (f"  {name}" for name in result.picked)
        else:
            yield "No configuration changed on any workload, so nothing sets one workload above another."
        return
    share = percent(result.covered / result.changes)
    yield f"Measuring {picked} reveals {result.covered:,} of {counted(result.changes, 'change')} ({share}):"
    yield from aligned(_picks(result))
    if result.held_out is not None:
        yield f"Picked without seeing a release, they reveal {percent(result.held_out)} of its changes."
    if result.at_random is not None:
        yield f"As many picked at random would reveal {percent(result.at_random)}."
    yield ""
    lone = sum(len(sighting.workloads) == 1 for sighting in result.sightings)
    everywhere = sum(len(sighting.workloads) == len(result.names) for sighting in result.sightings)
    yield "A change is one configuration getting worse, or better, between two versions."
    yield f"Seen on one workload only: {lone:,}. Seen on all: {everywhere:,}. --json says which show each."
    yield ""
    width = "" if result.silhouette is None else f" (silhouette {result.silhouette:.2f})"
    yield f"The workloads form {counted(len(result.clusters), 'cluster')}{width}:"
    yield from (f"  {listed(cluster, _NAMES_SHOWN)}" for cluster in result.clusters)


def _picks(result: Workloads) -> Iterator[tuple[str, ...]]:
    left = list(result.sightings)
    for name in result.picked:
        before, left = len(left), [sighting for sighting in left if name not in sighting.workloads]
        yield name, f"shows {result.shown[result.names.index(name)]:,}", f"adds {before - len(left):,}"
