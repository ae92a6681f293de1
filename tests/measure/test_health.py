import numpy as np

from perfluence.measure import health


def test_drift_is_rarely_seen_in_noise_and_nearly_always_when_planted():
    noise = np.exp(np.random.default_rng(0).normal(0, 0.03, (300, 13)))
    slope, step = np.linspace(1, 1.25, 13), np.repeat([1, 1.25], [8, 5])
    seen = [
        np.mean([health.drift(row * shape, "time") is not None for row in noise])
        for shape in (1, slope, step)
    ]
    assert seen[0] < 0.02
    assert min(seen[1:]) > 0.95


def test_an_outlier_is_judged_against_its_own_cell():
    cell = np.repeat(np.arange(50), 3)
    values = (1 + cell) * np.random.default_rng(0).normal(1, 0.03, 150)
    assert health.outliers(values, cell, "time") is None
    values[[4, 9]] = 3 * values[4], np.nan
    assert "in 1 of 147 runs" in health.outliers(values, cell, "time").text
    assert health.outliers(np.zeros(150), cell, "time") is None


def test_a_busy_machine_is_judged_by_its_size():
    load = np.array([np.nan, 1.0, 1.0, 0.0])
    assert "1.0 of its 2 CPUs" in health.busy_machine(load, 2).text
    assert health.busy_machine(load, 64) is None
    assert health.busy_machine(load[:1], 2) is None


def test_runs_too_short_for_the_clock():
    times = np.full(5, 0.001)
    assert "under 5 ms" in health.short_runs(times, is_function=False).text
    assert health.short_runs(times, is_function=True) is None
