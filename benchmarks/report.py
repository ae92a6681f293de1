"""The size of the report on the largest data, and how long it takes to make and to open in Chromium."""

import argparse
import csv
import itertools
import json
import os
import random
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from _common import data_dir, table, timed_command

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
# Generated tables, by their number of versions.
GENERATED = {"200 generated workloads": 1, "200 generated workloads × 2 versions": 2}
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


def published(folder, flags):
    source = data_dir() / folder
    deviations = [part for path in source.glob("deviations.*") for part in ("--deviations", path)]
    return [next(source.glob("measurements.*")), *flags, "--space", source / "FeatureModel.xml", *deviations]


def generated(path, versions):
    """48 configurations, 3 runs each with 2 % noise. In version 2, zstd is 30 % slower on every fifth workload."""
    rng = random.Random(0)
    options = {"codec": ["none", "lz4", "zstd"], "level": [1, 3, 6, 9], "cache": [0, 1], "crc": [0, 1]}
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*options, "version", "workload", "time"])
        for workload in range(200):
            size, power, saved = rng.lognormvariate(0, 1), rng.uniform(0.2, 0.8), rng.uniform(0, 0.5)
            for version, codec, level, cache, crc in itertools.product(range(versions), *options.values()):
                seconds = (
                    size * (1 if codec == "none" else 1.5 * level**power) * (1 - saved * cache) * 1.1**crc
                )
                seconds *= 1.3 if version and codec == "zstd" and workload % 5 == 0 else 1
                labels = [codec, level, cache, crc, version + 1, f"w{workload:03}"]
                writer.writerows([*labels, f"{seconds * rng.lognormvariate(0, 0.02):.5g}"] for _ in range(3))
    return [path, "--options", ",".join(options)]


def make(name, page):
    """Wall and CPU seconds of the whole command, with its children. A later call finds them beside the page."""
    record = page.with_suffix(".json")
    if not record.exists():
        source = (
            published(*CASES[name]) if name in CASES else generated(page.with_suffix(".csv"), GENERATED[name])
        )
        before = sum(os.times()[2:4])
        wall, _ = timed_command("report", *source, "-o", page)
        record.write_text(json.dumps([wall, sum(os.times()[2:4]) - before]))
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


def opening_times(pages):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for name, path in pages.items():
            times = zip(*(opening(browser, path) for _ in range(OPENINGS)), strict=True)
            yield name, *(f"{statistics.median(seconds):.2f} s" for seconds in times)


def making_times(pages):
    for name, path in pages.items():
        times = [f"{seconds:.1f} s" for seconds in make(name, path)]
        yield name, f"{path.stat().st_size / 1e6:.1f} MB", *times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the data whose name holds one of these")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the pages; those already there are not made again"
    )
    parser.add_argument("--only-make", action="store_true", help="make the pages, but start no browser")
    arguments = parser.parse_args()
    names = [name for name in (*CASES, *GENERATED) if any(word in name for word in arguments.words or [""])]
    if not names:
        parser.error(f"the data are: {'; '.join((*CASES, *GENERATED))}")
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.keep or Path(scratch)
        home.mkdir(parents=True, exist_ok=True)
        pages = {name: home / f"{'-'.join(re.findall('[A-Za-z0-9]+', name))}.html" for name in names}
        table(["Data", "Size", "Wall time to make", "CPU time to make"], making_times(pages))
        if not arguments.only_make:
            table(["Data", "Answer readable", "Panel and first figure"], opening_times(pages))


if __name__ == "__main__":
    main()
