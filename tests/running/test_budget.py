from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from perfluence.data.run import Status
from perfluence.data.study import RunSettings, Study, Version
from perfluence.formats.study.options import read_options
from perfluence.running.budget.loop import BudgetLoop, End
from perfluence.running.budget.measuring import kept_for_report
from perfluence.running.budget.planner import Planner
from perfluence.running.plan.cells import make_plan
from perfluence.session.allowance import Allowance, Budget
from tests.tuning.planted import SPACE, Machine, truth


def spend(machine, seconds=float("inf"), target_reached=None, space=SPACE, versions=(), grace=0.0):
    study = Study(space, RunSettings(warmup=0), Path(), versions=tuple(map(Version, versions)))
    rng = np.random.default_rng(0)
    planner = Planner(space, space.default_codes()[0], rng, most_visits=5)
    allowance = Allowance(Budget(seconds=seconds, clock=lambda: machine.now))
    loop = BudgetLoop(planner, lambda codes: make_plan(study, codes), machine, allowance, rng, grace=grace)
    return loop.spend(target_reached)


def test_it_ends_on_time_with_versions_side_by_side():
    machine = Machine(0, noise=0.02)
    assert spend(machine, 60, versions=("old", "new")) is End.BUDGET
    assert 55 < machine.now <= 60.001
    for first, second in zip(machine.runs[::2], machine.runs[1::2], strict=False):
        assert first.trial.configuration == second.trial.configuration
        assert {first.trial.version, second.trial.version} == {"old", "new"}


@pytest.mark.parametrize("seed", range(6))
def test_the_deadline_leaves_no_version_without_its_partner(seed):
    machine = Machine(seed, noise=0.02, cost=lambda c: 1 + 5 * c["cache"] * c["crc"] + c["idle"])
    spend(machine, 9 + 1.3 * seed, versions=("old", "new"), grace=0.5)
    done = [run.trial for run in machine.runs if run.status is Status.OK]
    old, new = ([trial.configuration for trial in done if trial.version == name] for name in ("old", "new"))
    assert old == new != []
    assert machine.now <= 9.5 + 1.3 * seed


def test_more_models_and_a_busy_machine_keep_more_time_for_the_report():
    assert kept_for_report(600, 3, 1) < kept_for_report(600, 30, 1) < kept_for_report(600, 30, 3) < 300


def test_it_prefers_cheap_runs_but_sees_the_dear_ones():
    machine = Machine(0, cost=lambda c: truth(c) * (30 if c["idle"] else 1))
    spend(machine, 200)
    dear = sum(run.trial.configuration["idle"] for run in machine.runs)
    assert 0 < dear < len(machine.runs) / 4


def test_noise_earns_repeats_and_a_small_space_ends_early():
    space = read_options({"cache": [False, True], "level": [1, 2, 3]})
    visits = {}
    for noise in (0.0, 0.2):
        machine = Machine(0, noise=noise, cost=lambda c: c["level"] + c["cache"])
        assert spend(machine, 1000, space=space) is End.EXHAUSTED
        visits[noise] = sorted(Counter(run.trial.configuration for run in machine.runs).values())
    assert visits == {0.0: [1, 1, 1, 1, 1, 2], 0.2: [5] * 6}


def test_it_stops_at_the_target():
    machine = Machine(0)
    assert spend(machine, target_reached=lambda: len(machine.runs) >= 20) is End.TARGET
    assert len(machine.runs) < 30


def test_it_stops_when_everything_fails():
    machine = Machine(0, fails=lambda c: True)
    assert spend(machine, 100) is End.FAILING
    assert len(machine.runs) == 8
