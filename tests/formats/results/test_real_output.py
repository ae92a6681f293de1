"""Files that the tools themselves wrote, less host names and paths. docs/reference/importing.md has the versions."""

import json
from pathlib import Path

import pytest

from perfluence.formats.results.api import import_results
from perfluence.session.api.load import load

REAL = Path(__file__).with_name("real")


@pytest.mark.parametrize(
    ("name", "rows", "options", "metrics"),
    [
        ("hyperfine.json", (6, 0, 0), "n", "time"),
        ("hyperfine-prepare.json", (2, 0, 0), "", "time"),
        ("hyperfine-2.0.json", (4, 0, 0), "n", "time cpu user system memory"),
        ("pytest-benchmark.json", (6, 0, 0), "n", "time"),
        ("pyperf.json", (6, 0, 0), "", "time"),
        ("pyperf-memory.json.gz", (2, 0, 0), "", "memory"),
        ("pyperformance-one.json", (2, 0, 0), "", "time"),
        ("asv", (14, 2, 0), "OMP_NUM_THREADS n", "time b.track_rows"),
        ("google-benchmark.json", (6, 1, 1), "iterations arg1", "time cpu rms i"),
        ("google-agg.json", (6, 2, 2), "iterations arg1", "time cpu rms i"),
        ("jmh.json", (12, 0, 0), "mode n", "time throughput"),
        ("go.txt", (6, 0, 0), "procs n", "time B/op allocs/op MB/s"),
        ("junit.xml", (3, 1, 1), "", "time"),
        ("criterion", (40, 0, 0), "function value", "time bytes_per_second elements_per_second"),
        ("cargo-criterion.json", (40, 0, 0), "function value", "time bytes_per_second elements_per_second"),
    ],
)
def test_it_is_read_whole(name, rows, options, metrics):
    summary = import_results(REAL / name).to_json()
    assert (tuple(summary["rows"].values()), summary["gaps"]) == (rows, [])
    assert set(summary["options"]) == {"benchmark", *options.split()}
    assert {metric["name"] for metric in summary["metrics"]} == set(metrics.split())
    assert len(load(REAL / name)) == rows[0] + rows[1]


def test_hyperfine_2_has_each_run_and_pairs_with_version_1():
    data = import_results({"1": REAL / "hyperfine.json", "2": REAL / "hyperfine-2.0.json"}).data
    assert (data.space["benchmark"].values, len(data.distinct[0])) == (("sleep 0.0{n}",), 2)
    assert [data.values[name][-1] for name in ("time", "memory")] == [0.027553789000000002, 3059712]


def test_hyperfine_2_names_failures_counters_and_later_formats(imported):
    file = json.loads((REAL / "hyperfine-2.0.json").read_text())
    first, second = file["results"]
    first["name"] = "nap"
    first["measurements"][0]["exit_code"] = None
    first["measurements"][1]["instructions"] = {"value": 7}
    second["measurements"] = []
    outcome, rows = imported(file)
    assert [(row["benchmark"], row["status"], row["instructions"]) for row in rows[:2]] == [
        ("nap", "failed", ""),
        ("nap", "ok", "7"),
    ]
    assert "no run of" in outcome.err
    assert "version 3 of hyperfine's" in imported(file | {"schema_version": 3})[0].err
    first["measurements"][1]["time_wall_clock"]["unit"] = "byte"
    assert "results[0].measurements[1].time_wall_clock.unit" in imported(file)[0].err


def test_asv_variables_are_options_and_no_versions(cli):
    data = load(REAL / "asv-env")
    assert (data.versions, data.space["OMP_NUM_THREADS"].values) == (("aaaa1111", "bbbb2222"), (1, 8))
    assert cli("check", REAL / "asv-env").code != 0


def test_go_settings_keep_results_apart():
    assert load(REAL / "go-config-lines.txt").space["toolchain"].values == ("baseline", "experiment")
