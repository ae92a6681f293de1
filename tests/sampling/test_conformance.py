"""What every strategy and every design promises."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from perfluence import sampling
from perfluence.core.errors import InputError
from perfluence.core.types import INACTIVE
from perfluence.data.sampling_names import DESIGN_NAMES, STRATEGY_NAMES
from perfluence.sampling import DESIGNS, STRATEGIES, draw
from perfluence.spaces import solve
from perfluence.spaces.space import Space
from tests.sampling import spaces
from tests.spaces.solve.spaces import as_set, brute_force, make_space, random_space, switches

ROOT = Path(__file__).parents[2]
SPACES = {
    "compressor": spaces.compressor(extended=True, one_hot=True),
    "forbidden": spaces.forbidden_triple(),
    "inactive": spaces.inactive_default(),
    "mixed": spaces.mixed(),
    "large": spaces.too_many_to_list(),
    "single": spaces.single(),
    "no options": Space(()),
}
SIZED = [name for name, strategy in STRATEGIES.items() if strategy.takes_n]


def assert_sound(space, codes):
    assert codes.dtype == np.int32
    assert codes.shape[1] == len(space.options)
    assert len(as_set(codes)) == len(codes) > 0
    assert space.valid(codes).all()


@pytest.mark.parametrize("name", SPACES)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_valid_distinct_repeatable_and_of_the_right_size(strategy, name):
    space = SPACES[name]
    codes = draw(space, strategy, n=15, seed=3).codes
    assert_sound(space, codes)
    draw(space, strategy, n=7, seed=4)
    assert np.array_equal(draw(space, strategy, n=15, seed=3).codes, codes)
    assert len(codes) == min(15, solve.count(space)) if strategy in SIZED else len(codes) <= 15


@pytest.mark.parametrize("seed", range(25))
def test_every_strategy_on_a_random_space(seed, route):
    space = random_space(seed)
    valid = brute_force(space)
    for strategy in STRATEGIES if len(valid) else ():
        codes = draw(space, strategy, n=60 if strategy in SIZED else None, seed=seed).codes
        assert_sound(space, codes)
        assert len(codes) == min(60, len(valid)) or strategy not in SIZED


@pytest.mark.parametrize("strategy", SIZED)
def test_asking_for_more_than_there_is_gives_everything_and_says_so(strategy, route):
    space = spaces.forbidden_triple()
    sample = draw(space, strategy, n=10**9)
    assert as_set(sample.codes) == as_set(brute_force(space))
    assert "only 23 configurations" in sample.notes[0]


@pytest.mark.parametrize("strategy", SIZED)
def test_a_larger_n_extends_the_sample(strategy):
    space = SPACES["large"]
    small, large = (draw(space, strategy, n=n, seed=1).codes for n in (20, 170))
    assert np.array_equal(large[:20], small)


@pytest.mark.parametrize("strategy", [name for name in SIZED if name != "solver"])
def test_the_seed_matters(strategy):
    first, second = (draw(SPACES["mixed"], strategy, n=15, seed=seed).codes for seed in (0, 1))
    assert as_set(first) != as_set(second)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_given_rows_count_but_are_not_returned(strategy):
    space = SPACES["mixed"]
    given = draw(space, strategy, n=3).codes
    codes = draw(space, strategy, n=6, given=given).codes
    assert len(codes) == 3
    assert not as_set(codes) & as_set(given)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_empty_space_is_refused_in_the_users_words(strategy):
    with pytest.raises(InputError, match="conflict: s0; s0 => s1; not s1"):
        draw(make_space(switches(3), "s0", "s2 or s1", "s0 => s1", "not s1"), strategy)


@pytest.mark.parametrize("design", [None, *DESIGNS])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_forbidden_combination_of_three_options_is_never_drawn(strategy, design):
    space = SPACES["forbidden"]
    assert solve.count(space) == 23
    rows = space.decode(draw(space, strategy, numeric=design).codes)
    assert rows
    assert not any(row["a"] == 1 and row["b"] > 1 and row["c"] > 1 for row in rows)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_inactive_option_never_takes_its_default(strategy):
    space = SPACES["inactive"]
    codes = draw(space, strategy).codes
    assert ((codes[:, 0] == 0) == (codes[:, 2] == INACTIVE)).all()
    if strategy in (*SIZED, "all", "covering", "option-wise"):
        assert {"zip": 0, "fast": 1, "level": None} in map(dict, space.decode(codes))


@pytest.mark.parametrize("name", ["mixed", "large", "single", "inactive"])
@pytest.mark.parametrize("design", DESIGNS)
def test_designs_are_valid_distinct_and_repeatable(design, name):
    space = SPACES[name]
    codes = draw(space, "random", n=4, numeric=design, seed=2).codes
    assert_sound(space, codes)
    assert np.array_equal(draw(space, "random", n=4, numeric=design, seed=2).codes, codes)


def test_samples_repeat_across_processes():
    program = (
        "from perfluence.sampling import STRATEGIES, draw; from tests.sampling import spaces\n"
        "for space in spaces.mixed(), spaces.too_many_to_list():\n"
        "    for name in STRATEGIES: print(draw(space, name, n=9, seed=5).codes.tolist())"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], env={**os.environ, "PYTHONHASHSEED": seed}, cwd=ROOT
        )
        for seed in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategy": "diversifed"}, "Did you mean 'diversified'"),
        ({"numeric": "d_optimal"}, "Did you mean 'd-optimal'"),
        ({"strategy": "distance", "distribution": "normal"}, "no distribution 'normal'"),
        ({"n": 0}, "n is 0"),
        ({"n": 2.5}, "whole number"),
        ({"seed": -1}, "seed is -1"),
        ({"strategy": "all"}, "too many to list"),
        ({"strategy": "random", "n": 10**8}, "too many rows"),
        ({"strategy": "t-wise", "t": 9}, "Lower t"),
        ({"strategy": "covering", "t": 9}, "Lower t"),
        ({"strategy": "covering", "time_limit": 1e-9}, "time limit"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        sampling.draw(SPACES["large"], **settings)


def test_a_setting_without_effect_gets_a_note():
    space = SPACES["mixed"]
    sample = draw(space, "random", t=3, distribution="binomial")
    assert np.array_equal(sample.codes, draw(space, "random").codes)
    assert sample.notes == (
        "t = 3 has no effect on random; it is for t-wise and covering",
        "distribution = binomial has no effect on random; it is for distance and diversified",
    )


def test_the_study_file_and_the_help_know_every_name():
    assert (tuple(STRATEGIES), tuple(DESIGNS)) == (STRATEGY_NAMES, DESIGN_NAMES)
