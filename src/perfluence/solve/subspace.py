"""Some of a space's options, as a space."""

from collections.abc import Sequence

from perfluence.core.expression import names_in
from perfluence.core.space import Space


def subspace(space: Space, columns: Sequence[int]) -> Space:
    """With the constraints and groups that mention no other option. No `when` or parent may point outside."""
    options = tuple(space.options[column] for column in columns)
    names = {option.name for option in options}
    constraints = tuple(rule for rule in space.constraints if names.issuperset(names_in(rule.expr)))
    groups = tuple(group for group in space.groups if names.issuperset(group.members))
    return Space(options, constraints, groups)
