import pytest

from tests.commits.projects import SleepingProject
from tests.vcs.sandbox import Sandbox


@pytest.fixture(autouse=True)
def _default_store(monkeypatch):
    monkeypatch.delenv("PERFLUENCE_COMMITS_STORE", raising=False)


@pytest.fixture
def box(cli, tmp_path, monkeypatch):
    """An empty repository, which is the current folder."""
    sandbox = Sandbox(tmp_path / "project")
    monkeypatch.chdir(sandbox.root)
    return sandbox


@pytest.fixture(scope="session")
def _dozen(tmp_path_factory):
    project = SleepingProject(Sandbox(tmp_path_factory.mktemp("dozen")))
    project.grow(12)
    return project


@pytest.fixture
def dozen(_dozen, cli, tmp_path, monkeypatch):
    """A dozen recorded commits of sleeping tests, in the current folder."""
    project = _dozen.copy(tmp_path / "project")
    monkeypatch.chdir(project.box.root)
    return project
