"""`space` and `sample` as a user meets them."""

import csv
from decimal import Decimal
from pathlib import Path

import pytest

from perfluence.sampling.api import sample, space
from perfluence.spaces.solve import population

STUDY = """
constraints = ["level == 1 => not fast", "not slow", "zip => level != 3"]
[options]
zip = [false, true]
fast = [false, true]
slow = [false, true]
level = { values = [1, 2, 3], when = "zip" }
[sample]
strategy = "random"
n = 3
seed = 7
"""
VALID = [
    ["0", "0", "0", ""],
    ["0", "1", "0", ""],
    ["1", "0", "0", "1"],
    ["1", "0", "0", "2"],
    ["1", "1", "0", "2"],
]


@pytest.fixture
def study(cli):
    Path("study.toml").write_text(STUDY)
    return "study.toml"


def read(path):
    return list(csv.reader(Path(path).read_text().splitlines()))


def test_space_counts_and_names_what_never_occurs(cli, study):
    result = cli("space", study, "--constraint", "fast", "--json").json
    assert (result["options"], result["count"], result["dead"], result["core"]) == (
        4,
        "2",
        ["slow"],
        ["fast"],
    )
    assert result["dead_values"] == {"level": [1, 3]}
    assert cli("space", study).out.startswith("5 valid configurations")


def test_an_empty_space_names_only_the_conflict(cli, study):
    outcome = cli("space", study, "--constraint", "fast", "--constraint", "slow", "--json")
    assert (outcome.code, outcome.json["count"]) == (2, "0")
    assert outcome.err.startswith("error: study.toml: no configuration is valid")
    assert "not slow (line 2" in outcome.err
    assert [text.split(" (")[0] for text in outcome.json["conflict"]] == ["not slow", "slow"]
    refused = cli("sample", study, "--constraint", "slow", "-o", "out.csv")
    assert refused.code == 2
    assert "not slow (line 2" in refused.err
    assert not Path("out.csv").exists()


def test_an_empty_model_is_an_answer(cli):
    Path("m.dimacs").write_text("c 1 a\nc 2 b\np cnf 2 3\n1 0\n1 2 0\n-1 0\n")
    outcome = cli("space", "m.dimacs", "--json")
    assert (outcome.code, outcome.json["count"]) == (0, "0")
    assert outcome.json["conflict"] == ["a (line 4)", "not a (line 6)"]


@pytest.mark.parametrize("command", ["space", "sample"])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('strategy = "randm"', "sample.strategy: there is no strategy 'randm'. Did you mean 'random'?"),
        ('numeric = "ofatt"', "sample.numeric: there is no numeric design 'ofatt'. Did you mean 'ofat'?"),
    ],
)
def test_a_misspelt_name_under_sample_has_its_line(cli, command, line, words):
    Path("study.toml").write_text(STUDY.replace('strategy = "random"', line))
    outcome = cli(command, "study.toml")
    assert (outcome.code, outcome.err) == (2, f"error: study.toml, line 9, {words}\n")


def test_a_count_of_over_4300_digits(cli):
    Path("free.dimacs").write_text("p cnf 15000 1\n1 0\n")
    assert Decimal(cli("space", "free.dimacs", "--json").json["count"]) == Decimal(2**14999)
    assert "about 1.41e+4515 configurations" in cli("sample", "free.dimacs", "--strategy", "all").err


def test_past_the_time_limit_space_gives_the_rest_and_random_says_so(cli, monkeypatch):
    monkeypatch.setattr(population, "_QUICK_WORK", 0)
    Path("m.dimacs").write_text("c 1 base\nc 2 unused\np cnf 400 3\n1 0\n-2 0\n3 4 0\n")
    outcome = cli("space", "m.dimacs", "--time-limit", "0.000001", "--json")
    assert (outcome.json["count"], outcome.json["dead"], outcome.json["core"]) == (None, ["unused"], ["base"])
    assert "time limit" in outcome.err
    refused = cli("sample", "m.dimacs", "--strategy", "random", "--time-limit", "0.000001")
    assert refused.code == 2
    assert "auto or diversified" in refused.err
    assert cli("sample", "m.dimacs", "-n", 5, "--json").json["n"] == 5


def test_sample_writes_a_row_for_each_configuration(cli, study):
    outcome = cli("sample", study, "--strategy", "all", "-o", "out.csv", "--json")
    assert read("out.csv") == [["zip", "fast", "slow", "level"], *VALID]
    assert outcome.json["n"] == 5  # the study's n is for its own strategy
    assert outcome.json["coverage"]["pairs"]["share"] == 1


def test_the_study_gives_the_defaults(cli, study):
    stated = cli("sample", study, "--json").json
    assert (stated["strategy"], stated["seed"], len(stated["configurations"])) == ("random", 7, 3)
    assert stated["configurations"] == list(map(dict, sample(study)))
    assert cli("sample", study, "--strategy", "distance", "--seed", 0, "--json").json["n"] == 3
    assert "only 5 configurations are valid" in cli("sample", study, "-n", 9).err


def test_sample_in_words(cli, study):
    text = cli("sample", study, "--constraint", "zip <=> not fast", "--strategy", "all").out
    assert text.startswith("3 configurations by all.")
    assert "change together:\n  zip, fast\n" in text


def test_the_input_is_never_overwritten(cli, study):
    assert cli("sample", study, "-o", f"./{study}").code == 2
    assert Path(study).read_text() == STUDY


def test_from_python_without_a_file():
    options = {"a": [1, 2, 3], "codec": ["x", "y"]}
    result = sample(options, constraints=["a < 3"], strategy="all")
    assert len(result) == space(options, constraints=["a < 3"]).count == 4
    assert result[-1] == {"a": 2, "codec": "y"}
    assert result.to_pandas().to_dict("records") == list(map(dict, result[:]))
