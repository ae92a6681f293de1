"""What the what-if panel's scripts need: the space, the models and the commands, as plain data."""

from collections.abc import Iterator

import numpy as np

from perfluence.core import words
from perfluence.core.types import Codes, Json
from perfluence.pages.style import name_of, rounded
from perfluence.reporting.analysis.result import Analysis, LearnedView, View
from perfluence.reporting.sections.commands import commands_to_json
from perfluence.reporting.wording import answer
from perfluence.reporting.wording.configurations import only_when
from perfluence.spaces.condition import Condition
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.ranges import Range
from perfluence.spaces.rows import distinct_rows
from perfluence.spaces.space import Space
from perfluence.spaces.thresholds import cuts
from perfluence.spaces.units import Dimension

# The page lists measured configurations, to tell the reader their values, up to this many option values.
_MOST_MEASURED_CELLS = 400_000
# In a wider space, only the options that a model names get a control.
_MOST_CONTROLS = 200
_MAGNITUDES = tuple(10.0**power for power in range(12, -13, -3))
_CONNECTIVES = {
    tree.Not: ("not",),
    tree.And: ("and",),
    tree.Or: ("or",),
    tree.Implies: ("=>",),
    tree.Iff: ("<=>",),
    tree.Holds: ("holds",),
    tree.Sum: ("apply", "+"),
    tree.Negate: ("apply", "negate"),
}


def what_if_data(analysis: Analysis) -> Json | None:
    """None if there is nothing to set."""
    space = analysis.space
    starts = [view.baseline.codes for view in analysis.views if view.baseline]
    controls = list(_controls(analysis))
    if not (controls and starts) or (analysis.is_suite and not any(view.learned for view in analysis.views)):
        return None
    configurations = _configurations(analysis)
    rows = {codes.tobytes(): row for row, codes in enumerate(configurations)}
    calls = any(commands.function for commands in analysis.commands.values())
    return {
        "options": [_option(option, space, calls) for option in space.options],
        "controls": controls,
        "rules": [
            {
                "tree": tree_to_json(rule.expr, space),
                "text": rule.text or to_text(rule.expr),
                "options": [space.index(name) for name in tree.names_in(rule.expr)],
            }
            for rule in space.rules
        ],
        "rulesAreKnown": not space.inferred,
        "configurations": configurations,
        "start": starts[0][0],
        "views": {
            f"{analysis.metric_index(view.metric)} {analysis.workload_index(view.workload)}": _view(
                analysis, view, rows
            )
            for view in analysis.views
        },
        "commands": {
            analysis.workload_index(workload): commands_to_json(analysis, commands)
            for workload, commands in analysis.commands.items()
        },
    }


def _configurations(analysis: Analysis) -> Codes:
    """Those with a full prediction first, in their order, and then the measured ones."""
    width = len(analysis.space.options)
    most = _MOST_MEASURED_CELLS // width
    parts = [np.zeros((0, width), np.int32) if analysis.listed is None else analysis.listed]
    for view in analysis.views:
        parts += [view.ranking.codes[:most], view.failing[:most]]
    codes = np.vstack(parts).astype(np.int32)
    return codes[distinct_rows(codes)[0]][: len(parts[0]) + most]


def _option(option: Option, space: Space, with_literals: bool) -> Json:
    when = option.when
    literals = [repr(bool(value) if option.is_switch else value) for value in option.values if with_literals]
    return {
        "name": option.name,
        "kind": str(option.kind),
        "values": option.values,
        # A study's labels also go into commands, which need every digit.
        "labels": list(map(option.shown if space.inferred else str, option.values)),
        "numbers": option.numbers[:-1] if option.range or option.dimension else None,
        "range": option.range and _range(option, option.range),
        "literals": literals,
        "default": option.code_of(option.default_value),
        "parent": space.index(option.parent) if option.is_switch and option.parent else None,
        "mandatory": option.is_switch and option.mandatory,
        "when": when and tree_to_json(when, space),
        "whyInactive": when and only_when(when),
    }


def _range(option: Option, span: Range) -> Json:
    """For static/ranges.js."""
    known = span.dimension.units if span.dimension else {}
    return {
        "low": span.low,
        "high": span.high,
        "step": span.step if span.whole else None,
        "text": option.describe_values(),
        "units": [[unit, float(span.per(unit))] for unit in span.units],
        "knownUnits": [[unit, float(per)] for unit, per in known.items()],
        "anyCase": span.dimension is Dimension.SIZE,
        "ordered": np.flatnonzero(~option.is_special),
        "cuts": cuts(option),
    }


def _controls(analysis: Analysis) -> Iterator[Json]:
    space = analysis.space
    learned = [view.learned for view in analysis.views if view.learned]
    named = {name for each in learned for term in each.explanation.terms for name in term.condition.options}
    named.update(name for each in learned for effect in each.clear_effects for name in effect.options)
    group_of = {member: group for group in space.groups if group.high == 1 for member in group.members}
    # Nothing is known about an option that a table never varies, so it gets no control.
    codes = analysis.data.codes
    fixed = (codes == codes[:1]).all(axis=0) & space.inferred
    for at, option in enumerate(space.options):
        group = group_of.get(option.name)
        members = group.members if group else (option.name,)
        settable = group or not (
            fixed[at] or len(option.values) == 1 or (option.kind is Kind.SWITCH and option.mandatory)
        )
        if (
            settable
            and members[0] == option.name
            and (len(space.options) <= _MOST_CONTROLS or named.intersection(members))
        ):
            yield {
                "label": (group.parent or "one of") if group else option.name,
                "members": [space.index(name) for name in members],
                "group": group is not None,
                "optional": group is not None and group.low == 0,
            }


def _view(analysis: Analysis, view: View, rows: dict[bytes, int]) -> Json:
    ranking, baseline, learned = view.ranking, view.baseline, view.learned
    shown = slice(len(rows))
    outcomes = [
        *zip(ranking.codes[shown], rounded(ranking.mean[shown]), strict=True),
        *((codes, "failed") for codes in view.failing[shown]),
    ]
    measured = {rows[key]: value for codes, value in outcomes if (key := codes.tobytes()) in rows}
    presets = {}
    if baseline:
        presets = {baseline.name.capitalize(): baseline.codes[0], "Best measured": ranking.codes[0]}
    if view.default is not None:
        presets = {"Default": view.default[0], **presets}
    if learned and learned.promising and learned.beats_guessing:
        presets["Best predicted"] = learned.promising.codes[0]
    failing = [
        {**_condition(group.condition, analysis.space), "text": group.condition.phrase(analysis.space)}
        for group in analysis.failures
        if group.condition is not None and (view.version, view.workload) in group.places
    ]
    return {
        "metric": name_of(view.metric),
        "units": list(dict(words.readable_unit(size, view.metric.unit) for size in _MAGNITUDES).items()),
        "presets": presets,
        "baseline": baseline and {"name": f"the {baseline.name}", "codes": baseline.codes[0]},
        "measured": measured,
        "allMeasuredAreListed": len(measured) == len(ranking) + len(view.failing),
        "failing": failing,
        "refusal": view.refusal,
        "model": learned
        and {
            "name": _model_in_words(learned),
            "floor": None if learned.examples.floor else 0,
            "short": _short_model(learned),
            "listed": learned.everywhere and [rounded(column) for column in learned.everywhere],
            "standIn": learned.stand_in and learned.stand_in.to_json(),
        },
    }


def _model_in_words(learned: LearnedView) -> str:
    error = f"which is off by {answer.error_in_words(learned.error)} on unseen configurations"
    error += "" if learned.beats_guessing else ", and so no better than a guess"
    if learned.stand_in is None:
        return f"From the {'full' if learned.model else 'short'} model, {error}."
    difference = words.percent(max(learned.stand_in.difference / 100, answer.LEAST_SHARE))
    return f"From a compact copy of the full model, {error}. The copy differs from it by about {difference}."


def _short_model(learned: LearnedView) -> Json:
    explanation = learned.explanation
    return {
        "relative": explanation.relative,
        "base": explanation.base,
        "reach": explanation.reach,
        "terms": [
            {**_condition(term.condition, explanation.space), "effect": term.effect}
            for term in explanation.terms
        ],
    }


def _condition(condition: Condition, space: Space) -> Json:
    return {
        "entries": [
            [space.index(name), [space[name].code_of(value) for value in values]]
            for name, values in condition.entries
        ],
        "anyOn": [space.index(name) for name in condition.any_on],
    }


def tree_to_json(expr: Expr, space: Space) -> list[object]:
    """A constraint as nested lists, which static/constraints.js evaluates."""
    parts = [tree_to_json(child, space) for child in tree.children(expr)]
    match expr:
        case tree.Const(value):
            return ["const", value]
        case tree.Name(name):
            return ["name", space.index(name)]
        case tree.Active(name):
            return ["active", space.index(name)]
        case tree.In(_, values):
            return ["in", *parts, list(values)]
        case tree.Compare(operator):
            return ["compare", operator, *parts]
        case tree.Arithmetic(operation) | tree.Call(operation):
            return ["apply", operation, *parts]
    return [*_CONNECTIVES[type(expr)], *parts]
