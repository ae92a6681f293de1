"""`tune` in words."""

from collections.abc import Iterator

from perfluence.core import words
from perfluence.spaces.condition import Condition
from perfluence.stats.estimates import Interval
from perfluence.tuning.result import Choice, TuneResult


def lines(result: TuneResult) -> Iterator[str]:
    tuned, winner = result.tuned, result.winner
    if winner is None or tuned.measured is None:
        yield "No configuration that was tried ran and met the requirements."
    else:
        over = f" (averaged over {len(result.workloads)} workloads)" if len(result.workloads) > 1 else ""
        yield f"Best {result.metric.name}{over}: {_value(result, tuned.measured)}{_against_default(result)}"
        yield f"  {winner.configuration}"
        yield f"  {winner.command}"
    if winner and result.shortcut and tuned.shortcut:
        count = words.counted(len(result.shortcut.changes), "change")
        if result.shortcut.changes == winner.changes:
            yield f"Most of the gain takes its {count} to the default: {_changes(result, winner)}"
        else:
            yield f"With {count} the model expects {_share(tuned.shortcut.gain)}: {_changes(result, result.shortcut)}"
            yield f"  {result.shortcut.command}"
    mishaps = [
        f"{count} {what}" for count, what in ((tuned.failed, "failed"), (tuned.cut_off, "cut off")) if count
    ]
    effort = f"{words.counted(tuned.runs, 'run')}; {words.counted(tuned.tried, 'configuration')} known"
    afresh = f"; the winner was measured afresh in {tuned.confirming_runs}" if tuned.confirming_runs else ""
    yield f"{', '.join([effort, *mishaps])}{afresh}."


def _value(result: TuneResult, estimate: Interval) -> str:
    if estimate.low is None or estimate.high is None:
        return words.quantity(estimate.value, result.metric.unit)
    return words.quantity_with_interval(estimate.value, estimate.low, estimate.high, result.metric.unit)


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
