import pytest

from tests.reporting.browser import BROWSER, EXECUTABLE, Tab, launch


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not EXECUTABLE:
        pytest.skip(f"{BROWSER} is not on PATH")
    with playwright.sync_playwright() as driver:
        started = launch(driver)
        yield started
        started.close()


@pytest.fixture(scope="session")
def tab(browser):
    """One for all tests: a new window costs Chromium more than a report does."""
    return Tab(browser)


@pytest.fixture
def open_page(tab, tmp_path):
    """Opens HTML from a file. The test fails if the page logs an error or asks for anything."""

    def open_(html, **settings):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="utf-8")
        return tab.open(path, **settings)

    yield open_
    assert tab.leave() == []
