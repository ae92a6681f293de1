"""Precision and recall of findings against the configurations that changed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from perfluence.compare.changes.result import Pair, PrecisionRecall, WorkloadAgreement
from perfluence.core.types import Bools, Ints
from perfluence.spaces.condition import Condition
from perfluence.spaces.space import Space
from perfluence.stats.counts import rate_of


@dataclass
class _Counts:
    confirmed: int = 0
    claimed: int = 0
    found: int = 0
    changed: int = 0

    def add(self, confirmed: int, claimed: int, found: int, changed: int) -> None:
        self.confirmed += int(confirmed)
        self.claimed += int(claimed)
        self.found += int(found)
        self.changed += int(changed)

    def add_hits(self, hits: Bools, changed: Bools) -> None:
        """`hits` is findings × configurations. One hit confirms its finding, and finds its configuration."""
        self.add(hits.any(axis=1).sum(), len(hits), hits.any(axis=0).sum(), changed.sum())

    def score(self) -> PrecisionRecall:
        return PrecisionRecall(
            self.confirmed / self.claimed if self.claimed else None,
            self.found / self.changed if self.changed else None,
        )


@dataclass
class _ReleaseChanges:
    """What the workloads of one pair of versions show together."""

    changed: set[int] = field(default_factory=set)
    covered: dict[Condition, set[int]] = field(default_factory=lambda: defaultdict(set))


def agreement(space: Space, pairs: Iterable[tuple[Pair, Ints]]) -> dict[str, PrecisionRecall]:
    """Each pair comes with numbers that identify its configurations across workloads.

    The first three scores are the dissertation's: one changed configuration confirms a finding. `strict`
    counts every configuration that a finding covers, so that flagging blindly does not pay.
    """
    tallies = {name: _Counts() for name in ("any_workload", "same_workload", "with_direction", "strict")}
    steps: dict[tuple[str, str], _ReleaseChanges] = defaultdict(_ReleaseChanges)
    for pair, ids in pairs:
        masks = _masks(space, pair)
        signs = np.array([1 if each.worse else -1 for each in pair.findings])
        changed = pair.direction != 0
        right = masks & (signs[:, None] == pair.direction)
        tallies["same_workload"].add_hits(masks & changed, changed)
        tallies["with_direction"].add_hits(right, changed)
        claims = sum(int(masks[signs == sign].any(axis=0).sum()) for sign in (1, -1))
        tallies["strict"].add(right.any(axis=0).sum(), claims, right.any(axis=0).sum(), changed.sum())
        step = steps[pair.old, pair.new]
        step.changed.update(ids[changed].tolist())
        for finding, mask in zip(pair.findings, masks, strict=True):
            step.covered[finding.condition].update(ids[mask].tolist())
    for step in steps.values():
        confirmed = sum(not step.changed.isdisjoint(rows) for rows in step.covered.values())
        found = step.changed & set().union(*step.covered.values())
        tallies["any_workload"].add(confirmed, len(step.covered), len(found), len(step.changed))
    return {name: tally.score() for name, tally in tallies.items()}


def by_workload(space: Space, pairs: Iterable[Pair]) -> tuple[WorkloadAgreement, ...]:
    """The score `same_workload` of each workload by itself (Figure 5.8)."""
    tallies: dict[str, _Counts] = defaultdict(_Counts)
    for pair in pairs:
        if pair.workload is not None:
            changed = pair.direction != 0
            tallies[pair.workload].add_hits(_masks(space, pair) & changed, changed)
    return tuple(
        WorkloadAgreement(
            name,
            rate_of(tally.confirmed, tally.claimed) if tally.claimed else None,
            rate_of(tally.found, tally.changed) if tally.changed else None,
        )
        for name, tally in tallies.items()
    )


def _masks(space: Space, pair: Pair) -> Bools:
    """Findings × configurations."""
    masks = np.array([each.mask(space, pair.codes) for each in pair.findings], bool)
    return masks.reshape(len(pair.findings), pair.compared)
