import pandas as pd
import pytest

import perfluence

STUDY = """\
metric = "q"
constraints = ["x + y <= 16"]
[options]
x = { min = 1, max = 9 }
y = { min = 1, max = 9 }
[metrics]
q = { better = "higher" }
mem = {}
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def suggested(cli, study, table, *flags):
    study.with_name("results.csv").write_text(table)
    outcome = cli("suggest", study, "--results", study.with_name("results.csv"), "--json", *flags)
    assert outcome.code == 0, outcome.err
    return [tuple(each.values()) for each in outcome.json["configurations"]]


def test_rounds_of_suggestions_reach_the_best_in_the_direction_of_the_study(cli, study):
    table, seen = "x,y,q,mem\n", []
    for _ in range(6):
        new = suggested(cli, study, table, "-n", 3, *["--lower", "mem"] * bool(seen))
        table += "".join(f"{x},{y},{100 - (x - 6) ** 2 - (y - 3) ** 2},{x}\n" for x, y in new)
        seen += new
    assert (6, 3) in seen
    assert len(set(seen)) == 18
    assert all(x + y <= 16 for x, y in seen)


@pytest.mark.parametrize(
    "table",
    [
        "x,q\n1,5\n2,\n",
        "x,q\n1,failed\n2,failed\n",
        "id,x,q\n1,1,\n2,2,\n",
        "x\n1\n2\n",
        "x,q\n1,5\n2,3\n8,1\n",
        "x,version,q\n4,1.0,5\n1,2.0,3\n2,2.0,4\n",
        "number,value,params_x,state\n0,,1,RUNNING\n1,,2,FAIL\n2,,,WAITING\n",
    ],
)
def test_only_what_is_neither_measured_nor_under_way_is_suggested(cli, study, table):
    study.write_text(
        "[options]\nx = [1, 2, 4]\n" if "state" in table else 'metric = "q"\n[options]\nx = [1, 2, 4]\n'
    )
    assert suggested(cli, study, table, "-n", 3) == [(4,)]


def test_a_choice_that_the_study_lacks_is_left_out_with_a_note(study):
    study.write_text('[options]\nk = ["a", "b"]\n')
    result = perfluence.suggest(study, pd.DataFrame({"k": ["c", "a"], "time": [1.0, 2.0]}), 2)
    assert list(result) == [{"k": "b"}]
    assert any("left out 1 run" in note for note in result.notes)


def test_the_output_reads_back_as_under_way(cli, study):
    cli("suggest", study, "-n", 4, "--require", "x >= 8 and mem < 5", "-o", study.with_name("next.csv"))
    first = pd.read_csv(study.with_name("next.csv"))
    rest = perfluence.suggest(study, first, 99, require="x >= 8")
    both = [*first.itertuples(index=False, name=None), *(tuple(each.values()) for each in rest)]
    assert sorted(both) == [(x, y) for x in (8, 9) for y in range(1, 17 - x)]


def test_its_help_leaves_out_the_flags_that_it_refuses(cli):
    shown = cli("suggest", "--help").out
    assert "--sheet" in shown and "--space" not in shown and "--options" not in shown
