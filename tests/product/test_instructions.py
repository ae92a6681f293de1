"""Every command on the metric `instructions`, with a real meter and a loop of a known length."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import perfluence
from perfluence.data.record import MAIN_PURPOSE
from perfluence.measure.meters.counters import counter
from perfluence.store import open_store
from tests.vcs.sandbox import Sandbox

SOURCE = """
#include <stdlib.h>
int main(int count, char **words) {
    long rounds = 200000 * atol(words[1]);
    if (atol(words[1]) == 2 && atol(words[2])) rounds += rounds / 100 * PERCENT;
    for (volatile long round = 0; round < rounds; round++) {}
    return 0;
}
"""
STUDY = """
[options]
size = [1, 2]
flag = [0, 1]
[run]
command = ["./loop", "{size}", "{flag}"]
"""
BUILT = (
    STUDY.replace("./loop", "{build.dir}/loop")
    + '[build]\ncommand = ["cc", "-o", "{build.dir}/loop", "loop.c"]\n'
)
COUNTS = ("--metric", "instructions")


@pytest.fixture
def study(cli):
    Path("loop.c").write_text(SOURCE)
    subprocess.run(["cc", "-DPERCENT=0", "-o", "loop", "loop.c"], check=True)
    Path("study.toml").write_text(STUDY)


def test_run_counts_each_case_and_keeps_the_counts_beside_the_times(cli, study, measure):
    assert measure().json["runs"]["ok"] == 12
    refused = cli("learn", "study.toml", *COUNTS)
    assert (refused.code, "run study.toml --metric instructions" in refused.err) == (2, True)
    assert (measure(*COUNTS).json["runs"]["ok"], measure(*COUNTS).json["runs"]["ok"]) == (8, 0)
    data = perfluence.load("study.toml", metric="instructions")
    small, large = (data.values["instructions"][data.codes[:, 0] == code] for code in (0, 1))
    assert (len(data), np.ptp(small) < 1000) == (8, True)
    assert (large.mean() - small.mean()) / 200000 == pytest.approx(
        round((large[0] - small[0]) / 200000), abs=0.01
    )
    assert np.isfinite(perfluence.load("study.toml").values["time"]).sum() == 20


def test_stale_counts_are_offered_to_a_model(cli, study, measure):
    measure(*COUNTS)
    subprocess.run(["cc", "-DPERCENT=5", "-o", "loop", "loop.c"], check=True)
    measure(*COUNTS, "-n", "1")
    (stale,) = perfluence.load("study.toml", metric="instructions").earlier
    assert np.isfinite(stale.data.values["instructions"]).sum() == 8


def test_counts_of_another_meter_are_left_out(cli, study, measure):
    measure(*COUNTS)
    with open_store(Path(".perfluence/study.sqlite"), write=True) as store:
        store._connection.execute(
            "UPDATE runs SET metrics = replace(metrics, ?, 'another')", (counter().name,)
        )
        store._connection.commit()
        assert "instructions by another" in store.columns((MAIN_PURPOSE,)).metrics
    assert measure(*COUNTS).json["runs"] == {"ok": 8, "failed": 0, "timeout": 0, "reused": 0}
    data = perfluence.load("study.toml")
    assert [metric.name for metric in data.metrics] == ["time", "cpu", "memory", "instructions"]
    assert np.isfinite(data.values["instructions"]).sum() == 8


def test_a_metric_of_the_users_with_that_name_stays_theirs(cli, measure):
    own = "[metrics]\ninstructions = { regex = '(\\d+)' }"
    Path("study.toml").write_text(STUDY.replace("./loop", "echo").replace(', "{flag}"', ', "x{flag}x"') + own)
    measure(*COUNTS)
    assert set(perfluence.load("study.toml").values["instructions"]) == {0, 1}


def test_tune_says_what_counts_cannot_see(cli, study):
    answer = cli("tune", "study.toml", *COUNTS, "--runs", 8, "--json").json
    assert (answer["configuration"]["size"], "do not see waiting" in " ".join(answer["notes"])) == (1, True)


def test_check_and_bisect_find_a_small_slowdown_and_reuse_their_counts(cli, tmp_path):
    box = Sandbox(tmp_path / "project")
    sources = (SOURCE.replace("PERCENT", str(percent)) for percent in (0, 1, 6, 6))
    ids = [
        box.commit({"study.toml": BUILT, "loop.c": text, "news": str(at)}) for at, text in enumerate(sources)
    ]
    flags = ("project/study.toml", *COUNTS, "--threshold", "2%", "--json")
    assert cli("check", *flags, "--base", ids[0], "--head", ids[1]).json["verdict"] == "pass"
    answer = cli("check", *flags, "--base", ids[0], "--head", ids[2]).json
    (finding,) = answer["findings"]
    assert (finding["when"], 0.05 < finding["change"] < 0.06) == ({"size": [2], "flag": [1]}, True)
    assert "came from the store" in answer["basis"][0]
    assert cli("bisect", *flags, "--good", ids[0]).json["commit"] == ids[2]
