"""Which arm has the lowest errors at one size, on one system or on several together."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from perfluence.core.types import Floats, Json
from perfluence.learning.evaluation.scores import ArmErrors, ModelErrors
from perfluence.stats.significance import ALPHA, Duel, SampleComparison, compare_samples


@dataclass(frozen=True, eq=False)
class Contest:
    size: str  # a number, or for several systems what was asked for, such as "t2"
    arms: Sequence[ArmErrors]
    compared: Floats  # a row for each arm: the values that are tested

    @staticmethod
    def of(arms: Sequence[ArmErrors]) -> "Contest":
        return Contest(str(arms[0].n), arms, np.array([arm.errors for arm in arms]))

    @staticmethod
    def pooled(size: str, systems: Sequence["Contest"]) -> "Contest":
        """As for Tables 3.4 and 3.5, each system's errors are standardised first, so that none outweighs the rest."""
        arms = [_averaged(arm) for arm in zip(*(system.arms for system in systems), strict=True)]
        return Contest(size, arms, np.hstack([_standardised(system.compared) for system in systems]))

    @cached_property
    def tests(self) -> SampleComparison | None:
        """They need two arms and two seeds."""
        enough = len(self.arms) > 1 and len(self.arms[0].scores) > 1
        return compare_samples(list(self.compared)) if enough else None

    @cached_property
    def duels(self) -> list[Duel]:
        """Of the leader, which is the arm that is lower in most pairings, against each other."""
        duels = self.tests.duels if self.tests else ()
        leader = max(range(len(self.arms)), key=lambda at: sum(d.a12 for d in duels if d.first == at))
        return [duel for duel in duels if duel.first == leader]

    @property
    def contenders(self) -> list[ArmErrors]:
        """The leader, and those that it is not shown to beat."""
        if self.tests is None or not self.tests.kruskal_wallis.significant:
            return list(self.arms)
        unbeaten = (duel.second for duel in self.duels if duel.holm_p >= ALPHA)
        return [self.arms[at] for at in (self.duels[0].first, *unbeaten)]

    def tests_to_json(self) -> Json:
        assert self.tests is not None
        tests, contenders = asdict(self.tests), [each.arm for each in self.contenders]
        pairs = [
            {**duel, "first": self.arms[duel["first"]].arm, "second": self.arms[duel["second"]].arm}
            for duel in tests.pop("duels")
        ]
        best = contenders[0] if len(contenders) == 1 else None
        return {**tests, "pairs": pairs, "best": best, "contenders": contenders}


def _standardised(errors: Floats) -> Floats:
    # Errors that differ only by rounding, as those of exact models do, must not be blown up into differences.
    errors = errors.round(9)
    return np.asarray((errors - errors.mean()) / errors.std() if np.ptp(errors) else np.zeros_like(errors))


def _averaged(systems: Sequence[ArmErrors]) -> ArmErrors:
    """One arm, with the mean over the systems for each seed."""
    means = np.mean([each.scores for each in systems], axis=0).tolist()
    seconds = [each.seconds for each in systems if each.seconds is not None]
    return ArmErrors(
        systems[0].strategy,
        systems[0].learner,
        round(np.mean([each.n for each in systems])),
        tuple(ModelErrors(whole, unseen, baseline, round(size)) for whole, unseen, baseline, size in means),
        float(np.mean(seconds)) if seconds else None,
    )
