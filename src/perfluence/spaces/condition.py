"""A part of a space in the form that findings and model terms use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Bools, Codes, Json
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr, Value
from perfluence.spaces.group_words import group_phrases
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space


@dataclass(frozen=True)
class Condition:
    """Each option has one of its listed values (None: inactive), and one of `any_on`, if any, is on."""

    entries: tuple[tuple[str, tuple[Value | None, ...]], ...] = ()
    any_on: tuple[str, ...] = ()

    @staticmethod
    def of(when: Mapping[str, Iterable[Value | None]], any_on: Iterable[str] = ()) -> "Condition":
        return Condition(tuple((name, tuple(values)) for name, values in when.items()), tuple(any_on))

    @property
    def when(self) -> dict[str, list[Value | None]]:
        return {name: list(values) for name, values in self.entries}

    @property
    def options(self) -> tuple[str, ...]:
        return (*(name for name, _ in self.entries), *self.any_on)

    def mask(self, space: Space, codes: Codes) -> Bools:
        """The rows that meet the condition."""
        mask = np.ones(len(codes), bool)
        for name, values in self.entries:
            option = space[name]
            allowed = np.zeros(len(option.values) + 1, bool)  # the last entry is that of INACTIVE
            allowed[[option.code_of(value) for value in values]] = True
            mask &= allowed[codes[:, space.index(name)]]
        if self.any_on:
            mask &= (codes[:, [space.index(name) for name in self.any_on]] == 1).any(axis=1)
        return mask

    def to_expression(self) -> Expr:
        """An expression that is true where the condition is met and false elsewhere, never unknown."""
        parts = []
        for name, values in self.entries:
            listed = tree.In(tree.Name(name), tuple(value for value in values if value is not None))
            among = tree.And((tree.Active(name), listed)) if listed.values else tree.FALSE
            parts.append(tree.any_of([among, tree.Not(tree.Active(name)) if None in values else tree.FALSE]))
        if self.any_on:
            parts.append(tree.any_of(map(tree.Name, self.any_on)))
        return tree.all_of(parts)

    def describe(self, space: Space) -> str:
        """In words: "codec = zstd and cache is on", or "" for every configuration."""
        grouped = list(group_phrases(space, self.when, self.any_on))
        said = {name for _, names in grouped for name in names}
        parts = [_describe_entry(space[name], values) for name, values in self.entries if name not in said]
        parts += [phrase for phrase, _ in grouped]
        if not said.issuperset(self.any_on):
            parts.append(f"one of {', '.join(self.any_on)} is on")
        return " and ".join(parts)

    def to_json(self) -> Json:
        return {"when": self.when, **({"when_any": list(self.any_on)} if self.any_on else {})}


def _describe_entry(option: Option, values: tuple[Value | None, ...]) -> str:
    codes = sorted(option.code_of(value) for value in values if value is not None)
    if not codes:
        return f"{option.name} is inactive"
    text = _describe_codes(option, codes)
    return f"{text} or inactive" if None in values else text


def _describe_codes(option: Option, codes: list[int]) -> str:
    name, values = option.name, [option.values[code] for code in codes]
    if len(codes) == len(option.values) > 1:
        return f"{name} is active"
    if option.is_switch:
        return f"{name} is {'on' if codes == [1] else 'off'}"
    if len(codes) == 1:
        return f"{name} = {values[0]}"
    if option.kind is Kind.NUMBER and codes[-1] - codes[0] == len(codes) - 1:
        if codes[0] == 0:
            return f"{name} ≤ {values[-1]}"
        if codes[-1] == len(option.values) - 1:
            return f"{name} ≥ {values[0]}"
        return f"{name} is {values[0]} to {values[-1]}"
    if len(codes) == len(option.values) - 1:
        return f"{name} ≠ {next(value for value in option.values if value not in values)}"
    return f"{name} = {', '.join(map(str, values[:-1]))} or {values[-1]}"
