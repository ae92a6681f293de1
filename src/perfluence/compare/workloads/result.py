"""What `workloads` returns."""

from dataclasses import dataclass

from perfluence.core.extras import data_frame
from perfluence.core.types import DataFrame, Floats, Json
from perfluence.spaces.configuration import Configuration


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


@dataclass(frozen=True, eq=False, repr=False)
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

    def to_pandas(self) -> DataFrame:
        """A row per workload."""
        cluster = {name: at for at, names in enumerate(self.clusters) for name in names}
        rows = [
            (name, cluster[name], shown, name in self.picked)
            for name, shown in zip(self.names, self.shown, strict=True)
        ]
        return data_frame(rows, ["workload", "cluster", "changes", "picked"])

    def __repr__(self) -> str:
        from perfluence.compare.workloads.wording import lines

        return "\n".join(lines(self))
