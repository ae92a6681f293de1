"""The seven systems of which every configuration was measured."""

import csv
from typing import NamedTuple

from _common import data_dir

from perfluence.data.dataset import Dataset
from perfluence.session.api.load import load


class Population(NamedTuple):
    name: str
    data: Dataset
    sizes: tuple[int, int, int]  # of the dissertation's 1-, 2- and 3-wise samples


def populations(names=""):
    """`names` are separated by commas; none means all."""
    folder = data_dir() / "populations"
    with (folder / "published-errors.csv").open() as file:
        measured = [row for row in csv.DictReader(file) if row["metric"]]
    for row in measured:
        name = row["system"]
        if not names or name in names.split(","):
            measurements = next((folder / name).glob("measurements.*"))
            data = load(measurements, space=folder / name / "FeatureModel.xml", metric=row["metric"])
            yield Population(name, data, tuple(int(row[f"n{t}"]) for t in (1, 2, 3)))
