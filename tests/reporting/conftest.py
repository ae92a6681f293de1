import pytest

from tests.reporting.browser import BROWSER, EXECUTABLE, Tab, launch


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def browser(downloads):
    playwright = pytest.importorskip("playwright.sync_api")
    if not EXECUTABLE:
        pytest.skip(f"{BROWSER} is not on PATH")
    with playwright.sync_playwright() as driver:
        started = launch(driver, downloads)
        yield started
        started.close()


@pytest.fixture(scope="session")
def tab(browser, downloads):
    """One for all tests: a new window costs Chromium more than a report does."""
    return Tab(browser, downloads)


@pytest.fixture
def open_page(tab, tmp_path):
    """Opens HTML from a file. The test fails if the page logs an error or asks for anything."""

    def open_(html, **settings):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="utf-8")
        return tab.open(path, **settings)

    yield open_
    assert tab.leave() == []
