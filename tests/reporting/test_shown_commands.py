"""The commands on the page, run in a shell: each does what the measured run did."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from perfluence.core.metric import TIME
from perfluence.data.dataset import Dataset
from perfluence.formats.study import read_study
from perfluence.measure.catalogue import Catalogue
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.analysis.commands import script_for
from perfluence.reporting.page import render
from perfluence.starting.api import init
from tests.reporting.samples import every_configuration
from tests.reporting.test_what_if import outcomes

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")

OPTIONS = """
[options]
crc = { flag = "--crc", off = "--no-crc" }
name = ["it's", "$HOME {crc} é*"]
level = { values = [1, 3], when = "crc", arg = ["-l", "{}"] }
[workloads]
"big one" = { input = "a file.txt" }
"""
COMMAND = (
    OPTIONS
    + """
[versions]
v2 = { dir = "v 2" }
[build]
command = ["cp", "tool", "{study.dir}/a file.txt", "{build.dir}"]
[run]
command = ["{build.dir}/tool", "{run.dir}", "{options}", "<{options}>", "{name}", "{{x}}", "~/x"]
env = { LABEL = "{name} {workload}", LEVEL = "{level}" }
setup = ["sh", "-c", 'echo "$LABEL" > {run.dir}/ready']
templates = { "conf.in" = "{run.dir}/etc/conf" }
stdin = "{workload.input}"
"""
)
FILES = {
    "v 2/tool": '#!/bin/sh\ncat "$1/ready" "$1/etc/conf" -; shift; printf "%s|" "$@"',
    "a file.txt": "input\n",
    "conf.in": "level={level}\n100% {name}\n",
    "v 2/bench.py": """
import functools, os
def work(workload, level, crc, name="?"): print(os.environ["LABEL"], workload, level, crc, name)
@functools.cache
def wrapped(*, workload, level, crc, name): work(workload, level, crc, name)
async def later(workload, crc, name, level=None): work(workload, level, crc, name)
""",
}
FUNCTION = (
    OPTIONS + '[versions]\nv2 = { dir = "v 2" }\n[run]\nfunction = "bench:work"\nenv = { LABEL = "x y" }\n'
)


def study_in(folder, text):
    for name, content in {**FILES, "study.toml": text}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
        (folder / name).chmod(0o755)
    return read_study(folder / "study.toml")


def first_recipe(study):
    return Catalogue(study).recipe(None, study.workloads[0].name if study.workloads else None)


def output_of(script, folder):
    """In a copy of the folder, as a reader has it."""
    assert str(folder) not in script and sys.executable not in script
    copy = shutil.copytree(folder, folder.with_name("a copy"), dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "TMPDIR": str(folder.parent), "HOME": "/home/reader"}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=copy, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


def in_the_panel(open_page, study):
    """Each configuration with its script, which must be the one that Python writes."""
    codes = every_configuration(study.space)
    labels = {"workloads": ["big one"], "versions": ["v2"]}
    analysis = analyse(Dataset.of(study.space, codes, {TIME: np.ones(len(codes))}, **labels), study=study)
    shown = [one["command"] for one in outcomes(open_page(render(analysis)), study.space, codes)]
    configurations, recipe = study.space.decode(codes), first_recipe(study)
    assert shown == [script_for(recipe, one) for one in configurations]
    assert analysis.commands["big one"].best["time"] in shown
    return list(zip(configurations, shown, strict=True))


def test_a_build_a_setup_a_template_the_environment_and_stdin(open_page, tmp_path):
    study = study_in(tmp_path / "study", COMMAND)
    for values, script in in_the_panel(open_page, study):
        name, level = values["name"], values["level"]
        flags = ["--crc", "-l", str(level)] if values["crc"] else ["--no-crc"]
        arguments = "|".join([*flags, f"<{' '.join(flags)}>", name, "{x}", "/home/reader/x"])
        conf = f"level=-l {level}\n" * values["crc"] + f"100% {name}\n"
        assert output_of(script, study.folder) == f"{name} big one\n{conf}input\n{arguments}|"


def test_a_function_gets_its_workload_and_environment(open_page, tmp_path):
    study = study_in(tmp_path / "study", FUNCTION)
    for values, script in in_the_panel(open_page, study)[::5]:
        assert 'work(workload="big one", crc=' in script
        expected = f"x y big one {values['level']} {bool(values['crc'])} {values['name']}\n"
        assert output_of(script, study.folder) == expected


@pytest.mark.parametrize("name", ["wrapped", "later"])
def test_a_decorated_function_and_a_coroutine(tmp_path, name):
    study = study_in(tmp_path / "study", FUNCTION.replace(":work", f":{name}"))
    script = script_for(first_recipe(study), {"crc": 0, "name": "it's", "level": None})
    assert output_of(script, study.folder) == "x y big one None False it's\n"


def test_a_function_from_a_notebook_is_a_python_call(tmp_path):
    def work(workload, level, **others):
        return workload, level, others

    study = study_in(tmp_path, FUNCTION)
    study = replace(study, run=replace(study.run, function=work))
    script = script_for(first_recipe(study), {"crc": 0, "name": "it's", "level": None})
    assert script == 'work(workload="big one", crc=False, name="it\'s", level=None)'


def test_the_demo(tmp_path):
    init(tmp_path / "demo", example="sqlite")
    study = read_study(tmp_path / "demo/study.toml")
    script = script_for(first_recipe(study), study.space.decode(study.space.default_codes())[0])
    count = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('SELECT count(*) FROM orders'))"
    # The workload `write` adds 600 orders to 30,000.
    assert output_of(f'{script}\npython3 -c "{count}" "$run_dir/shop.db"', study.folder) == "(30600,)\n"


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_a_commit_and_a_service(tmp_path):
    text = """
[options]
size = [7]
[versions]
old = { git = "HEAD" }
[service]
command = ["sh", "-c", "cd {service.dir}; cp {version.dir}/conf.in a; mv a up; exec sleep 60"]
ready = ["test", "-e", "{service.dir}/up"]
[run]
command = ["head", "-c{size}", "{service.dir}/up"]
"""
    study = study_in(tmp_path / "study", text)
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm one"):
        subprocess.run(["git", *words.split()], cwd=study.folder, check=True)
    (study.folder / "conf.in").write_text("edited since")
    assert output_of(script_for(first_recipe(study), {"size": 7}), study.folder) == "level={"
