"""From a series to the result of `history`: each metric's search, in the user's terms."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from perfluence.compare.finding import Case, Finding, FindingKind
from perfluence.core.errors import listed
from perfluence.core.metric import Metric
from perfluence.core.words import counted, percent
from perfluence.data.run import Status
from perfluence.spaces.condition import Condition
from perfluence.spaces.configuration import Configuration
from perfluence.stats.ratios import as_change
from perfluence.tracking.analysis.events import Course, Event
from perfluence.tracking.analysis.failures import Outage, outages
from perfluence.tracking.analysis.lasting import Standing, standings
from perfluence.tracking.analysis.mending import Fate, fates
from perfluence.tracking.analysis.panel import Panel
from perfluence.tracking.analysis.search import Search
from perfluence.tracking.analysis.sensitivity import Detectable, detectable
from perfluence.tracking.result import Change, History
from perfluence.tracking.series import WORKLOAD, Series
from perfluence.tracking.wording import short

# As for a pass of `check`: a step under one option must show if it is this many times the threshold.
_ONE_OPTION = 4
# The least size and the least noise of the search are shares of the threshold.
_LEAST_THRESHOLD = 0.001
# Noise that does not average out hides a step of this many times its size.
_HIDES = 6
# A step of just the threshold counts, whatever the rounding.
_ROUNDING = 1e-4


def find_history(series: Series, threshold: float, metrics: Sequence[str] | None = None) -> History:
    """Without `metrics`, each run is judged by the first metric that it has."""
    data, notes = series.data, list(series.data.notes)
    if threshold < _LEAST_THRESHOLD:
        threshold = _LEAST_THRESHOLD
        notes.append(
            f"Over a whole history, the least threshold is {percent(threshold)}. `check` sees smaller changes."
        )
    found: dict[Standing | None, list[Change]] = {standing: [] for standing in (*Standing, None)}
    doubts: list[str] = []
    for outage in outages(series):
        found[Standing.LASTING] += _failing(series, outage) if outage.lasts else ()
        if not outage.is_bridged:
            doubts.append(
                f"nothing compares what failed in {short(data.versions[outage.failed])} before and after that"
            )
    courses, sizes = [], {}
    for metric, own in _by_metric(series, metrics, notes, doubts):
        search = Search(Panel.of(own, metric), math.log1p(threshold) * (1 - _ROUNDING))
        search.run()
        courses.append(course := Course(search))
        sizes[metric.name] = detectable(search)
        events = [*standings(course, course.steps()), *((None, event) for event in course.creep())]
        events += [(Standing.UNCONFIRMED, event) for event in course.doubtful()]
        known = fates(course, [event for _, event in events])
        for standing, event in events:
            # The search treats a fall like the rise that would undo it, which is a little larger.
            if abs(as_change(event.size)) >= threshold * (1 - _ROUNDING):
                found[standing].append(_change(series, course, event, known.get(event, Fate(None))))
    place = {name: at for at, name in enumerate(data.versions)}
    steps, spikes, unconfirmed, creep = (
        tuple(
            sorted(own, key=lambda change: (place[change.version], -abs(change.finding.change or math.inf)))
        )
        for own in found.values()
    )
    if failed := int(np.count_nonzero(data.status != Status.OK)):
        notes.append(f"{counted(failed, 'run')} of {len(data):,} failed or timed out.")
    versions = tuple(data.versions[at] for at in np.unique(data.version))
    broken = np.setdiff1d(data.version, data.version[data.status == Status.OK])
    return History(
        source=data.source,
        space=data.space,
        metrics=tuple(dict.fromkeys([data.metric(), *(course.panel.metric for course in courses)])),
        versions=versions,
        threshold=threshold,
        steps=steps,
        creep=creep,
        spikes=spikes,
        unconfirmed=unconfirmed,
        detectable=sizes,
        cannot_tell=next(chain(doubts, _limits(sizes, threshold)), None),
        order=data.provenance.order,
        subjects=series.subjects,
        courses=tuple(courses),
        notes=tuple(notes),
        broken=tuple(data.versions[at] for at in broken),
    )


def _by_metric(
    series: Series, names: Sequence[str] | None, notes: list[str], doubts: list[str]
) -> Iterator[tuple[Metric, Series]]:
    data, waiting = series.data, np.ones(len(series.data), bool)
    for name in names or data.values:
        rows = np.isfinite(data.values[name]) & waiting
        if names is None:
            waiting &= ~rows
        if low := int(np.count_nonzero(rows & (data.values[name] <= 0))):
            notes.append(
                f"Left out {counted(low, 'run')} whose {name} is zero or less, which gives no ratio."
            )
            case = series.cases[2]
            if np.intersect1d(
                case[rows & (data.values[name] <= 0)], case[rows & (data.values[name] > 0)]
            ).size:
                doubts.append(f"{name} is zero or less in some versions of a case, and above zero in others")
        own = series.take(np.flatnonzero(rows & (data.values[name] > 0)))
        if len(np.unique(own.data.version)) > 1:
            yield data.metric(name), own


def _change(series: Series, course: Course, event: Event, fate: Fate) -> Change:
    panel, versions = course.panel, course.panel.versions
    where = None if fate.where is None else panel.condition_of(fate.where).describe(panel.space)
    finding, workloads = _apart(course.finding(event))
    # In a suite, a metric may be that of some benchmarks only.
    own = tuple(str(panel.space[WORKLOAD].values[code]) for code in np.unique(panel.codes[:, -1]))
    return Change(
        finding,
        workloads or (own if len(own) < len(series.data.workloads) else ()),
        versions[event.start],
        versions[event.end],
        event.between and (versions[event.between[0]], versions[event.between[1]]),
        None if fate.mended is None else versions[fate.mended],
        as_change(fate.left) if fate.left else None,
        where and where.replace(WORKLOAD, "workload"),
        series.unmeasured(versions[event.start], versions[event.end]) if event.between else 0,
    )


def _failing(series: Series, outage: Outage) -> Iterator[Change]:
    versions, (finding, worked, failed, again, *_) = series.data.versions, outage
    mended, between = None if again is None else versions[again], (versions[worked + 1], versions[failed])
    unmeasured = series.unmeasured(versions[failed - 1], versions[failed])
    yield Change(*_apart(finding), versions[worked], versions[failed], between, mended, unmeasured=unmeasured)
    if again is not None:
        passing = replace(finding, kind=FindingKind.NEWLY_PASSING, worse=False)
        yield Change(*_apart(passing), versions[again - 1], versions[again], (versions[again],) * 2)


def _apart(finding: Finding) -> tuple[Finding, tuple[str, ...]]:
    """The search takes the workload for an option, and a finding names it apart."""

    def plain(condition: Condition) -> Condition:
        return replace(condition, entries=tuple(entry for entry in condition.entries if entry[0] != WORKLOAD))

    def case(own: Case) -> Case:
        values = dict(own.configuration)
        workload = str(values.pop(WORKLOAD))
        return replace(own, configuration=Configuration(values), workload=workload or None)

    workloads, cases = finding.when.get(WORKLOAD), tuple(map(case, finding.cases))
    rivals = tuple(plain(other) for other in finding.alternatives if other.when.get(WORKLOAD) == workloads)
    names = map(str, workloads) if workloads else dict.fromkeys(own.workload for own in cases if own.workload)
    return replace(finding, condition=plain(finding.condition), alternatives=rivals, cases=cases), tuple(
        names
    )


def _limits(sizes: Mapping[str, Detectable], threshold: float) -> Iterator[str]:
    if not sizes:
        yield "there are no two different versions with runs that worked"
    for name, own in sizes.items():
        if own.everywhere is None:
            yield f"most versions have no configuration whose {name} can be compared with an earlier one"
        elif own.everywhere > threshold:
            causes = {
                "its values are rounded to steps of": own.rounding,
                "it drifts from version to version by about": own.drift,
                "versions as a whole differ by about": own.shared_noise,
            }
            named = ((cause, size) for cause, size in causes.items() if size > threshold / _HIDES)
            cause, size = next(named, ("runs differ by about", own.noise))
            yield f"for {name}, {cause} {percent(size)}, which hides a step of {percent(threshold)}"
        elif own.one_option is None or own.one_option > _ONE_OPTION * threshold:
            yield f"some values of the options have too few runs to show a step in {name}"
        elif own.unlinked:
            yield f"nothing compares {listed(map(short, own.unlinked))} with any version before it"
