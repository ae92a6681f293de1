import json
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from perfluence.formats.study import read_study
from perfluence.store import open_store
from tests.measure.executor_suite import ExecutorSuite
from tests.measure.slurm.cluster import ask, running_cluster, why_not
from tests.measure.support import exported, logged, shell_study, wait_until

OPTIONS = "a = [1, 2, 3, 4]\nb = [0, 1]"
VERSIONS = "[versions]\n1 = {}\n2 = {}\n[slurm]\ntasks = 2\n"
# Runs of a = 3 wait for the test's word, so that the test can strike while the study is under way.
GATED = """echo {a} >> log
if [ {a} = 3 ]; then touch held; until [ -e go ]; do sleep 0.05; done; fi
echo value={a}{b}{version}"""
EXPECTED = sorted(f"{a}{b}{version}" for a in "1234" for b in "01" for version in "12" for _ in range(2))


@pytest.fixture(scope="module", autouse=True)
def cluster():
    if why_not():
        pytest.skip(why_not())
    with pytest.MonkeyPatch.context() as monkeypatch, running_cluster(monkeypatch):
        yield


class TestSlurm(ExecutorSuite):
    executor = "slurm"
    settings = "[slurm]\ntasks = 1\n"


def driver():
    command = [sys.executable, "-m", "perfluence", "run", "study.toml", "--executor", "slurm", "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def values(cli):
    return sorted(str(int(float(row["value"]))) for row in exported(cli))


def test_the_table_equals_a_local_one_and_versions_share_a_node(cli):
    rest = VERSIONS.replace("tasks = 2", "tasks = 50")  # over the cluster's array limit
    for name in ("study.toml", "local.toml"):
        shell_study("[ {a}{b} != 21 ] && echo value={a}{b}{version}", OPTIONS, "repeat = 2", rest, name)
    assert [cli("run", "study.toml", "--executor", "slurm").code, cli("run", "local.toml").code] == [3, 3]
    columns = ("a", "b", "version", "repetition", "status", "value")
    tables = [exported(cli, study=name) for name in ("study.toml", "local.toml")]
    assert (
        len({tuple(sorted(tuple(row[column] for column in columns) for row in table)) for table in tables})
        == 1
    )
    nodes = defaultdict(set)
    with open_store(read_study("study.toml").store_path) as store:
        for record in store.records():
            if record.role == "measurement":
                nodes[record.cell.configuration].add(record.node)
    assert sorted(set(map(tuple, nodes.values()))) == [("n1",), ("n2",)]


def test_no_run_is_lost_or_doubled_after_scancel_and_a_killed_driver(cli):
    shell_study(GATED, OPTIONS, "repeat = 2\nwarmup = 0", VERSIONS)
    first = driver()
    wait_until(Path("held").exists)
    victim = ask("squeue", "--noheader", "--array", "--states=RUNNING", "--format=%i")[0]
    ask("scancel", victim)
    while "resubmitting" not in (line := first.stderr.readline()):
        assert line
    wait_until(lambda: any(not job.startswith(victim.split("_")[0]) for job in ask("squeue", "-h", "-o%i")))
    first.kill()
    first.communicate()
    second = driver()
    assert "picking up" in second.stderr.readline()
    Path("go").touch()
    out, _ = second.communicate()
    assert (second.returncode, json.loads(out)["runs"]["reused"]) == (0, len(EXPECTED))
    assert values(cli) == EXPECTED


def test_an_interrupt_cancels_only_its_own_jobs(cli):
    shell_study(GATED, OPTIONS, "repeat = 2\nwarmup = 0", VERSIONS)
    process = driver()
    wait_until(Path("held").exists)
    (stranger,) = ask("sbatch", "--parsable", "--hold", "--wrap", "true")
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    wait_until(lambda: ask("squeue", "--noheader", "--format=%i") == [stranger])
    ask("scancel", stranger)
    assert "3" in logged()


def test_a_slow_node_is_reported(cli):
    script = """mkdir -p up/$SLURMD_NODENAME; until [ $(ls up | wc -l) = 2 ]; do sleep 0.05; done
    echo value=1$(echo $SLURMD_NODENAME | tr -d n)"""
    shell_study(script, rest="[slurm]\ntasks = 2\n")
    assert "differs from that on n1: on n2 by +9 %" in cli("run", "study.toml", "--executor", "slurm").err


def test_check_and_tune_use_the_cluster(cli):
    shell_study("echo value={version}{a}", "a = [1, 2]", rest=VERSIONS.replace("tasks = 2", "tasks = 1"))
    checked = cli(
        "check", "study.toml", "--base", 1, "--head", 2, "--runs", 40, "--executor", "slurm", "--json"
    )
    assert checked.json["verdict"] == "regression"
    assert cli("tune", "study.toml", "--runs", 4, "--executor", "slurm", "--json").json["measured"] == 21


def test_a_refused_job_is_explained(cli):
    shell_study("echo value=1", rest='[slurm]\npartition = "nowhere"\n')
    outcome = cli("run", "study.toml", "--executor", "slurm")
    assert (outcome.code, "partition" in outcome.err, "[slurm]" in outcome.err) == (2, True, True)
    assert "picking up" not in cli("run", "study.toml", "--executor", "slurm").err
