"""A study's commands in a form that the what-if panel can fill in for any configuration."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from perfluence.data.placeholders import fill
from perfluence.data.study import Command, Study
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.job import BUILD_DIR, locate
from perfluence.measure.recipe import Recipe
from perfluence.measure.rendering import ALL_OPTIONS, has_arguments, shown_places, steps
from perfluence.reporting.analysis.result import Commands, CommandTemplate, Piece, View, Word

# Stands for options while the rest is filled in. No argument can hold a zero byte.
_HOLE = re.compile(r"\0(value|arguments) ([\d ]*)\0")
_STEPS_SHOWN = ("build", "service", "run")


def commands_of(study: Study, views: Sequence[View]) -> dict[str | None, Commands]:
    """By workload."""
    catalogue, space, found = Catalogue(study), study.space, {}
    for version, workload in dict.fromkeys((view.version, view.workload) for view in views):
        if version is not None and version not in catalogue.versions:
            continue  # a commit that only a check has measured
        recipe = catalogue.recipe(version, workload)
        best = {
            view.metric.name: _command_lines(recipe, space.decode(view.ranking.codes[:1])[0])
            for view in views
            if view.workload == workload and len(view.ranking)
        }
        holes = _Holes(recipe)
        call = recipe.job(space.decode(space.default_codes())[0], "").call
        function = (call.name.rpartition(":")[2] or "function") if call else ""
        found[workload] = Commands(best, tuple(holes.templates()), holes.arguments(), function)
    return found


def _command_lines(recipe: Recipe, configuration: Mapping[str, int | float | str | None]) -> str:
    job = recipe.job(configuration, "")
    # That folder is a cache entry of this machine, which means nothing to a reader of the report.
    job = replace(job, places={place: path for place, path in job.places.items() if place != BUILD_DIR})
    lines = {step: line for step, line in steps(job) if step in _STEPS_SHOWN}
    return "\n".join(f"# {step}\n{line}" if len(lines) > 1 else line for step, line in lines.items())


class _Holes:
    """Fills in the version, the workload and the places, and leaves holes for the options."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._space = recipe, recipe.study.space
        self._values = {name: f"\0value {at}\0" for at, name in enumerate(self._space.names)}
        self._renderer = recipe.renderer(self._values)
        self._flags = [at for at, option in enumerate(self._space.options) if has_arguments(option)]

    def templates(self) -> Iterator[CommandTemplate]:
        study = self._recipe.study
        if study.build:
            yield self._template("build", study.build.command, study.build.env)
        if study.service:
            yield self._template("service", study.service.command, study.service.env)
        if study.run.command:
            yield self._template("run", study.run.command, study.run.env, study.run.stdin)

    def arguments(self) -> dict[int, tuple[Sequence[Word], Sequence[Word]]]:
        def words(at: int, value: int | str) -> list[Word]:
            return [
                self._pieces(text) for text in self._renderer.arguments_of(self._space.options[at], value)
            ]

        return {at: (words(at, 0), words(at, self._values[self._space.names[at]])) for at in self._flags}

    def _template(
        self, step: str, command: Command, env: Mapping[str, str], stdin: str | None = None
    ) -> CommandTemplate:
        def word(template: str) -> Word:
            return self._pieces(fill(template, self._text_of), relative=step != "build")

        variables = {name: word(template) for name, template in env.items()}
        return CommandTemplate(step, list(map(word, command)), variables, word(stdin) if stdin else None)

    def _text_of(self, name: str) -> str:
        if name in self._space and has_arguments(self._space[name]):
            return f"\0arguments {self._space.index(name)}\0"
        if name == ALL_OPTIONS and name not in self._space:
            return f"\0arguments {' '.join(map(str, self._flags))}\0"
        return self._renderer.text(f"{{{name}}}")

    def _pieces(self, text: str, *, relative: bool = True) -> Word:
        places = shown_places(self._recipe.places, relative=relative)
        pieces: list[Piece] = []
        position = 0
        for hole in _HOLE.finditer(text):
            pieces += [locate(text[position : hole.start()], places), (hole[1], *map(int, hole[2].split()))]
            position = hole.end()
        return [piece for piece in (*pieces, locate(text[position:], places)) if piece]
