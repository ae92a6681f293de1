"""A report is the same whichever process computed its parts."""

from dataclasses import replace

import pytest

from perfluence.core.metric import TIME
from perfluence.reporting.analysis import plan
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.page import render
from tests.reporting.samples import planted


def test_the_page_does_not_depend_on_the_number_of_cores(request, monkeypatch):
    monkeypatch.setattr(plan, "_most_full_models", lambda _: 1)
    data = replace(planted(("1.0", "2.0"), ("small", "large", "huge"), repeat=2), metrics=(TIME,))
    alone = analyse(data)
    assert alone.alike
    assert [bool(view.learned.model) for view in alone.views] == [True, False, False]
    request.getfixturevalue("eager_workers")
    for name in ("reporting.analysis.views.Learning", "compare.changes.comparison.Timeline"):
        monkeypatch.setattr(f"perfluence.{name}", lambda *_: pytest.fail("this was left to the worker"))
    shared = analyse(data)
    assert shared.to_json() == alone.to_json()
    assert render(shared).splitlines() == render(alone).splitlines()
