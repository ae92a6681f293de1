"""Filling the placeholders of a study's commands and templates."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from perfluence.core.errors import InputError, suggest
from perfluence.data.placeholders import fill, placeholders_in
from perfluence.data.study import Command
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Option
from perfluence.spaces.space import Space

ALL_OPTIONS = "options"
_OWN_VALUE = "\0\1\0"
_HOME_IN_LIST = re.compile("(?<![^:])~/")

mentioned = lru_cache(maxsize=4096)(placeholders_in)


def at_home(text: str) -> str:
    """With the home folder in place of a leading `~/`."""
    return os.path.expanduser(text) if text.startswith("~/") else text  # noqa: PTH111 (the rest stays as it is)


def has_arguments(option: Option) -> bool:
    return bool(option.arguments or option.off_arguments)


@dataclass(frozen=True)
class Renderer:
    space: Space
    configuration: Mapping[str, Value | None]
    fixed: Mapping[str, str]  # every placeholder that is not an option

    def text(self, template: str) -> str:
        return fill(template, self._value) if "{" in template or "}" in template else template

    def path(self, template: str) -> str:
        return at_home(self.text(template))

    def command(self, templates: Iterable[str]) -> Command:
        """An argument that is only a flag's placeholder, or {options}, becomes zero or more arguments."""
        arguments: list[str] = []
        for previous, template in pairwise(("", *templates)):
            alone = mentioned(template) == (template[1:-1],)
            expanded = self._arguments(template[1:-1]) if alone else None
            # A shell expands its own script, and knows how to quote it.
            is_path = template.startswith("~/") and not (previous == "-c" and " " in template)
            text = self.path if is_path else self.text
            arguments += [text(template)] if expanded is None else expanded
        return (*map(at_home, arguments[:1]), *arguments[1:])

    def env(self, variables: Mapping[str, str]) -> dict[str, str]:
        """As in a shell, `~/` may begin each entry of a list such as PATH."""
        return {
            name: at_home("~/").join(map(self.text, _HOME_IN_LIST.split(template)))
            for name, template in variables.items()
        }

    def file(self, template: str) -> str:
        """A line whose placeholders are all inactive options is left out."""
        lines = template.splitlines(keepends=True)
        return self.text("".join(line for line in lines if not self._only_inactive(line)))

    def arguments_of(self, option: Option, value: Value | None) -> Command:
        """What a flag or an option with `arg` adds to a command line."""
        if value is None:
            return ()
        templates = option.off_arguments if option.is_switch and not value else option.arguments
        # The value goes in last, so that braces in it stay text.
        marked = (fill(template.replace("{}", _OWN_VALUE), self._plain_value) for template in templates)
        return tuple(at_home(text).replace(_OWN_VALUE, str(value)) for text in marked)

    def _only_inactive(self, line: str) -> bool:
        names = mentioned(line)
        return bool(names) and all(n in self.space and self.configuration.get(n) is None for n in names)

    def _arguments(self, name: str) -> Command | None:
        if name in self.space:
            option = self.space[name]
            return self.arguments_of(option, self.configuration.get(name)) if has_arguments(option) else None
        if name != ALL_OPTIONS:
            return None
        values = self.configuration
        return tuple(item for o in self.space.options for item in self.arguments_of(o, values.get(o.name)))

    def _value(self, name: str) -> str:
        if (arguments := self._arguments(name)) is not None:
            return " ".join(arguments)
        return self._plain_value(name)

    def _plain_value(self, name: str) -> str:
        if name in self.space:
            value = self.configuration.get(name)
            return "" if value is None else str(value)
        if name not in self.fixed:
            known = (*self.space.names, *self.fixed)
            raise InputError(f"there is no placeholder {{{name}}} here", remedy=suggest(name, known))
        return self.fixed[name]
