"""The size of the report on the largest data, and how long it takes to make and to open in Chromium."""

import argparse
import json
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from _common import data_dir, table, timed_command
from playwright.sync_api import sync_playwright

RELEASES = ["--metric", "performance", "--repetitions", "5"]
TIMEOUTS = ["--timeout-value", "1800", "--timeout-limit", "900"]
CASES = {
    "PostgreSQL, 22 releases": ("releases/PostgreSQL", RELEASES),
    "VP9 releases": ("releases/VP9", RELEASES),
    "Fast Downward, 56 workloads × 6 releases": (
        "workloads/FastDownward",
        [*RELEASES, "--workloads", "workloads", *TIMEOUTS],
    ),
    "VP9, 216,000 configurations": ("populations/VP9", ["--metric", "UserTime"]),
}
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
OPENINGS = 3
# A new window keeps Chromium busy with its own toolbar, which is no part of opening a page.
SETTLE_MILLISECONDS = 1500


def make(folder, flags, page):
    """CPU seconds for the whole command. They are kept beside the page, which a later call reuses."""
    record = page.with_suffix(".json")
    if not record.exists():
        source = data_dir() / folder
        flags = [*flags, "--space", source / "FeatureModel.xml"]
        flags += [part for path in source.glob("deviations.*") for part in ("--deviations", path)]
        before = sum(os.times()[2:4])
        timed_command("report", next(source.glob("measurements.*")), *flags, "-o", page)
        record.write_text(json.dumps(sum(os.times()[2:4]) - before))
    return json.loads(record.read_text())


def opening(browser, path):
    """Seconds until the answer can be read, and until the what-if panel works and the first figure is drawn."""
    with browser.new_context(viewport={"width": 1280, "height": 1000}) as context:
        page = context.new_page()
        page.wait_for_timeout(SETTLE_MILLISECONDS)
        start = time.perf_counter()
        page.goto(path.resolve().as_uri(), wait_until="commit")
        page.locator("#answer .facts").first.wait_for()
        readable = time.perf_counter() - start
        page.locator("#what-if-prediction:not(:empty)").wait_for()
        page.locator(".plot:visible").first.scroll_into_view_if_needed()
        page.locator(".plot svg").first.wait_for()
        return readable, time.perf_counter() - start


def rows(pages, made):
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for name, path in pages.items():
            times = zip(*(opening(browser, path) for _ in range(OPENINGS)), strict=True)
            size = f"{path.stat().st_size / 1e6:.1f} MB"
            yield (
                name,
                size,
                *(f"{statistics.median(seconds):.2f} s" for seconds in times),
                f"{made[name]:.0f} s",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the pages; those already there are not made again"
    )
    parser.add_argument("--only-make", action="store_true", help="make the pages, but do not open them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.keep or Path(scratch)
        pages = {name: home / f"{folder.replace('/', '-')}.html" for name, (folder, _) in CASES.items()}
        made = {name: make(*case, pages[name]) for name, case in CASES.items()}
        if not arguments.only_make:
            table(
                ["Data", "Size", "Answer readable", "Panel and first figure", "CPU time to make"],
                rows(pages, made),
            )


if __name__ == "__main__":
    main()
