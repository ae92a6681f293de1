"""The commands that `tune`, `check` and `run --dry-run` print, run in a shell."""

import subprocess

import pytest

import perfluence
from perfluence.running.api import dry_run

OPTIONS = 'metric = "cost"\n[options]\nlevel = [3, 5]\n[workloads]\nbig = { rows = "7" }\n'
BENCH = """
import functools
def work(workload, rows, level):
    print(workload, rows, level)
    return {"cost": level}
@functools.cache
def wrapped(workload, rows, level): return work(workload, rows, level)
"""
FUNCTION = OPTIONS + '[run]\nfunction = "bench:work"\n[metrics]\ncost = {}\n'
COST = "[metrics]\ncost = { regex = 'cost (\\d+)' }\n"


def written(folder, text):
    (folder / "bench.py").write_text(BENCH)
    (folder / "conf.in").write_text("cost {level}\nC:\\new\n")
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


def output_of(line, folder):
    return subprocess.check_output(
        ["sh", "-ec", f"export TMPDIR='{folder}'; {line}"], cwd=folder, text=True, timeout=60
    )


@pytest.mark.parametrize("name", ["work", "wrapped"])
def test_a_function_is_called_with_its_workload(tmp_path, name):
    study = written(tmp_path, FUNCTION.replace(":work", f":{name}"))
    for trial, steps in dry_run(study).commands:
        assert "\n" not in steps["run"]
        assert output_of(steps["run"], tmp_path) == f"big 7 {trial.configuration['level']}\n"
    tuned = perfluence.tune(study, runs=6)
    assert output_of(tuned.winner.command, tmp_path) == "big 7 3\n"
    assert str(tuned).startswith("Best cost: 3")


def test_a_function_of_a_commit_is_called_in_its_checkout(tmp_path):
    study = written(tmp_path, FUNCTION + '[versions]\nold = { git = "HEAD" }\n')
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm one"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    (tmp_path / "bench.py").write_text("edited since")
    line = perfluence.tune(study, runs=6).winner.command
    assert 'work(workload="big", rows="7", level=3)' in line
    assert output_of(line, tmp_path) == "big 7 3\n"


@pytest.mark.parametrize(
    "parts",
    [
        '[run]\ncommand = ["cat", "{run.dir}/conf"]\ntemplates = { "conf.in" = "{run.dir}/conf" }\n',
        '[run]\nsetup = ["sh", "-c", "echo cost {level} > {run.dir}/a"]\ncommand = ["cat", "{run.dir}/a"]\n',
        '[build]\ncommand = ["sh", "-c", "echo cost {level} > made"]\n[run]\ncommand = ["cat", "made"]\n',
        '[build]\ncommand = ["cp", "/bin/echo", "{build.dir}"]\n'
        '[run]\ncommand = ["{build.dir}/echo", "cost", "{level}"]\n',
    ],
)
def test_the_winners_command_does_what_its_run_did(tmp_path, parts):
    line = perfluence.tune(written(tmp_path, OPTIONS + parts + COST), runs=6).winner.command
    (tmp_path / "made").write_text("by another configuration")
    assert "\n" not in line
    assert output_of(line, tmp_path) == "cost 3\n" + "C:\\new\n" * ("templates" in parts)
