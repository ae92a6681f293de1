"""A space's summary, and a sample with its coverage, in words."""

import math
from collections.abc import Iterator
from decimal import Decimal

from perfluence.core.errors import listed
from perfluence.core.words import aligned, counted, digits, roughly
from perfluence.sampling.coverage import Coverage, Share
from perfluence.sampling.result import SampleResult
from perfluence.spaces.solve.summary import SpaceSummary

_ROWS_SHOWN = 20
_OPTIONS_SHOWN = 12
_GROUPS_SHOWN = 5


def space_lines(summary: SpaceSummary) -> Iterator[str]:
    space, count = summary.space, summary.count
    size = f"{counted(len(space.options), 'option')}, {counted(len(space.constraints), 'constraint')}"
    if count == 0:
        yield f"No valid configuration ({size})."
        yield "This never holds:" if len(summary.conflict) == 1 else "These conflict; change or remove one:"
        yield from (f"  {rule}" for rule in summary.conflict)
        return
    if summary.infinite:
        yield f"Infinitely many valid configurations ({size})."
    elif summary.estimate is not None:
        yield f"Roughly {Decimal(summary.estimate):.1e} valid configurations ({size})."
    elif count is None:
        yield f"Too many configurations to count in time ({size})."
    else:
        yield f"{roughly(count).capitalize()} valid configuration{'' if count == 1 else 's'} ({size})."
        if roughly(count).startswith("about"):
            yield f"Exactly: {digits(count)}"
    yield f"Dead (never on): {listed(summary.dead) or 'none'}"
    yield f"Core (always on): {listed(summary.core) or 'none'}"
    for name, values in summary.dead_values.items():
        yield f"Values of {name} that never occur: {listed(values)}"


def sample_lines(result: SampleResult) -> Iterator[str]:
    settings, coverage, output = result.settings, result.coverage, result.output
    method = settings.strategy + (f" and {settings.numeric}" if settings.numeric else "")
    place = "" if output is None else f", written to {output}"
    yield f"{counted(len(result), 'configuration')} by {method}{place}."
    if output is None:
        yield from _preview(result)
    yield from aligned(_coverage_rows(coverage), indent="")
    if result.space.has_ranges:
        yield "Each range counts here as a few levels, and a value as the level nearest to it."
    if coverage.aliases:
        yield "It cannot tell apart options that always change together:"
        yield from (f"  {listed(group)}" for group in coverage.aliases[:_GROUPS_SHOWN])
        if len(coverage.aliases) > _GROUPS_SHOWN:
            yield f"  and {counted(len(coverage.aliases) - _GROUPS_SHOWN, 'more group')}, which --json lists"
    if result.plot is not None:
        yield f"Plot: {result.plot}"


def _preview(result: SampleResult) -> Iterator[str]:
    names, rows = result.space.names[:_OPTIONS_SHOWN], result[:_ROWS_SHOWN]
    yield ""
    yield from aligned(
        [names, *(["-" if row[name] is None else str(row[name]) for name in names] for row in rows)]
    )
    if len(rows) < len(result) or len(names) < len(result.space.names):
        yield "  This is only a part; -o FILE writes it all."
    yield ""


def _coverage_rows(coverage: Coverage) -> Iterator[tuple[str, str]]:
    varied = f"{coverage.options - len(coverage.constant):,} of {coverage.options:,} vary"
    yield "Options:", varied + (f"; not {listed(coverage.constant)}" if coverage.constant else "")
    missing = listed(f"{name} = {value}" for name, values in coverage.missing.items() for value in values)
    yield (
        "Values:",
        f"{coverage.values_covered:,} of {coverage.values:,} occur" + (missing and f"; not {missing}"),
    )
    yield "Pairs:", f"{_share(coverage.pairs)} of the valid pairs of values occur"
    distances = list(coverage.distances)
    span = f"{len(distances):,} different, from {distances[0]:,} to " if len(distances) > 1 else "always "
    yield "Distances:", f"{span}{counted(distances[-1], 'option')} selected"


def _share(pairs: Share) -> str:
    def points(share: float) -> str:
        return f"{math.floor(1000 * share) / 10:g}"  # rounded down, so that 100 means all

    if pairs.exact:
        return f"{points(pairs.share)} %"
    return f"about {points(pairs.share)} % ({points(pairs.low)} to {points(pairs.high)})"
