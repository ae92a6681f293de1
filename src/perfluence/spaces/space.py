"""A configuration space: options with their values, and the rules between them."""

import graphlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from perfluence.core.errors import InputError, listed, require_known
from perfluence.core.limits import MAX_OPTIONS
from perfluence.core.types import INACTIVE, Bools, Codes
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.constraints import evaluator
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr, Value
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.constraints.typecheck import read_condition
from perfluence.spaces.option import Option


@dataclass(frozen=True, slots=True)
class Constraint:
    expr: Expr
    text: str = field(default="", compare=False)  # the user's words, if there were any
    where: str = field(default="", compare=False)  # its line or key

    def __str__(self) -> str:
        text = self.text or to_text(self.expr)
        return f"{text} ({self.where})" if self.where else text


@dataclass(frozen=True)
class Group:
    """Between `low` and `high` of these switches are on while `parent` is (always, without a parent).

    The members' own `parent` is the group's, which keeps them off while it is off.
    """

    parent: str | None
    members: tuple[str, ...]
    low: int = 1
    high: int = 1

    @property
    def is_alternative(self) -> bool:
        return self.low == self.high == 1


@dataclass(frozen=True)
class Space:
    options: tuple[Option, ...]
    constraints: tuple[Constraint, ...] = ()
    groups: tuple[Group, ...] = ()
    name: str = field(default="", compare=False)
    inferred: bool = False  # guessed from a table's rows, so its real rules and ranges are unknown
    notes: tuple[str, ...] = field(default=(), compare=False)  # warnings from reading it

    def __post_init__(self) -> None:
        if len(self.options) > MAX_OPTIONS:
            raise InputError(
                f"{len(self.options):,} options are over the limit of {MAX_OPTIONS:,}",
                remedy="Leave out those that do not matter here.",
            )
        if len(self._positions) < len(self.options):
            twice = dict.fromkeys(name for at, name in enumerate(self.names) if self._positions[name] != at)
            raise InputError(f"two options are named {listed(twice)}", remedy="Give each its own name.")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(option.name for option in self.options)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def by_name(self) -> Mapping[str, Option]:
        return {option.name: option for option in self.options}

    @cached_property
    def has_ranges(self) -> bool:
        """Whether some option allows more numbers than it has codes for."""
        return any(option.range for option in self.options)

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> Option:
        return self.options[self.index(name)]

    def index(self, name: str) -> int:
        if name not in self._positions:
            require_known("option", name, self._positions)
        return self._positions[name]

    @cached_property
    def rules(self) -> tuple[Constraint, ...]:
        """Everything that a valid configuration must not break: the tree, the groups, the constraints.

        Besides, an option is inactive exactly when its `when` does not hold.
        """
        tree_rules = (rule for option in self.options for rule in _tree_rules(option))
        group_rules = (rule for group in self.groups for rule in _group_rules(group))
        return (*tree_rules, *group_rules, *self.constraints)

    @cached_property
    def conditional(self) -> tuple[Option, ...]:
        """The options that have a `when`, each after those that its `when` mentions."""
        needs = {
            option.name: tree.names_in(option.when) for option in self.options if option.when is not None
        }
        try:
            return tuple(
                self[name] for name in graphlib.TopologicalSorter(needs).static_order() if name in needs
            )
        except graphlib.CycleError as error:
            raise InputError(
                f"the `when` conditions depend on each other in a circle: {' → '.join(error.args[1])}",
                remedy="Turn one of them into a constraint.",
            ) from None

    def parse(self, text: str) -> Expr:
        """A checked condition on this space's options."""
        return read_condition(text, self.by_name)

    def constrained(self, *constraints: Constraint) -> "Space":
        return replace(self, constraints=(*self.constraints, *constraints))

    def requiring(self, text: str) -> "Space":
        """The part of the space in which the condition holds."""
        return self.constrained(Constraint(tree.Holds(self.parse(text)), text))

    def including(self, configurations: Sequence[Mapping[str, Value | None]]) -> "Space":
        """A space that can encode these, though they lie off the grid of a range. `recoded` carries rows over."""
        options = tuple(
            option.including(each.get(option.name) for each in configurations) for option in self.options
        )
        return self if options == self.options else replace(self, options=options)

    def in_full(self) -> "Space":
        """With every value of its ranges listed. One that has too many is an error."""
        options = tuple(option.in_full() for option in self.options)
        return self if options == self.options else replace(self, options=options)

    def encode(self, configurations: Iterable[Mapping[str, Value | None]]) -> Codes:
        """Configurations as rows of codes. An option that is left out is inactive."""
        rows = [
            [option.code_of(values.get(option.name)) for option in self.options] for values in configurations
        ]
        return np.array(rows, np.int32).reshape(len(rows), len(self.options))

    def decode(self, codes: Codes) -> list[Configuration]:
        return [
            Configuration(zip(self.names, map(Option.value_of, self.options, row), strict=True))
            for row in codes.tolist()
        ]

    def default_codes(self) -> Codes:
        """One row with every option at its default. It may break a rule."""
        return self.deactivate(self.option_defaults[None])

    @cached_property
    def option_defaults(self) -> Codes:
        """The code of each option's default, whether or not the option is active."""
        return np.array([option.code_of(option.default_value) for option in self.options], np.int32)

    def settled(self, codes: Codes) -> Codes:
        """Edited rows with each option active exactly when it should be. A newly active one has its default."""
        return self.deactivate(np.where(codes == INACTIVE, self.option_defaults, codes))

    def deactivate(self, codes: Codes) -> Codes:
        """A copy in which every option whose `when` does not hold is inactive."""
        result = codes.copy()
        for option in self.conditional:
            result[~self.is_active(option, result), self.index(option.name)] = INACTIVE
        return result

    def evaluator(self, codes: Codes) -> evaluator.Evaluator:
        return evaluator.Evaluator(lambda name: (self.by_name[name], codes[:, self.index(name)]), len(codes))

    def holds(self, expr: Expr, codes: Codes) -> Bools:
        return np.asarray(self.evaluator(codes).truth(expr) == evaluator.TRUE)

    def is_active(self, option: Option, codes: Codes) -> Bools:
        """The rows in which `option` ought to have a value."""
        return np.ones(len(codes), bool) if option.when is None else self.holds(option.when, codes)

    def violations(self, codes: Codes) -> Iterator[tuple[str, Bools]]:
        """Each rule that some row breaks, in words, with the rows that break it."""
        codes = np.asfortranarray(codes)
        for column, option in zip(codes.T, self.options, strict=True):
            active = self.is_active(option, codes)
            if (missing := active & (column == INACTIVE)).any():
                yield f"{option.name} needs a value", missing
            if option.when is not None and (extra := ~active & (column != INACTIVE)).any():
                yield f"{option.name} has a value only when {to_text(option.when)}", extra
        meaning = self.evaluator(codes)
        for rule in self.rules:
            if (broken := meaning.truth(rule.expr) == evaluator.FALSE).any():
                yield str(rule), broken

    def valid(self, codes: Codes) -> Bools:
        valid = np.ones(len(codes), bool)
        for _, broken in self.violations(codes):
            valid &= ~broken
        return valid


def _tree_rules(option: Option) -> Iterator[Constraint]:
    if not option.is_switch:
        return
    own = tree.Name(option.name)
    if option.parent is not None:
        parent = tree.Name(option.parent)
        yield Constraint(tree.Implies(own, parent), f"{option.name} needs its parent {option.parent}")
        if option.mandatory:
            yield Constraint(tree.Implies(parent, own), f"{option.name} is mandatory under {option.parent}")
    elif option.mandatory:
        yield Constraint(own, f"{option.name} is mandatory")


def _group_rules(group: Group) -> Iterator[Constraint]:
    members = [tree.Name(member) for member in group.members]
    total = tree.sum_of(members)
    if group.low > 0:
        enough = tree.any_of(members) if group.low == 1 else tree.Compare(">=", total, tree.Const(group.low))
        text = f"at least {group.low} of {listed(group.members)}"
        if group.parent is None:
            yield Constraint(enough, text)
        else:
            yield Constraint(tree.Implies(tree.Name(group.parent), enough), f"{group.parent} needs {text}")
    if group.high < len(members):
        few = tree.Compare("<=", total, tree.Const(group.high))
        yield Constraint(few, f"at most {group.high} of {listed(group.members)}")
