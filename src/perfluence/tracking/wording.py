"""The results of `track` and `history` in words."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from perfluence.compare.wording import directions, finding_place, finding_size, rivals
from perfluence.core.errors import listed
from perfluence.core.words import counted, percent
from perfluence.tracking.analysis.sensitivity import BRIEF
from perfluence.tracking.result import Change, History, Tracked
from perfluence.vcs.repository import FULL_ID

_FINDINGS_SHOWN = 5
# A larger limit says no more than "cannot tell".
_LARGEST_NAMED = 5.0
UNCONFIRMED = "Unconfirmed, as a spike or drift could explain it"


def short(version: str) -> str:
    return version[:10] if FULL_ID.fullmatch(version) else version


def tracked_lines(result: Tracked) -> Iterator[str]:
    for entry in result.entries:
        beside = " and ".join(short(commit.id) for commit in entry.commits[1:])
        count = counted(len({str(group.configuration) for group in entry.groups}), "configuration")
        yield f"{short(entry.head.id)} {entry.head.subject}: {count}" + (
            f", beside {beside}" if beside else ""
        )
    yield from (f"No run of {short(commit)} worked: {cause}" for commit, cause in result.broken.items())
    yield f"Added {counted(len(result.entries), 'commit')} to {result.folder} in {counted(result.runs, 'run')}."
    if result.known:
        yield f"Passed over {counted(result.known, 'commit')} that the history has already; --again adds more runs."
    if result.left:
        yield f"The budget did not last for {counted(len(result.left), 'commit')}. The same command goes on with them."


def titled(version: str, result: History) -> str:
    return f"{short(version)} {result.subjects.get(version, '')}".rstrip()


def size(change: Change, result: History) -> str:
    text = finding_size(change.finding, result.metric(change.finding.metric))
    return f"{change.finding.metric} {text}" if len(result.metrics) > 1 else text


def place(change: Change, result: History) -> str:
    """As in "when cache is on, on write"."""
    text = finding_place(change.finding, result.space)
    return f"{text}, on {listed(change.workloads)}" if change.workloads and not change.finding.cases else text


def fate(change: Change) -> str:
    if change.mended is not None:
        return f"mended in {short(change.mended)}"
    is_less = change.remaining and change.finding.change and change.remaining / change.finding.change < 0.9
    if change.remaining and (is_less or change.remaining_when):
        where = f" where {change.remaining_when}" if change.remaining_when else ""
        return f"partly mended, {percent(change.remaining, signed=True)} is left{where}"
    return "still open" if change.finding.worse else ""


def doubts(change: Change, result: History) -> Iterator[str]:
    """What the runs leave open about its options and its version."""
    if change.finding.alternatives:
        yield f"the runs cannot tell this from: {rivals(change.finding, result.space)}"
    if change.between and change.between[0] != change.between[1]:
        yield f"it may have come with any of {short(change.between[0])} to {short(change.between[1])}, or bit by bit"
    if count := change.unmeasured:
        before = f"the {counted(count, 'commit')} after {short(change.before)}"
        yield f"it may have come with {before}, of which the history has no run that worked"


def when(change: Change, result: History) -> str:
    if change.is_creep:
        return f"from {short(change.before)} to {short(change.version)}"
    return titled(change.version, result)


def headline(result: History) -> str:
    span = f"{counted(len(result.versions), 'version')}, {short(result.versions[0])} to {short(result.versions[-1])}"
    if not result.steps and not result.creep:
        nothing = f"no lasting step or creep of {percent(result.threshold)} or more"
        return f"{span}: {'cannot tell' if result.cannot_tell or result.unconfirmed else nothing}."
    parts = [counted(len({change.version for change in result.steps}), "lasting step")]
    parts += [counted(len(result.creep), "stretch of creep", "stretches of creep")] * bool(result.creep)
    still = counted(len(result.open), "regression") if result.open else "no regression"
    unsure = f", and {len(result.unconfirmed):,} unconfirmed" * bool(result.unconfirmed)
    return f"{span}: {' and '.join(parts)}, with {still} still open{unsure}."


def missed(result: History) -> list[str]:
    is_noisy = any((own.everywhere or 0) > result.threshold for own in result.detectable.values())
    remedy = " More runs (`track --again`), a steadier metric or a larger --threshold would help." * is_noisy
    return [f"Steps may have been missed: {result.cannot_tell}.{remedy}"] if result.cannot_tell else []


def limits(result: History) -> Iterator[str]:
    for name, own in result.detectable.items():
        sizes = [
            max(each, result.threshold)
            for each in (own.everywhere, own.one_option, own.brief)
            if each is not None
        ]
        if len(sizes) < 3 or max(sizes) > _LARGEST_NAMED:
            continue
        everywhere, one_option, brief = map(percent, sizes)
        under = f", and of {one_option} under most values of an option" * bool(result.space.options)
        yield f"The runs would show a lasting step in {name} of {everywhere} in every configuration{under}."
        if brief != everywhere:
            yield f"One that lasts only {BRIEF} versions would have to be {brief}."
    yield f"{directions(result.metrics)} The versions are ordered by {result.order}."


def lines(result: History) -> Iterator[str]:
    yield headline(result)
    yield from _section("Steps", result.steps, result)
    yield from _section("Creep", result.creep, result)
    yield from _section(UNCONFIRMED, result.unconfirmed, result, fates=False)
    if result.spikes:
        names = dict.fromkeys(short(change.version) for change in result.spikes)
        yield from ("", f"Spikes that did not last: {listed(names)}.")
    yield from ("", *missed(result), *limits(result))


def _section(title: str, changes: Sequence[Change], result: History, *, fates: bool = True) -> Iterator[str]:
    if changes:
        yield from ("", f"{title}:")
    for heading, group in groupby(changes, lambda change: when(change, result)):
        yield f"  {heading}"
        own = list(group)
        for change in own[:_FINDINGS_SHOWN]:
            yield ": ".join(
                filter(None, [f"    {size(change, result)} {place(change, result)}", fate(change) * fates])
            )
            yield from (f"      {doubt}" for doubt in doubts(change, result))
        if len(own) > _FINDINGS_SHOWN:
            yield f"    and {len(own) - _FINDINGS_SHOWN:,} more; --json has them all"
