import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfluence.core.errors import InputError
from perfluence.formats.study.options import read_options
from perfluence.learning.stored_space import space_from_json, space_to_json
from perfluence.spaces.condition import Condition
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.constraints.printer import to_text
from tests.spaces.reference import random_space, valid_codes

VALUES = {"a": [1, 2, 8], "b": [1, 2, 8], "c": [1, 2, 8], "on": [False, True], "codec": ["lz4", "zstd"]}


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("a - (b + c) < 0", lambda a, b, c, on, codec: a - (b + c) < 0),
        ("a - b - c == -2", lambda a, b, c, on, codec: a - b - c == -2),
        ("a / b * c >= 4", lambda a, b, c, on, codec: a / b * c >= 4),
        ("-a ** 2 < -3", lambda a, b, c, on, codec: -(a**2) < -3),
        ("a < b <= c", lambda a, b, c, on, codec: a < b <= c),
        ("a != b or on and c % 2 == 0", lambda a, b, c, on, codec: a != b or (on and c % 2 == 0)),
        ("on => a > 1 => b > 1", lambda a, b, c, on, codec: not on or a <= 1 or b > 1),
        ("on <=> codec == 'lz4'", lambda a, b, c, on, codec: on == (codec == "lz4")),
        ("!on && a not in {1, 8}", lambda a, b, c, on, codec: not on and a == 2),
        ("max(a, b, c) * on > log2(c)", lambda a, b, c, on, codec: on),
        ("a * 0.1 + 0.2 == 0.3", lambda a, b, c, on, codec: a == 1),
        ("a / (b - 1) > 0", lambda a, b, c, on, codec: b != 1),
    ],
)
def test_a_constraint_means_what_python_means(text, truth):
    space = read_options(VALUES, [text])
    allowed = {tuple(configuration.values()) for configuration in space.decode(valid_codes(space))}
    assert allowed == {values for values in itertools.product(*VALUES.values()) if truth(*values)}


@pytest.mark.parametrize("rule", ["not (level == 1 and fast)", "fast => level != 1", "fast => level > 1"])
def test_an_inactive_option_breaks_no_constraint(rule):
    options = {"zip": [False, True], "fast": [False, True], "level": {"values": [1, 2], "when": "zip"}}
    space = read_options(options, [rule])
    allowed = {tuple(configuration.values()) for configuration in space.decode(valid_codes(space))}
    assert allowed == {(0, 0, None), (0, 1, None), (1, 0, 1), (1, 0, 2), (1, 1, 2)}


def test_a_requirement_is_not_met_by_an_inactive_option():
    space = read_options({"zip": [False, True], "level": {"values": [1, 2], "when": "zip"}}).requiring(
        "level == 2"
    )
    assert space.decode(valid_codes(space)) == [{"zip": 1, "level": 2}]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("codek == 'lz4'", "Did you mean 'codec'"),
        ("codec == 'zsdt'", "Did you mean 'zstd'"),
        ("codec == zstd", "put it in quotes"),
        ("codec > 1", "is text"),
        ("a and on", "not an on/off option"),
        ("a + b", "not a condition"),
        ("(a > 1", "expected ')'"),
        ("__import__('os') > 1", "no function"),
        ("(" * 500 + "on" + ")" * 500, "nested"),
    ],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(InputError, match="constraints") as raised:
        read_options(VALUES, [text])
    assert words in str(raised.value)


PIECES = [
    "a",
    "on",
    "codec",
    "'lz4'",
    "`a`",
    "1",
    "1e999",
    "(",
    ")",
    "[",
    "]",
    ",",
    "not",
    "and",
    "in",
    "=>",
    "==",
]


@given(st.one_of(st.text(), st.lists(st.sampled_from([*PIECES, "-", "*", "**", "max", "."])).map(" ".join)))
def test_any_text_gives_a_tree_that_prints_back_or_our_error(text):
    try:
        expr = parse_expression(text)
    except InputError as error:
        assert error.remedy
    else:
        assert parse_expression(to_text(expr)) == expr


@pytest.mark.parametrize("seed", range(30))
def test_a_space_survives_json(seed):
    space = random_space(seed)
    assert space_from_json(space_to_json(space)) == space


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ({"codec": ["zstd"], "zip": [1]}, "codec = zstd and zip is on"),
        ({"level": [3, 4]}, "level ≥ 3"),
        ({"level": [2, 3]}, "level is 2 to 3"),
        ({"level": [1, None]}, "level = 1 or inactive"),
        ({"level": [None]}, "level is inactive"),
    ],
)
def test_a_condition_in_words_as_a_mask_and_as_an_expression(when, words):
    level = {"min": 1, "max": 4, "when": "zip"}
    space = read_options({"zip": [False, True], "codec": ["lz4", "zstd"], "level": level})
    codes, condition = valid_codes(space), Condition.of(when)
    expected = [all(each[name] in values for name, values in when.items()) for each in space.decode(codes)]
    assert condition.describe(space) == words
    assert condition.mask(space, codes).tolist() == expected
    assert space.holds(condition.to_expression(), codes).tolist() == expected
