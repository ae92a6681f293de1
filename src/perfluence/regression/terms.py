"""The terms of a performance-influence model: products of options and of functions of numeric options."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from perfluence.core.types import Codes, Floats
from perfluence.spaces.condition import Condition
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space


class Form(StrEnum):
    ON = "on"
    EQUALS = "equals"
    NUMBER = "number"
    LOGARITHM = "log10"
    INVERSE = "inverse"


@dataclass(frozen=True)
class Multiplicand:
    """One factor of a term. It is 0 where its option is inactive."""

    option: str
    form: Form = Form.ON
    value: Value | None = None  # for EQUALS

    @property
    def is_indicator(self) -> bool:
        return self.form in (Form.ON, Form.EQUALS)

    def column(self, space: Space, codes: Codes) -> Floats:
        option, column = space[self.option], codes[:, space.index(self.option)]
        if self.is_indicator:
            return np.asarray(column == (1 if self.form is Form.ON else option.code_of(self.value)), float)
        numbers = option.numbers
        with np.errstate(all="ignore"):
            if self.form is not Form.NUMBER:
                numbers = np.log10(numbers) if self.form is Form.LOGARITHM else 1 / numbers
        return np.asarray(np.where(np.isfinite(numbers), numbers, 0.0)[column])

    def __str__(self) -> str:
        if self.form is Form.EQUALS:
            return f"{self.option}_{self.value}"
        return f"log10({self.option})" if self.form is Form.LOGARITHM else self.option


@dataclass(frozen=True)
class Product:
    """A product. Without atoms it is the base, which every configuration has."""

    atoms: tuple[Multiplicand, ...] = ()

    def times(self, atom: Multiplicand) -> "Product":
        """Atoms are kept sorted, so that equal products are equal terms."""
        return Product(
            tuple(sorted((*self.atoms, atom), key=lambda each: (each.option, each.form, str(each.value))))
        )

    def column(self, space: Space, codes: Codes) -> Floats:
        product = np.ones(len(codes))
        for atom in self.atoms:
            product *= atom.column(space, codes)
        return product

    def condition(self) -> Condition | None:
        """Where the term is 1, or None if it takes other values than 0 and 1."""
        if not all(atom.is_indicator for atom in self.atoms):
            return None
        return Condition.of({atom.option: [1 if atom.form is Form.ON else atom.value] for atom in self.atoms})

    def __str__(self) -> str:
        """In SPL Conqueror's form: "zip * level * level", and "root" for the base."""
        factors = " * ".join(str(atom) for atom in self.atoms if atom.form is not Form.INVERSE)
        return (factors or "root") + "".join(f" / {atom}" for atom in self.atoms if atom.form is Form.INVERSE)


def atoms_of(space: Space, *, functions: bool = True) -> Iterator[Multiplicand]:
    """`functions` adds the logarithm and the inverse of each numeric option that is always positive."""
    for option in space.options:
        if option.is_switch:
            yield Multiplicand(option.name)
        elif option.kind is Kind.CHOICE:
            yield from (Multiplicand(option.name, Form.EQUALS, value) for value in option.values)
        else:
            yield Multiplicand(option.name, Form.NUMBER)
            if functions and len(option.values) > 2 and option.numbers[0] > 0:
                yield from (
                    Multiplicand(option.name, Form.LOGARITHM),
                    Multiplicand(option.name, Form.INVERSE),
                )


def design(space: Space, codes: Codes, terms: tuple[Product, ...]) -> Floats:
    """Rows × terms."""
    return np.column_stack([term.column(space, codes) for term in terms])
