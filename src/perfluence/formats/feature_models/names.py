"""Making names distinct, and fitting a space's names and top level to what a format allows."""

from collections.abc import Callable, Container
from dataclasses import replace

from perfluence.core.errors import listed
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.option import Option
from perfluence.spaces.space import Constraint, Space


def unused_name(wanted: str, taken: Container[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name


def renamed(space: Space, allowed: Callable[[Option], str]) -> Space:
    """The space, which has no conditional options, with each option under the name that `allowed` gives it."""
    wanted = {option.name: allowed(option) for option in space.options}
    taken = {name for name, new in wanted.items() if name == new}
    names = {}
    for name in (name for name in wanted if wanted[name] != name):
        names[name] = unused_name(wanted[name], taken)
        taken.add(names[name])
    if not names:
        return space

    def new(name: str) -> str:
        return names.get(name, name)

    def rewritten(expr: Expr) -> Expr:
        return (
            type(expr)(new(expr.name))
            if isinstance(expr, tree.Name | tree.Active)
            else tree.map_children(expr, rewritten)
        )

    note = f"renamed for this format: {listed((f'{old} → {name}' for old, name in names.items()), 5)}"
    return replace(
        space,
        options=tuple(replace(o, name=new(o.name), parent=o.parent and new(o.parent)) for o in space.options),
        groups=tuple(
            replace(g, parent=g.parent and new(g.parent), members=tuple(map(new, g.members)))
            for g in space.groups
        ),
        constraints=tuple(Constraint(rewritten(rule.expr)) for rule in space.constraints),
        notes=(*space.notes, note),
    )


def can_be_root(option: Option) -> bool:
    return option.is_switch and option.mandatory and option.parent is None


def under_root(space: Space, name: str) -> Space:
    """Everything at the top level placed under one option that is always on. It comes first."""
    root = space[name] if name in space else Option(name, mandatory=True)
    others = (replace(option, parent=option.parent or name) for option in space.options if option is not root)
    groups = tuple(replace(group, parent=group.parent or name) for group in space.groups)
    return replace(space, options=(root, *others), groups=groups)
