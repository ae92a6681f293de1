import itertools

import numpy as np
import pytest

from perfluence.data.dataset import Dataset
from perfluence.learning.model import fit
from perfluence.regression.forward_selection import (
    Multiplicand,
    Product,
    Rules,
    independent_terms,
    learn_influence,
)
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space
from tests.learning.planted import TIME, every, terms_of, values_of

EXACTLY = Rules(stop_error=0, min_gain=0)
COMP = Space((Option("E"), Option("A1"), Option("A2"), Option("level", Kind.NUMBER, (0, 1, 2))))
# Table 2.2 of the dissertation: encryption, the two algorithms, the level, and seconds.
TABLE_2_2 = np.array(
    [
        (0, 0, 0, 0, 5), (1, 0, 0, 0, 8), (0, 1, 0, 1, 7), (0, 1, 0, 2, 9), (0, 0, 1, 1, 6),
        (0, 0, 1, 2, 7), (1, 1, 0, 1, 9), (1, 1, 0, 2, 10), (1, 0, 1, 1, 8.5), (1, 0, 1, 2, 9),
    ]
)  # fmt: skip


def coefficients(model):
    return dict(zip(map(str, model.terms), model.coefficients, strict=True))


def switches(count):
    space = Space(tuple(Option(f"x{at}") for at in range(count)))
    return space, every(space)


def test_recovers_the_running_example_exactly():
    codes, seconds = TABLE_2_2[:, :4].astype(np.int32), TABLE_2_2[:, 4]
    model = fit(Dataset.of(COMP, codes, {TIME: seconds}), learner="influence")
    np.testing.assert_allclose(model.predict(codes).predicted, seconds)
    np.testing.assert_allclose(model.explanation.predict(codes), seconds)
    assert (model.explanation.base, terms_of(model.explanation)["E is on"]) == (5, 3)


def test_recovers_the_formula_of_section_2_2_4_and_prints_it():
    codes = TABLE_2_2[:, :4].astype(np.int32)
    e, a1 = codes[:, 0], codes[:, 1]
    model = learn_influence(COMP, codes, 5.0 + 3 * e + 2 * a1 - e * a1)
    assert str(model) == "5 * root + 3 * E + 2 * A1 + -1 * A1 * E"


@pytest.mark.parametrize("penalty", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_each_round_takes_the_candidate_that_a_fresh_fit_would(seed, penalty):
    space, codes = switches(5)
    y = np.exp(np.random.default_rng(seed).normal(size=len(codes)) * 0.1 + codes @ np.arange(5) / 5)

    def error(terms):
        design = np.column_stack([codes[:, sorted(term)].prod(axis=1) for term in terms])
        return 100 * np.abs(design @ np.linalg.lstsq(design, y)[0] / y - 1).mean()

    def score(term):
        return (error(chosen) - error([*chosen, term])) / (len(term) if penalty else 1)

    chosen = [frozenset()]
    for _ in range(5):
        candidates = sorted({term | {at} for term in chosen for at in range(5)} - set(chosen), key=sorted)
        chosen.append(max(candidates, key=score))
    model = learn_influence(space, codes, y, Rules(0, 0, max_rounds=5, backward=False, size_penalty=penalty))
    assert [{int(atom.option[1]) for atom in term.atoms} for term in model.terms] == chosen
    assert model.error == pytest.approx(error(chosen))


def test_the_size_penalty_halves_the_gain_of_a_pair():
    space, codes = switches(5)
    x = codes.T
    y = 100.0 + 40 * x[0] + 8 * x[0] * x[1] + x[0] * x[2] + 0.01 * (x[3] ^ x[4])

    def learned(min_gain, **rules):
        return list(map(str, learn_influence(space, codes, y, Rules(0, min_gain, **rules)).terms))

    # Without x0 * x2, half of the rows miss about 144 by 0.5. So it gains 0.17 points, and x0 * x1 about 1.2.
    assert learned(0.12)[-1] == learned(0.06, size_penalty=True)[-1] == "x0 * x2"
    assert "x0 * x2" not in learned(0.12, size_penalty=True)
    assert len(learned(1, backward=False)) == 4
    assert len(learned(1, backward=False, size_penalty=True)) == 3


def test_backward_elimination_drops_the_stepping_stone():
    space, codes = switches(3)
    y = 4.0 + 6 * codes[:, 0] * codes[:, 1]
    assert len(learn_influence(space, codes, y, Rules(backward=False)).terms) == 3
    assert coefficients(learn_influence(space, codes, y)) == pytest.approx({"root": 4, "x0 * x1": 6})


@pytest.mark.parametrize(
    ("rules", "terms"),
    [
        (Rules(stop_error=3), 2),
        (Rules(0, 0, max_rounds=1), 1),
        (Rules(0, 5, backward=False), 3),
        (EXACTLY, 4),
    ],
)
def test_stopping_rules(rules, terms):
    space, codes = switches(4)
    assert len(learn_influence(space, codes, 100 + codes @ [80.0, 30, 4, 1], rules).terms) == 1 + terms


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        (lambda on, n: 3 + 2 * n * n, {"root": 3, "n * n": 2}),
        (lambda on, n: 1 + 8 * on / n, {"root": 1, "on / n": 8}),
        (lambda on, n: 2 + 5 * np.log10(n), {"root": 2, "log10(n)": 5}),
    ],
)
def test_functions_of_numbers(truth, expected):
    space = Space((Option("on"), Option("n", Kind.NUMBER, tuple(range(1, 13)))))
    codes = every(space)
    assert coefficients(
        learn_influence(space, codes, values_of(space, codes, truth), EXACTLY)
    ) == pytest.approx(expected)


def test_perfectly_collinear_terms_are_left_out():
    space = Space(tuple(map(Option, ("parent", "a", "b", "c"))))
    codes = np.array(
        [(a + b, a, b, c) for a, b, c in itertools.product((0, 1), repeat=3) if a + b < 2], np.int32
    )
    terms = [Product(), *(Product((Multiplicand(name),)) for name in space.names)]
    assert list(map(str, independent_terms(space, codes, terms))) == ["root", "parent", "a", "c"]
    model = learn_influence(space, codes, 9.0 + codes @ [0, 2, 5, 1], EXACTLY)
    assert len(model.terms) == 4
    assert model.error == pytest.approx(0, abs=1e-9)
