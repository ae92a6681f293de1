import pytest

from perfluence.workflows import run as workflow


@pytest.fixture
def measure(cli, monkeypatch):
    """`perfluence run --json` without the analysis, which has its own tests and takes most of the time."""
    monkeypatch.setattr(workflow, "_analysed", lambda result, _: result)
    return lambda *flags, study="study.toml": cli("run", study, "--json", *flags)
