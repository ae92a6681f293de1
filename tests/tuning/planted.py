"""A simulated program whose truth is known."""

import numpy as np

from perfluence.data.run import Run, Status
from perfluence.formats.study.options import read_options

SPACE = read_options(
    {
        "cache": [False, True],
        "crc": [False, True],
        "idle": [False, True],
        "codec": ["none", "lz4", "zstd"],
        "threads": [1, 2, 4, 8],
        "level": {"min": 1, "max": 9, "default": 3},
        "window": {"values": [16, 24], "when": "codec == 'zstd'"},
    },
    ["threads * level <= 36"],
)


def truth(configuration):
    c = configuration
    codec = {"none": 2.0, "lz4": 1.5, "zstd": 1.0 if c["window"] == 24 else 1.6}[c["codec"]]
    return (
        codec
        * (0.5 if c["cache"] else 1)
        * (1.04 if c["crc"] else 1)
        * (1 + 0.1 * c["level"])
        / c["threads"] ** 0.5
    )


class Machine:
    def __init__(self, seed, noise=0.0, fails=lambda configuration: False, cost=truth, parallel=False):
        self.rng, self.noise, self.fails, self.cost = np.random.default_rng(seed), noise, fails, cost
        self.runs, self.now, self.length = [], 0.0, max if parallel else sum

    def __call__(self, trials):
        runs = [self.run(trial) for trial in trials]
        self.runs += runs
        self.now += self.length([0, *(run.seconds for run in runs)])
        return runs

    def run(self, trial):
        seconds = self.cost(trial.configuration) * float(np.exp(self.noise * self.rng.standard_normal()))
        if self.fails(trial.configuration):
            return Run(trial, Status.FAILED, seconds=0.01, stage="run")
        if trial.cutoff is not None and seconds > trial.cutoff:
            return Run(trial, Status.TIMEOUT, seconds=trial.cutoff, stage="cutoff")
        metrics = {"time": seconds, "speed": 1 / seconds, "bytes": 1000 / trial.configuration["level"]}
        return Run(trial, Status.OK, metrics, seconds)
