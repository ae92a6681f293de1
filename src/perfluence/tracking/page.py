"""A history as a page to publish."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from perfluence.compare.columns import size_column
from perfluence.core import words
from perfluence.core.errors import listed, shortened
from perfluence.core.types import Bools, Floats, Ints, Json
from perfluence.pages import columns, style
from perfluence.pages.blocks import (
    Block,
    Facts,
    Figure,
    Gallery,
    Heading,
    Sentence,
    Sized,
    Table,
    Text,
)
from perfluence.pages.explanations import INTERVALS
from perfluence.pages.heatmap import change_heatmap
from perfluence.pages.page import block_page
from perfluence.spaces.condition import Condition
from perfluence.spaces.option import Kind
from perfluence.tracking import wording
from perfluence.tracking.analysis.events import Course
from perfluence.tracking.result import Change, History
from perfluence.tracking.series import WORKLOAD
from perfluence.tracking.timeline import DefaultAndBest, curve, default_and_best

_MOST_OPEN, _MOST_CURVES, _MOST_WORKLOADS = 8, 8, 6
_MOST_ROWS, _MOST_COLUMNS, _TICKS = 48, 300, 4
# A numeric option with more values gets this many rows, each for a range.
_BANDS = 4
_KINDS = "A step comes with one version. Creep builds up over many, of which none stands out."
_BROKEN = "no run worked"


def history_page(result: History) -> str:
    blocks: list[Block] = [Text(wording.headline(result)), *_still_open(result)]
    blocks += _table("Lasting steps and creep, newest first", result, (*result.steps, *result.creep))
    blocks += [Text(_KINDS, "aside")] * bool(result.steps or result.creep)
    blocks += _table(wording.UNCONFIRMED, result, result.unconfirmed)
    for course in result.courses:
        blocks += [Heading(course.panel.metric.name)] * (len(result.courses) > 1)
        blocks += [*_by_option(result, course), *_curves(result, course), *_default_and_best(result, course)]
    blocks += _table("Spikes that did not last", result, result.spikes, folded=True)
    blocks += [Text(text, "aside") for text in (*wording.limits(result), *result.notes, INTERVALS)]
    return block_page(f"History of {result.source}", blocks)


def _still_open(result: History) -> Iterator[Block]:
    def sentence(change: Change) -> Sized:
        when = wording.when(change, result)
        left = "" if (fate := wording.fate(change)) == "still open" else f" ({fate})"
        rest = f"{wording.place(change, result)}, {'creeping' if change.is_creep else 'since'} {when}{left}"
        return Sized("", wording.size(change, result), rest, worse=True)

    sentences: list[Sentence] = list(map(sentence, result.open[:_MOST_OPEN]))
    if len(result.open) > _MOST_OPEN:
        sentences.append(f"The table has {len(result.open) - _MOST_OPEN:,} more.")
    yield Facts({"Still open": sentences or ["No regression that was found is open."]})
    yield from (Text(text, "warning") for text in wording.missed(result))
    if result.broken:
        names = listed(wording.titled(version, result) for version in result.broken)
        yield Text(f"No run worked in {words.counted(len(result.broken), 'version')}: {names}.", "warning")


def _table(title: str, result: History, changes: Sequence[Change], *, folded: bool = False) -> list[Block]:
    if not changes:
        return []
    place = {name: at for at, name in enumerate(result.versions)}
    changes = sorted(changes, key=lambda change: -place[change.version])
    findings = [change.finding for change in changes]
    unit = result.metrics[0].unit if len(result.metrics) == 1 else ""
    sizes = size_column(findings, [wording.size(change, result) for change in changes], unit)
    versions = (
        f"creep {wording.when(c, result)}" if c.is_creep else wording.when(c, result) for c in changes
    )
    places = ("; ".join([wording.place(c, result), *wording.doubts(c, result)]) for c in changes)
    table = [columns.texts("Version", versions), sizes, columns.texts("Where", places)]
    if changes[0] in (*result.steps, *result.creep):
        table.append(columns.texts("State", map(wording.fate, changes)))
    return [Table(title, table, folded=folded)]


def _version_axis(versions: Sequence[str]) -> Json:
    # A label at the very end would be cut off.
    ticks = np.unique((np.linspace(0.08, 0.9, _TICKS) * len(versions)).astype(int)).tolist()
    labels = [wording.short(versions[at]) for at in ticks]
    return {**style.labelled_axis(labels), "tickvals": ticks, "ticks": "outside"}


def _places(result: History, course: Course) -> Ints:
    """Where the versions that have this metric stand among all."""
    return np.flatnonzero(np.isin(result.versions, course.panel.versions))


def _crosses(result: History, versions: Sequence[str]) -> Json:
    """Marks those of `versions`, which are the axis, of which no run worked."""
    places = np.flatnonzero(np.isin(versions, result.broken)).tolist()
    return {
        "x": places,
        "y": [0] * len(places),
        "mode": "markers",
        "marker": {"symbol": "x", "size": 8, "color": style.INK},
        "hovertext": [style.hover(wording.titled(versions[at], result), _BROKEN) for at in places],
        "hoverinfo": "text",
    }


def _rows(course: Course) -> Iterator[tuple[str, Bools]]:
    """Each workload and each value of each option, with its cases."""
    space, codes = course.panel.space, course.panel.codes
    for at in range(-1, len(space.options) - 1):
        option, column = space.options[at], codes[:, at]
        seen = np.unique(column)
        in_bands = option.kind is Kind.NUMBER and len(seen) > 2 * _BANDS
        for some in (np.array_split(seen, _BANDS) if in_bands else seen[:, None]) if len(seen) > 1 else ():
            codes_between = range(some[0], some[-1] + 1) if some[0] >= 0 else some.tolist()
            text = Condition.of({option.name: map(option.value_of, codes_between)}).describe(space)
            yield f"on {option.values[some[0]]}" if option.name == WORKLOAD else text, np.isin(column, some)


def _by_option(result: History, course: Course) -> Iterator[Block]:
    panel = course.panel
    rows = [("every configuration", np.ones(len(panel.codes), bool)), *_rows(course)]
    fitted = np.array([course.over_time(cases) for _, cases in rows])
    for line, (_, cases) in zip(fitted, rows, strict=True):
        times = panel.time[cases[panel.case]]
        line[: times.min()] = line[times.max() + 1 :] = np.nan
    kept = np.sort(
        np.argsort(-np.nanmax(np.abs(fitted), axis=1) - 1e9 * (np.arange(len(rows)) == 0), kind="stable")[
            :_MOST_ROWS
        ]
    )
    cells = np.full((len(kept), len(result.versions)), np.nan)
    cells[:, _places(result, course)] = np.expm1(fitted[kept])
    broken = np.flatnonzero(np.isin(result.versions, result.broken))
    shown = np.union1d(style.thinned(len(result.versions), _MOST_COLUMNS), broken)
    versions = [result.versions[at] for at in shown]
    titles = [wording.titled(version, result) for version in versions]
    plot = change_heatmap(cells[:, shown], [rows[at][0] for at in kept], titles, panel.metric)
    plot["data"][0]["xgap"] = 0
    for line, at in product(plot["data"][0]["text"], np.searchsorted(shown, broken)):
        line[at] = style.hover(titles[at], _BROKEN)
    plot["data"].append(_crosses(result, versions))
    plot["layout"]["xaxis"] = {**_version_axis(versions), "range": [-0.5, len(versions) - 0.5]}
    caption = (
        "The mean change since the first version of the cases that have each value, whatever else is set."
    )
    caption += f" A cross marks a version in which {_BROKEN}." * bool(result.broken)
    if len(kept) < len(rows):
        caption += f" These are the {len(kept)} rows of {len(rows):,} that moved most."
    yield Figure("Timeline by option and workload", plot, caption)


def _curves(result: History, course: Course) -> Iterator[Block]:
    panel = course.panel
    own = [
        c
        for c in (*result.steps, *result.creep)
        if c.finding.metric == panel.metric.name and c.finding.change
    ]
    regions: dict[str, list[Change]] = {"in every configuration": []}
    for change in sorted(own, key=lambda change: (not change.is_open, -abs(change.finding.change or 0))):
        regions.setdefault(wording.place(change, result), []).append(change)
    figures = []
    for text, changes in list(regions.items())[:_MOST_CURVES]:
        cases = np.ones(len(panel.codes), bool)
        if changes:
            on = Condition.of({WORKLOAD: changes[0].workloads} if changes[0].workloads else {})
            cases = changes[0].finding.condition.mask(panel.space, panel.codes) & on.mask(
                panel.space, panel.codes
            )
        title = text[0].upper() + text[1:]
        figures.append(Figure(shortened(title, 80), _curve(result, course, cases, changes)))
    yield Heading("The runs behind the findings")
    yield Text(
        "A dot is what one version's runs show, the line is the fit, and a diamond is a finding.", "aside"
    )
    yield Gallery(figures)


def _curve(result: History, course: Course, cases: Bools, changes: Sequence[Change]) -> Json:
    versions, places = course.panel.versions, _places(result, course)
    fitted, measured = (100 * np.expm1(own) for own in curve(course, cases))
    dots = np.flatnonzero(np.isfinite(measured))
    dots = dots[style.thinned(len(dots))]
    marked = [versions.index(change.version) for change in changes]
    traces = [
        {
            "x": places[dots],
            "y": measured[dots].round(2),
            "mode": "markers",
            "marker": {"size": 3.5, "color": style.MUTED, "opacity": 0.6},
            "hovertext": [style.hover(wording.titled(versions[at], result)) for at in dots],
            "hoverinfo": "text+y",
        },
        {**_line(places, fitted), "line": {"color": style.INK, "width": 1.6}, "hoverinfo": "skip"},
        {
            "x": places[marked],
            "y": fitted[marked].round(2),
            "mode": "markers",
            "marker": {
                "size": 10,
                "symbol": "diamond",
                "color": [style.WORSE if change.finding.worse else style.BETTER for change in changes],
            },
            "hovertext": [
                style.hover(wording.when(c, result), wording.size(c, result), wording.fate(c))
                for c in changes
            ],
            "hoverinfo": "text",
        },
        _crosses(result, result.versions),
    ]
    yaxis = {"title": {"text": style.label(f"change in {style.name_of(course.panel.metric)} (%)")}}
    return style.figure(traces, 260, xaxis=_version_axis(result.versions), yaxis=yaxis)


def _line(places: Ints, values: Floats) -> Json:
    """Only its corners, which keeps a long history's page small."""
    corners = np.flatnonzero(
        np.pad(np.abs(np.diff(values, 2)) > 1e-9 * np.abs(values).max(), 1, constant_values=True)
    )
    return {"x": places[corners], "y": style.rounded(values[corners]), "mode": "lines"}


def _default_and_best(result: History, course: Course) -> Iterator[Block]:
    if not result.space.options or len(np.unique(course.panel.codes[:, :-1], axis=0)) < 2:
        return
    found = default_and_best(course)
    moved = sorted(found, key=lambda name: -float(np.ptp(np.log(found[name].best))))[:_MOST_WORKLOADS]
    yield Heading("The default configuration beside the best")
    text = (
        "Fitted values on a typical runner. At each version, the best is that of the measured configurations."
    )
    yield Text(
        text
        + f" These are the {len(moved)} workloads of {len(found):,} that moved most."
        * (len(moved) < len(found)),
        "aside",
    )
    figures = [_beside(result, course, name, found[name]) for name in moved]
    yield figures[0] if len(figures) == 1 else Gallery(figures)


def _beside(result: History, course: Course, workload: str, own: DefaultAndBest) -> Figure:
    metric = course.panel.metric
    lines = {"default": (own.default, style.INK, "solid"), "best": (own.best, style.BETTER, "dash")}
    scale = style.Scale.of(
        metric, np.concatenate([values for values, *_ in lines.values() if values is not None])
    )
    traces = [
        {
            **_line(_places(result, course), values / scale.size),
            "name": name,
            "line": {"color": colour, "dash": dash, "width": 1.8},
            "hoverinfo": "y+name",
        }
        for name, (values, colour, dash) in lines.items()
        if values is not None
    ]
    yaxis = {**scale.axis(), "rangemode": "tozero"}
    plot = style.figure(traces, 260, xaxis=_version_axis(result.versions), yaxis=yaxis, showlegend=True)
    caption = f"The best today is {own.best_now}, at about {words.quantity(own.best[-1], metric.unit)}."
    if own.default is None:
        caption += " The default was never measured."
    elif not all(option.default_stated or option.is_switch for option in result.space.options):
        caption += f" The default is taken to be {result.space.decode(result.space.default_codes())[0]}."
    return Figure(f"Default and best on {workload}" if workload else "Default and best", plot, caption)
