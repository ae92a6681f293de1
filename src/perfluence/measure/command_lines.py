"""A job's commands as a user would type them."""

import os
import shlex
from collections.abc import Iterator, Mapping

from perfluence.data.study import Command
from perfluence.measure.job import PYTHON, STUDY_DIR, Job, locate


def command_line(job: Job) -> str:
    """For a shell in the study's folder. Places that exist only during a run stay placeholders."""
    if job.call is not None:
        keywords = (f"{name}={value!r}" for name, value in job.call.keywords.items() if value is not None)
        return f"{job.call.name.rpartition(':')[2] or 'function'}({', '.join(keywords)})"
    line = _line(job, job.command, job.env)
    return f"{line} < {_line(job, (job.stdin,), {})}" if job.stdin else line


def steps(job: Job) -> Iterator[tuple[str, str]]:
    """Every command of a run, in order, each with what it is."""
    if job.build is not None:
        yield "build", _line(job, job.build.command, job.build.env, relative=False)
    if job.service is not None:
        yield "service", _line(job, job.service.command, job.service.env)
    if job.setup:
        yield "setup", _line(job, job.setup, {})
    yield "run", command_line(job)
    for name, command in (("verify", job.verify), ("teardown", job.teardown)):
        if command:
            yield name, _line(job, command, {})


def shown_places(places: Mapping[str, str], *, relative: bool = True) -> dict[str, str]:
    """The places as a command line gives them: folders relative to the study's."""
    shown = dict(places)
    for place in places.keys() - {PYTHON} if relative else ():
        path = os.path.relpath(places[place], places[STUDY_DIR])
        shown[place] = path if path.partition("/")[0] in (".", "..") else f"./{path}"
    return shown


def _line(job: Job, command: Command, env: Mapping[str, str], *, relative: bool = True) -> str:
    places = shown_places(job.places, relative=relative)
    variables = [f"{name}={shlex.quote(locate(text, places))}" for name, text in env.items()]
    return " ".join([*variables, *(shlex.quote(locate(argument, places)) for argument in command)])
