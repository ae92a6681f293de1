"""The GitHub action, the GitLab template and the manual's workflow: linted, and run as whole jobs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from perfluence.forge import cache, plan
from perfluence.formats.history import read_entries
from tests.compare.gate.projects import BUILD, BUILT, program
from tests.forge.mock import TOKEN, GitHub, GitLab
from tests.forge.runners import ACTION, ROOT, STEPS, TEMPLATE, run_action, run_template, script_of
from tests.vcs.sandbox import Sandbox

MANUAL = (ROOT / "docs/guides/git-and-ci.md").read_text()
ODD_NAME = "a [b];$(touch executed)"
STUDY = f"{ODD_NAME}/study.toml"


def test_actionlint_accepts_the_action_and_the_scripts(tmp_path):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    project = Sandbox(tmp_path)
    # actionlint reads only workflows, so the action's steps and GitLab's scripts are also put into one.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    scripts = [{"run": script_of(name), "shell": "sh"} for name in TEMPLATE if not name.startswith(".")]
    jobs = {
        "action": {"runs-on": "ubuntu-latest", "steps": STEPS},
        "gitlab": {"runs-on": "ubuntu-latest", "steps": scripts},
    }
    project.write({
        ".github/workflows/manual.yml": re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[0],
        ".github/workflows/steps.yml": yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}),
        ".perfluence-action/action.yml": (ROOT / "action.yml").read_text(),
    })  # fmt: skip
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_no_script_holds_an_expression():
    assert not any("${{" in step.get("run", "") for step in STEPS)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Its build logs itself, and both it and the program note their environment."""
    monkeypatch.setattr(cache, "_VERSION_COMMANDS", ())  # starting Java and Go takes long
    box, spy = Sandbox(tmp_path / "origin"), f"export -p >> {tmp_path}/environment\n"
    box.base = box.commit({
        STUDY: BUILT.replace('["a", "b", "c"]', '["a", "b"]'),
        f"{ODD_NAME}/prog.sh": spy + program(),
        f"{ODD_NAME}/build.sh": f"{spy}{BUILD}echo >> {tmp_path}/builds",
    })  # fmt: skip
    box.git("checkout", "-q", "-b", "topic")
    box.commit({f"{ODD_NAME}/prog.sh": spy + program(corner="cost=20")})
    yield box
    assert not list(tmp_path.rglob("executed"))
    assert all(TOKEN not in path.read_text() for path in tmp_path.glob("environment"))


def fresh_clone(project):
    folder = project.root.with_name("workspace")
    shutil.rmtree(folder, ignore_errors=True)
    return project.clone(folder).root


def builds(project):
    return project.root.with_name("builds").read_text().count("\n")


def test_the_action_on_a_pull_request(project, start):
    forge = start(GitHub)
    event = {"pull_request": {"number": 7, "base": {"sha": project.base}}}
    inputs = {"study": STUDY, "runs": "40", "comment": "true"}
    job = run_action(forge, fresh_clone(project), event, inputs)
    assert (job.code, job.outputs["verdict"], builds(project)) == (1, "regression", 2), job.log
    assert all(Path(job.outputs[name]).is_file() for name in ("json", "markdown", "junit"))
    assert "cache is on and codec = b" in job.summary
    assert job.summary in forge.bodies[0]

    project.commit({f"{ODD_NAME}/prog.sh": program()})
    forge.may_write = False
    job = run_action(forge, fresh_clone(project), event, inputs | {"history": "perf"})
    assert (job.code, job.outputs["verdict"], builds(project)) == (0, "pass", 3), job.log
    assert "::warning::" in job.log
    assert TOKEN not in job.log
    assert not job.outputs["history-page"]


def test_the_action_passes_a_ref_as_data_and_by_default_posts_nothing(project, start):
    forge = start(GitHub)
    inputs = {"study": STUDY, "base": ODD_NAME, "cache": "false"}
    assert run_action(forge, project.root, {"pull_request": {"number": 7}}, inputs).code == 2
    assert not forge.requests
    assert not (forge.folder / "cache").exists()


def test_the_template_on_a_merge_request(project, start):
    forge = start(GitLab)
    variables = {
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": project.base,
        "PERFLUENCE_STUDY": STUDY,
        "PERFLUENCE_RUNS": 40,
        "PERFLUENCE_COMMENT": "true",
        "PERFLUENCE_TOKEN": TOKEN,
    }
    job = run_template(forge, folder := fresh_clone(project), "perfluence-check", **variables)
    assert (job.code, builds(project)) == (1, 2), job.log
    assert "<failure" in (folder / TEMPLATE["perfluence-check"]["artifacts"]["reports"]["junit"]).read_text()
    assert "cache is on and codec = b" in forge.bodies[0]

    project.commit({f"{ODD_NAME}/prog.sh": program()})
    job = run_template(forge, fresh_clone(project), "perfluence-check", **variables)
    assert (job.code, builds(project)) == (0, 3), job.log
    assert TOKEN not in job.log
    (note,) = forge.bodies
    assert "check: pass" in note


def tracked(folder):
    return {entry.head.id for entry in read_entries(folder / "perf", []) if entry.by == "track"}


def test_the_action_tracks_a_push_that_fails_the_gate(project, start):
    forge = start(GitHub)
    bare, slow = forge.make_repository(), project.git("rev-parse", "HEAD")
    project.git("branch", "-M", "main")
    head = project.commit({})
    inputs = {"study": STUDY, "runs": "6", "history": "perf", "history-branch": "data", "comment": "true"}
    job = run_action(forge, folder := fresh_clone(project), {"before": project.base}, inputs)
    assert (job.code, job.outputs["verdict"], tracked(folder)) == (3, "unknown", {slow, head}), job.log
    assert [entry.by for entry in read_entries(folder / "perf", [])] == ["check", "track", "track"]
    assert Path(job.outputs["history-page"]).read_text().startswith("<!doctype html>")
    files = {f"perf/{path.name}" for path in folder.glob("perf/*.json")}
    assert set(bare.git("ls-tree", "-r", "--name-only", "data").split()) == files
    assert not forge.comments
    assert builds(project) == 3

    # The cache alone carries the history, and a force push has removed the commit before.
    project.git("reset", "-q", "--hard", slow)
    new = project.commit({}, "amended")
    inputs |= {"history-branch": ""}
    job = run_action(forge, folder := fresh_clone(project), {"before": head}, inputs)
    assert tracked(folder) == {slow, head, new}, job.log


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"history-branch": "data"}, "needs a history folder"),
        ({"history": ".."}, "no folder inside the project"),
        ({"history": "perf", "history-branch": "a:b"}, "no name for a branch"),
        ({"history": "perf", "history-branch": "main"}, "whose commits it tracks"),
    ],
)
def test_bad_settings_stop_the_action_before_it_measures(start, tmp_path, inputs, cause):
    job = run_action(start(GitHub), tmp_path, {}, inputs)
    assert (job.code, job.log.count("error:")) == (2, 1)
    assert cause in job.log


def test_the_template_tracks_first_later_and_forced_pushes(project, start, monkeypatch):
    monkeypatch.setattr(plan, "MOST_COMMITS", 2)
    forge = start(GitLab)
    forge.make_repository()

    def push(before):
        shutil.rmtree(forge.folder / "cache", ignore_errors=True)  # the branch alone carries the history
        variables = {
            "CI_PIPELINE_SOURCE": "push",
            "CI_COMMIT_BEFORE_SHA": before,
            "PERFLUENCE_STUDY": STUDY,
            "PERFLUENCE_RUNS": 6,
            "PERFLUENCE_HISTORY": "perf",
            "PERFLUENCE_HISTORY_BRANCH": "data",
            "PERFLUENCE_TOKEN": TOKEN,
        }
        job = run_template(forge, folder := fresh_clone(project), "perfluence-track", **variables)
        assert job.code == 0, job.log
        assert (folder / "perfluence-results/index.html").is_file()
        return tracked(folder), "too long" in job.log

    first = project.git("rev-parse", "HEAD")
    assert push("0" * 40) == ({first}, False)
    several = [project.commit({}) for _ in range(3)]
    assert push(first) == ({first, *several[1:]}, True)
    project.git("reset", "-q", "--hard", first)
    forced = [project.commit({}, "rewritten") for _ in range(2)]
    assert push(several[-1]) == ({first, *several[1:], *forced}, False)
