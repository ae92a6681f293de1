"""Chromium, kept off the network, and what goes wrong in a page."""

import shutil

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
    return driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


class Tab:
    def __init__(self, browser):
        self._problems, self._address = [], None
        self._page = browser.new_page()
        self._page.set_default_timeout(PATIENCE_MILLISECONDS)
        self._page.on("console", self._logged)
        self._page.on("pageerror", lambda error: self._problems.append(f"exception: {error}"))
        self._page.on("request", self._requested)
        self._page.on("dialog", self._interrupted)
        self._devtools = self._page.context.new_cdp_session(self._page)

    def open(self, path, width=1280, height=720, color_scheme="light", scripts=True):
        self._address = path.resolve().as_uri()
        self._page.set_viewport_size({"width": width, "height": height})
        self._page.emulate_media(color_scheme=color_scheme)
        self._devtools.send("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        self._page.goto(self._address)
        return self._page

    def leave(self):
        """What went wrong since the page was opened."""
        self._page.goto("about:blank")
        problems, self._problems = self._problems, []
        return problems

    def _logged(self, message):
        if message.type in ("error", "warning"):
            self._problems.append(f"{message.type}: {message.text}")

    def _requested(self, request):
        if request.url != self._address and not request.url.startswith(("data:", "blob:")):
            self._problems.append(f"request: {request.url}")

    def _interrupted(self, dialog):
        self._problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()
