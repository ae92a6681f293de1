"""The search through history, against planted culprits."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from perfluence.compare.bisect.candidates import Candidates
from perfluence.compare.bisect.wording import lines
from perfluence.vcs import Commit
from tests.compare.gate import simulation as sim
from tests.compare.gate.simulation import Program, bisect, failing_in, linear_history, since, slower_from

WHEN = {"cache": [1], "codec": ["zstd"]}
HISTORY = linear_history(32)


def ids(result):
    return [commit.id for commit in result.range]


@pytest.mark.parametrize("culprit", [1, 11, 20, 32])
def test_the_commit_the_options_and_the_size_are_found_past_broken_commits(culprit):
    factors = slower_from(since(culprit), WHEN, 0.15), failing_in({"c16", "c17"})
    result = bisect(Program(*factors, seed=culprit, machine=sim.drifting), HISTORY)
    assert result.commit == f"c{culprit}"
    assert [(f.when, f.change) for f in result.findings] == [(WHEN, pytest.approx(0.15, abs=0.04))]
    assert "c16" in result.skipped or "c17" in result.skipped


def test_history_is_searched_only_with_configurations_that_show_the_slowdown():
    program = Program(slower_from(since(9), WHEN, 0.2))
    bisect(program, HISTORY)
    between = [trial for trial in program.trials if trial.version not in ("base", "c32")]
    assert between
    assert all(sim.meets(WHEN, trial.configuration) for trial in between)


def test_broken_commits_next_to_the_culprit_give_a_range():
    result = bisect(Program(slower_from(since(10), WHEN, 0.2), failing_in({"c9", "c10"})), HISTORY)
    assert (result.commit, ids(result)) == (None, ["c9", "c10", "c11"])
    assert result.findings[0].when == WHEN


def test_a_slow_creep_blames_nobody():
    def creep(trial):
        return 1.0 if trial.version == "base" else 1.007 ** int(trial.version[1:])

    result = bisect(Program(creep, noise=0), HISTORY)
    assert result.commit is None
    assert "built up" in result.reason


def test_of_two_equal_steps_one_is_blamed_for_its_own_part():
    result = bisect(Program(slower_from(since(8), WHEN, 0.15), slower_from(since(25), WHEN, 0.15)), HISTORY)
    assert result.commit in ("c8", "c25")
    assert result.findings[0].change == pytest.approx(0.15, abs=0.04)


def test_a_slowdown_from_another_commit_is_kept_apart():
    other = {"mmap": [0], "sync": [1]}
    result = bisect(
        Program(slower_from(since(8), WHEN, 0.4), slower_from(since(25), other, 0.15), noise=0.01), HISTORY
    )
    assert (result.commit, [f.when for f in result.findings]) == ("c8", [WHEN])
    assert [finding.when for finding in result.others] == [other]


def test_a_new_failure_is_bisected_too():
    result = bisect(Program(failing_in(since(13), WHEN)), HISTORY)
    assert (result.commit, result.findings[0].kind, result.findings[0].when) == ("c13", "newly-failing", WHEN)


def test_without_a_regression_there_is_no_commit():
    result = bisect(Program(), HISTORY)
    assert (result.commit, result.range, result.findings) == (None, (), ())


MERGED = [
    Commit(name, tuple(parents), name, "")
    for name, *parents in map(
        str.split, ["top merge", "merge m2 s3", "s3 s2", "s2 s1", "s1 m1", "m2 m1", "m1 base"]
    )
]


@pytest.mark.parametrize(
    "descendants", ["s2 s3 merge top", "m2 merge top", "merge top", "m1 m2 s1 s2 s3 merge top"]
)
def test_merges(descendants):
    result = bisect(Program(slower_from(descendants.split(), WHEN, 0.2)), MERGED)
    assert result.commit == descendants.split()[0]


def test_each_step_halves_a_long_history():
    for culprit in (1, 333, 500):
        candidates, steps = Candidates(linear_history(500)), 0
        while commit := candidates.next_to_try():
            (candidates.mark_bad if int(commit[1:]) >= culprit else candidates.mark_good)(commit)
            steps += 1
        assert ([commit.id for commit in candidates.left], steps <= 9) == ([f"c{culprit}"], True)


def test_a_second_call_goes_on_where_the_budget_ended():
    program, store = Program(slower_from(since(11), {"crc": [1]}, 0.2)), defaultdict(list)

    def measure(trials):
        runs = program(trials)
        for run in runs:
            store[run.trial].append(run)
        return runs

    def attempt():
        return bisect(measure, HISTORY, runs=70, stored=lambda trials: [list(store[t]) for t in trials])

    first = attempt()
    assert (first.commit, "c11" in ids(first), first.runs <= 70) == (None, True, True)
    assert "budget" in first.reason
    second = attempt()
    assert (second.commit, second.reused > 55) == ("c11", True)
    third = attempt()
    assert (third.commit, third.runs) == ("c11", 0)


@pytest.mark.parametrize("seed", range(6))
def test_the_commit_that_brought_failures_now_and_then_is_found(seed):
    rng, bad = np.random.default_rng(seed), sim.since(3 + 5 * seed)

    def crashing(trial):
        return None if trial.version in bad and trial.configuration["crc"] and rng.random() < 0.5 else 1.0

    result = sim.bisect(sim.Program(crashing, seed=seed), sim.linear_history(32), seed=seed)
    assert (result.commit, result.findings[0].kind) == (f"c{3 + 5 * seed}", "failing-more")


@pytest.mark.parametrize("when", [WHEN, {}])
def test_a_breakage_that_was_mended_is_not_blamed_for_a_later_failure(when):
    result = bisect(Program(failing_in(since(10, 20)), failing_in(since(27), when)), HISTORY)
    assert result.commit == "c27"


@pytest.mark.parametrize("when", [{"crc": [1]}, {}])
def test_a_breakage_that_was_mended_is_not_blamed_for_failures_now_and_then(when):
    rng, failing = np.random.default_rng(0), failing_in(since(27), when)
    program = Program(failing_in(since(14, 18)), lambda trial: failing(trial) if rng.random() < 0.5 else 1.0)
    assert bisect(program, HISTORY).commit == "c27"


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("reverted", [1.0, 0.5, 0.17])
def test_a_slowdown_that_was_reverted_is_not_blamed_for_a_later_one(reverted, noise):
    factors = slower_from(since(10, 25), WHEN, reverted), slower_from(since(27), WHEN, 0.3)
    result = bisect(Program(*factors, noise=noise), HISTORY)
    assert (result.commit, result.findings[0].change) == ("c27", pytest.approx(0.3, abs=0.04))


@pytest.mark.parametrize("reverted", [1.0, 0.2])
def test_a_revert_after_the_culprit_gives_a_range_that_holds_it(reverted):
    factors = slower_from(since(10, 25), WHEN, reverted), slower_from(since(20), WHEN, 0.3)
    result = bisect(Program(*factors, noise=0.01), HISTORY)
    assert (result.commit, "c20" in ids(result), "took back" in result.reason) == (None, True, True)


@pytest.mark.parametrize(
    ("first", "second", "commit", "advice"), [(0.6, 0.9, "c25", "--bad c24"), (0.9, 0.6, "c8", "--good c8")]
)
def test_the_other_of_two_steps_is_not_left_out(first, second, commit, advice):
    factors = slower_from(since(8), WHEN, first), slower_from(since(25), WHEN, second)
    result = bisect(Program(*factors, noise=0), HISTORY)
    assert (result.commit, result.is_first) == (commit, commit == "c8")
    assert "60 % worse" in result.notes[0]
    assert advice in result.notes[0]


def test_a_blamed_commit_whose_interval_includes_zero_is_explained():
    result = bisect(Program(slower_from(since(9), WHEN, 0.2)), HISTORY)
    rough = replace(result, findings=(replace(result.findings[0], low=-0.02, high=0.39),))
    assert ["includes zero" in "\n".join(lines(each)) for each in (result, rough)] == [False, True]
