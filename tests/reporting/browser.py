"""A browser, kept off the network, and what goes wrong in a page."""

import os
import shutil

# PERFLUENCE_BROWSER=firefox takes the system's Firefox, which Playwright drives by WebDriver BiDi.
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


def launch(driver):
    if BROWSER == "firefox":
        return driver.firefox.launch(channel="moz-firefox", executable_path=EXECUTABLE)
    return driver.chromium.launch(executable_path=EXECUTABLE, args=FLAGS)


class Tab:
    def __init__(self, browser):
        self._browser, self._problems, self._address = browser, [], None
        self._usual = self._page = self._new_page()

    def open(self, path, width=1280, height=720, color_scheme="light", scripts=True):
        self._address = path.resolve().as_uri()
        if not scripts:
            self._page = self._new_page(java_script_enabled=False)
        self._page.set_viewport_size({"width": width, "height": height})
        self._page.emulate_media(color_scheme=color_scheme)
        self._page.goto(self._address)
        return self._page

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
