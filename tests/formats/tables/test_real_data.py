"""The published files open as they are. The two largest are left to the benchmark."""

import numpy as np
import pytest

from perfluence.data.run import Status
from perfluence.session.api.load import load
from tests.formats.tables.helpers import noted


def both_ways(folder, name, **flags):
    return [load(folder / name, space=space, **flags) for space in (folder / "FeatureModel.xml", None)]


@pytest.mark.parametrize(
    ("system", "count"),
    [("BerkeleyDBC", 2560), ("Dune", 2304), ("LLVM", 1024), ("lrzip", 432), ("x264", 1152)],
)
def test_populations(data_dir, system, count):
    declared, inferred = both_ways(data_dir / "populations" / system, "measurements.xml.xz")
    for data in (declared, inferred):
        assert (len(data.distinct[0]), data.metric().name) == (count, "Performance")
        assert data.space.valid(data.codes).all()
    assert {frozenset(group.members) for group in inferred.space.groups} == {
        frozenset(group.members) for group in declared.space.groups
    }


@pytest.mark.parametrize(
    ("system", "count", "first", "last", "metrics"),
    [
        ("brotli", 180, "0.3.0", "1.0.7", 4),
        ("FastDownward", 347, "2016.07", "2020.06", 1),
        ("MariaDB", 972, "5.5.23", "10.4.7", 2),
        ("OpenVPN", 512, "2.1.0", "2.4.6", 1),
        ("PostgreSQL", 864, "8.3.0", "11.2", 2),
        ("VP9", 3008, "v1.3.0", "v1.8.0", 3),
        ("z3", 1024, "4.3.2", "4.8.13", 2),
    ],
)
def test_releases(data_dir, system, count, first, last, metrics):
    folder = data_dir / "releases" / system
    declared, inferred = both_ways(folder, "measurements.csv.xz", deviations=folder / "deviations.csv.xz")
    for data in (declared, inferred):
        assert (len(data.distinct[0]), data.versions[0], data.versions[-1]) == (count, first, last)
        assert (data.metric().name, len(data.metrics)) == ("performance", metrics)
        assert np.isfinite(data.deviations["performance"]).all()
    assert noted(declared, "311 of 347 configurations", "beforeShrinking") == (system == "FastDownward")


def test_workloads(data_dir):
    folder = data_dir / "workloads" / "FastDownward"
    flags = {"workloads": "workloads", "timeout_value": 1800, "deviations": folder / "deviations.csv.xz"}
    for data in both_ways(folder, "measurements.csv.xz", **flags):
        assert (len(data.distinct[0]), len(data.versions), len(data.workloads)) == (49, 6, 56)
        assert (data.deviations["performance"][data.status == Status.TIMEOUT] == 0).all()
        assert np.nanmax(data.values["performance"]) < 1800


@pytest.mark.parametrize("name", ["Apache_AllNumeric", "BDBC_AllNumeric", "Lrzip", "x264_AllNumeric"])
def test_plain_tables_and_small_samples_of_them(data_dir, write, name):
    header, *rows = (data_dir / "tables" / f"{name}.csv").read_text().splitlines()
    rng = np.random.default_rng(0)
    for sample in (rows, *(rng.choice(rows, 10) for _ in range(10))):
        assert list(load(write("\n".join([header, *sample]))).values) == header.split(",")[-1:]
