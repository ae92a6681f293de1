"""A printed result reads as the command's text does."""

from itertools import product
from pathlib import Path

import pytest

import perfluence


@pytest.mark.parametrize("name", ["changes", "check", "workloads", "history"])
def test_a_result_prints_as_its_command_does(cli, name):
    rows = (
        f"1.{version},{workload},{cache},{level},{level * (2 if cache and version > 2 else 1)}\n"
        for version, workload, cache, level, _ in product(range(4), "xy", (0, 1), (1, 2, 3), range(2))
    )
    Path("runs.csv").write_text("version,workload,cache,level,time\n" + "".join(rows))
    assert str(getattr(perfluence, name)("runs.csv")).split() == cli(name, "runs.csv").out.split()
