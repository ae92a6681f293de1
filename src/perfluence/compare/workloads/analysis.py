"""Which workloads show which changes, which behave alike, and which few to keep measuring."""

import numpy as np

from perfluence.compare.changes.comparison import Comparer
from perfluence.compare.changes.settings import Settings
from perfluence.compare.workloads import picking
from perfluence.compare.workloads.result import Sighting, Workloads
from perfluence.core.errors import InputError, require_known
from perfluence.core.types import Bools, Floats, Ints
from perfluence.data.dataset import Dataset

STRATEGIES = ("cover", "clusters", "preselect")


def analyse_workloads(
    data: Dataset,
    *,
    pick: int | None = None,
    strategy: str = "cover",
    metric: str | None = None,
    group: str = picking.GROUP,
    finished: float = picking.FINISHED,
) -> Workloads:
    """Needs two workloads or more. `group` and `finished` are the settings of the strategy `preselect`."""
    require_known("strategy", strategy, STRATEGIES, "--strategy")
    if len(data.workloads) < 2:
        remedy = "Name their column, or the parent of their one-hot group, with --workloads."
        raise InputError("the data has fewer than two workloads", where=data.source, remedy=remedy)
    if pick is not None and pick < 1:
        raise InputError(f"cannot pick {pick} workloads", where="--pick", remedy="Ask for one or more.")
    comparer, names, notes = Comparer(data, metric, "auto", Settings()), data.workloads, data.notes
    if pick is not None and pick > len(names):
        pick, notes = len(names), (*notes, f"there are only {len(names)} workloads to pick from")
    keys, shows = _sightings(comparer)
    linkage = picking.dendrogram(_profiles(keys, shows))
    labels, silhouette = picking.best_clusters(_profiles(keys, shows), linkage)

    def choose(rows: Bools, count: int | None) -> list[int]:
        if strategy == "preselect":
            return picking.preselect(comparer.table, comparer.metrics[0], group, finished)[:count]
        if strategy == "clusters":
            return picking.one_per_cluster(shows[rows], _profiles(keys[rows], shows[rows]), count)
        return picking.best_cover(shows[rows], count)

    picked = choose(np.ones(len(keys), bool), pick)
    steps = [keys[:, 1] == new for new in np.unique(keys[:, 1])]
    unseen = (
        sum(_covered(shows[step], choose(~step, len(picked))) for step in steps) if len(steps) > 1 else None
    )
    configurations = data.space.decode(data.distinct[0][keys[:, 2]])
    return Workloads(
        names=names,
        sightings=tuple(
            Sighting(configuration, data.versions[old], data.versions[new], sign > 0, _named(names, row))
            for configuration, (old, new, _, sign), row in zip(
                configurations, keys.tolist(), shows, strict=True
            )
        ),
        shown=tuple(shows.sum(axis=0).tolist()),
        linkage=linkage,
        clusters=tuple(_named(names, labels == label) for label in dict.fromkeys(labels.tolist())),
        silhouette=silhouette,
        strategy=strategy,
        picked=tuple(names[at] for at in picked),
        covered=_covered(shows, picked),
        held_out=None if unseen is None else unseen / len(keys),
        at_random=picking.expected_share(shows, len(picked)) if len(keys) else None,
        notes=notes,
    )


def _sightings(comparer: Comparer) -> tuple[Ints, Bools]:
    """The distinct (old, new, configuration, direction), and which workloads show each."""
    seen = [np.zeros((0, 5), np.int64)]
    for workload in comparer.table.workloads:
        for old, new in comparer.table.steps(workload):
            signs, ids = comparer.directions(old, new, workload), comparer.configurations(old, new, workload)
            seen.append(np.column_stack(np.broadcast_arrays(old, new, ids, signs, workload))[signs != 0])
    rows = np.concatenate(seen)
    keys, index = np.unique(rows[:, :4], axis=0, return_inverse=True)
    shows = np.zeros((len(keys), len(comparer.table.workloads)), bool)
    shows[index.ravel(), rows[:, 4]] = True
    return keys, shows


def _profiles(keys: Ints, shows: Bools) -> Floats:
    """A row per workload: +1, -1 or 0 for each configuration and pair of versions that changed anywhere."""
    places, index = np.unique(keys[:, :3], axis=0, return_inverse=True)
    profiles = np.zeros((max(len(places), 1), shows.shape[1]))
    np.add.at(profiles, index.ravel(), shows * keys[:, 3:])
    return profiles.T


def _covered(shows: Bools, picked: list[int]) -> int:
    return int(shows[:, picked].any(axis=1).sum())


def _named(names: tuple[str, ...], chosen: Bools) -> tuple[str, ...]:
    return tuple(names[at] for at in np.flatnonzero(chosen))
