"""A job as a user would type it on this machine, in a shell in the study's folder."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from perfluence.data.study import Command
from perfluence.measure.job import BUILD_DIR, PYTHON, STUDY_DIR, Job, locate
from perfluence.measure.python_call import calling_code, keywords_text
from perfluence.measure.recipe import Recipe
from perfluence.measure.script import Line, Script, script_text
from perfluence.spaces.constraints.expression import Value


def command_line(recipe: Recipe, configuration: Mapping[str, Value | None], machine: str) -> str:
    """All that one run takes, once its version has been measured. A build that options reach is part of it."""
    job = recipe.job(configuration, machine)
    gone = {BUILD_DIR} if recipe.builds_per_configuration else set()
    script = _script(recipe, configuration, job, {p: path for p, path in job.places.items() if p not in gone})
    return _joined([line for lines in script.steps().values() for line in lines])


def planned_steps(
    recipe: Recipe, configuration: Mapping[str, Value | None], machine: str
) -> Iterator[tuple[str, str]]:
    """Every command of a run, in order, each with what it is. Places that only a run has stay placeholders."""
    job = recipe.job(configuration, machine)
    if job.build is not None:
        yield "build", _line(job.places, job.build.command, job.build.env)
    places = _relative(job.places)
    if job.service is not None:
        yield "service", _line(places, job.service.command, job.service.env)
    if job.setup:
        yield "setup", _line(places, job.setup, {})
    if job.call is not None:
        steps = _script(recipe, configuration, job, job.places).steps()
        yield "run", _joined([*steps.get("prepare", ()), *steps["run"]])
    else:
        stdin = f" < {_line(places, (job.stdin,), {})}" if job.stdin else ""
        yield "run", _line(places, job.command, job.env) + stdin
    for name, command in (("verify", job.verify), ("teardown", job.teardown)):
        if command:
            yield name, _line(places, command, {})


def _script(
    recipe: Recipe, configuration: Mapping[str, Value | None], job: Job, places: Mapping[str, str]
) -> Script:
    code = calling_code(recipe, job.call, partial(keywords_text, job.call.keywords)) if job.call else None
    is_at_hand = Path(shutil.which("python3") or "").parent == Path(places[PYTHON]).parent
    existing = {**places, PYTHON: "python3"} if is_at_hand else places
    return Script(recipe, recipe.renderer(configuration), code and code.replace("\n", "; "), existing)


def _joined(lines: list[Line]) -> str:
    return "; ".join(script_text([line]) for line in lines)


def _relative(places: Mapping[str, str]) -> dict[str, str]:
    shown = dict(places)
    for place in places.keys() - {PYTHON}:
        path = os.path.relpath(places[place], places[STUDY_DIR])
        shown[place] = path if path.partition("/")[0] in (".", "..") else f"./{path}"
    return shown


def _line(places: Mapping[str, str], command: Command, env: Mapping[str, str]) -> str:
    variables = [f"{name}={shlex.quote(locate(text, places))}" for name, text in env.items()]
    return " ".join([*variables, *(shlex.quote(locate(argument, places)) for argument in command)])
