"""Which option is the size, or which size each workload has."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from perfluence.core.errors import InputError, suggest
from perfluence.core.types import INACTIVE, Codes, Floats
from perfluence.data.dataset import SIZE_KEY, Dataset
from perfluence.learning.examples import LEAST_EXAMPLES
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Kind, Option, option_of, plain_number
from perfluence.spaces.units import dimension_of

# What the workloads' size is called where an option or a metric has its key's name.
_PREFIX = "input_"


@dataclass(frozen=True)
class Size:
    name: str | None = None  # None: any numeric option may turn out to be one
    of_workloads: Mapping[str, Value] = field(default_factory=dict)
    stated: bool = False  # False: it only counts as a size if the cost grows with it

    @staticmethod
    def of(data: Dataset, name: str | None = None) -> "Size":
        """`name` is that of an option, of a key of the workloads, or of a column that goes with the workload."""
        found = (each for each in _of_workloads(data, name) if len(set(each.of_workloads.values())) > 1)
        if (size := next(found, None)) is not None:
            return replace(size, stated=size.stated or name is not None)
        if name is not None and not (name in data.space and data.space[name].kind is Kind.NUMBER):
            raise _no_size(data, name)
        return Size(name, stated=name is not None)

    def as_option(self, data: Dataset) -> Dataset:
        """The runs of the workloads that have a size, with that as an option in their place."""
        if self.name is None or not self.of_workloads:
            return data
        sizes = [self.of_workloads.get(each) for each in data.workloads]
        data = data.take(np.array([size is not None for size in sizes])[data.workload])
        if self.name not in data.space:
            option = _option(self.name, list(self.of_workloads.values()))
            column = np.array([option.code_of(size) for size in sizes], np.int32)[data.workload]
            data = replace(
                data,
                space=replace(data.space, options=(*data.space.options, option)),
                codes=np.column_stack([data.codes, column]),
                metrics=tuple(metric for metric in data.metrics if metric.name != self.name),
            )
        return replace(data, workloads=(), workload=np.zeros_like(data.workload))


def with_size_found(data: Dataset, name: str | None) -> tuple[Dataset, Size]:
    """Where no workload has enough configurations for a model of its own, their size becomes an option."""
    size = Size.of(data, name)
    counts = (data.configurations_in(data.workload == at) for at in range(len(data.workloads)))
    if not size.of_workloads or any(count >= LEAST_EXAMPLES for count in counts):
        return data, size
    note = f"each workload has too few configurations for a model, so one model has their {size.name} as an option"
    return size.as_option(data).noting(note, *doubts(data, size)), replace(size, of_workloads={})


def _option(name: str, sizes: list[Value]) -> Option:
    """Of two spellings of one amount, the first stands for both."""
    dimension = dimension_of(sizes)
    by_amount = {size if dimension is None else dimension.amount(size): size for size in reversed(sizes)}
    return option_of(name, list(by_amount.values()))


def read_size(text: str) -> Value | None:
    """A number above 0, or an amount with a unit. None for anything else."""
    try:
        number = float(text)
    except ValueError:
        dimension = dimension_of([text])
        return text if dimension is not None and dimension.amount(text) else None
    return plain_number(number) if 0 < number < np.inf else None


def sizes_in(texts: Mapping[str, str]) -> dict[str, Value]:
    """Empty unless all are sizes of one kind."""
    sizes = {name: size for name, text in texts.items() if (size := read_size(text.strip())) is not None}
    is_ordered = len(sizes) == len(texts) > 0 and _option(SIZE_KEY, list(sizes.values())).kind is Kind.NUMBER
    return sizes if is_ordered else {}


def _stated(data: Dataset, key: str) -> dict[str, str]:
    keys = data.workload_keys
    return {name: keys[name][key] for name in data.workloads if key in keys.get(name, ())}


def _of_workloads(data: Dataset, name: str | None) -> Iterator[Size]:
    """The ways in which workloads may tell their sizes, the most explicit first."""
    if len(data.workloads) < 2:
        return
    metrics = [metric.name for metric in data.metrics]

    def unused(key: str) -> str:
        return unused(_PREFIX + key) if key in data.space or key in metrics else key

    if name not in data.space:
        yield Size(unused(name or SIZE_KEY), sizes_in(_stated(data, name or SIZE_KEY)), stated=True)
    for column, option in zip(data.codes.T, data.space.options, strict=True):
        if option.kind is Kind.NUMBER and name in (None, option.name) and INACTIVE not in column:
            texts = {each: str(option.values[code]) for each, code in _by_workload(data, column).items()}
            yield Size(option.name, sizes_in(texts), stated=option.name == SIZE_KEY)
    if (name or SIZE_KEY) in metrics[1:] and not data.workload_keys:
        known = data.take(np.isfinite(data.values[name or SIZE_KEY]))
        texts = {
            each: str(value) for each, value in _by_workload(known, known.values[name or SIZE_KEY]).items()
        }
        yield Size(name or SIZE_KEY, sizes_in(texts), stated=name is not None)
    if name is None:
        keys = dict.fromkeys(key for each in data.workload_keys.values() for key in each)
        yield from sorted((Size(unused(key), sizes_in(_stated(data, key))) for key in keys), key=_largest)[
            ::-1
        ]
    if name in (None, "workload"):
        yield Size(unused(SIZE_KEY), sizes_in({each: each for each in data.workloads}))


def _by_workload(data: Dataset, column: Codes | Floats) -> dict[str, Any]:
    """Each workload's value in a column. Empty unless each has only one."""
    present, first, index = np.unique(data.workload, return_index=True, return_inverse=True)
    if (column != column[first][index]).any():
        return {}
    return {data.workloads[at]: value for at, value in zip(present, column[first].tolist(), strict=True)}


def _largest(size: Size) -> float:
    """Of several keys that are numbers, the one that gets largest is likeliest to be a size."""
    return (
        float(_option(SIZE_KEY, list(size.of_workloads.values())).numbers[-2]) if size.of_workloads else 0.0
    )


def _no_size(data: Dataset, name: str) -> InputError:
    keys = [key for each in data.workload_keys.values() for key in each]
    if name in data.space:
        cause, remedy = f"the values of {name} are not all numbers", "Write them like 1000 or 10MB."
    elif name in keys:
        cause = f"the workloads do not have two or more sizes of one kind under '{name}'"
        remedy = "Write them all like 1000, or all like 10MB, and leave --workload out."
    elif name in data.values:
        cause, remedy = f"{name} is a metric", "If it is an option, name all options with --options."
    else:
        numeric = [option.name for option in data.space.options if option.kind is Kind.NUMBER]
        cause = f"'{name}' is neither an option nor a key of the workloads"
        remedy = suggest(name, dict.fromkeys([*numeric, *keys]))
    return InputError(cause, where="--size", remedy=remedy)


def doubts(data: Dataset, size: Size) -> Iterator[str]:
    """What keeps the workloads' sizes from being used in full."""
    sizes, stated = size.of_workloads, _stated(data, SIZE_KEY)
    if not sizes and any(map(read_size, stated.values())) and not sizes_in(stated):
        yield "the workloads' sizes are not all like 1000 or all like 10MB, so no growth is learned from them"
    if sizes and size.stated and (lacking := len(data.workloads) - len(sizes)):
        yield f"growth is learned without the workloads that have no {size.name} ({lacking:,})"
    if size.stated and len(set(sizes.values())) < len(sizes):
        yield f"for growth, workloads of the same {size.name} count as repetitions of one input"
