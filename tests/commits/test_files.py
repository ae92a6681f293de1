import csv
import math
import random
import sys
from pathlib import Path

import numpy as np
import pytest

from perfluence.commits.methods.source_model import Calibration
from perfluence.commits.syntax import parsing

JAVA = """package a;
class A {
  int f(int[] xs) {
    int s = 0;
    for (int x : xs) { if (x > 5000) { s += g(x); } }
    try { Thread.sleep(250); } catch (Exception e) { }
    return s;
  }
}
"""


def test_the_five_classes_counted_by_hand(cli):
    Path("A.java").write_text(JAVA)
    (row,) = cli("commits", "features", "./A.java", "--json").json["files"]
    # Statements: for, if, their two blocks, x > 5000, try, catch, return.
    # Declarations: package, class, method, a local variable and its declarator.
    counts = {"statements": 8, "controls": 1, "expressions": 2, "invocations": 2, "declarations": 5}
    assert (row["file"], row["counts"]) == ("./A.java", counts)
    assert row["statistical"] == pytest.approx({k: -math.log10(n / len(JAVA)) for k, n in counts.items()})
    assert (row["loops"], row["sleep_seconds"], row["large_literals"]) == (1, 0.25, 1)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "def f(n):\n    for a in n:\n        while a:\n            time.sleep(0.5)\n"),
        (
            "a.js",
            "async function f(n) { for (a of n) while (a) await new Promise(r => setTimeout(r, 500)); }",
        ),
        ("a.ts", "async function f(n: number[]) { for (const a of n) while (a) await sleep(500); }"),
        ("a.tsx", "function f() { for (;;) while (<b/>) sleep(500); }"),
        ("a.go", "package a\nfunc f(n []int) { for range n { for { time.Sleep(500 * time.Millisecond) } } }"),
        ("a.c", "void f(int n) { for (;;) while (n) usleep(500000); }"),
        ("a.cpp", "void f(V n) { for (auto a : n) while (a) std::this_thread::sleep_for(500ms); }"),
    ],
)
def test_every_language(cli, name, source):
    Path(name).write_text(source)
    result = cli("commits", "features", name, "--json").json
    (row,) = result["files"]
    assert (row["loops"], row["nesting"], row["sleeps"], result["warnings"]) == (2, 2, 1, [])
    assert all(row["counts"].values())


def test_only_sleeps_that_are_sure_to_run_add_up(cli):
    Path("a.py").write_text(
        "def f(x):\n for _ in range(3): sleep(0.5)\n if x: sleep(60)\n def hang(): sleep(60)"
    )
    (row,) = cli("commits", "features", "a.py", "--json").json["files"]
    assert (row["sleeps"], row["sleep_seconds"]) == (3, 1.5)


def test_odd_files_and_folders(cli):
    Path("src/.hidden").mkdir(parents=True)
    sources = {
        "empty.py": b"",
        "broken.java": b"class A {\n void f( {",
        "latin.py": b"x = '\xe9'",
        "notes.txt": b"",
    }
    sources |= {
        "deep.py": b"x = " + b"1 + " * 5000 + b"1",
        "wide.java": JAVA.encode("utf-16"),
        ".hidden/a.py": b"",
    }
    for name, content in sources.items():
        Path("src", name).write_bytes(content)
    outcome = cli("commits", "features", "src", "-o", "table.csv")
    rows = {Path(row["file"]).name: row for row in csv.DictReader(Path("table.csv").read_text().splitlines())}
    assert list(rows) == ["broken.java", "deep.py", "empty.py", "latin.py", "wide.java"]
    assert (outcome.code, outcome.err.count("syntax error")) == (0, 1)
    assert (float(rows["empty.py"]["statistical_statements"]), rows["wide.java"]["counts_statements"]) == (
        0,
        "8",
    )
    for path, message in (("src/notes.txt", "language"), ("src/emty.py", "Did you mean")):
        outcome = cli("commits", "features", path)
        assert (outcome.code, message in outcome.err) == (2, True)


def test_the_neural_representation_is_64_vectors_of_32_padded_with_zeros(cli):
    pytest.importorskip("gensim")
    Path("long.py").write_text("f()\n" * 40)
    Path("short.py").write_text("f()\n")
    arguments = ("commits", "features", "long.py", "short.py", "--representation", "neural", "--json")
    long, short = (np.reshape(row["neural"], (64, 32)) for row in cli(*arguments).json["files"])
    assert long.any(axis=1).all()
    assert (short[:2] == long[:2]).all()
    assert not short[2:].any()
    assert cli(*arguments).out == cli(*arguments).out


def test_a_missing_extra_is_named(cli, monkeypatch):
    Path("A.java").write_text(JAVA)
    parsing._parser.cache_clear()
    monkeypatch.setitem(sys.modules, "tree_sitter_java", None)
    assert "perfluence[commits]" in cli("commits", "features", "A.java").err


def write_known(folder, cases):
    """Java test files with the given bodies and times, and their table."""
    folder.mkdir()
    for number, (body, _) in enumerate(cases):
        (folder / f"T{number}.java").write_text(f"class T{number} {{ @Test void t() {{ {body} }} }}")
    rows = "".join(f"T{number}.java,{seconds}\n" for number, (_, seconds) in enumerate(cases))
    (folder / "times.csv").write_text("file,seconds\n" + rows)
    return folder / "times.csv"


@pytest.mark.parametrize("method", ["auto", "pace"])
def test_files_learns_a_planted_difference(cli, tmp_path, method):
    slow, fast, noise = "for (Row r : db) { db.query(r); }", "int a = 1;", random.Random(0)
    times = write_known(
        tmp_path / "known", [(b, s * noise.uniform(0.8, 1.2)) for b, s in [(slow, 5), (fast, 0.01)] * 12]
    )
    write_known(tmp_path / "new", [(slow, 0), (fast, 0)])
    result = cli(
        "commits", "files", "--times", times, "new//T1.java", "new/T0.java", "--method", method, "--json"
    ).json
    assert [row["file"] for row in result["files"]] == ["new//T1.java", "new/T0.java"]
    for row, truth in zip(result["files"], (0.01, 5), strict=True):
        assert row["seconds"] == pytest.approx(truth, rel=0.5)
        assert row["low"] <= row["seconds"] <= row["high"]
    assert result["errors"]["model"]["mae"] < result["errors"]["mean"]["mae"] / 2


def test_a_sleep_longer_than_any_known_is_still_counted(cli, tmp_path):
    times = write_known(tmp_path / "known", [(f"Thread.sleep({n}00);", n / 10 + 0.01) for n in range(1, 9)])
    write_known(tmp_path / "new", [("TimeUnit.SECONDS.sleep(30);", 0)])
    assert cli("commits", "files", "--times", times, "new", "--json").json["files"][0][
        "seconds"
    ] == pytest.approx(30, abs=0.1)


def test_a_missing_known_file_is_named_with_its_line(cli, tmp_path):
    times = write_known(tmp_path / "known", [("", 1)] * 4)
    (tmp_path / "known/T2.java").unlink()
    outcome = cli("commits", "files", "--times", times, "known")
    assert (outcome.code, "times.csv, line 4, T2.java" in outcome.err) == (2, True)


def test_expected_times_add_up_where_medians_do_not():
    generator = np.random.default_rng(0)
    predicted = generator.normal(0, 1, (2, 5000))
    actual = predicted + generator.normal(0, 1.3, predicted.shape)
    times, truth = Calibration(predicted[0], actual[0]).times(predicted[1]), np.exp(actual[1])
    assert times.typical.sum() < 0.6 * truth.sum()
    assert times.expected.sum() == pytest.approx(truth.sum(), rel=0.2)
    assert np.mean((times.low <= truth) & (truth <= times.high)) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [("A.java", JAVA, ["features"]), ("times.csv", "seconds\n1\n2\n3\n", ["backtest", "--times"])],
)
def test_an_output_never_replaces_an_input(cli, name, content, command):
    Path(name).write_text(content)
    assert "would replace an input" in cli("commits", *command, name, "-o", f"./{name}").err
    assert Path(name).read_text() == content
