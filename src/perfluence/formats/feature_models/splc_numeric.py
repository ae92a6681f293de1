"""The values of a numeric option in SPL Conqueror's model: a list, or a range with a step function."""

import math
import re
from xml.etree.ElementTree import Element

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.limits import MAX_VALUES_PER_OPTION
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.constraints.typecheck import check_condition
from perfluence.spaces.option import Kind, Option, plain_number
from perfluence.spaces.space import Space

_DEFAULT_BOUNDS = {"minValue": 0, "maxValue": 10}
_STEP_DECIMALS = 3


def parse_number(text: str) -> int | float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"'{text.strip()}' is not a number", remedy="Write it like 16 or 0.5.")
    return plain_number(number)


def numeric_values(element: Element, name: str) -> list[int | float]:
    texts = {child.tag: text for child in element if (text := (child.text or "").strip())}
    ways = [tag for tag in texts if tag in ("values", "stepFunction")]
    if ways and ways[-1] == "values":
        return [parse_number(part) for part in texts["values"].split(";") if part.strip()]
    low, high = (parse_number(texts.get(tag, str(default))) for tag, default in _DEFAULT_BOUNDS.items())
    if low > high or not (ways or low == high):
        raise InputError(
            "the option has no values", remedy="Give <values>, or a range with a <stepFunction>."
        )
    return _steps(texts["stepFunction"], name, low, high) if ways else [low]


def _steps(function: str, name: str, value: int | float, high: float) -> list[int | float]:
    def over_n(expr: tree.Expr) -> tree.Expr:
        return tree.Name("n") if expr == tree.Name(name) else tree.map_children(expr, over_n)

    def space_at(value: float) -> Space:
        return Space((Option("n", Kind.NUMBER, (value,)),))

    step = over_n(parse_expression(re.sub(r"(?<=\d),(?=\d)", ".", function)))
    check_condition(tree.Compare(">", step, tree.Const(0)), space_at(value).by_name)
    values = []
    while value <= high:
        values.append(value)
        following = round(
            float(space_at(value).evaluator(np.zeros((1, 1), np.int32)).number(step)[0][0]), _STEP_DECIMALS
        )
        if value == high:
            break
        if not following > value:
            raise InputError(
                f"the step '{function}' does not grow from {value}", remedy="Use one like n + 1 or n * 2."
            )
        if len(values) > MAX_VALUES_PER_OPTION:
            raise InputError(
                f"the range has over {MAX_VALUES_PER_OPTION:,} values", remedy="Use a larger step."
            )
        value = plain_number(following)
    return values
