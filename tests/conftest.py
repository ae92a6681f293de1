import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from perfluence.cli.main import execute
from perfluence.core import parallel
from perfluence.running import api as running

settings.register_profile("quick", max_examples=50, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real measurements and models."""
    if not os.environ.get("PERFLUENCE_DATA"):
        pytest.skip("PERFLUENCE_DATA is not set")
    return Path(os.environ["PERFLUENCE_DATA"])


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """They would not see what a test patches, and whether they start depends on the machine's speed."""
    monkeypatch.setattr(parallel, "_MOST_WORKERS", 0)


@pytest.fixture
def eager_workers(no_workers, monkeypatch):
    """One worker, which does all that it can before this process asks for a result."""
    enter = parallel.Workers.__enter__

    def enter_and_wait(workers):
        enter(workers)
        for thread in workers._threads:
            thread.join()
        return workers

    monkeypatch.setattr(parallel.Workers, "__enter__", enter_and_wait)
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(parallel, "_MOST_WORKERS", 1)
    monkeypatch.setattr(parallel, "_START_UP", 0)


@pytest.fixture
def bytecodes_only(tmp_path_factory, monkeypatch):
    """Stops the clock of Python's profiler, so that its profiles repeat exactly on a busy machine too."""
    folder = tmp_path_factory.mktemp("site")
    stop = "import sys\nif tracer := sys.modules.get('perfluence_tracer'):\n    tracer._clock = int\n"
    (folder / "sitecustomize.py").write_text(stop)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} in the JSON"))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a perfluence command line in this process, in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        code = execute([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def measure(cli, monkeypatch):
    """`perfluence run --json` without the analysis, which has its own tests and takes most of the time."""
    monkeypatch.setattr(running, "_analysed", lambda result, _: result)
    return lambda *flags, study="study.toml": cli("run", study, "--json", *flags)


@pytest.fixture(autouse=True)
def _outside_a_pipeline(monkeypatch):
    """A check reads these, and the tests may themselves run on a CI server."""
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "CI_"))]:
        monkeypatch.delenv(name)
