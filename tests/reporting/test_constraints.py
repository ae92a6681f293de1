"""The page's evaluator against the one in `spaces`, on random expressions."""

import itertools
import random

import numpy as np

from perfluence.pages.page import static_texts
from perfluence.reporting.sections.what_if import tree_to_json
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.evaluator import FOLDING_FUNCTIONS, UNARY_FUNCTIONS
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space

SPACE = Space(
    (
        Option("a"),
        Option("text", Kind.CHOICE, ("x", "y", 2)),
        Option("other", Kind.CHOICE, ("y", "2")),
        Option("n", Kind.NUMBER, (-3, 0, 0.1, 1, 4)),
        Option("m", Kind.NUMBER, (0.3, 2)),
    )
)
CONSTANTS = (0, 1, 2, -2, 0.2, 0.3, 4, "x", "y", "2")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def random_term(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return tree.Name(rng.choice(SPACE.names)) if rng.random() < 0.7 else tree.Const(rng.choice(CONSTANTS))
    a, b, c = (random_term(rng, depth - 1) for _ in range(3))
    return rng.choice(
        [
            tree.Sum((a, b)),
            tree.Negate(a),
            tree.Arithmetic(rng.choice(["*", "/", "//", "%", "**"]), a, b),
            tree.Arithmetic(rng.choice(["//", "%"]), a, b),
            tree.Call(rng.choice(list(UNARY_FUNCTIONS)), (a,)),
            tree.Call(rng.choice(list(FOLDING_FUNCTIONS)), (a, b, c)),
            random_condition(rng, 0),
        ]
    )


def random_condition(rng, depth):
    if depth == 0:
        return rng.choice(
            [
                lambda: tree.Compare(rng.choice(COMPARISONS), random_term(rng, 1), random_term(rng, 0)),
                lambda: tree.In(random_term(rng, 0), tuple(rng.sample(CONSTANTS, 3))),
                lambda: tree.Active(rng.choice(SPACE.names)),
                lambda: tree.Name(rng.choice(SPACE.names)),
            ]
        )()
    a, b = random_condition(rng, depth - 1), random_condition(rng, depth - 1)
    comparison = tree.Compare(rng.choice(COMPARISONS), random_term(rng, 2), random_term(rng, 1))
    connected = [
        tree.Not(a),
        tree.And((a, b)),
        tree.Or((a, b)),
        tree.Implies(a, b),
        tree.Iff(a, b),
        tree.Holds(a),
    ]
    return rng.choice([*connected, comparison, comparison, comparison])


def test_the_page_and_core_agree_on_all_three_truth_values(open_page):
    rng = random.Random(0)
    conditions = [random_condition(rng, rng.randrange(3)) for _ in range(500)]
    codes = np.array(list(itertools.product(*(range(-1, len(o.values)) for o in SPACE.options))), np.int32)
    (script,) = static_texts("perfluence.reporting", ["constraints.js"])
    page = open_page(f"<script>{script}</script>")
    answers = page.evaluate(
        """([options, trees, rows]) => trees.map((node) =>
            rows.map((codes) => evaluator(options, (position) => codes[position])(node)).join(""))""",
        [
            [{"kind": str(option.kind), "values": list(option.values)} for option in SPACE.options],
            [tree_to_json(condition, SPACE) for condition in conditions],
            codes.tolist(),
        ],
    )
    for condition, answer in zip(conditions, answers, strict=True):
        assert answer == "".join(map(str, SPACE.evaluator(codes).truth(condition))), to_text(condition)
    assert set("".join(answers)) == set("012")
