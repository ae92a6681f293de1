"""The best configurations."""

from collections.abc import Iterator

import numpy as np

from perfluence.core.types import Codes
from perfluence.pages import columns
from perfluence.pages.blocks import Block, CodeBlock, Table, TableColumn, Text
from perfluence.reporting.analysis.probes import factor_name, level_name
from perfluence.reporting.analysis.result import Analysis, View
from perfluence.reporting.sections.trade_offs import trade_offs
from perfluence.reporting.wording import answer
from perfluence.reporting.wording.configurations import Describer
from perfluence.spaces.factors import Factor, find_factors

_BEST_SHOWN, _MOST_OPTION_COLUMNS = 8, 10
# All views together save at most this many measured configurations.
_MOST_SAVED = 20_000


def best(analysis: Analysis, view: View) -> Iterator[Block]:
    if not len(view.ranking):
        yield Text(next(answer.what_to_run(analysis, view)))
        return
    describe = Describer(analysis.space, view.tried)
    yield from _measured(analysis, view, describe)
    if analysis.is_suite:
        return
    if commands := analysis.commands.get(view.workload):
        yield CodeBlock(commands.best[view.metric.name], "The command for the best")
    if view.learned and view.learned.promising and view.learned.beats_guessing:
        codes, (predicted, low, high) = view.learned.promising
        yield Table(
            "Not measured, but predicted to be better (90 % intervals)",
            [
                columns.quantities(f"Predicted {view.metric.name}", predicted, view.metric.unit, low, high),
                *_settings(analysis, view, codes),
            ],
        )
    yield from trade_offs(analysis, view, describe)


def _settings(analysis: Analysis, view: View, codes: Codes) -> list[TableColumn]:
    """A column for each option that was varied, by its effect. With many, the last column has the rest."""
    space, tried = analysis.space, view.tried
    effects = view.learned.effects if view.learned else ()
    places = {effect.options: place for place, effect in enumerate(effects)}
    parents = {group.parent for group in space.groups if group.is_alternative}
    factors = [
        f for f in find_factors(space, tried) if np.ptp(f.levels(tried)) and f.options[0] not in parents
    ]
    factors.sort(key=lambda factor: places.get(factor.options, len(places)))
    own = len(factors) if len(factors) <= _MOST_OPTION_COLUMNS + 1 else _MOST_OPTION_COLUMNS

    def column(factor: Factor) -> TableColumn:
        name, levels = factor_name(space, factor), factor.levels(codes).tolist()
        names = {level: level_name(space, factor, level) for level in set(levels)}
        values = [names[level] for level in levels]
        return TableColumn(
            name, [value or "–" for value in values[: columns.MOST_ROWS_SHOWN]], {name: values}, numeric=True
        )

    rest = Describer(space, tried, only={name for factor in factors[own:] for name in factor.options})
    others = [columns.texts("Other options", map(rest.settings, codes))] if factors[own:] else []
    return [*map(column, factors[:own]), *others]


def _measured(analysis: Analysis, view: View, describe: Describer) -> Iterator[Block]:
    ranking, metric, baseline = view.ranking, view.metric, view.baseline
    assert baseline is not None
    kept = slice(_MOST_SAVED // len(analysis.views))
    table = [columns.quantities(metric.name, ranking.mean[kept], metric.unit)]
    if baseline.value > 0 and len(ranking) > 1 and not analysis.is_suite:
        against = ranking.mean[kept] / baseline.value - 1
        table.append(columns.changes(f"Against the {baseline.name}", against, metric))
    if analysis.is_suite:
        table.insert(0, columns.texts("Configuration", map(describe, ranking.codes[kept])))
    else:
        table += _settings(analysis, view, ranking.codes[kept])
    if np.isfinite(ranking.deviation).any():
        table += [
            columns.shares("Noise", ranking.deviation[kept]),
            columns.counts("Runs", ranking.runs[kept]),
        ]
    yield Table("Measured, best first", table, most=None if analysis.is_suite else _BEST_SHOWN)
    if len(ranking) > kept.stop:
        yield Text(f"These are the best {kept.stop:,} of {len(ranking):,} measured configurations.", "aside")
    if baseline.is_default:
        yield Text(
            f"The {'assumed ' * bool(analysis.assumed_defaults)}default: {describe(baseline.codes[0])}.",
            "aside",
        )
