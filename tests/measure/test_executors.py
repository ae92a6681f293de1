import subprocess
import sys

from perfluence.data.record import Record
from perfluence.formats.study import read_study
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.job import Batch, from_json, to_json
from tests.measure.executor_suite import ExecutorSuite
from tests.measure.support import shell_study

WORKER = """
import sys
from contextlib import closing
from perfluence.measure.job import Batch, from_json, to_json
from perfluence.measure.worker import Worker
with closing(Worker()) as worker:
    for record in worker.execute(from_json(Batch, sys.stdin.read())):
        print(to_json(record))
"""


class TestLocal(ExecutorSuite):
    executor = "local"


def test_a_batch_is_json_that_another_process_executes_without_study_or_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = shell_study("echo value={a}")
    recipe = Catalogue(read_study(path)).recipe(None, None)
    batch = Batch(tuple(recipe.job({"a": a}, "some machine") for a in (3, 1)))
    assert from_json(Batch, to_json(batch)) == batch
    path.unlink()
    done = subprocess.run(
        [sys.executable, "-c", WORKER], input=to_json(batch), capture_output=True, text=True
    )
    records = [from_json(Record, line) for line in done.stdout.splitlines()]
    assert [(r.uid, r.metrics["value"]) for r in records] == [(batch.jobs[0].uid, 3), (batch.jobs[1].uid, 1)]
    assert list(tmp_path.iterdir()) == []
