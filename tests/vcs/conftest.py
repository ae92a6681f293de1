import pytest

from tests.vcs.sandbox import Sandbox


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path / "my project")
