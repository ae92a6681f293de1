"""The sizes that a table of configurations asks about."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from perfluence.core.errors import InputError
from perfluence.data.dataset import SIZE_KEY
from perfluence.formats.columns import Column, Grid, unit_in_name
from perfluence.formats.tables.configurations import Configurations
from perfluence.formats.tables.matching import declared_values
from perfluence.learning.examples import Examples, unmeasured_values
from perfluence.learning.growth.curves import numbers_of
from perfluence.learning.growth.evidence import is_large
from perfluence.learning.growth.scaling import Scaling
from perfluence.learning.growth.sizes import read_size
from perfluence.learning.growth.wording import in_words
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Option
from perfluence.spaces.space import Space
from perfluence.spaces.units import dimension_of


def with_size(grid: Grid, scaling: Scaling | None, size: float | str | None) -> Grid:
    """With a column that gives every row that size."""
    if size is None:
        return grid
    if scaling is None or not scaling.growths:
        raise InputError(
            "the model knows no size",
            where="--size",
            remedy="Give each workload a `size`, or name the size with `perfluence learn --size NAME`.",
        )
    name = scaling.growths[0].name
    option, value = scaling.growths[0].examples.space[name], read_size(str(size).strip())
    if value is None or option.amount(value) is None or isinstance(value, str) != bool(option.dimension):
        raise InputError(
            f"'{size}' is not a value of {name}", where="--size", remedy=f"Write it like {_example(option)}."
        )
    if grid.find(name) is not None:
        raise InputError(
            f"{grid.source} has a column {name} too", where="--size", remedy="Give only one of them."
        )
    return replace(grid, columns=(*grid.columns, Column.of(name, [str(value)] * len(grid))))


def asks_other_sizes(grid: Grid, scaling: Scaling | None, workload: str | None) -> bool:
    """Whether some row has another size than its workload: the given one, its own, or else the model's."""
    if scaling is None or not scaling.size.of_workloads or not scaling.is_over_workloads:
        return False
    growth, named = scaling.growths[0], None if workload else grid.find("workload")
    if (column := grid.find(growth.name)) is None:
        return False
    asked = declared_values(grid, column, growth.examples.space[growth.name])
    workloads = named.cells() if named else [scaling.workload or ""] * len(grid)
    own = scaling.size.of_workloads
    return any(
        asked[at] not in (None, own.get(each)) for at, each in zip(column.index, workloads, strict=True)
    )


def allowing_sizes(space: Space, grid: Grid, scaling: Scaling | None) -> Space:
    """A size may be any number above 0, whatever a study lists. A setting such as a level keeps its limits."""
    if scaling is None:
        return space
    options = dict(space.by_name)
    for growth in scaling.growths:
        if growth.name not in space or (column := grid.find(growth.name)) is None:
            continue
        option = space[growth.name]
        _refuse_stray_units(grid, column, option)
        if growth.name in (scaling.size.name, SIZE_KEY) or is_large(growth.examples, growth.name):
            values = (value for value in declared_values(grid, column, option) if value is not None)
            if new := [value for value in values if option.own(value) is None and read_size(str(value))]:
                options[growth.name] = replace(option, default=option.default_value).adding(new)
    return space if options == space.by_name else replace(space, options=tuple(options.values()))


def _refuse_stray_units(grid: Grid, column: Column, option: Option) -> None:
    """Among plain numbers 1M would be read as 1, and nothing says what it is in their unit."""
    if option.dimension is None and not unit_in_name(column.name):
        stray = column.where(lambda text: dimension_of([text]))
        cause = "has a unit, and the measured sizes have none"
        grid.refuse_any(column, stray, cause, f"Write it like {_example(option)}.")


def _example(option: Option) -> Value:
    return option.values[int(np.nanargmax(option.numbers))]


def unmeasured_notes(examples: Examples, scaling: Scaling | None, rows: Configurations) -> Iterator[str]:
    values = unmeasured_values(examples, rows.space, rows.codes)
    for growth in scaling.growths if scaling else ():
        start = f"{growth.name} = "
        values = [text for text in values if not text.startswith(start)]
        if scaling and scaling.is_over_workloads:  # then each row has the size of its own workload
            continue
        # A curve reaches only sizes above 0.
        reached = numbers_of(rows.space, rows.codes, growth.name) > 0
        on_curve, off_curve = (
            [text for text in unmeasured_values(examples, rows.space, codes) if text.startswith(start)]
            for codes in (rows.codes[reached], rows.codes[~reached])
        )
        values += off_curve
        if on_curve:
            yield f"for {on_curve[0]}, the growth is assumed to go on as measured: {in_words(growth)}"
    if values:
        yield f"the model has no measurement with {'; '.join(values[:5])}; its intervals may be too narrow there"
