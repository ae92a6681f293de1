"""Commit forecasts as lines of text."""

import statistics
from collections.abc import Iterator

from perfluence.commits.methods.pricing import TimeChange
from perfluence.commits.methods.track_record import Baseline, Errors, Standing
from perfluence.commits.result import MODEL, Backtest, FeatureTable, FileTimes, Forecast, Recording, Span
from perfluence.core.errors import listed
from perfluence.core.words import aligned, counted, number, percent, quantity, quantity_with_interval
from perfluence.data.run import Status

_ROWS_SHOWN = 8
# Test runners report nothing finer than a millisecond.
_DECIMALS_OF_SECONDS = 3
NAMES = {
    MODEL: "forecast",
    Baseline.PREVIOUS: "previous commit",
    Baseline.MEDIAN: "running median",
    "mean": "mean of the others",
}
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
    if low == high == seconds:
        return "no change" if seconds == "0" else f"{seconds} s"
    return f"no change ({low} to {high} s)" if seconds == "0" else f"{seconds} s ({low} to {high})"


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
    before = forecast.seconds - forecast.change_seconds
    share = forecast.change_seconds / before if before > 0 else 0.0
    relative = f", or {percent(share, signed=True)}" if abs(share) >= 0.005 else ""
    source = "Measured" if forecast.verified else "Forecast"
    yield f"{source} for {forecast.label}: {_change(forecast.change)}{relative}"
    yield f"Test time: {quantity_with_interval(*forecast.time, 's')}, with 90 % intervals in brackets"
    baselines = ", ".join(
        f"{NAMES[name]} {_seconds(seconds)}" for name, seconds in forecast.baselines.items()
    )
    yield f"Baselines from {counted(forecast.recorded, 'recorded commit')}: {baselines}"
    if forecast.leans_on:
        yield f"The model has done no better than the {NAMES[forecast.leans_on]}, so the forecast leans on it."
    if forecast.measured is not None:
        yield f"Recorded for this commit, and not used above: {_seconds(forecast.measured)}"
    yield from _verification_lines(forecast)
    yield from _cause_lines(forecast)


def hook_lines(forecast: Forecast, exceeded: str | None, block: bool) -> Iterator[str]:
    """One line, unless the threshold `exceeded` was passed."""
    if exceeded is None:
        yield f"perfluence: test time forecast: {_change(forecast.change)}"
        return
    yield f"perfluence: warning: this commit is forecast to make the tests slower by more than {exceeded}."
    yield from forecast_lines(forecast)
    yield ""
    yield "`perfluence commits predict --staged --verify` measures it."
    if block:
        yield "The commit is blocked; `git commit --no-verify` makes it all the same."


def _verification_lines(forecast: Forecast) -> Iterator[str]:
    check = forecast.verification
    if check and check.failure:
        yield f"Not verified: {check.failure}"
    elif check and check.before:
        what = "the whole suite" if check.tests is None else listed(check.tests, 3)
        before, after = (_seconds(statistics.fmean(times)) for times in (check.before, check.after))
        yield f"Ran {what}, {len(check.before)} times each way: {before} before and {after} after."
        yield f"The forecast had been {_signed(check.forecast_change)} s."


def _cause_lines(forecast: Forecast) -> Iterator[str]:
    if not forecast.diff.files:
        yield "No code has changed."
        return
    if tests := [_test_row(effect) for effect in forecast.effects if effect.test is not None]:
        yield from ("", "Tests, as forecast:" if forecast.verified else "Tests:")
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
