import sys

import pytest

from perfluence.commits import verify
from perfluence.commits.project import store_of
from perfluence.commits.recording.records import Suite, SuiteRun
from perfluence.commits.recording.runners import Selection, only, with_reports
from perfluence.commits.sources.locate import Location
from perfluence.data.run import Status
from tests.commits.projects import sleeping_test


@pytest.fixture
def runs(dozen, monkeypatch):
    """Stands in for the runner: a run takes 1 s, and 2 s more if the library has become slow."""
    store_of(dozen.box.repository, None).select_suite(Suite((sys.executable, "-m", "pytest", "-q", "tests")))
    log = []

    def run_tests(command, suite, repo, root, timeout):
        library = (root / "lib/core.py").read_text()
        log.append(("after" if "changed" in library else "before", command[4:]))
        if "broken" in library:
            return SuiteRun(Status.FAILED, reason="the command exited with code 1")
        return SuiteRun(Status.OK, 3.0 if "slow" in library else 1.0)

    monkeypatch.setattr(verify, "run_tests", run_tests)
    return log


def test_the_tests_at_risk_are_measured_in_turns_and_replace_the_guess(cli, dozen, runs):
    dozen.box.stage({"lib/core.py": "def double(x):\n    return changed_to_slow(x)\n"})
    result = cli("commits", "predict", "--staged", "--verify", "--json").json
    assert [side for side, _ in runs] == ["before", "after", "after", "before", "before", "after"]
    assert {tuple(selected) for _, selected in runs} == {("tests/test_core.py",)}
    assert (result["verified"], result["change_seconds"], result["verification"]["forecast_change"]) == (
        True,
        2,
        0,
    )
    assert result["seconds"] == pytest.approx(dozen.total + 2, abs=0.03)


def test_a_new_test_is_compared_with_the_bare_start_up(cli, dozen, runs):
    dozen.box.write({"tests/test_new.py": sleeping_test("new", 1)})
    cli("commits", "predict", "--verify")
    control = "tests/test_other.py::test_other"
    assert [selected for _, selected in runs[:2]] == [
        [control, "--collect-only"],
        ["tests/test_new.py::test_new"],
    ]
    store_of(dozen.box.repository, None).select_suite(Suite(("env", "A=1", "B=2", "true", "{tests}")))
    cli("commits", "predict", "--verify")
    assert [selected for _, selected in runs[6:8]] == [
        ["tests/test_other.py"],
        ["tests/test_new.py", "tests/test_other.py"],
    ]


def test_nothing_runs_for_a_comment(cli, dozen, runs):
    dozen.box.write({"tests/test_core.py": dozen.core_tests + "# note\n"})
    assert cli("commits", "predict", "--verify", "--json").json["verified"]
    assert runs == []


def test_a_failing_test_is_no_result(cli, dozen, runs):
    dozen.box.write({"lib/core.py": "changed = broken"})
    outcome = cli("commits", "predict", "--verify")
    assert outcome.code == 3
    assert "Not verified: after the change, the command exited with code 1" in outcome.out


def test_with_real_runs(cli, box, tmp_path):
    log = tmp_path / "log"
    box.commit({"tests/test_a.py": "def test_a(): 1", "tests/test_b.py": "def test_b(): 1"})
    cli(
        "commits", "record", "--last", 1, "--", "sh", "-c", f"cat /dev/null \"$@\" >> '{log}'", "-", "{tests}"
    )
    box.stage({"tests/test_a.py": "def test_a(): 2"})
    box.write({"tests/test_a.py": "def test_a(): 9"})
    assert cli("commits", "predict", "--staged", "--verify").code == 0
    assert log.read_text().replace("def test_a(): ", "") == "122112"


@pytest.mark.parametrize(
    ("command", "test", "expected"),
    [
        (
            "pytest tests --cov src",
            ("tests/t.py", "TestA.test_b"),
            "pytest --cov src tests/t.py::TestA::test_b",
        ),
        ("pytest", ("tests/t.py", "Mixin.test_b"), "pytest tests/t.py"),
        (
            "python -m unittest discover -s tests",
            ("tests/t.py", ""),
            "python -m unittest discover -s tests -k *t.*",
        ),
        (
            "./mvnw test",
            ("a/FooTest.java", "FooTest.x"),
            "./mvnw test -Dtest=FooTest -Dsurefire.failIfNoSpecifiedTests=false",
        ),
        ("gradle test -q", ("a/FooTest.java", ""), "gradle test --tests FooTest -q"),
        ("go test ./...", ("a/b/x_test.go", "TestX"), "go test -count=1 ./a/b"),
        ("npx jest src", ("src/a.test.js", "a title"), "npx jest src/a.test.js"),
        ("run {tests} -v", ("-odd.py", ""), "run ./-odd.py -v"),
        ("make pytest", ("tests/t.py", ""), None),
    ],
)
def test_asking_a_runner_for_some_tests(command, test, expected):
    narrowed = only(Selection(command.split(), [Location(*test)], {"tests", "src"}))
    assert narrowed == (expected and expected.split())


@pytest.mark.parametrize(
    ("command", "extended", "pattern"),
    [
        ("uv run pytest -q", "uv run pytest --junitxml=.perfluence-report.xml -q", ".perfluence-report.xml"),
        ("pytest --junitxml r.xml", None, "r.xml"),
        ("mvn test", None, "**/surefire-reports/TEST-*.xml"),
        ("tox -e pytest", None, None),
    ],
)
def test_known_runners_report_single_tests_unasked(command, extended, pattern):
    assert with_reports(command.split()) == ((extended or command).split(), pattern)
