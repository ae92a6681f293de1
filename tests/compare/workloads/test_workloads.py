import itertools

import numpy as np
import pytest

from perfluence.compare.workloads import picking
from tests.compare.changes.planting import write_table

# The configurations that get slower on each workload, in the second version and again in the third.
SLOWER = {"read_a": {0, 1, 2}, "read_b": {0, 1, 2, 3}, "write_a": {5, 6, 7}, "write_b": {5, 6}}


@pytest.fixture
def table(tmp_path):
    rows = [
        (n, version, name, (at + 1) * factor * (2**version if n in slower else 1))
        for at, (name, slower) in enumerate(SLOWER.items())
        for n in range(9)
        for version in range(3)
        for factor in (0.99, 1.01)
    ]
    return write_table(tmp_path / "t.csv", "n,version,workload,time", rows)


def test_clusters_and_the_pick(cli, table):
    result = cli("workloads", table, "--pick", 2, "--json").json
    assert result["clusters"] == [["read_a", "read_b"], ["write_a", "write_b"]]
    assert (result["picked"], result["covered"], result["changes"]) == (["read_b", "write_a"], 14, 14)
    assert (result["held_out"], result["observations"]) == (1, 24)
    shown = {each["configuration"]["n"]: each["workloads"] for each in result["sightings"]}
    assert shown == {n: [name for name in SLOWER if n in SLOWER[name]] for n in set().union(*SLOWER.values())}
    assert "2 of 4 workloads reveals 14 of 14 changes" in cli("workloads", table).out


def test_the_dissertations_two_ways(cli, table):
    assert cli("workloads", table, "--strategy", "clusters", "--json").json["picked"] == ["read_b", "write_a"]
    preselected = cli("workloads", table, "--strategy", "preselect", "--version", 0, "--json").json
    assert preselected["picked"] == ["write_b", "read_b"]


def test_preselection_passes_over_workloads_that_too_few_finish(cli, tmp_path):
    times = {"a/1": (1, 2, 3), "a/2": (5, 6, 99), "a/3": (9, 99, 99), "b/1": (99, 99, 1)}
    rows = [(n, name, time) for name, own in times.items() for n, time in enumerate(own)]
    path = write_table(tmp_path / "t.csv", "n,workload,time", rows)
    flags = "--strategy", "preselect", "--timeout-value", 99, "--options", "n"
    assert cli("workloads", path, *flags, "--json").json["picked"] == ["a/2"]
    assert cli("workloads", path, *flags, "--group", "(").code == 2


def test_one_workload_is_refused(cli, table):
    outcome = cli("workloads", table, "--workload", "read_a")
    assert (outcome.code, "fewer than two workloads" in outcome.err) == (2, True)


@pytest.mark.parametrize("seed", range(10))
def test_cover_and_chance_against_brute_force(seed):
    shows = np.random.default_rng(seed).random((40, 8)) < 0.25
    counts = [shows[:, some].any(axis=1).sum() for some in itertools.combinations(range(8), 3)]
    assert shows[:, picking.best_cover(shows, 3)].any(axis=1).sum() >= max(counts) - 1
    assert picking.expected_share(shows, 3) == pytest.approx(np.mean(counts) / 40)


def test_the_silhouette_is_scikit_learns():
    from sklearn.metrics import silhouette_score

    profiles = np.random.default_rng(0).integers(-1, 2, (12, 30)).astype(float)
    labels, width = picking.best_clusters(profiles, picking.dendrogram(profiles))
    assert width == pytest.approx(silhouette_score(profiles, labels, metric="manhattan"))
