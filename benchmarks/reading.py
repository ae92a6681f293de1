"""Time and peak memory of reading tables and results: the largest published files, and growth with size.

Each file is read by a process of its own. With --growth only, PERFLUENCE_DATA is not needed.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from _common import data_dir, table

# Imports are left out of the growth figures by a first, tiny read. Linux counts the peak in KiB, macOS in bytes.
READER = """
import json, resource, sys, time
from perfluence import load
def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
path, flags, warm_up = json.loads(sys.argv[1])
if warm_up:
    load(warm_up)
before, start = peak() if warm_up else 0, time.perf_counter()
rows = len(load(path, **flags))
print(json.dumps([rows, time.perf_counter() - start, peak() - before]))
"""
SWITCHES = [f"option{letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]


def read(path, warm_up="", **flags):
    arguments = json.dumps([path, flags, warm_up], default=str)
    return json.loads(
        subprocess.run([sys.executable, "-c", READER, arguments], capture_output=True, check=True).stdout
    )


def measurements(count, rng):
    return (([rng.getrandbits(1) for _ in SWITCHES], round(rng.uniform(1, 99), 4)) for _ in range(count))


def csv_lines(count, rng):
    yield ",".join([*SWITCHES, "time"])
    yield from (",".join(map(str, [*switches, time])) for switches, time in measurements(count, rng))


def wide_csv_lines(count, rng):
    yield ",".join([*(f"option{at}x" for at in range(count)), "time"])
    yield from (",".join([*rng.choices("01", k=count), str(rng.random())]) for _ in range(100))


def xml_lines(count, rng):
    yield "<results>"
    for switches, time in measurements(count, rng):
        on = ",".join(name for name, value in zip(SWITCHES, switches, strict=True) if value)
        yield f'<row><data column="Configuration">{on}</data><data column="time">{time}</data></row>'
    yield "</results>"


def hyperfine_lines(count, rng):
    yield '{"results": ['
    for at in range(count // 10):
        entry = {
            "command": f"tool {at}",
            "times": [rng.random() for _ in range(10)],
            "parameters": {"n": str(at)},
        }
        yield ("," if at else "") + json.dumps(entry)
    yield "]}"


def go_lines(count, rng):
    return (
        f"BenchmarkSort/n={at // 10}-8 1000 {rng.uniform(1, 999):.2f} ns/op {at % 7} allocs/op"
        for at in range(count)
    )


def junit_lines(count, rng):
    yield "<testsuite>"
    yield from (f'<testcase classname="C" name="test{at}" time="{rng.random():.3f}"/>' for at in range(count))
    yield "</testsuite>"


def write_lines(lines):
    def write(path, count):
        with path.open("w") as file:
            file.writelines(f"{line}\n" for line in lines(count, random.Random(0)))

    return write


def write_workbook(path, count):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append([*SWITCHES, "time"])
    for switches, time in measurements(count, random.Random(0)):
        sheet.append([*switches, time])
    book.save(path)


KINDS = (
    ("CSV, 20 options", "rows", 20_000, write_lines(csv_lines)),
    ("CSV, 100 rows", "options", 1_000, write_lines(wide_csv_lines)),
    ("SPL Conqueror XML", "rows", 10_000, write_lines(xml_lines)),
    ("Workbook", "rows", 1_000, write_workbook),
    ("hyperfine", "runs", 5_000, write_lines(hyperfine_lines)),
    ("Go", "runs", 5_000, write_lines(go_lines)),
    ("JUnit", "tests", 5_000, write_lines(junit_lines)),
)


def growth(folder):
    for name, what, usual, write in KINDS:
        for count in (20, usual, 10 * usual):
            write(folder / str(count), count)
        (_, time, memory), (_, long, much) = (
            read(folder / str(count), folder / "20") for count in (usual, 10 * usual)
        )
        yield (
            name,
            f"{usual:,} {what}",
            f"{time:.2f} s, {memory:.0f} MB",
            f"{long:.2f} s, {much:.0f} MB",
            f"{long / time:.1f}",
        )


def published():
    for system, name in (("JavaGC", "measurements.xml.xz"), ("VP9", "measurements.csv.xz")):
        folder = data_dir() / "populations" / system
        rows, time, memory = read(folder / name, space=folder / "FeatureModel.xml")
        yield f"{system}/{name}", f"{rows:,}", f"{time:.1f} s", f"{memory:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--growth", action="store_true", help="leave out the published files")
    if not parser.parse_args().growth:
        table(["File", "Rows", "Time", "Peak memory"], published())
    with tempfile.TemporaryDirectory() as folder:
        table(["Kind", "Usual size", "At that size", "At ten times", "Ratio of times"], growth(Path(folder)))


if __name__ == "__main__":
    main()
