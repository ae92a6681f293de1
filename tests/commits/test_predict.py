import pytest

from tests.commits.projects import LIBRARY, SleepingProject, sleeping_test


def predict(cli, *arguments):
    outcome = cli("commits", "predict", *arguments, "--json")
    assert outcome.code == 0, outcome.err
    forecast = outcome.json
    assert 0 <= forecast["low"] <= forecast["seconds"] <= forecast["high"]
    assert forecast["change_low"] <= forecast["change_seconds"] <= forecast["change_high"]
    return forecast


def test_comments_layout_and_prose_forecast_no_change(cli, dozen):
    library = '# doubles\ndef double(\n    x,\n):\n    """Twice x."""\n    return (2*x)  # so\n'
    dozen.box.stage(
        {"lib/core.py": library, "tests/test_core.py": "# hi\n" + dozen.core_tests, "README.md": "x"}
    )
    forecast = predict(cli, "--staged")
    assert (forecast["change_seconds"], forecast["files"], forecast["tests"]) == (0, [], [])
    assert forecast["seconds"] == pytest.approx(dozen.total, abs=0.03)
    assert "no change" in cli("commits", "predict", "--staged").out


def test_a_new_sleeping_test_is_forecast_and_named(cli, dozen):
    dozen.box.stage({"tests/test_slow.py": "import time\n" + sleeping_test("slow", 0.8)})
    forecast = predict(cli, "--staged")
    assert forecast["change_seconds"] == pytest.approx(0.8, abs=0.02)
    assert forecast["low"] < dozen.total + 0.8 < forecast["high"]
    assert [(t["file"], t["test"], t["kind"]) for t in forecast["tests"]] == [
        ("tests/test_slow.py", "test_slow", "new")
    ]
    assert "tests/test_slow.py::test_slow" in cli("commits", "predict", "--staged").out


def test_totals_alone_are_enough(cli, box):
    project = SleepingProject(box, detailed=False)
    project.grow(12)
    assert predict(cli)["seconds"] == pytest.approx(project.total, abs=0.04)
    box.write({"tests/test_core.py": project.core_tests + sleeping_test("slow", 0.8)})
    assert predict(cli)["change_seconds"] == pytest.approx(0.8, abs=0.03)
    box.write({"tests/test_core.py": project.core_tests, "tests/test_other.py": None})
    assert predict(cli)["change_seconds"] == pytest.approx(-0.2, abs=0.03)


def test_a_sleep_that_may_not_run_only_widens_the_interval(cli, dozen):
    script = "import time\ndef run(): time.sleep(0.8)\nif __name__ == '__main__': run()\n"
    dozen.box.write({"tests/make_data.py": script})
    result = predict(cli)
    assert result["change_seconds"] == 0 and result["change_high"] >= 0.8


def test_code_is_not_taken_for_prose_by_the_start_of_its_name(cli, dozen):
    dozen.box.write({"todo/news.rb": "sleep 1\n", "NEWS.txt": "news\n", "LICENSE-MIT": "MIT\n"})
    assert [row["file"] for row in predict(cli)["files"]] == ["todo/news.rb"]


def test_staged_and_working_tree_are_different_changes(cli, dozen):
    dozen.box.stage({"tests/test_a.py": "import time\n" + sleeping_test("a", 1)})
    dozen.box.write({"tests/test_untracked.py": "import time\n" + sleeping_test("b", 2)})
    assert predict(cli, "--staged")["change_seconds"] == pytest.approx(1, abs=0.02)
    assert predict(cli)["change_seconds"] == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize(
    ("source", "change"),
    [
        ("import time\n" + sleeping_test("other", 0.5), 0.3),
        ("import time\n" + sleeping_test("renamed", 0.2), 0.0),
        ("import time, pytest\n@pytest.mark.skip\ndef test_other():\n    time.sleep(0.2)\n", -0.2),
        ("import time\n@mark.parametrize('n', [1, 2, 3])\ndef test_other(n):\n    time.sleep(0.2)\n", 0.4),
        ("import time\ntime.sleep(1)\n" + sleeping_test("other", 0.2), 1.0),
        (None, -0.2),
    ],
)
def test_edits_to_a_test(cli, dozen, source, change):
    dozen.box.write({"tests/test_other.py": source})
    assert predict(cli)["change_seconds"] == pytest.approx(change, abs=0.01)


def test_an_edit_marks_only_the_tests_that_import_it_and_widens_by_what_it_adds(cli, dozen):
    dozen.box.write({"lib/core.py": LIBRARY.replace("2 * x", "x + x")})
    plain = predict(cli)
    loops = "def double(x):\n    for a in x:\n        for b in x:\n            open(b).read(100000)\n"
    dozen.box.write({"lib/core.py": loops})
    risky = predict(cli)
    assert [test["file"] for test in risky["tests"]] == ["tests/test_core.py"]
    assert risky["files"][0]["added"] == {"loops": 2, "nesting": 2, "sleeps": 0, "io": 1, "large_literals": 1}
    assert plain["change_seconds"] == risky["change_seconds"] == 0
    assert risky["change_high"] > plain["change_high"] > 0
    assert plain["verdict"] == risky["verdict"] == "unknown"
    assert risky["high"] > plain["high"]


def test_a_sleep_in_the_library_counts_for_each_call(cli, dozen):
    calls = "\n\ndef test_calls():\n    for n in range(3):\n        double(n)\n"
    dozen.times["test_core", "test_calls"] = 0.0
    dozen.commit({"tests/test_core.py": dozen.core_tests + calls})
    dozen.box.write({"lib/core.py": "import time\ndef double(x):\n    time.sleep(0.25)\n    return 2 * x\n"})
    forecast = predict(cli)
    assert forecast["change_seconds"] == pytest.approx(0.75)
    assert forecast["files"][0]["file"] == forecast["tests"][0]["cause"] == "lib/core.py"


def test_a_sleep_on_import_counts_once_and_an_untraced_one_widens(cli, dozen):
    dozen.box.write({"lib/core.py": "time.sleep(2)\n" + LIBRARY, "script.py": "time.sleep(50)"})
    assert predict(cli)["change_seconds"] == 2
    dozen.box.write({"lib/core.py": LIBRARY + "def __getattr__(name):\n    time.sleep(2)\n"})
    forecast = predict(cli)
    assert (forecast["change_seconds"], forecast["change_high"] > 2) == (0, True)


def test_a_new_test_is_predicted_from_those_like_it(cli, dozen):
    def tests(kind, numbers):
        return "".join(f"def test_{kind}{n}():\n    assert {kind}({n})\n" for n in numbers)

    source = tests("render", range(10)) + tests("lookup", range(10))
    for n in range(10):
        dozen.times |= {("test_mixed", f"test_render{n}"): 0.5, ("test_mixed", f"test_lookup{n}"): 0.002}
    dozen.commit({"tests/test_mixed.py": source})
    dozen.box.write({"tests/test_mixed.py": source + tests("render", [20]) + tests("lookup", [20])})
    changes = {test["test"]: test["change_seconds"] for test in predict(cli)["tests"]}
    assert 0.2 < changes["test_render20"] < 1
    assert changes["test_lookup20"] < 0.02


def test_a_longer_loop_scales_the_measured_time(cli, dozen):
    source = "def test_loop():\n    for n in range({}):\n        work(n)\n"
    dozen.times["test_loop", "test_loop"] = 0.5
    dozen.commit({"tests/test_loop.py": source.format(1000)})
    dozen.box.write({"tests/test_loop.py": source.format(4000)})
    assert predict(cli)["change_seconds"] == pytest.approx(1.5, abs=0.02)


def test_tests_that_the_command_leaves_out_cost_nothing(cli, dozen):
    dozen.commit({"manual/test_a.py": sleeping_test("a", 5)})
    dozen.box.write({"manual/test_a.py": sleeping_test("a", 9), "manual/test_b.py": sleeping_test("b", 9)})
    forecast = predict(cli)
    assert forecast["change_seconds"] == 0
    assert "no time is counted for manual/test_a.py, manual/test_b.py" in forecast["warnings"][0]


def test_a_commit_is_forecast_without_its_own_or_later_times(cli, dozen):
    before = dozen.total
    commit = dozen.commit({"README.md": "words"}, total=50)
    dozen.commit({"README.md": "more words"}, total=60)
    forecast = predict(cli, commit)
    assert forecast["seconds"] == pytest.approx(before, abs=0.03)
    assert (forecast["measured"], forecast["recorded_commits"]) == (50, 12)


def test_unrecorded_commits_count_in_the_time_and_with_base_in_the_change(cli, dozen):
    dozen.box.git("switch", "-qc", "feature")
    dozen.box.commit({"tests/test_a.py": "import time\n" + sleeping_test("a", 1)})
    forecast = predict(cli)
    assert forecast["change_seconds"] == 0
    assert forecast["seconds"] == pytest.approx(dozen.total + 1, abs=0.04)
    assert "record --last 1" in forecast["warnings"][0]
    assert predict(cli, "--base", "main")["change_seconds"] == pytest.approx(1, abs=0.02)


def test_leaning_on_a_baseline_keeps_a_stated_sleep(cli, box):
    project = SleepingProject(box, noise=0)
    project.grow(1)
    for number in range(7):
        project.commit({"README.md": str(number)})
    box.write({"tests/test_slow.py": "import time\n" + sleeping_test("slow", 0.8)})
    forecast = predict(cli)
    assert forecast["leans_on"] == "previous"
    assert forecast["seconds"] == pytest.approx(forecast["baselines"]["previous"] + 0.8, abs=0.01)
    assert "no better than the previous commit" in cli("commits", "predict").out


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"lib/big.py": "".join(f"def f{n}(a):\n    return a + {n}\n" for n in range(400))}, "far larger"),
        ({"lib/fast.c": "int f() { return 1; }"}, "first c code"),
        ({"lib/core.py": "import torch\n" + LIBRARY}, "first to use torch"),
        ({"requirements.txt": "numpy"}, "requirements.txt cannot be read"),
        ({"lib/core.py": LIBRARY + "def broken(:\n"}, "lib/core.py, line 3: syntax error"),
    ],
)
def test_warnings(cli, dozen, files, warning):
    assert predict(cli)["warnings"] == []
    dozen.box.write(files)
    assert warning in cli("commits", "predict").err


def test_the_cache_changes_nothing_even_when_damaged(cli, dozen):
    dozen.box.write({"tests/test_other.py": "def test_new():\n    assert sum(range(10**6))\n"})
    cold = predict(cli)
    assert predict(cli) == cold
    (dozen.box.root / ".git/perfluence/commits/cache.sqlite").write_text("not a database, by any means")
    assert predict(cli) == cold


def test_a_warm_forecast_parses_only_what_changed(cli, dozen, monkeypatch):
    from perfluence.commits.sources import codebase

    dozen.box.write({"tests/test_other.py": "def test_a(): pass"})
    predict(cli)
    parsed, parse = [], codebase.parse
    monkeypatch.setattr(
        codebase, "parse", lambda source, language: parsed.append(source) or parse(source, language)
    )
    dozen.box.write({"tests/test_other.py": "def test_b(): pass"})
    predict(cli)
    assert parsed == [b"def test_b(): pass"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--staged", "HEAD"], "two different changes"),
        (["nope"], "not a commit"),
        (["HEAD~11"], "no earlier commit"),
        (["--method", "pase"], "Did you mean 'pace'"),
        (["--regressor", "svr"], "--method pace"),
        (["--verify"], "needs the test command"),
        (["--store", "elsewhere"], "commits record --last"),
    ],
)
def test_bad_usage(cli, dozen, arguments, message):
    outcome = cli("commits", "predict", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    ("files", "edited", "verdict"),
    [
        ({}, "lib/tool.py", "same"),
        ({"README.md": "Run tool.py."}, "lib/tool.py", "same"),
        ({"run.sh": "python lib/tool.py"}, "lib/tool.py", "unknown"),
        ({"run.sh": "python main.py", "main.py": "import lib.tool"}, "lib/tool.py", "unknown"),
        ({"META-INF/services/Codec": "p.Fast"}, "p/Fast.java", "unknown"),
        ({"p/Users.java": "package p; @Service class Users { Fast fast; }"}, "p/Fast.java", "unknown"),
        ({}, "jest.config.js", "unknown"),
        ({}, "docs/build.sh", "unknown"),
    ],
)
def test_code_that_no_test_imports_is_untested_unless_something_else_may_run_it(
    cli, dozen, files, edited, verdict
):
    source = "package p; class Fast {{ int f() {{ return {}; }} }}" if edited.endswith("java") else "x = {}\n"
    dozen.commit(files | {edited: source.format(1)})
    dozen.box.write({edited: source.format(2)})
    assert predict(cli)["verdict"] == verdict


def test_its_own_tables_and_pages_are_no_change_until_edited_or_added(cli, dozen):
    def changed():
        return sorted(row["file"] for row in predict(cli)["files"])

    assert cli("commits", "features", "lib", "-o", "features.csv").code == 0
    assert cli("commits", "backtest", "-o", "lib/plot.html").code == 0
    assert (changed(), predict(cli)["verdict"]) == ([], "same")
    assert "features.csv" not in cli("commits", "predict").err
    dozen.box.write({"features.csv": "the,tests,data\n"})
    dozen.box.git("add", "lib/plot.html")
    assert changed() == ["features.csv", "lib/plot.html"]
    assert "the effect of features.csv" in cli("commits", "predict").err
