"""A fully measured system that stands in for the real one, and charges each run its measured time."""

import csv

import numpy as np
from _common import data_dir

from perfluence.data.dataset import pool
from perfluence.data.run import Run, Status
from perfluence.session.api.load import load


class Population:
    def __init__(self, name, metric):
        folder = data_dir() / "populations" / name
        data = load(next(folder.glob("measurements.*")), space=folder / "FeatureModel.xml", metric=metric)
        cells = pool(data)
        self.name, self.space, self.metric = name, data.space, data.metric()
        self.codes, self.values = cells.codes, cells.mean
        self._position = {row.tobytes(): position for position, row in enumerate(self.codes)}
        self.reset()

    def reset(self):
        self.seconds, self.visited = 0.0, []

    def position(self, row):
        return self._position[np.asarray(row, np.int32).tobytes()]

    def measure(self, trials):
        runs = []
        for trial, row in zip(
            trials, self.space.encode(trial.configuration for trial in trials), strict=True
        ):
            value = float(self.values[self.position(row)])
            if trial.cutoff is not None and value > trial.cutoff:
                runs.append(Run(trial, Status.TIMEOUT, seconds=trial.cutoff, stage="cutoff"))
            else:
                runs.append(Run(trial, Status.OK, {self.metric.name: value}, value))
                self.visited.append(self.position(row))
            self.seconds += runs[-1].seconds
        return runs


def populations(only=None):
    with (data_dir() / "populations/published-errors.csv").open() as file:
        for row in csv.DictReader(file):
            if row["metric"] and (not only or row["system"] in only):
                yield Population(row["system"], row["metric"])
