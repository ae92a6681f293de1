"""Datasets as pandas tables."""

from dataclasses import fields

from perfluence.core.extras import data_frame
from perfluence.core.types import DataFrame
from perfluence.data.dataset import Dataset
from perfluence.formats.tables.layout import dataset_columns


def to_pandas(data: Dataset) -> DataFrame:
    """A row per run, with the columns that `export` writes; `load` reads it back."""
    return data_frame(dataset_columns(data))


class Loaded(Dataset):
    """A dataset in a user's hands."""

    @staticmethod
    def from_dataset(data: Dataset) -> "Loaded":
        return Loaded(**{field.name: getattr(data, field.name) for field in fields(data)})

    def to_pandas(self) -> DataFrame:
        return to_pandas(self)
