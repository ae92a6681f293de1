"""Ways to cluster workloads and to choose among them. `shows` is changes × workloads."""

import math
import re

import numpy as np

from perfluence.compare.pairing import Measurements
from perfluence.core.errors import InputError
from perfluence.core.metric import Metric
from perfluence.core.types import Bools, Floats, Ints

GROUP = r"^[^_/]*"  # a workload's group is its name up to the first underscore or slash
FINISHED = 0.6  # of the configurations; the dissertation asks for 30 of 49
_ENOUGH = 0.9  # of the changes, when no number of workloads is given
_MAX_CLUSTERS = 30


def dendrogram(profiles: Floats) -> Floats:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import pdist

    return np.asarray(linkage(pdist(profiles, "cityblock"), "average"))


def _cut(linkage: Floats, count: int) -> Ints:
    """Each workload's cluster when all but the last `count - 1` merges are made."""
    size = len(linkage) + 1
    labels = np.arange(size, dtype=np.int64)
    for step, merged in enumerate(linkage[: size - count, :2]):
        labels[np.isin(labels, merged)] = size + step
    return labels


def best_clusters(profiles: Floats, linkage: Floats) -> tuple[Ints, float | None]:
    """The cut with the widest mean silhouette. Workloads that behave the same are never parted."""
    from scipy.spatial.distance import pdist, squareform

    distinct = 1 + int(np.count_nonzero(linkage[:, 2] > 0))
    distances = squareform(pdist(profiles, "cityblock"))
    cuts = [_cut(linkage, count) for count in range(2, min(distinct, len(profiles) - 1, _MAX_CLUSTERS) + 1)]
    if not cuts:
        return _cut(linkage, distinct), None
    widths = [_silhouette(distances, labels) for labels in cuts]
    return cuts[int(np.argmax(widths))], max(widths)


def _silhouette(distances: Floats, labels: Ints) -> float:
    # By hand: importing scikit-learn for it would take longer than the whole analysis.
    members = labels[:, None] == np.unique(labels)
    sums, sizes = distances @ members, members.sum(axis=0)
    others = members @ sizes - 1
    own = sums[members] / np.maximum(others, 1)
    nearest = np.where(members, np.inf, sums / sizes).min(axis=1)
    return float(np.where(others > 0, (nearest - own) / np.maximum(own, nearest).clip(1e-300), 0.0).mean())


def best_cover(shows: Bools, count: int | None) -> list[int]:
    """Greedy choice, improved by exchanges; the most revealing first. Without a count, enough for 90 %."""
    picked = _greedy(shows, list(range(shows.shape[1])), count)
    improved = True
    while improved:
        improved = False
        for at, workload in enumerate(picked):
            gains = shows[~shows[:, picked[:at] + picked[at + 1 :]].any(axis=1)].sum(axis=0)
            if gains.max() > gains[workload]:
                picked[at], improved = int(gains.argmax()), True
    return _greedy(shows, picked, len(picked))


def _greedy(shows: Bools, candidates: list[int], count: int | None) -> list[int]:
    left, totals = np.ones(len(shows), bool), shows.sum(axis=0)
    picked: list[int] = []
    while len(picked) < (count or 1) or (count is None and left.sum() > (1 - _ENOUGH) * len(left)):
        # Of workloads that add as much, the one that shows more is likelier to show the next change too.
        gains = shows[left].sum(axis=0)
        picked.append(
            max((at for at in candidates if at not in picked), key=lambda at: (gains[at], totals[at]))
        )
        left &= ~shows[:, picked[-1]]
    return picked


def one_per_cluster(shows: Bools, profiles: Floats, count: int | None) -> list[int]:
    """From each cluster, the workload that shows most changes."""
    linkage = dendrogram(profiles)
    labels = best_clusters(profiles, linkage)[0] if count is None else _cut(linkage, count)
    totals = shows.sum(axis=0)
    picked = [int(np.where(labels == label, totals, -1).argmax()) for label in np.unique(labels)]
    return _greedy(shows, picked, len(picked))


def preselect(table: Measurements, metric: Metric, group: str, finished: float) -> list[int]:
    """Of each group, the longest workload that enough configurations of the newest version finish."""
    try:
        pattern = re.compile(group)
    except re.error as error:
        raise InputError(
            f"not a regular expression: {error}", where="--group", remedy=f"The default is {GROUP}"
        ) from None
    newest, lengths = int(table.data.version.max(initial=0)), {}
    for workload in table.workloads:
        side = table.side(newest, workload, metric)
        if side.measured.any() and side.measured.mean() >= finished:
            lengths[workload] = float(side.mean[side.measured].mean()) * metric.sign
    if not lengths:
        cause = f"on no workload do {finished:.0%} of the configurations finish"
        raise InputError(cause, where="--finished", remedy="Ask for fewer.")
    longest: dict[str, int] = {}
    for workload in sorted(lengths, key=lambda workload: -lengths[workload]):
        name = table.data.workloads[workload]
        match = pattern.search(name)
        longest.setdefault(match[min(pattern.groups, 1)] if match else name, workload)
    return list(longest.values())


def expected_share(shows: Bools, count: int) -> float:
    """Of the changes, that `count` workloads drawn at random show."""
    total = shows.shape[1]
    missed = sum(math.comb(total - seen, count) for seen in shows.sum(axis=1).tolist())
    return float(1 - missed / math.comb(total, count) / len(shows))
