"""A study's commands: for the best configurations, and with holes that the what-if panel fills for any."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial

from perfluence.data.study import Command, Study
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.job import FunctionCall
from perfluence.measure.python_call import calling_code, function_name, keywords_text
from perfluence.measure.recipe import Recipe
from perfluence.measure.rendering import Renderer, has_arguments, mentioned
from perfluence.measure.script import Line, Script, script_text
from perfluence.reporting.analysis.result import Commands, View
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Option

_ALONE = re.compile(r"^\0arguments (?=\d+\x01$)")


def commands_of(study: Study, views: Sequence[View]) -> dict[str | None, Commands]:
    """By workload."""
    catalogue, space, found = Catalogue(study), study.space, {}
    function = function_name(study.run.function) if study.run.function else ""
    for version, workload in dict.fromkeys((view.version, view.workload) for view in views):
        if version is not None and version not in catalogue.versions:
            continue  # a commit that only a check has measured
        recipe = catalogue.recipe(version, workload)
        best = {
            view.metric.name: script_for(recipe, space.decode(view.ranking.codes[:1])[0])
            for view in views
            if view.workload == workload and len(view.ranking)
        }
        found[workload] = Commands(best, *_with_holes(recipe), function)
    return found


def script_for(recipe: Recipe, configuration: Mapping[str, Value | None]) -> str:
    call = recipe.job(configuration, "").call
    options = partial(keywords_text, call.keywords if call else {})
    return script_text(_lines(recipe, recipe.renderer(configuration), call, options))


def _lines(
    recipe: Recipe, render: Renderer, call: FunctionCall | None, options: Callable[[Collection[str]], str]
) -> list[Line]:
    return Script(recipe, render, calling_code(recipe, call, options) if call else None).lines()


def _with_holes(recipe: Recipe) -> tuple[list[Line], dict[int, tuple[list[str], list[str]]]]:
    space = recipe.study.space
    values = {name: _hole("value", [at]) for at, name in enumerate(space.names)}
    plain = recipe.renderer(values)
    word = Script(recipe, plain).word
    arguments = {
        at: (
            list(map(word, plain.arguments_of(option, 0))),
            list(map(word, plain.arguments_of(option, values[option.name]))),
        )
        for at, option in enumerate(space.options)
        if has_arguments(option)
    }

    def options(required: Collection[str]) -> str:
        positions = (at for at, name in enumerate(space.names) if name in required)
        return _hole("keywords", positions) if space.options else ""

    call = recipe.job(space.decode(space.default_codes())[0], "").call
    return _lines(recipe, _HoleRenderer(space, values, plain.fixed), call, options), arguments


def _hole(kind: str, positions: Iterable[int]) -> str:
    """static/command.js fills it. No argument can hold a zero byte."""
    return f"\0{kind} {' '.join(map(str, positions))}\1"


class _HoleRenderer(Renderer):
    def arguments_of(self, option: Option, value: Value | None) -> Command:
        return (_hole("arguments", [self.space.index(option.name)]),) if has_arguments(option) else ()

    def command(self, templates: Iterable[str]) -> Command:
        """An option that is a word by itself may become several words, or none."""
        return tuple(_ALONE.sub("\0words ", word) for word in super().command(templates))

    def file(self, template: str) -> str:
        def marked(line: str) -> str:
            names = mentioned(line)
            may_go = names and all(name in self.space for name in names)
            return (_hole("line", map(self.space.index, names)) if may_go else "") + self.text(line)

        return "".join(map(marked, template.splitlines(keepends=True)))
