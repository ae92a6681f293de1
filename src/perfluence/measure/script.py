"""All that a study does for one run, as a POSIX shell script for the study's folder."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from perfluence.data.study import Command, Service
from perfluence.measure import job as places
from perfluence.measure.recipe import Recipe
from perfluence.measure.rendering import Renderer, mentioned

# A line of a shell script: text that stands as it is, and lists of words that are yet to be quoted.
Line: TypeAlias = Sequence[str | Sequence[str]]

_SHELL = re.compile("\0shell (.*?)\1")
_CHECKOUT = "checkout"
_FREE_PORT = 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
_CONNECT = f'import socket; socket.create_connection(("127.0.0.1", {places.mark(places.PORT)}))'
# The places that exist only during a run become variables, which get these values.
_MADE = {
    **dict.fromkeys((_CHECKOUT, places.BUILD_DIR, places.SERVICE_DIR, places.RUN_DIR), "$(mktemp -d)"),
    **dict.fromkeys((places.STDOUT, places.STDERR), "$(mktemp)"),
    places.PORT: f"$(python3 -c '{_FREE_PORT}')",
}


def script_text(lines: Iterable[Line]) -> str:
    """As static/command.js writes it."""

    def quoted(word: str) -> str:
        parts = enumerate(_SHELL.split(word))
        return "".join(part if at % 2 or not part else shlex.quote(part) for at, part in parts) or "''"

    def text(line: Line) -> str:
        return "".join(item if isinstance(item, str) else " ".join(map(quoted, item)) for item in line)

    return "\n".join(map(text, lines))


def _variable(place: str) -> str:
    return place.replace(".", "_")


def _expanded(variable: str) -> str:
    """Within a word: the part that must not be quoted."""
    return f'\0shell "${variable}"\1'


def _below(folder: str, path: Path, start: Path) -> str:
    relative = os.path.relpath(path, start)
    return folder if relative == "." else f"{folder}/{relative}"


class Script:
    """`call` is the Python code that takes the place of a command.

    The script names no path of this machine, unless it is given the places of a job as `existing`. It then uses
    that job's interpreter and checkout, and its build if that is among them, and writes a template on one line.
    """

    def __init__(
        self,
        recipe: Recipe,
        render: Renderer,
        call: str | None = None,
        existing: Mapping[str, str] | None = None,
    ) -> None:
        self._study, self._code, self._templates = recipe.study, recipe.code, recipe.templates
        self._render, self._call = render, call
        study, code = self._study, self._code
        existing = existing or {}
        self._is_for_one_line = bool(existing)
        self._checks_out, self._builds = not existing, places.BUILD_DIR not in existing
        self._builds_elsewhere = bool(study.build) and self._builds and code.folder != study.folder
        self._places = {place: _expanded(_variable(place)) for place in _MADE}

        def folders(here: str) -> dict[str, str]:
            version = (
                _below(self._places[_CHECKOUT], code.folder, code.checkout)
                if code.checkout and self._checks_out
                else _below(here, code.folder, study.folder)
            )
            found = {places.STUDY_DIR: here, places.VERSION_DIR: version}
            if not self._builds:
                found[places.BUILD_DIR] = _below(here, Path(existing[places.BUILD_DIR]), study.folder)
            return found

        self._relative = folders(".")
        # A program may change its folder before it opens an argument, so those are not relative.
        self._places |= folders(_expanded("study_dir" if self._builds_elsewhere else "PWD"))
        self._places[places.PYTHON] = existing.get(places.PYTHON, "python3")
        self._used = recipe.placeholders

    def lines(self) -> list[Line]:
        """With a comment before each step, if there are several."""
        steps = self.steps()
        made = steps.pop("prepare", [])
        comments = {name: [[f"# {name}"]] * (len(steps) > 1) for name in steps}
        return [*made, *(line for name, lines in steps.items() for line in (*comments[name], *lines))]

    def steps(self) -> dict[str, list[Line]]:
        """In order, without those that have nothing to do."""
        run = self._study.run
        if self._call and callable(run.function):  # it exists only in the Python that made the study
            return {"run": [[self._call]]}
        steps = {
            "check out": list(self._check_out()) if self._checks_out else [],
            "build": list(self._build()) if self._builds else [],
            "service": list(self._service(self._study.service)) if self._study.service else [],
            "setup": [*self._files(run.templates), *self._hook(run.setup, run.env)],
            "run": [self._run()],
            "teardown": [
                *self._hook(run.teardown, run.env),
                *[["kill $service"]] * bool(self._study.service),
            ],
        }
        # The arguments of options count too, since the panel may fill them in.
        flags = (
            text
            for option in self._study.space.options
            for text in (*option.arguments, *option.off_arguments)
        )
        words = "".join(word for lines in steps.values() for line in lines for item in line for word in item)
        words += "".join(self._places.get(name, "") for text in flags for name in mentioned(text))
        values = {**_MADE, places.STUDY_DIR: "$PWD"}
        made: list[Line] = [
            [f"{_variable(place)}={value}"]
            for place, value in values.items()
            if _expanded(_variable(place)) in words
        ]
        return {name: lines for name, lines in {"prepare": made, **steps}.items() if lines}

    def word(self, text: str, *, relative: bool = False) -> str:
        text = places.locate(text, self._places | self._relative if relative else self._places)
        home = re.escape(str(Path.home()))
        text = re.sub(f"(?<![^:]){home}(?=/)", lambda _: _expanded("HOME"), text)
        return text.encode(errors="replace").decode()  # a template need not be UTF-8

    def _line(self, command: Command, env: Mapping[str, str], *, relative: bool = True) -> Line:
        """`command` and `env` are filled in."""
        words = [self.word(text, relative=relative and not at) for at, text in enumerate(command)]
        if not all(name.isidentifier() for name in env):
            return [["env", *(self.word(f"{name}={text}") for name, text in env.items()), *words]]
        return [*(item for name, text in env.items() for item in (f"{name}=", [self.word(text)], " ")), words]

    def _hook(self, command: Command, env: Mapping[str, str], *, relative: bool = True) -> list[Line]:
        filled = self._render.command(command), self._render.env(env)
        return [self._line(*filled, relative=relative)] if command else []

    def _check_out(self) -> Iterator[Line]:
        if repository := self._code.repository:
            root, folder = _below(".", repository.root, self._study.folder), self._places[_CHECKOUT]
            yield [["git", "clone", "-q", "--no-checkout", root, folder]]
            yield [["git", "-C", folder, "checkout", "-q", self._code.commit]]
            if (repository.root / ".gitmodules").exists():
                yield [["git", "-C", folder, "submodule", "update", "--init", "--recursive"]]

    def _build(self) -> Iterator[Line]:
        if build := self._study.build:
            (line,) = self._hook(build.command, build.env, relative=not self._builds_elsewhere)
            folder = self._relative[places.VERSION_DIR]
            yield ["(cd ", [folder], " && ", *line, ")"] if self._builds_elsewhere else line

    def _service(self, service: Service) -> Iterator[Line]:
        # A server reads its files as it starts, the run's too.
        yield from self._files({**self._study.run.templates, **service.templates})
        yield from self._hook(service.setup, service.env)
        yield [*self._hook(service.command, service.env)[0], " & service=$!"]
        connects: Line = [*self._line((places.mark(places.PYTHON), "-c", _CONNECT), {}), " 2> /dev/null"]
        ready = self._hook(service.ready, service.env)[0] if service.ready else connects
        yield [
            f"for _ in $(seq {math.ceil(10 * service.timeout)}); do ",
            *ready,
            " && break; sleep 0.1; done",
        ]

    def _files(self, templates: Mapping[str, str]) -> Iterator[Line]:
        for source, destination in templates.items():
            path = self.word(self._render.path(destination), relative=True)
            if (folder := path.rpartition("/")[0]) not in ("", ".", *self._places.values()):
                yield [["mkdir", "-p", folder]]
            form, text = "%s", self._render.file(self._templates[source])
            if self._is_for_one_line:
                form, text = "%b", text.replace("\\", "\\\\").replace("\n", "\\n")
            yield [["printf", form, self.word(text)], " > ", [path]]

    def _run(self) -> Line:
        run = self._study.run
        command, env = self._render.command(run.command), self._render.env(run.env)
        if self._call is not None:
            first = self._import_folders()
            command = (places.mark(places.PYTHON), *["-P"] * bool(first), "-c", self._call)
            if first:
                env["PYTHONPATH"] = ":".join([*first, ".", env.get("PYTHONPATH", _expanded("PYTHONPATH"))])
        line = list(self._line(command, env))
        if run.stdin:
            line += [" < ", [self.word(self._render.path(run.stdin), relative=True)]]
        for sign, place in ((" > ", places.STDOUT), (" 2> ", places.STDERR)):
            if any(place in mentioned(text) for text in run.teardown):
                line += [sign, [self._places[place]]]
        return line

    def _import_folders(self) -> Sequence[str]:
        """Those that come before the study's own, as in measure/functions.py."""
        folder, version = self._code.folder, self._relative[places.VERSION_DIR]
        has_src = bool(self._code.commit) or (folder / "src").is_dir()
        return [
            *[self._places[places.BUILD_DIR]] * (places.BUILD_DIR in self._used),
            *[version] * (version != "." or has_src),
            *[f"{version}/src"] * has_src,
        ]
