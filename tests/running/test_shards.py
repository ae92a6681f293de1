import numpy as np
import pytest

from perfluence.measure.health import slow_nodes, unlike_nodes
from tests.measure.support import exported, shell_study, write


def table(cli, study):
    return sorted(
        (row["a"], row["version"], row["repetition"], row["value"]) for row in exported(cli, study=study)
    )


def test_merged_shards_give_the_table_of_one_machine(cli):
    for folder in ("whole", "one", "two", "joined"):
        shell_study(
            "echo value={a}{version}",
            "a = [1, 2, 3, 4, 5]",
            "repeat = 2",
            "[versions]\n1 = {}\n2 = {}",
            f"{folder}/study.toml",
        )
    cli("run", "whole/study.toml")
    counts = [
        cli("run", f"{name}/study.toml", "--shard", shard, "--json").json["runs"]["ok"]
        for name, shard in (("one", "1/2"), ("two", "2/2"))
    ]
    assert counts == [12, 8]
    assert "Added 12 runs and 6 warm-ups" in cli("merge", "joined/study.toml", "one", "one").out
    assert cli("merge", "joined/study.toml", "two/.perfluence/study.sqlite", "--json").json["rows"] == 20
    assert cli("merge", "joined/study.toml", "one/study.toml", "joined", "--json").json["added"] == 0
    assert table(cli, "joined/study.toml") == table(cli, "whole/study.toml")
    assert cli("run", "joined/study.toml", "--json").json["runs"] == {
        "ok": 0,
        "failed": 0,
        "timeout": 0,
        "reused": 20,
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "study.toml", "--shard", "0/2"], "I from 1 to N"),
        (["run", "study.toml", "--shard", "1/9"], "fewer shards"),
        (["run", "study.toml", "--shard", "1/2", "--budget", "1m"], "--shard"),
        (["merge", "study.toml", "elsewhere"], "no store"),
        (["merge", "study.toml", "copies"], "name the files themselves: copies/one.sqlite."),
    ],
)
def test_mistakes(cli, arguments, words):
    shell_study("echo value=1")
    write("copies/one.sqlite", "")
    outcome = cli(*arguments)
    assert (outcome.code, words in outcome.err) == (2, True)


def test_noise_is_no_slow_node_but_a_tenth_is():
    rng, nodes, cell = (
        np.random.default_rng(0),
        [name for name in "abcd" for _ in range(3)],
        np.zeros(12, int),
    )
    alarms = sum(slow_nodes(rng.normal(1, 0.02, 12), cell, nodes, "time") is not None for _ in range(100))
    assert alarms <= 5
    slower = rng.normal(1, 0.005, 12) * np.repeat([1, 1, 1.1, 1], 3)
    assert "on c by +10 %" in slow_nodes(slower, cell, nodes, "time").text


def test_unlike_hardware_is_named():
    machines = [
        {"name": name, "processor": kind, "cpus": "8"} for name, kind in (("a", "X"), ("b", "X"), ("c", "Y"))
    ]
    assert unlike_nodes(machines[:2]) is None
    assert "a, b (X, 8 CPUs); c (Y, 8 CPUs)" in unlike_nodes(machines).text
