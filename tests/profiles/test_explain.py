"""The command, on a program that prints its own folded stacks."""

from pathlib import Path

import pytest

import perfluence
from perfluence.core.errors import InputError
from tests.measure.support import exported, logged
from tests.profiles.planted import MARKUP, PROFILE, TOOL, folded_study, terms_of


def test_each_function_gets_its_planted_terms_and_profiles_are_reused(cli):
    folded_study()
    outcome = cli("explain", "study.toml", "--json")
    assert outcome.code == 0
    assert terms_of(outcome.json) == {
        "read": {"big=1": pytest.approx(3000)},
        MARKUP: {},
        "verify": {"verify=1": pytest.approx(500)},
    }
    assert [(one["name"], one["file"], round(one["share"] * 3750)) for one in outcome.json["functions"]] == [
        ("read", "", 2500), (MARKUP, "", 1000), ("verify", "", 250),
    ]  # fmt: skip
    runs = logged()
    again = cli("explain", "study.toml", "--json").json
    assert (again["runs"]["reused"], again["functions"], logged()) == (8, outcome.json["functions"], runs)


def test_with_no_time_for_models_it_claims_no_lack_of_effects(cli):
    folded_study()
    cli("explain", "study.toml")
    outcome = cli("explain", "study.toml", "--budget", "0.000001s")
    assert "The budget ran out before the options' costs were learned." in outcome.out
    assert "The budget cut the analysis short" in outcome.err
    assert "read" in outcome.out


def test_another_profiler_does_not_hide_stored_profiles_and_an_edit_ends_them(cli):
    def counts(**keys):
        folded_study(**keys)
        runs = cli("explain", "study.toml", "-n", 2, "--json").json["runs"]
        return runs["profiled"], runs["reused"]

    assert counts() == counts(profiler=PROFILE.replace("exec ", "")) == (2, 0)
    assert counts() == (0, 2)
    assert counts(tool=f"{TOOL}\n# edited") == (2, 0)


def test_profiled_runs_are_never_measurements(cli, measure):
    folded_study()
    cli("explain", "study.toml", "-n", 2)
    assert "no stored runs" in cli("export", "study.toml").err
    before = len(logged())
    measure()
    assert len(logged()) - before == len(exported(cli)) == 8


def test_failures_and_empty_profiles_are_named(cli):
    folded_study(
        tool=f'case $1$2 in 11) echo boom >&2; exit 7;; 01) echo "# value=1"; exit;; esac\n{TOOL}',
    )
    outcome = cli("explain", "study.toml", "--json")
    causes = {
        (one["configuration"]["big"], one["configuration"]["verify"]): one["cause"]
        for one in outcome.json["failures"]
    }
    assert (outcome.code, outcome.json["configurations"], outcome.json["runs"]["failed"]) == (3, 4, 4)
    assert causes == {(1, 1): "the command exited with code 7: boom", (0, 1): "the profile is empty"}


def test_a_study_that_always_fails_still_answers(cli):
    folded_study(tool="exit 1")
    outcome = cli("explain", "study.toml", "-o", "page.html")
    assert (outcome.code, outcome.out.splitlines()[0]) == (3, "No run gave a profile.")
    assert "No run gave a profile." in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("table", "flags", "words"),
    [
        ('profiler = "calgrind"', (), "Did you mean 'callgrind'"),
        ('profiler = "perf"\ncommand = ["p", "{profile}"]', (), "Keep `profiler` or `command`"),
        ('command = ["p"]', (), "does not say where the profile goes"),
        ('command = ["p", "{profile}", "{big}"]', (), "there is no placeholder {big}"),
        ('comand = ["p"]', (), "Did you mean 'command'"),
        ('command = ["true", "{profile}"]', (), "it wrote no file"),
        ("""command = ["sh", "-c", 'echo "<svg>" > "$0"', "{profile}"]""", (), "is not a folded stack"),
        ("", ("--profiler", "gprof"), "there is no profiler 'gprof'"),
        ("", ("--version", "v9"), "there is no version 'v9'"),
        ("", ("--budget", "soon"), "is not a length of time"),
        ("", ("-o", "study.toml"), "would overwrite the study"),
    ],
)
def test_bad_input_gets_one_error(cli, table, flags, words):
    folded_study(profiler=f"[profile]\n{table}\n")
    outcome = cli("explain", "study.toml", "-n", 2, *flags)
    assert (outcome.code, outcome.out, outcome.err.count("error:")) == (2, "", 1)
    assert words in outcome.err


def test_options_are_only_for_a_function():
    with pytest.raises(InputError, match="describe a function"):
        perfluence.explain("study.toml", options={"a": [1, 2]})


def test_a_failure_shows_more_than_its_last_line(cli):
    folded_study(tool="echo 'a.c: No such file' >&2; echo 'compilation terminated.' >&2; exit 1")
    outcome = cli("explain", "study.toml")
    assert "compilation terminated.\n  | a.c: No such file\n" in outcome.out
    assert "terminated.." not in outcome.out
