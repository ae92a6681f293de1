import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file in the test's folder, and gives its path."""

    def call(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return call
