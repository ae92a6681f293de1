import shutil

import pytest

from tests.report.browser import Opened, launch


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        chromium = launch(driver)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens HTML from a file. The test fails if the page logs an error or asks for anything."""
    opened = []

    def open_(html, **settings):
        path = tmp_path / f"page-{len(opened)}.html"
        path.write_text(html, encoding="utf-8")
        opened.append(Opened(browser, path, **settings))
        return opened[-1].page

    yield open_
    for one in opened:
        one.page.context.close()
    assert [problem for one in opened for problem in one.problems] == []
