"""A commit is never measured by the working tree's code in silence."""

import py_compile

import pytest

from tests.measure.support import VALUE, exported, write
from tests.vcs.sandbox import Sandbox

CHECKOUT_ON_PATH = 'env = { PYTHONPATH = "{version.dir}" }'


def package(value):
    return {"pkg/__init__.py": f"VALUE = {value}\ndef f(a): return {{'value': VALUE}}\n"}


@pytest.fixture
def box(cli, tmp_path):
    box = Sandbox(tmp_path)
    show = "import pkg; print(f'value={pkg.VALUE}')"
    for value in (1, 2):
        box.commit({**package(value), "pkg/__main__.py": show, "bench.py": show, "tools/bench.py": show})
        box.git("tag", f"v{value}")
    box.write(package(9))
    return box


def study(run, metrics=VALUE):
    versions = '[versions]\nv1 = { git = "v1" }\nv2 = { git = "v2" }'
    write("study.toml", f"[options]\na = [1]\n{versions}\n[run]\nrepeat = 1\nwarmup = 0\n{run}\n{metrics}")


def values(cli):
    return {row["version"]: float(row["value"]) for row in exported(cli)}


@pytest.mark.parametrize(
    ("run", "remedy"),
    [
        ('command = ["{python}", "-m", "pkg"]', "{version.dir}"),
        ('command = ["{python}", "bench.py", "--label={version}"]', "{version.dir}"),
        ('command = ["{python}", "-m", "pkg"]\n' + CHECKOUT_ON_PATH, "PYTHONSAFEPATH"),
        ('command = ["{python}", "bench.py"]\n' + CHECKOUT_ON_PATH, "PYTHONSAFEPATH"),
        ('command = ["{python}", "-c", "import pkg"]\n' + CHECKOUT_ON_PATH, "PYTHONSAFEPATH"),
    ],
)
def test_what_surely_measures_the_working_tree_is_refused(box, measure, run, remedy):
    study(run)
    outcome = measure()
    assert (outcome.code, remedy in outcome.err) == (2, True)


@pytest.mark.parametrize(
    "run",
    [
        'command = ["{python}", "-m", "pkg"]\nenv = { PYTHONPATH = "{version.dir}", PYTHONSAFEPATH = "1" }',
        'command = ["{python}", "-S", "-P", "-m", "pkg"]\n' + CHECKOUT_ON_PATH,
        'command = ["{python}", "tools/bench.py"]\n' + CHECKOUT_ON_PATH,
        'command = ["{python}", "{version.dir}/bench.py"]',
    ],
)
def test_what_reaches_the_commit_is_measured_without_a_note(box, measure, cli, run):
    study(run)
    assert "working tree" not in measure().err
    assert values(cli) == {"v1": 1, "v2": 2}


def test_code_from_the_working_tree_beside_the_checkout_is_said(box, measure, cli):
    study('command = ["{python}", "bench.py", "{version.dir}"]')
    assert sum("working tree's pkg/__init__.py" in note for note in measure().json["notes"]) == 1
    checked = cli("check", "study.toml", "--base", "v1", "--head", "v2", "--runs", "4")
    assert checked.err.count("working tree's pkg/__init__.py") == 1


def test_work_in_the_tree_leaves_a_function_s_runs_of_commits_current(box, measure, cli):
    study('function = "pkg:f"', metrics="")
    assert "working tree" not in measure().err
    box.write(package(10))
    assert measure().json["runs"] == {"ok": 0, "failed": 0, "timeout": 0, "reused": 2}
    assert values(cli) == {"v1": 1, "v2": 2}


def test_a_function_that_no_commit_has_is_said_to_be_the_installed_one(box, cli):
    study('function = "builtins:dict"', metrics="")
    assert "the installed one is measured" in cli("run", "study.toml", "--dry-run").err


def test_a_function_s_working_tree_gains_nothing_by_its_compiled_modules(box, cli):
    """A checkout has none. This one is never checked against its source, so its use would show."""
    box.commit(
        {"lazy.py": "VALUE = 1\n", "job.py": "def f(a):\n    import lazy\n    return {'value': lazy.VALUE}\n"}
    )
    write(
        "study.toml", 'metric = "value"\n[options]\na = [1]\n[run]\nfunction = "job:f"\n[metrics]\nvalue = {}'
    )
    py_compile.compile("lazy.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    write("lazy.py", "VALUE = 2\n")
    checked = cli("check", "study.toml", "--base", "HEAD", "--runs", "30", "--json")
    assert [finding["change"] for finding in checked.json["findings"]] == [pytest.approx(1)]


@pytest.mark.parametrize("flags", ["", '"-P", '])
def test_a_tool_that_would_import_the_working_tree_is_said(box, measure, cli, flags):
    command = f'["{{python}}", {flags}"-m", "cProfile", "-o", "/dev/null", "{{version.dir}}/tools/bench.py"]'
    study(f"command = {command}\n{CHECKOUT_ON_PATH}")
    is_said = "may import the working tree's pkg/__init__.py" in measure().err
    assert (is_said, values(cli)) == ((False, {"v1": 1, "v2": 2}) if flags else (True, {"v1": 9, "v2": 9}))
