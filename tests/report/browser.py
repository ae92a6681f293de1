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


def launch(driver):
    return driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


class Opened:
    def __init__(self, browser, path, **settings):
        self.problems = []
        self._address = path.resolve().as_uri()
        self.page = browser.new_context(**settings).new_page()
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.problems.append(f"exception: {error}"))
        self.page.on("request", self._requested)
        self.page.on("dialog", self._interrupted)
        self.page.goto(self._address)

    def _logged(self, message):
        if message.type in ("error", "warning"):
            self.problems.append(f"{message.type}: {message.text}")

    def _requested(self, request):
        if request.url != self._address and not request.url.startswith(("data:", "blob:")):
            self.problems.append(f"request: {request.url}")

    def _interrupted(self, dialog):
        self.problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()
