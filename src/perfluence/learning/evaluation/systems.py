"""All that `evaluate` found: for each system, and for all of them together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from perfluence.core.types import Ints, Json
from perfluence.learning.evaluation.contest import Contest
from perfluence.learning.evaluation.scores import ArmErrors
from perfluence.learning.examples import Examples


@dataclass(frozen=True, eq=False)
class System:
    name: str
    population: Examples
    sizes: Mapping[str, int]  # by the text that asked for each
    results: tuple[ArmErrors, ...]
    drawn: Mapping[tuple[int, str], Ints]  # by size and strategy: the rows of all seeds

    @cached_property
    def contests(self) -> dict[int, Contest]:
        return {n: Contest.of([each for each in self.results if each.n == n]) for n in self.sizes.values()}

    def to_json(self) -> Json:
        return {
            "metric": self.population.metric.name,
            "configurations": len(self.population),
            "results": [result.to_json() for result in self.results],
            "tests": [{"n": n, **each.tests_to_json()} for n, each in self.contests.items() if each.tests],
        }


@dataclass(frozen=True, eq=False)
class Evaluation:
    systems: Sequence[System]
    seeds: int

    @cached_property
    def contests(self) -> list[Contest]:
        """For each size: the only system's, or the pooled one."""
        if len(self.systems) == 1:
            return list(self.systems[0].contests.values())
        return [
            Contest.pooled(size, [system.contests[system.sizes[size]] for system in self.systems])
            for size in self.systems[0].sizes
        ]

    def to_json(self) -> Json:
        if len(self.systems) == 1:
            return {**self.systems[0].to_json(), "seeds": self.seeds}
        return {
            "seeds": self.seeds,
            "systems": [{"name": system.name, **system.to_json()} for system in self.systems],
            "results": [{"asked": each.size, **arm.to_json()} for each in self.contests for arm in each.arms],
            "tests": [
                {"asked": each.size, "n": each.arms[0].n, **each.tests_to_json()}
                for each in self.contests
                if each.tests
            ],
        }
