"""`tune` and `suggest` in words."""

from collections.abc import Collection, Iterator

from perfluence.core import words
from perfluence.core.errors import listed
from perfluence.core.metric import Metric
from perfluence.data.dataset import Origin
from perfluence.spaces.condition import Condition
from perfluence.stats.estimates import Interval
from perfluence.tuning.result import Choice, Suggestions, TuneResult

# With more options, the changes to the default say all that the whole configuration would.
_FEW_OPTIONS = 8


def suggestion_lines(result: Suggestions) -> Iterator[str]:
    best = f"the {'highest' if result.metric.higher_is_better else 'lowest'} {result.metric.name}"
    basis = f"from {words.counted(result.results, 'run')}" if result.is_guided else "spread out for a start"
    written = f", written to {result.output}" if result.output else ""
    count = words.counted(len(result), "configuration")
    yield (
        f"{count} to measure next for {best}, {basis}{written}."
        if result
        else "There is nothing to measure next."
    )
    yield from (f"  {configuration}" for configuration in result if not result.output)


def lines(result: TuneResult) -> Iterator[str]:
    tuned, winner = result.tuned, result.winner
    if winner is None or tuned.measured is None:
        yield "No configuration that was tried ran and met the requirements."
    else:
        over = f" (averaged over {len(result.workloads)} workloads)" if len(result.workloads) > 1 else ""
        yield f"Best {result.metric.name}{over}: {_value(result.metric, tuned.measured)}{_against_default(result)}"
        if len(winner.configuration) <= _FEW_OPTIONS:
            yield f"  {winner.configuration}"
        if winner.changes:
            yield f"  {words.counted(len(winner.changes), 'change')} to the default: {_changes(result, winner)}"
        yield f"  {winner.command}"
    if winner and result.shortcut and tuned.shortcut and result.shortcut.changes != winner.changes:
        count = words.counted(len(result.shortcut.changes), "change")
        yield f"With {count} the model expects {_share(tuned.shortcut.gain)}: {_changes(result, result.shortcut)}"
        if len(winner.configuration) <= _FEW_OPTIONS:
            yield f"  {result.shortcut.command}"
    if result.second and result.front:
        yield from _front(result, (result.metric, result.second))
        yield "`perfluence report STUDY --tuned` draws the front."
    mishaps = [
        f"{count} {what}" for count, what in ((tuned.failed, "failed"), (tuned.cut_off, "cut off")) if count
    ]
    effort = f"{words.counted(tuned.runs, 'run')}; {words.counted(tuned.tried, 'configuration')} known"
    afresh = f"; the winner was measured afresh in {tuned.confirming_runs}" if tuned.confirming_runs else ""
    steady = "; repeats gave the same values, so none were spent on confirming" * tuned.is_steady
    yield f"{', '.join([effort, *mishaps])}{afresh}{steady}."


def _front(result: TuneResult, metrics: tuple[Metric, Metric]) -> Iterator[str]:
    names = " and ".join(metric.name for metric in metrics)
    if len(result.front) == 1:
        yield f"No trade-off was found: of those tried, one configuration is the best in both {names}."
    else:
        yield f"The {len(result.front)} best trade-offs between {names}, with their changes to the default:"
    yield from words.aligned(
        [
            *(_value(each, point.intervals[each.name]) for each in metrics),
            _changes(result, point) if point.changes else "none",
        ]
        for point in result.front
    )


def _value(metric: Metric, estimate: Interval) -> str:
    if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
        return words.quantity(estimate.value, metric.unit)
    return words.quantity_with_interval(estimate.value, estimate.low, estimate.high, metric.unit)


def _share(gain: Interval) -> str:
    return f"a gain of {words.percent_with_interval(gain.value, gain.low, gain.high).removeprefix('+')}"


def _against_default(result: TuneResult) -> str:
    gain, default = result.tuned.gain, result.tuned.default_measured
    if result.winner and not result.winner.changes:
        return ", by the default configuration itself."
    if gain is None or default is None:
        return "."
    text = f", {_share(gain)} over the default's {words.quantity(default.value, result.metric.unit)}."
    unsure = gain.low is None or gain.high is None or gain.low <= 0 <= gain.high
    return f"{text} These runs cannot tell the two apart." if unsure else text


def _changes(result: TuneResult, recommendation: Choice) -> str:
    return Condition.of({name: [value] for name, value in recommendation.changes.items()}).describe(
        result.space
    )


def start_notes(origins: Collection[Origin]) -> list[str]:
    if not origins:
        return []
    return [f"The search started from the best configurations of {listed(map(str, origins))}."]
