"""A browser, kept off the network, and what goes wrong in a page."""

import os
import shutil

import pytest

# PERFLUENCE_BROWSER=firefox takes the system's Firefox, which Playwright drives by WebDriver BiDi.
# Playwright 1.61 does so with Firefox 153; 1.66 sends it a command that it does not know.
BROWSER = os.environ.get("PERFLUENCE_BROWSER", "chromium")
PROGRAMS = {"chromium": ("chromium",), "firefox": ("firefox-esr", "firefox")}[BROWSER]
EXECUTABLE = next(filter(None, map(shutil.which, PROGRAMS)), None)

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# A loaded machine is slow, not wrong.
PATIENCE_MILLISECONDS = 120_000


def launch(driver, downloads):
    if BROWSER == "firefox":
        folder = {"browser.download.dir": str(downloads), "browser.download.folderList": 2}
        return driver.firefox.launch(
            channel="moz-firefox",
            executable_path=EXECUTABLE,
            downloads_path=downloads,
            firefox_user_prefs=folder,
        )
    return driver.chromium.launch(executable_path=EXECUTABLE, args=FLAGS)


class Tab:
    def __init__(self, browser, downloads):
        self._downloads = downloads
        self._browser, self._problems, self._address = browser, [], None
        self._usual = self._page = self._new_page()

    def open(self, path, width=1280, height=720, color_scheme="light", scripts=True):
        self._address = path.resolve().as_uri()
        if not scripts:
            if BROWSER == "firefox":
                pytest.skip("Playwright cannot turn Firefox's scripts off")
            self._page = self._new_page(java_script_enabled=False)
        self._page.set_viewport_size({"width": width, "height": height})
        if BROWSER == "chromium":
            self._page.emulate_media(color_scheme=color_scheme)
        self._page.goto(self._address)
        if BROWSER == "firefox" and color_scheme == "dark":  # it cannot emulate the system's choice
            self._page.click("#theme")
        return self._page

    def saved(self, label):
        """The name and the text of the file that this button saves."""
        button = self._page.get_by_role("button", name=label, exact=True)
        if BROWSER == "chromium":
            with self._page.expect_download() as download:
                button.click()
            return download.value.suggested_filename, download.value.path().read_text("utf-8-sig")
        button.click()
        for _ in range(PATIENCE_MILLISECONDS // 100):  # Firefox does not announce a download
            self._page.wait_for_timeout(100)
            files = list(self._downloads.iterdir())
            if len(files) == 1 and files[0].suffix != ".part" and (text := files[0].read_text("utf-8-sig")):
                files[0].unlink()
                return files[0].name, text
        pytest.fail(f"{label} saved nothing")

    def leave(self):
        """What went wrong since the page was opened."""
        if self._page is not self._usual:
            self._page.close()
        self._page = self._usual
        self._page.goto("about:blank")
        problems, self._problems = self._problems, []
        return problems

    def _new_page(self, **settings):
        page = self._browser.new_page(**settings)
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("console", self._logged)
        page.on("pageerror", lambda error: self._problems.append(f"exception: {error}"))
        page.on("request", self._requested)
        page.on("dialog", self._interrupted)
        return page

    def _logged(self, message):
        if message.type in ("error", "warning"):
            self._problems.append(f"{message.type}: {message.text}")

    def _requested(self, request):
        if request.url.partition("#")[0] != self._address and not request.url.startswith(("data:", "blob:")):
            self._problems.append(f"request: {request.url}")

    def _interrupted(self, dialog):
        self._problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()
