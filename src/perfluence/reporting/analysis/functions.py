"""What a study's stored profiles show."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Json
from perfluence.data.profile import Profile
from perfluence.data.study import Study
from perfluence.profiles.analysis import Breakdown, break_down
from perfluence.profiles.result import breakdown_to_json
from perfluence.spaces.configuration import Configuration

if TYPE_CHECKING:
    from perfluence.session.stored_profiles import ProfilePair

# Each workload takes a model for each of its costly functions, and each pair a figure.
_MOST_WORKLOADS, _MOST_PAIRS = 6, 4


@dataclass(frozen=True, eq=False)
class Functions:
    breakdowns: tuple[Breakdown, ...] = ()  # one for each workload
    pairs: tuple["ProfilePair", ...] = ()
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.breakdowns or self.pairs)

    @property
    def workloads(self) -> list[str | None]:
        named = (*(one.workload for one in self.breakdowns), *(pair.trial.workload for pair in self.pairs))
        return list(dict.fromkeys(named))

    def to_json(self) -> list[Json]:
        return list(map(breakdown_to_json, self.breakdowns))


def functions_of(
    study: Study,
    seed: int,
    version: str | None = None,
    workload: str | None = None,
    progress: Progress = SILENT,
) -> Functions:
    """Of each workload, the version and profiler with the most configurations: the newest, then the exact."""
    # Imported here, so that a table's report does not load the code for measuring.
    from perfluence.session.stored_profiles import stored_profiles

    stored, versions = stored_profiles(study), [one.name for one in study.versions]
    groups: dict[str | None, dict[tuple[str | None, str], dict[Configuration, Profile]]]
    groups = defaultdict(lambda: defaultdict(dict))
    for run in stored.runs:
        trial, profile = run.trial, run.profile
        if (
            profile
            and profile.total
            and version in (None, trial.version)
            and workload in (None, trial.workload)
        ):
            groups[trial.workload][trial.version, profile.profiler][trial.configuration] = profile
    breakdowns = []
    for name, group in list(groups.items())[:_MOST_WORKLOADS]:
        (chosen, _), found = max(
            group.items(),
            key=lambda one: (
                len(one[1]),
                one[0][0] in versions and versions.index(one[0][0]),
                all(profile.is_exact for profile in one[1].values()),
            ),
        )
        space = study.space.including(list(found))
        codes = space.encode(list(found))
        breakdowns.append(
            break_down(space, codes, list(found.values()), chosen, name, seed=seed, progress=progress)
        )
    pairs = [pair for pair in stored.pairs if workload in (None, pair.trial.workload)]
    if pairs:
        # Of the versions that were compared last, the cases that changed most.
        last = pairs[0].base_version, pairs[0].trial.version
        pairs.sort(key=lambda pair: ((pair.base_version, pair.trial.version) != last, -_change(pair)))
    notes = [
        f"Only {most} of the {count} {what} are shown."
        for most, count, what in (
            (_MOST_WORKLOADS, len(groups), "profiled workloads"),
            (_MOST_PAIRS, len(pairs), "cases that were profiled in two versions"),
        )
        if count > most
    ]
    return Functions(tuple(breakdowns), tuple(pairs[:_MOST_PAIRS]), tuple(notes))


def _change(pair: "ProfilePair") -> float:
    return abs(pair.head.total / pair.base.total - 1) if pair.base.total else 0.0
