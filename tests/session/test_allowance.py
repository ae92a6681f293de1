"""The one allowance of runs and time, on a clock that the test moves."""

import math

import pytest

from perfluence.data.run import Run, Status, Trial
from perfluence.measure.named_files import Freshness
from perfluence.session.allowance import Allowance, Budget
from perfluence.session.current_runs import still_counts
from perfluence.spaces.configuration import Configuration

OLD, NEW = (Trial(Configuration(), version) for version in ("old", "new"))


class Program:
    """Each run takes four seconds, unless its cutoff comes first."""

    def __init__(self):
        self.now, self.calls = 100.0, []

    def __call__(self, trials):
        self.calls.append([trial.cutoff for trial in trials])
        lengths = [min(4, trial.cutoff or 4) for trial in trials]
        self.now += sum(lengths)
        return [
            Run(trial, Status.OK) if length == 4 else Run(trial, Status.TIMEOUT, stage="cutoff")
            for trial, length in zip(trials, lengths, strict=True)
        ]


def spending(**limits):
    program = Program()
    return program, Allowance(Budget(clock=lambda: program.now, **limits))


def letters(trials):
    return "".join(trial.version[0] if trial.warmup else trial.version[0].upper() for trial in trials)


def test_each_run_gets_the_time_that_is_left_and_none_starts_after_the_deadline():
    program, allowance = spending(seconds=10)
    runs = allowance.spend(program, [OLD] * 5, "measuring")
    assert program.calls == [[10], [6], [2]]
    assert [run.stage for run in runs] == ["", "", "cutoff", "cutoff", "cutoff"]
    assert (allowance.executed, allowance.seconds_left) == (3, 0)


def test_a_reserve_and_an_earlier_start_bring_the_deadline_forward():
    program, allowance = spending(seconds=10, started=99)
    allowance.spend(program, [OLD] * 3, "measuring", reserve=3)
    assert program.calls == [[6], [2]]


@pytest.mark.parametrize(("limits", "cutoff"), [({"seconds": 60, "batched": True}, 60), ({"runs": 9}, None)])
def test_trials_stay_together_on_a_cluster_or_without_a_deadline(limits, cutoff):
    program, allowance = spending(**limits)
    allowance.spend(program, [OLD, NEW], "measuring")
    assert program.calls == [[cutoff, cutoff]]
    assert allowance.runs_left == limits.get("runs", math.inf) - 2


def test_a_version_is_warmed_up_once_unless_every_run_starts_cold():
    once = Allowance(Budget(warmup=2))
    assert [letters(once.with_warmups(trials)) for trials in ([OLD], [OLD, NEW], [NEW])] == [
        "ooO",
        "nnON",
        "N",
    ]
    assert letters(Allowance(Budget(warmup=2)).with_warmups([OLD, NEW], most=1.5)) == "onON"
    always = Allowance(Budget(warmup=1, warm_every_run=True))
    assert [letters(always.with_warmups([OLD, NEW], most=0)) for _ in range(2)] == ["oOnN", "oOnN"]


@pytest.mark.parametrize(
    ("status", "inputs", "limit", "timeout", "counts"),
    [
        (Status.OK, Freshness.IF_OK, 5, 60, True),
        (Status.OK, Freshness.STALE, 5, 5, False),
        (Status.FAILED, Freshness.FRESH, math.nan, None, True),
        (Status.FAILED, Freshness.IF_OK, 5, 5, False),
        (Status.TIMEOUT, Freshness.FRESH, 5, 5, True),
        (Status.TIMEOUT, Freshness.FRESH, 5, 2, True),
        (Status.TIMEOUT, Freshness.FRESH, 5, 6, False),
        (Status.TIMEOUT, Freshness.FRESH, 5, None, False),
    ],
)
def test_which_stored_runs_still_count(status, inputs, limit, timeout, counts):
    assert still_counts(status, inputs, limit, timeout) == counts
