"""Forward selection of a performance-influence model: Algorithm 1 of Kaltenecker's dissertation.

Every candidate is kept orthogonal to the terms chosen so far. Trying one is then a projection, not a fit.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from perfluence.core.deadline import checkpoint
from perfluence.core.types import Codes, Floats
from perfluence.spaces.condition import Condition
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space

# A column with less than this share of its squared length outside the model is perfectly collinear.
_COLLINEAR = 1e-14
# Errors, in per cent, that differ by less are equal, and the earlier (shorter) candidate wins.
_TIE = 1e-9
# In a balanced table a needed term may gain nothing by itself. Where backward elimination will clear up,
# the search goes on through this many such rounds in a row.
_PATIENCE = 2
# Terms are chosen on an even spread of at most this many rows; their coefficients come from all.
_MOST_ROWS = 8000
# Candidates are handled in blocks of this many numbers, which stay in the processor's cache.
_BLOCK = 1 << 15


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
        atoms = sorted((*self.atoms, atom), key=lambda each: (each.option, each.form, str(each.value)))
        return Product(tuple(atoms))

    @property
    def size(self) -> int:
        """How many different options it has."""
        return len({atom.option for atom in self.atoms})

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
            yield from (Multiplicand(option.name, Form.EQUALS, value) for value in option.special)
            if functions and len(option.values) > 2 and option.numbers[0] > 0:
                yield Multiplicand(option.name, Form.LOGARITHM)
                yield Multiplicand(option.name, Form.INVERSE)


def design(space: Space, codes: Codes, terms: tuple[Product, ...]) -> Floats:
    """Rows × terms."""
    return np.column_stack([term.column(space, codes) for term in terms])


@dataclass(frozen=True)
class Rules:
    """When to stop. Errors are mean absolute percentage errors on the rows learned from."""

    stop_error: float = 1.0
    min_gain: float = 0.1
    max_rounds: int = 70
    max_order: int = 8  # atoms in one term
    backward: bool = True
    functions: bool = True  # also try log10(x) and 1 / x of numeric options
    size_penalty: bool = False  # a term's gain is divided by its number of options

    def divisor(self, term: Product) -> int:
        """Of the term's gain."""
        return term.size if self.size_penalty else 1


@dataclass(frozen=True)
class InfluenceModel:
    terms: tuple[Product, ...]  # the base first
    coefficients: tuple[float, ...]
    error: float  # in per cent, on the rows learned from

    def predict(self, space: Space, codes: Codes) -> Floats:
        codes, total = np.asfortranarray(codes), np.zeros(len(codes))
        for term, coefficient in zip(self.terms, self.coefficients, strict=True):
            total += coefficient * term.column(space, codes)
        return total

    def __str__(self) -> str:
        """SPL Conqueror's text form."""
        return " + ".join(f"{c:.12G} * {term}" for term, c in zip(self.terms, self.coefficients, strict=True))


def learn_influence(space: Space, codes: Codes, y: Floats, rules: Rules | None = None) -> InfluenceModel:
    rules = rules or Rules()
    rows = np.arange(len(y))
    if len(y) > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False)
    terms = select_forward(space, np.asfortranarray(codes[rows]), y[rows], rules, _error_weights(y[rows]))
    if rules.backward:
        terms = _backward(design(space, codes[rows], terms), y[rows], terms, rules)
    return fit_terms(space, codes, y, terms)


def fit_terms(space: Space, codes: Codes, y: Floats, terms: tuple[Product, ...]) -> InfluenceModel:
    """Least squares over given terms."""
    columns = design(space, codes, terms)
    lengths = np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    coefficients = np.linalg.lstsq(columns / lengths, y)[0] / lengths
    error = np.abs(y - columns @ coefficients) @ _error_weights(y)
    return InfluenceModel(terms, tuple(coefficients.tolist()), float(error))


def independent_terms(space: Space, codes: Codes, terms: Iterable[Product]) -> tuple[Product, ...]:
    """The terms without those that earlier ones express perfectly: an infinite variance inflation factor."""
    terms = tuple(terms)
    columns = (term.column(space, codes) for term in terms)
    return tuple(terms[at] for at in independent_columns(columns, len(codes)))


def independent_columns(columns: Iterable[Floats], rows: int) -> list[int]:
    """By Gram-Schmidt, the positions of the columns that are no linear combination of earlier ones."""
    basis = np.zeros((0, rows))
    kept: list[int] = []
    for at, column in enumerate(columns):
        if len(kept) == rows:
            break
        outside = _outside(basis, column[None, :])
        if (outside**2).sum() > _COLLINEAR:
            basis = np.vstack([basis, outside / np.linalg.norm(outside)])
            kept.append(at)
    return kept


def _error_weights(y: Floats) -> Floats:
    """Absolute residuals times these sum to the error. A zero is compared with the mean size instead."""
    return np.asarray(100 / len(y) / np.where(y == 0, np.abs(y).mean() or 1.0, np.abs(y)))


def _outside(basis: Floats, columns: Floats) -> Floats:
    """The columns (one per row), scaled to length 1, without their part in the orthonormal basis."""
    columns = columns / np.maximum(np.sqrt((columns * columns).sum(axis=1, keepdims=True)), 1e-300)
    return np.asarray(columns - (columns @ basis.T) @ basis)


class _Candidates:
    def __init__(self, space: Space, codes: Codes, atoms: list[Multiplicand], rules: Rules) -> None:
        self._space, self._codes, self._atoms, self._rules = space, codes, atoms, rules
        self._divisors: list[int] = []  # in the order of the blocks' terms
        self._atom_columns = np.array([atom.column(space, codes) for atom in atoms]).reshape(-1, len(codes))
        self._seen: set[Product] = set()
        self._blocks: list[tuple[list[Product], Floats]] = []
        self._basis = np.full((1, len(codes)), len(codes) ** -0.5)

    def extend(self, parent: Product) -> None:
        """Add the products of `parent` with every atom."""
        products = {at: parent.times(atom) for at, atom in enumerate(self._atoms)}
        fresh = np.array([at for at, term in products.items() if term not in self._seen], int)
        self._seen.update(products.values())
        columns = _outside(self._basis, self._atom_columns[fresh] * parent.column(self._space, self._codes))
        useful = np.flatnonzero((columns**2).sum(axis=1) > _COLLINEAR)
        self._divisors += [self._rules.divisor(products[at]) for at in fresh[useful].tolist()]
        size = max(_BLOCK // len(self._codes), 1)
        for start in range(0, len(useful), size):
            part = useful[start : start + size]
            self._blocks.append(([products[at] for at in fresh[part].tolist()], columns[part]))

    def best(self, residuals: Floats, weights: Floats) -> tuple[Product, float] | None:
        """The candidate that gains the most, and the error that it leaves. Call it once after each `take`."""
        newest, terms, errors = self._basis[-1], [], []
        for names, columns in self._blocks:
            checkpoint()
            columns -= (columns @ newest)[:, None] * newest
            lengths = np.einsum("ij,ij->i", columns, columns)
            left = columns * (columns @ residuals / np.maximum(lengths, _COLLINEAR))[:, None]
            left -= residuals
            errors += np.where(lengths > _COLLINEAR, np.abs(left, out=left) @ weights, np.inf).tolist()
            terms += names
        if min(errors, default=np.inf) == np.inf:
            return None
        gains = np.abs(residuals) @ weights - np.array(errors)
        scores = np.minimum(gains, gains / self._divisors)  # dividing a loss would favour large terms
        tied = np.flatnonzero(scores >= scores.max() - _TIE).tolist()
        return terms[min(tied, key=lambda at: len(terms[at].atoms))], errors[int(scores.argmax())]

    def take(self, term: Product) -> Floats:
        """Put the term into the model, and return the direction that it adds."""
        # Twice, because one pass loses digits on a nearly collinear column.
        outside = _outside(self._basis, _outside(self._basis, term.column(self._space, self._codes)[None, :]))
        self._basis = np.vstack([self._basis, outside / np.linalg.norm(outside)])
        return np.asarray(self._basis[-1])


def select_forward(
    space: Space, codes: Codes, y: Floats, rules: Rules, weights: Floats
) -> tuple[Product, ...]:
    """The base, and the term of each round. The error is the sum of absolute residuals times `weights`."""
    atoms = [atom for atom in atoms_of(space, functions=rules.functions) if np.ptp(atom.column(space, codes))]
    candidates = _Candidates(space, codes, atoms, rules)
    terms, residuals = [Product()], y - y.mean()
    # As in the algorithm, the error starts at infinity: one round is made unless nothing varies.
    errors, stalls = [np.inf if np.ptp(y) else 0.0], 0
    patience = _PATIENCE if rules.backward else 0
    while errors[-1] > max(rules.stop_error, _TIE) and stalls <= patience and len(terms) <= rules.max_rounds:
        if len(terms[-1].atoms) < rules.max_order:
            candidates.extend(terms[-1])
        if (best := candidates.best(residuals, weights)) is None:
            break
        direction = candidates.take(best[0])
        residuals = residuals - direction * (direction @ residuals)
        gain = (min(errors) - best[1]) / rules.divisor(best[0])
        stalls = 0 if gain > max(rules.min_gain, 0.0) else stalls + 1
        terms.append(best[0])
        errors.append(best[1])
    return tuple(terms[: 1 + int(np.argmin(errors))])


def _backward(columns: Floats, y: Floats, terms: tuple[Product, ...], rules: Rules) -> tuple[Product, ...]:
    """Drop terms, the least useful first, that gain less than a new one would have had to."""
    weights, kept = _error_weights(y), list(range(len(terms)))
    basis, triangle = np.linalg.qr(columns / np.linalg.norm(columns, axis=0))
    while len(kept) > 1:
        # Row j of `dual` is the part of term j that no other term can stand in for.
        dual = np.linalg.pinv(triangle[:, kept]) @ basis.T
        coefficients = dual @ y
        residuals = y - basis @ (triangle[:, kept] @ coefficients)
        without = np.abs(residuals + dual * (coefficients / (dual**2).sum(axis=1))[:, None]) @ weights
        error, divisors = float(np.abs(residuals) @ weights), [rules.divisor(terms[at]) for at in kept[1:]]
        weakest = 1 + int(np.argmin((without[1:] - error) / divisors))
        allowed = error + max(rules.min_gain, 0.0) * divisors[weakest - 1]
        if error <= max(rules.stop_error, _TIE):
            allowed = min(allowed, max(rules.stop_error, error))
        if without[weakest] > allowed + _TIE:
            break
        del kept[weakest]
    return tuple(terms[at] for at in kept)
