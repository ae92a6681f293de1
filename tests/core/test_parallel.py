"""Workers change when a task is done, and never what comes of it."""

import os
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

from perfluence.core import parallel
from perfluence.core.deadline import within
from perfluence.core.errors import InputError, require_known
from perfluence.core.parallel import Workers


@pytest.mark.usefixtures("eager_workers")
def test_a_worker_does_what_this_process_has_not_begun_and_is_gone_afterwards():
    tasks = [partial(pow, 2, 5), partial(print, "noise"), partial(os.getpid)]
    with Workers(tasks) as workers:
        assert [workers.result(task) for task in tasks[:2]] == [32, None]
        worker = workers.result(tasks[2])
        assert worker != os.getpid()
    assert not psutil.pid_exists(worker)


@pytest.mark.usefixtures("eager_workers")
def test_an_error_in_a_worker_arises_here_in_its_turn():
    tasks = [partial(pow, 2, 5), partial(require_known, "option", "levl", ["level"], "a.csv")]
    with Workers(tasks) as workers:
        assert workers.result(tasks[0]) == 32
        with pytest.raises(InputError, match=r"a\.csv: .*levl.*level"):
            workers.result(tasks[1])


@pytest.mark.usefixtures("eager_workers")
def test_without_an_interpreter_this_process_does_it_all(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    tasks = [partial(os.getpid), partial(os.getpid)]
    with Workers(tasks) as workers:
        assert {workers.result(task) for task in tasks} == {os.getpid()}


@pytest.mark.usefixtures("eager_workers")
@pytest.mark.parametrize(("cores", "seconds"), [(1, float("inf")), (2, 1e9)])
def test_there_are_none_on_one_core_or_under_a_deadline(monkeypatch, cores, seconds):
    monkeypatch.setattr(parallel, "cores", lambda: cores)
    tasks = [partial(os.getpid), partial(os.getpid)]
    with within(seconds), Workers(tasks) as workers:
        assert {workers.result(task) for task in tasks} == {os.getpid()}


@pytest.mark.parametrize(
    ("spent", "begun", "left", "worth"),
    [(1.9, 1, 30, 0), (0, 0, 99, 2), (3, 9, 9, 0), (3, 1, 2, 2), (3, 9, 99, 3)],
)
def test_workers_start_only_where_the_work_left_outlasts_their_start(monkeypatch, spent, begun, left, worth):
    tasks = [partial(int) for _ in range(begun + left)]
    monkeypatch.setattr(parallel.time, "process_time", lambda: 0.0)
    workers = Workers(tasks)
    for task in tasks[:begun]:
        workers.result(task)
    monkeypatch.setattr(parallel.time, "process_time", lambda: spent)
    assert sum(map(workers._pays, (1, 2, 3))) == worth


SCRIPT = """
import os, signal, sys
from functools import partial
from perfluence.core import parallel

print("begun")
parallel.cores, parallel._START_UP = lambda: 2, 0
tasks = [partial(signal.pause), partial(os.getpid)]
try:
    with parallel.Workers(tasks) as workers:
        workers._futures[tasks[1]].result()
        print(workers.result(tasks[1]))
        os.killpg(0, signal.SIGINT)
        workers.result(tasks[0])
except KeyboardInterrupt:
    print("interrupted")
"""


def test_a_script_without_a_main_guard_runs_once_and_ctrl_c_ends_its_worker_quietly(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"],
        capture_output=True,
        text=True,
        start_new_session=True,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    )
    begun, worker, end = done.stdout.split()
    assert (begun, end, done.stderr) == ("begun", "interrupted", "")
    assert not psutil.pid_exists(int(worker))
