import csv

import pytest
from pysat.formula import CNF
from pysat.solvers import Solver

from perfluence.formats.feature_models.reading import parse_feature_model
from perfluence.formats.feature_models.writing import write_feature_model
from perfluence.formats.feature_models.writing.one_hot import one_hot
from perfluence.formats.spaces import read_space
from perfluence.formats.study.options import read_options
from perfluence.spaces import solve
from tests.spaces.reference import random_space, valid_codes

SUFFIXES = [".xml", ".uvl", ".dimacs", ".toml"]


def round_trip(space, path):
    write_feature_model(space, path)
    return read_space(path)


def solutions(path):
    """The count of a DIMACS file by a solver that knows nothing of our comments."""
    formula = CNF(from_file=str(path))
    variables = int(next(line for line in path.read_text().splitlines() if line.startswith("p")).split()[2])
    with Solver(bootstrap_with=[[v, -v] for v in range(1, variables + 1)]) as solver:
        solver.append_formula(formula.clauses)
        return sum(1 for _ in solver.enum_models())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_random_spaces_keep_their_count(tmp_path, suffix):
    for seed in range(60):
        space = random_space(seed)
        expected = len(valid_codes(space))
        assert solve.count(round_trip(space, tmp_path / f"model{suffix}"), 60) == expected, seed
        if suffix == ".dimacs":
            assert solutions(tmp_path / "model.dimacs") == expected, seed


def test_one_hot_of_the_dissertations_example(cli, tmp_path):
    (tmp_path / "comp.toml").write_text("""
        constraints = ["Compression <=> Level > 0", "A1 + A2 == Compression"]
        [options]
        Encryption = [false, true]
        Compression = [false, true]
        A1 = [false, true]
        A2 = [false, true]
        Level = [0, 1, 2]
    """)
    assert cli("convert", "comp.toml", "comp.xml", "--one-hot", "--json").json["options"] == 9
    space = read_space(tmp_path / "comp.xml")
    assert space.groups[0].members == ("Level_0", "Level_1", "Level_2")
    configurations = space.decode(valid_codes(space))
    assert len(configurations) == 10
    assert all(each["Level_0"] != each["Compression"] for each in configurations)


def test_numbers_stay_numbers_where_the_format_has_them(tmp_path):
    space = read_options(
        {"threads": [1, 2, 4], "level": {"values": [1, 9], "arg": "-l{}"}}, ["threads * level < 10"]
    )
    assert round_trip(space, tmp_path / "m.uvl")["threads"].values == (1, 2, 4)
    assert round_trip(space, tmp_path / "m.xml")["level"].arguments == ("-l{}",)
    assert round_trip(space, tmp_path / "m.toml").options == space.options


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_odd_names_and_values_survive(tmp_path, suffix):
    options = {"root": [False, True], 'a "b".c': [False, True], "or": ["it's", "<x>", "a b"], "9": [-1, 0.5]}
    space = read_options(options, ["root => `or` == 'it''s'", '`a "b".c` or `9` > 0'])
    assert solve.count(round_trip(space, tmp_path / f"model{suffix}"), 60) == 4 * 3


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_large_cardinality_group_brings_no_helper_back(tmp_path, suffix):
    members = "".join(f"      f{number}\n" for number in range(24))
    space = round_trip(
        parse_feature_model(f"features\n  root\n    [10..12]\n{members}", {}), tmp_path / f"model{suffix}"
    )
    assert len(space.options) == 25
    assert solve.count(space, 60) == 1_961_256 + 2_496_144 + 2_704_156


def test_one_hot_of_a_sum_over_many_numbers():
    space = read_options(
        {f"n{i}": [0, 1, 2, 3] for i in range(10)}, [" + ".join(f"n{i}" for i in range(10)) + " <= 1"]
    )
    assert solve.count(one_hot(space), 60) == 11


def test_an_unknown_suffix_is_refused(cli, tmp_path):
    (tmp_path / "a.toml").write_text("[options]\na = [1, 2]")
    outcome = cli("convert", "a.toml", "b.json")
    assert (outcome.code, ".uvl" in outcome.err, (tmp_path / "b.json").exists()) == (2, True, False)


def test_no_study_is_lost(cli, tmp_path):
    study = '[options]\na = [1, 2]\n[run]\ncommand = ["true"]\n'
    (tmp_path / "a.toml").write_text(study)
    assert cli("convert", "a.toml", "a.uvl").code == 0
    for source, output in (("a.toml", "./a.toml"), ("a.uvl", "a.toml"), ("a.uvl", "a.uvl")):
        assert cli("convert", source, output).code == 2
    assert (tmp_path / "a.toml").read_text() == study
    assert [cli("convert", "a.uvl", "b.toml").code for _ in range(2)] == [0, 0]


def test_real_models_keep_their_published_count(data_dir, tmp_path):
    """Counting is slow, so a model passes through every format, richest first, and is counted once."""
    with (data_dir / "populations/published-errors.csv").open() as file:
        counts = {
            f"populations/{row['system']}/FeatureModel.xml": row["configurations"]
            for row in csv.DictReader(file)
        }
    with (data_dir / "models/counts.csv").open() as file:
        for row in csv.DictReader(file):
            if (
                row["configurations"]
                and "NOT CONFIRMED" not in row["how_obtained"]
                and int(row["features"]) < 1000
            ):
                counts[f"models/{row['file']}"] = row["configurations"]
    for name, count in counts.items():
        space = read_space(data_dir / name)
        for suffix in (".uvl", ".xml", ".toml", ".dimacs"):
            space = round_trip(space, tmp_path / f"model{suffix}")
        assert solve.count(space, 600) == int(count), name
