"""`commits predict` end to end: on a dozen commits of sleeping tests, and its speed on 2,500 files."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from _common import table, timed_command

from perfluence.commits.api.record import record_reports

FILES, TEST_FILES, TESTS_PER_FILE, PACKAGES = 2500, 800, 6, 50
COMMITS = 30


def git(root, *arguments):
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)


def stage(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git(root, "add", "-A")


def commit(root, files):
    stage(root, files)
    git(root, "commit", "-qm", "change")


def forecast(root, files, *flags, repeat=1):
    stage(root, files)
    seconds, output = timed_command(
        "commits", "predict", "--staged", "--json", *flags, repeat=repeat, cwd=root
    )
    git(root, "reset", "-q", "--hard")
    return seconds, json.loads(output)


def sleeping_rows(root):
    def test(seconds):
        return f"import time\n\n\ndef test_it():\n    time.sleep({seconds})\n"

    for number in range(12):
        commit(root, {f"tests/test_{number}.py": test(0.02 * (1 + number % 3))})
    pytest = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--junitxml=report.xml"]
    timed_command("commits", "record", "--last", 12, "--junit", "report.xml", "--", *pytest, cwd=root)
    slow = {"tests/test_slow.py": test(0.8)}
    for name, files, flags, target in (
        ("a comment", {"tests/test_0.py": "# A comment.\n" + test(0.02)}, [], "0"),
        ("a new test that sleeps 0.8 s", slow, [], "0.4 to 1.6"),
        ("the same, with `--verify`", slow, ["--verify"], ""),
    ):
        result = forecast(root, files, *flags)[1]
        yield [name, "{change_seconds:+.3f} ({change_low:.3f} to {change_high:.3f})".format(**result), target]


def java_class(number, name, methods, annotation=""):
    """About 5 kB that import a dozen classes with lower numbers, so that class 0 reaches nearly everything."""
    generator = random.Random(name)
    used = [generator.randrange(number + 1) for _ in range(12)]
    imports = "".join(f"import p{other % PACKAGES}.Class{other};\n" for other in used)
    body = "".join(
        f"  {annotation} void method{method}() {{\n"
        + "".join(
            f"    for (Item item : Class{other}.items()) {{ check(item.value{other % 97}(), {method}); }}\n"
            for other in generator.sample(used, 9)
        )
        + "  }\n"
        for method in range(methods)
    )
    return f"package p{number % PACKAGES};\n{imports}class {name} {{\n{body}}}\n"


def source(number, methods=TESTS_PER_FILE):
    return {
        f"src/main/java/p{number % PACKAGES}/Class{number}.java": java_class(
            number, f"Class{number}", methods
        )
    }


def tests(number, methods=TESTS_PER_FILE):
    name = f"Class{number}Test"
    return {f"src/test/java/p{number % PACKAGES}/{name}.java": java_class(number, name, methods, "@Test")}


def build_large(root):
    """The times are made up: only their number matters here."""
    generator, report = random.Random(0), root / ".git/report.xml"
    files = [*map(source, range(FILES - TEST_FILES)), *map(tests, range(TEST_FILES))]
    commit(root, {name: text for file in files for name, text in file.items()})
    for number in range(COMMITS):
        commit(root, source(100 + number, TESTS_PER_FILE + 1))
        cases = "".join(
            f'<testcase classname="p{n % PACKAGES}.Class{n}Test" name="method{m}" time="{generator.random():.3f}"/>'
            for n in range(TEST_FILES)
            for m in range(TESTS_PER_FILE)
        )
        report.write_text(f"<testsuite>{cases}</testsuite>")
        record_reports(str(report), repository=root)


def speed_rows(root):
    build_large(root)
    yield ["the first forecast, with an empty cache", f"{forecast(root, {})[0]:.1f}", ""]
    for name, files in (
        ("no change", {}),
        ("a class that nearly every test reaches, and a new test", source(0, 7) | tests(5, 7)),
    ):
        forecast(root, files)
        yield [name, f"{forecast(root, files, repeat=3)[0]:.2f}", "2"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["sleeping", "speed"])
    part = parser.parse_args().part
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "init", "-q")
        if part == "sleeping":
            table(["staged", "change in seconds (90 % interval)", "target"], sleeping_rows(Path(folder)))
        else:
            table([f"`predict` on {FILES:,} Java files", "seconds", "target"], speed_rows(Path(folder)))


if __name__ == "__main__":
    main()
