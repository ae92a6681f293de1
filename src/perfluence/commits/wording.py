"""Commit forecasts as lines of text."""

from collections.abc import Iterator

from perfluence.commits.calls.by_imports import WHOLE_SUITE
from perfluence.commits.methods.pace_costs import PaceCosts
from perfluence.commits.methods.pricing import TimeChange
from perfluence.commits.methods.track_record import Baseline, Errors, Standing
from perfluence.commits.result import (
    MODEL,
    Backtest,
    FeatureTable,
    FileTimes,
    Forecast,
    ProbedFunction,
    Recording,
)
from perfluence.commits.verdict import Span, Verdict
from perfluence.core.errors import listed
from perfluence.core.words import (
    aligned,
    counted,
    interval,
    number,
    percent,
    percent_with_interval,
    quantity,
    quantity_with_interval,
)
from perfluence.data.run import Status
from perfluence.stats.estimates import Interval

_ROWS_SHOWN = 8
_LEAST_SHARE = 0.001
# Test runners report nothing finer than a millisecond.
_DECIMALS_OF_SECONDS = 3
NAMES = {
    MODEL: "forecast",
    Baseline.PREVIOUS: "previous commit",
    Baseline.MEDIAN: "running median",
    "mean": "mean of the others",
}
_BASES = {"calls": "the recorded calls", "coverage": "coverage and imports", "imports": "imports"}
_TRAITS = {
    "loops": ("loop", "loops"),
    "nesting": ("level of nesting", "levels of nesting"),
    "sleeps": ("sleep", "sleeps"),
    "io": ("use of I/O", "uses of I/O"),
    "large_literals": ("large number", "large numbers"),
}


def _seconds(value: float) -> str:
    return quantity(value, "s")


def _change(span: Span) -> str:
    """In seconds throughout, because an interval may be a thousand times the change."""
    seconds, low, high = (_signed(value) for value in span)
    return f"{seconds} s" if low == high == seconds else f"{seconds} s ({low} to {high})"


def _signed(seconds: float) -> str:
    rounded = round(seconds, _DECIMALS_OF_SECONDS)
    return f"{'+' if rounded > 0 else ''}{number(rounded)}" if rounded else "0"


def recording_lines(recording: Recording) -> Iterator[str]:
    yield from aligned(
        (c.commit[:10], c.status.label if c.seconds is None else _seconds(c.seconds), c.subject[:70])
        for c in recording.commits
    )
    counts = recording.counts
    fresh = len(recording.commits) - counts["reused"]
    known = f", and had {counts['reused']} already" if counts["reused"] else ""
    yield f"Recorded {counted(fresh, 'commit')}{known}." if fresh else "Every commit was recorded already."
    if failures := [commit for commit in recording.commits if commit.status is not Status.OK]:
        again = " (--retry-failed runs them again)" if any(commit.reused for commit in failures) else ""
        yield f"No time for {counted(len(failures), 'commit')}{again}."
        yield f"At {failures[-1].commit[:10]}, {failures[-1].reason}"


def forecast_lines(forecast: Forecast) -> Iterator[str]:
    source = "Measured" if forecast.probe and forecast.probe.change and forecast.probe.seconds else "Forecast"
    yield f"{source} for {forecast.label}: {_headline(forecast)}"
    yield from _basis_lines(forecast)
    yield from _function_lines(forecast)
    yield ""
    yield f"Test time: {quantity_with_interval(*forecast.time, 's')}, with 90 % intervals in brackets"
    baselines = ", ".join(
        f"{NAMES[name]} {_seconds(seconds)}" for name, seconds in forecast.baselines.items()
    )
    yield f"Baselines from {counted(forecast.recorded, 'recorded commit')}: {baselines}"
    if forecast.leans_on:
        yield f"The model has done no better than the {NAMES[forecast.leans_on]}, so the forecast leans on it."
    if forecast.measured is not None:
        yield f"Recorded for this commit, and not used above: {_seconds(forecast.measured)}"
    yield from _cause_lines(forecast)


def hook_lines(forecast: Forecast, exceeded: str | None, block: bool) -> Iterator[str]:
    """Brief, unless the threshold `exceeded` was passed."""
    if exceeded is None:
        yield f"perfluence: test time forecast: {_headline(forecast)}"
        yield from aligned(map(_function_row, forecast.functions))
        if forecast.probe and forecast.verdict is Verdict.UNKNOWN:
            yield from (
                f"  {reason}"
                for reason in filter(None, [forecast.probe.failure or "; ".join(forecast.probe.gaps)])
            )
        return
    yield f"perfluence: warning: this commit is forecast to make the tests slower by more than {exceeded}."
    yield from forecast_lines(forecast)
    yield ""
    yield "`perfluence commits predict --staged --verify` measures it" + (
        " again." if forecast.probe else "."
    )
    if block:
        yield "The commit is blocked; `git commit --no-verify` makes it all the same."


def _headline(forecast: Forecast) -> str:
    change, probe, reach = forecast.change, forecast.probe, forecast.reach
    before = forecast.seconds - change.seconds
    shares = [round(seconds / before, 3) + 0.0 if before > 0 else 0.0 for seconds in change]
    size = f"{_change(change)}, or {percent_with_interval(*shares)}"
    if probe and probe.is_cut_off and forecast.verdict is Verdict.SLOWER:
        return f"slower by at least {_seconds(change.low)}, or {percent(shares[1])}"
    if forecast.verdict in (Verdict.SLOWER, Verdict.FASTER):
        return f"{forecast.verdict.value}, {size}"
    if forecast.verdict is Verdict.SAME:
        if any(change):
            return f"no change that matters, {size}"
        return "no change, as no test runs the edited code" if reach and reach.untested else "no change"
    if probe and probe.change and not probe.gaps:
        return f"cannot tell, {size}"
    if reach and reach.share >= _LEAST_SHARE:
        verb = "passes" if reach.basis == "calls" else "may pass"
        stated = (
            f"; the source suggests {_signed(change.seconds)} s"
            if _signed(change.seconds) != "0" and not probe
            else ""
        )
        return (
            f"cannot tell; {percent(reach.share)} of the suite's time {verb} through the edited code{stated}"
        )
    if reach and reach.reached and _signed(change.seconds) == "0":
        return (
            f"cannot tell; under {percent(_LEAST_SHARE)} of the suite's time passes through the edited code"
        )
    return f"cannot tell; the source suggests {_change(change)}"


def _basis_lines(forecast: Forecast) -> Iterator[str]:
    probe, reach = forecast.probe, forecast.reach
    unit = "test" if reach and reach.basis == "calls" else "test file"
    if reach and reach.tests and WHOLE_SUITE not in reach.steps:
        yield f"The change reaches {counted(reach.tests, unit)}, by {_BASES[reach.basis]}."
    if reach and reach.untested:
        yield f"Untested, by {_BASES[reach.basis]}: {listed((cause.label for cause in reach.untested), 3)}."
    if probe and probe.before:
        what = "the whole suite" if probe.tests is None else counted(len(probe.tests), unit)
        yield f"Ran {what} in {counted(len(probe.before), 'pair')} of runs, in {_seconds(probe.seconds)}."
    if probe and probe.failure:
        yield f"Not {'verified' if forecast.verification else 'fully measured'}: {probe.failure}"
    elif probe and probe.gaps and (probe.is_cut_off or forecast.verdict is Verdict.UNKNOWN):
        yield f"It may be slower than was measured: {'; '.join(probe.gaps)}."
    elif forecast.verdict is Verdict.UNKNOWN:
        yield (
            "A larger --budget measures more."
            if probe
            else "Nothing was measured; --probe runs a few tests on both sides."
        )
    if forecast.verification and forecast.verified and forecast.verification.before:
        yield f"The forecast had been {_signed(forecast.verification.forecast_change)} s."


def _function_lines(forecast: Forecast) -> Iterator[str]:
    if forecast.functions:
        has_moved = forecast.verdict in (Verdict.SLOWER, Verdict.FASTER)
        yield from ("", "Functions:" if has_moved else "Much slower, though the suite shows little of it:")
        yield from aligned(map(_function_row, forecast.functions))


def _function_row(function: ProbedFunction) -> tuple[str, str, str]:
    effects = [] if function.change is None else [f"{percent(function.change, signed=True)} of the suite"]
    if function.times:
        times, low, high = (number(float(f"{each:.2g}")) for each in function.times)
        effects.append(f"takes {times} times as long{interval(low, high)}")
    return function.name, f"{function.file}:{function.line}", "; ".join(effects) or "a suspect"


def _cause_lines(forecast: Forecast) -> Iterator[str]:
    if not forecast.diff.files:
        yield from ["No code has changed."] * (forecast.verdict is Verdict.SAME and not any(forecast.change))
        return
    if tests := [_test_row(effect) for effect in forecast.effects if effect.test is not None]:
        yield from ("", "Tests, as forecast:" if forecast.probe else "Tests:")
        yield from _truncated(aligned(tests))
    rows = []
    for file in forecast.files():
        added = [counted(count, *_TRAITS[trait]) for trait, count in file["added"].items() if count]
        reach = f"reaches {listed(file['reaches'], 2)}" if file["reaches"] else ""
        adds = f"adds {', '.join(added)}" if added else ""
        rows.append((file["file"], "; ".join(filter(None, [adds, reach]))))
    yield from ("", "Files:")
    yield from _truncated(aligned(rows))


def _test_row(effect: TimeChange) -> tuple[str, str, str]:
    change = _change(Span(effect.seconds, effect.seconds - effect.down, effect.seconds + effect.up))
    through = f", through {effect.cause}" if effect.cause != effect.path else ""
    return change, effect.kind.value, f"{effect.path}::{effect.test}{through}"


def _truncated(lines: list[str]) -> list[str]:
    hidden = len(lines) - _ROWS_SHOWN
    return [*lines[:_ROWS_SHOWN], f"  and {hidden} more; --json lists all"] if hidden > 1 else lines


def verdict_sentences(backtest: Backtest) -> Iterator[str]:
    judgement, maes = backtest.judgement, {name: found.mae for name, found in backtest.errors().items()}
    rival = NAMES[judgement.rival]
    figures = f"a mean absolute error of {_seconds(maes[MODEL])} against {_seconds(maes[judgement.rival])}"
    yield {
        Standing.BETTER: f"The model is better than both baselines: {figures} for the {rival}.",
        Standing.CANNOT_TELL: f"Cannot tell whether the model is better than the {rival}: {figures} may be chance.",
        Standing.NO_BETTER: f"The model is no better than the {rival}: {figures}.",
    }[judgement.verdict]
    if backtest.leans_on:
        yield f"So `predict` leans on the {NAMES[backtest.leans_on]}."
    yield f"The 90 % intervals held {percent(backtest.coverage)} of {counted(len(backtest.rows), 'forecast')}."


def _error_table(title: str, errors: dict[str, Errors]) -> list[str]:
    rows = [(f"  {NAMES[name]}", *map(number, found)) for name, found in errors.items()]
    return ["", *aligned([(title, "RMSE (s)", "MSE (s²)", "MAE (s)", "RMSLE"), *rows], indent="")]


def backtest_lines(backtest: Backtest) -> Iterator[str]:
    yield from verdict_sentences(backtest)
    yield from _error_table(f"All {counted(len(backtest.rows), 'commit')}", backtest.errors())
    if backtest.moved:
        yield from _error_table(f"The {backtest.moved} whose time moved", backtest.errors(moved=True))
        if steady := backtest.errors(moved=False):
            yield from _error_table(f"The other {len(backtest.rows) - backtest.moved}", steady)
    if backtest.method == "pace":
        means = ", ".join(f"{NAMES[name]} {mean:.4f}" for name, mean in backtest.paper_means.items())
        yield from ("", f"The paper's mean of the four errors: {means}")
        yield from (
            "",
            "The paper's impact is the fall in that error since the commit before; it is not the change in time:",
        )
        rows = [
            (
                r.commit[:10],
                _seconds(r.seconds),
                f"{_signed(r.change_seconds)} s",
                f"{r.paper_error:.4f}",
                "" if r.impact is None else f"{r.impact:+.4f}",
            )
            for r in backtest.rows
        ]
        yield from aligned([("commit", "time", "change in time", "error", "impact"), *rows])
    if costs := backtest.costs:
        yield from ("", costs_sentence(costs), *aligned([("stage", "CPU time", "error"), *_cost_rows(costs)]))


def costs_sentence(costs: PaceCosts) -> str:
    return (
        f"PACE's CPU time for a commit of {counted(costs.files, 'source file')}, as the geometric mean over the last "
        f"{counted(costs.commits, 'commit')} with its 90 % interval. The error is the paper's mean of four errors."
    )


def cost_in_words(cost: Interval) -> str:
    return quantity_with_interval(cost.value, cost.low, cost.high, "s")


def _cost_rows(costs: PaceCosts) -> Iterator[tuple[str, str, str]]:
    yield "parsing", cost_in_words(costs.parsing), ""
    for name, cost in costs.representations.items():
        yield f"{name} representation", cost_in_words(cost), ""
        for each in costs.regressors:
            if each.representation == name:
                yield f"  {each.regressor}: training", cost_in_words(each.training), ""
                yield (
                    f"  {each.regressor}: predicting",
                    cost_in_words(each.predicting),
                    f"{each.paper_error:.4f}",
                )


def feature_lines(table: FeatureTable) -> Iterator[str]:
    traits = ("loops", "nesting", "sleeps", "I/O", "large numbers")
    header = ("file", "lines", *table.features[0].classes, *traits)
    rows = [
        (
            path,
            str(file.lines),
            *(f"{n} ({file.statistical[name]:.2f})" for name, n in file.classes.items()),
            *map(str, file.traits),
        )
        for path, file in zip(table.paths, table.features, strict=True)
    ]
    yield from aligned([header, *rows], indent="")
    yield "In brackets: −log10(nodes ÷ characters)."
    if table.neural is not None:
        yield "The neural representation is in the output of --json and -o."


def file_time_lines(times: FileTimes) -> Iterator[str]:
    rows = [
        (row["file"], quantity_with_interval(row["seconds"], row["low"], row["high"], "s"))
        for row in times.rows()
    ]
    yield from aligned([("file", "expected time (90 % interval)"), *rows], indent="")
    known, errors = times.predictions.known_seconds, times.errors
    yield from _error_table(f"The {len(known)} known files, held out", errors)
    if errors[MODEL].mae >= errors["mean"].mae:
        yield f"The model is no better than the known files' mean of {_seconds(float(known.mean()))}."
