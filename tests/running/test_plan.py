from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from perfluence.data.dataset import Dataset
from perfluence.data.record import DriftCheck
from perfluence.data.run import Run, Status
from perfluence.data.study import RunSettings, Study, Version, Workload
from perfluence.running.plan.cells import Tally, make_plan
from perfluence.running.plan.loop import follow
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space


def executed(size=20, versions=2, workloads=1, grouped=False, seed=0, time=lambda _: 1.0, **settings):
    study = Study(
        Space((Option("a", Kind.NUMBER, tuple(range(size))),)),
        RunSettings(**settings),
        Path(),
        versions=tuple(Version(f"v{at}") for at in range(versions)),
        workloads=tuple(Workload(f"w{at}") for at in range(workloads)),
    )
    plan = make_plan(study, np.arange(size, dtype=np.int32)[:, None], grouped=grouped)
    trials = []

    def stream(batch):
        for trial in batch:
            trials.append(trial)
            seconds = time(len(trials))
            yield Run(trial, Status.OK, {"time": seconds}, seconds)

    nothing = Dataset.of(study.space, study.space.encode([]), dict.fromkeys(study.metrics, np.empty(0)))
    follow(plan, Tally(plan, nothing, np.empty(0)), stream, np.random.default_rng(seed))
    return trials


def measurements(trials):
    return [
        (t.configuration["a"], t.workload, t.version)
        for t in trials
        if not t.warmup and type(t) is not DriftCheck
    ]


@given(
    st.integers(1, 12),
    st.integers(1, 3),
    st.integers(1, 3),
    st.booleans(),
    st.integers(1, 4),
    st.integers(0, 2),
)
def test_every_cell_gets_its_warmups_and_then_its_repeats(size, versions, workloads, grouped, repeat, warmup):
    trials = executed(size, versions, workloads, grouped, repeat=repeat, warmup=warmup)
    assert list(Counter(measurements(trials)).values()) == [repeat] * (size * versions * workloads)
    for a, workload, version in dict.fromkeys(measurements(trials)):
        own = [
            t.warmup
            for t in trials
            if (t.configuration["a"], t.workload, t.version) == (a, workload, version)
        ]
        assert own[: warmup + 1] == [True] * warmup + [False]
    assert trials[0].configuration["a"] == 0


def test_rounds_are_shuffled_and_versions_stand_side_by_side_in_either_order():
    order = measurements(executed())
    first, second = order[0::2], order[1::2]
    assert all(x[0] == y[0] and x[2] != y[2] for x, y in zip(first, second, strict=True))
    assert 15 < sum(version == "v0" for *_, version in first) < 45
    rounds = [tuple(a for a, *_ in first[start : start + 20]) for start in (0, 20, 40)]
    assert all(sorted(one) == list(range(20)) for one in rounds)
    assert len({*rounds, tuple(range(20))}) == 4
    assert order == measurements(executed()) != measurements(executed(seed=1))


def test_a_service_is_started_once_for_each_configuration_and_version():
    order = measurements(executed(workloads=2, grouped=True))
    assert len(list(groupby(order, lambda cell: (cell[0], cell[2])))) == 40
    assert len(list(groupby(order, lambda cell: cell[0]))) == 20


def test_short_runs_get_extra_repeats_only_on_request():
    def count(scale, **settings):
        return len(measurements(executed(1, 1, time=lambda at: scale * (1 + at % 2), **settings)))

    assert (count(1.0), count(0.01), count(0.01, max_repeat=5)) == (10, 3, 5)


def test_repeats_end_once_the_runs_vary_by_under_a_tenth():
    times = [1.2, 1, 1, 1, 1, 1]
    enough = next(n for n in range(3, 7) if np.std(times[:n], ddof=1) < 0.1 * np.mean(times[:n]))
    assert len(executed(1, 1, time=lambda at: times[at - 1], warmup=0)) == enough == 4
