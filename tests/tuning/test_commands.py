from pathlib import Path

import pytest

import perfluence

STUDY = """\
metric = "cost"
constraints = ["a + b <= 9"]
[options]
a = { min = 1, max = 6, default = 1 }
b = { min = 1, max = 6, default = 1 }
turbo = { values = [false, true], since = "2" }
[versions]
1 = {}
2 = {}
[run]
command = ["sh", "-c", 'echo . >> "$LOG"; [ $0 != 6 ] && echo $((20 + ($0-4)*($0-4) + ($1-3)*($1-3) - 9*${{2:-0}}))',
           "{a}", "{b}", "{turbo}"]
env = { LOG = "executions" }
warmup = 0
[metrics]
cost = { regex = '(\\d+)' }
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def test_tune_counts_every_execution_and_finds_the_best(cli, study):
    result = cli("tune", study, "--runs", 36, "--json").json
    assert (result["configuration"], result["measured"]) == ({"a": 4, "b": 3, "turbo": 1}, 11)
    assert result["gain"]["value"] == pytest.approx(1 - 11 / 33)
    assert result["runs"] == len((study.parent / "executions").read_text().split()) <= 36


def test_tune_starts_from_stored_runs(cli, study):
    cli("tune", study, "--runs", 36)
    again = cli("tune", study, "--runs", 4)
    assert "Best cost: 11" in again.out
    assert "gain of 67 %" in again.out


def test_tune_obeys_requirements_and_the_version(cli, study):
    result = cli("tune", study, "--runs", 30, "--version", 1, "--require", "a <= 2", "--json").json
    assert result["configuration"] == {"a": 2, "b": 3, "turbo": None}


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--require", "a > 9"], 2, "a > 9"),
        (["--require", "c > 1"], 2, "no option 'c'"),
        (["--runs", 1], 2, "at least 2"),
        (["--budget", "soon"], 2, "--budget"),
        (["--runs", 12, "--require", "cost < 0"], 3, "No configuration"),
    ],
)
def test_tune_without_an_answer(cli, study, flags, code, words):
    outcome = cli("tune", study, *flags)
    assert outcome.code == code
    assert words in outcome.err + outcome.out


def test_tune_says_why_runs_failed(cli, study):
    study.write_text(STUDY.replace("[ $0 != 6 ] &&", "echo no licence >&2; exit 4;"))
    outcome = cli("tune", study, "--runs", 6)
    assert outcome.code == 3
    assert "code 4: no licence" in outcome.err
    assert "winner" not in outcome.out


def test_tune_a_function():
    result = perfluence.tune(lambda x: {"loss": (x - 3) ** 2}, options={"x": range(5)}, metric="loss", runs=9)
    assert (result.configuration, result.measured) == ({"x": 3}, 0)


def test_run_ends_at_the_target_error(cli, study):
    study.write_text(STUDY.replace("[ $0 != 6 ] && ", ""))
    outcome = cli("run", study, "--target-error", "15%", "--budget", "10m", "--json")
    assert outcome.code == 0
    assert "was reached" in outcome.err
    assert 12 <= outcome.json["configurations"] < 60


def test_a_stored_run_off_the_grid_can_win_as_it_was_measured(cli, study):
    text = """\
metric = "cost"
[options]
a = {values}
[run]
command = ["sh", "-c", "echo $(($0 == 54321 ? 1 : 5))", "{{a}}"]
[metrics]
cost = {{ regex = '(\\d+)' }}
"""
    study.write_text(text.format(values="[7, 54321]"))
    cli("tune", study, "--runs", 4)
    study.write_text(text.format(values="{ min = 1, max = 1000000 }"))
    assert cli("tune", study, "--runs", 6, "--json").json["configuration"] == {"a": 54321}


def test_a_version_that_lacks_an_option_keeps_conditions_on_a_range(cli, study):
    study.write_text("""\
metric = "cost"
[options]
a = { min = 1, max = 1000000 }
b = { values = [1, 2], when = "a > 500000" }
turbo = { values = [false, true], since = "2" }
[versions]
1 = {}
2 = {}
[run]
command = ["sh", "-c", "echo $((2000000 - $0))", "{a}", "{b}", "{turbo}"]
warmup = 0
[metrics]
cost = { regex = '(\\d+)' }
""")
    best = cli("tune", study, "--runs", 8, "--version", 1, "--json").json["configuration"]
    assert (best["a"] > 500000, best["b"] in (1, 2), best["turbo"]) == (True, True, None)


def test_it_says_how_the_winner_meets_a_requirement(cli):
    metrics = "[metrics]\ncost = { regex = 'cost (\\d+)' }\nloss = { regex = 'loss (\\d+)' }"
    run = '[run]\ncommand = ["sh", "-c", "echo cost {a} loss $((70 - 10 * {a}))"]'
    Path("study.toml").write_text(f'metric = "cost"\n[options]\na = [1, 2, 3, 4]\n{run}\n{metrics}')
    outcome = cli("tune", "study.toml", "--runs", "12", "--require", "loss <= 45")
    assert "The winner meets the requirements with loss = 40." in outcome.err
