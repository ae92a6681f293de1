import pytest

from perfluence.sampling import listing


@pytest.fixture(params=["listed", "solved"])
def route(request, monkeypatch):
    """Also treats a small new space as too large to list, so that brute force can check that route."""
    if request.param == "solved":
        monkeypatch.setattr(listing, "_MAX_ROWS", 0)
    return request.param
