"""Which workloads show which changes, which behave alike, and which few to keep measuring."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from perfluence.compare.changes.comparison import Comparer
from perfluence.compare.changes.settings import Settings, require_one_of
from perfluence.compare.workloads import picking
from perfluence.core.errors import InputError
from perfluence.core.extras import require_pandas
from perfluence.core.types import Bools, Floats, Ints, Json
from perfluence.data.dataset import Dataset
from perfluence.spaces.configuration import Configuration

if TYPE_CHECKING:
    import pandas

STRATEGIES = ("cover", "clusters", "preselect")


@dataclass(frozen=True)
class Sighting:
    """One configuration changed one way between two versions, on these workloads."""

    configuration: Configuration
    old: str
    new: str
    worse: bool
    workloads: tuple[str, ...]

    def to_json(self) -> Json:
        where = {"configuration": dict(self.configuration), "from": self.old, "to": self.new}
        return {**where, "worse": self.worse, "workloads": list(self.workloads)}


@dataclass(frozen=True, eq=False)
class Workloads:
    names: tuple[str, ...]
    sightings: tuple[Sighting, ...]
    shown: tuple[int, ...]  # how many changes each workload shows
    linkage: Floats  # in SciPy's form, over `names`
    clusters: tuple[tuple[str, ...], ...]
    silhouette: float | None
    strategy: str
    picked: tuple[str, ...]
    covered: int
    # Shares of the changes: with each pair of versions left out of the choice in turn, and by a blind choice.
    held_out: float | None
    at_random: float | None
    notes: tuple[str, ...] = ()

    @property
    def changes(self) -> int:
        return len(self.sightings)

    def to_json(self) -> Json:
        return {
            "clusters": [list(cluster) for cluster in self.clusters],
            "silhouette": self.silhouette,
            "strategy": self.strategy,
            "picked": list(self.picked),
            "covered": self.covered,
            "changes": self.changes,
            "held_out": self.held_out,
            "at_random": self.at_random,
            "observations": sum(self.shown),
            "shown": dict(zip(self.names, self.shown, strict=True)),
            "sightings": [sighting.to_json() for sighting in self.sightings],
        }

    def to_pandas(self) -> "pandas.DataFrame":
        """A row per workload."""
        cluster = {name: at for at, names in enumerate(self.clusters) for name in names}
        rows = [
            (name, cluster[name], shown, name in self.picked)
            for name, shown in zip(self.names, self.shown, strict=True)
        ]
        frame: pandas.DataFrame = require_pandas().DataFrame(
            rows, columns=["workload", "cluster", "changes", "picked"]
        )
        return frame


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
    require_one_of(strategy, STRATEGIES, "--strategy")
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
