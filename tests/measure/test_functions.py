import threading
from pathlib import Path

import pytest

from perfluence.core.errors import InputError
from perfluence.running.api import run
from tests.measure.support import exported, write

ONCE = {"repeat": 1, "warmup": 0}


def test_a_function_from_a_notebook_with_its_globals(measure):
    cell = {"__name__": "__main__"}
    exec(  # noqa: S102
        "SCALE = 10\ndef f(size, fast, level=7):\n    return {'score': SCALE * size + level + (fast is True)}",
        cell,
    )
    options = {"size": [1, 2], "fast": [False, True], "level": {"values": [3], "when": "fast"}}
    result = run(cell["f"], options=options, constraints=["size == 1 or fast"], metric="score", **ONCE)
    assert sorted(result.to_pandas()["score"]) == [14, 17, 24]
    assert list(Path().iterdir()) == []


def test_an_exception_fails_its_run_and_a_folder_keeps_the_runs(measure):
    def f(size):
        return 1 / size

    result = run(f, options={"size": [1, 0]}, folder="kept", **ONCE)
    assert (result.runs.ok, result.runs.failed, result.complete) == (1, 1, False)
    assert "ZeroDivisionError" in result.details.failures[0].output
    assert run(f, options={"size": [1, 0]}, folder="kept", **ONCE).runs.reused == 2


def test_mistakes_with_a_function(measure):
    lock = threading.Lock()
    for function, settings, words in (
        (lambda size: size, {"options": {"szie": [1]}}, "cannot be called"),
        (lambda size: lock, {"options": {"size": [1]}}, "fresh process"),
        (lambda size: size, {}, "needs options"),
        (lambda size: size, {"options": {"size": [1]}, "repeat": 0}, "repeat"),
    ):
        with pytest.raises(InputError, match=words):
            run(function, **settings)


def test_a_named_function_gets_its_workload_and_its_import_is_not_timed(measure, cli):
    write("bench.py", "import time\ntime.sleep(0.5)\ndef f(a, rows):\n    return {'ops': a * int(rows)}")
    write(
        "study.toml",
        """
        metric = "ops"
        [options]
        a = [2]
        [workloads]
        small = { rows = 21 }
        [run]
        function = "bench:f"
        repeat = 1
        warmup = 0
        [metrics]
        ops = { better = "higher" }
    """,
    )
    assert measure().code == 0
    (row,) = exported(cli)
    assert (float(row["ops"]), float(row["time"]) < 0.5) == (42, True)
    write("bench.py", "def f(a):\n    return {'ops': 1}")
    assert measure().json["runs"]["reused"] == 0
