"""Stated costs, imports and the places of test cases, on codebases held in memory."""

import hashlib
import json

import pytest

from perfluence.commits.sources.codebase import Cache, Codebase, Sources
from perfluence.commits.sources.cost import Cost, CostReader
from perfluence.commits.sources.diff import compare
from perfluence.commits.sources.locate import Locator, function_name
from perfluence.commits.syntax.units import Outline
from perfluence.vcs import Snapshot


class Blobs(dict):
    def read_blobs(self, ids, source):
        return {blob: self[blob] for blob in ids}


def codebase(files):
    ids = {path: hashlib.sha1(text.encode()).hexdigest() for path, text in files.items()}
    blobs = Blobs({ids[path]: text.encode() for path, text in files.items()})
    return Codebase(Sources(blobs, Cache(None)), Snapshot(ids))


def stated(files):
    """The cost of all tests in the first file."""
    code, path, cost = codebase(files), next(iter(files)), Cost()
    reader = CostReader(code)
    for test in code.outline(path).tests.values():
        cost = cost.plus(reader.of_test(path, test), test.cases)
    return cost.plus(reader.of_file(path))


PYTHON_SLEEPS = [
    ("def test_a(): sleep(8e-1)", 0.8),
    ("async def test_a(): await asyncio.sleep(800 / 1000)", 0.8),
    ("D = 0.2\ndef test_a():\n for i in range(2):\n  for j in (1, 2): time.sleep(D)", 0.8),
    ("def wait(a, d=9): time.sleep(2 * d)\ndef test_a(): wait(1, d=0.4)", 0.8),
    ("def wait(d=0.8): time.sleep(d)\ndef test_a(): wait()", 0.8),
    ("def wait(d=9): time.sleep(d)\ndef test_a(x): wait(x)", 0),
    ("def wait(d=9): time.sleep(d)\ndef test_a(): wait(random())", 0),
    ("@pytest.fixture\ndef db(): time.sleep(0.4)\ndef test_a(db): 1\ndef test_b(db): 1", 0.8),
    ("@pytest.fixture(scope='module')\ndef db(): time.sleep(0.8)\ndef test_a(db): 1\ndef test_b(db): 1", 0.8),
    (
        "class T(TestCase):\n def setUp(self): time.sleep(0.4)\n def test_a(self): 1\n def test_b(self): 1",
        0.8,
    ),
    ("@pytest.mark.parametrize('d', [0.1, 0.7])\ndef test_a(d): time.sleep(d)", 0.8),
    ("def test_a():\n def inner(): time.sleep(0.4)\n inner()\n inner()", 0.8),
    ("def test_a():\n def hang(): time.sleep(60)\n cancel(hang)", 0),
    ("def test_a():\n # time.sleep(1)\n x = 'time.sleep(1)'\n clock.sleep(5)", 0),
    ("@patch('time.sleep')\ndef test_a(fake): time.sleep(5)", 0),
    ("def unused(): time.sleep(5)\ndef test_a(): test_a()", 0),
    ("def test_a(): time.sleep(0.8)\ntest_a()", 0.8),
    ("def test_a(): time.sleep(0.8)\nif __name__ == '__main__': time.sleep(5)", 0.8),
    ("def main(): time.sleep(0.8)\nif __name__ == '__main__': main()", 0.8),
]
OTHER_SLEEPS = [
    (
        "ATest.java",
        "class ATest { static final long D = 200L; "
        "@Test void a() { for (int i = 1; i <= 4; i++) Thread.sleep(D); } }",
    ),
    (
        "ATest.java",
        "class ATest { @RepeatedTest(2) void a() { Thread.sleep(Duration.ofMillis(400)); } "
        "@Disabled @Test void b() { Thread.sleep(99); } }",
    ),
    (
        "a.test.js",
        "const wait = ms => new Promise(r => setTimeout(r, ms));\n"
        "describe('a', () => { it('b', async () => { await wait(800); }); it.skip('c', () => wait(5)); });",
    ),
    (
        "a_test.go",
        "package a\nconst d = 200 * time.Millisecond\n"
        "func TestA(t *testing.T) { for i := 0; i < 4; i++ { time.Sleep(d) } }",
    ),
    ("a_test.cc", "TEST(Suite, A) { std::this_thread::sleep_for(std::chrono::milliseconds(800)); }"),
    ("test_a.c", "#define D 800000\nvoid test_a(void) { usleep(D); }"),
]


@pytest.mark.parametrize(("source", "seconds"), PYTHON_SLEEPS)
def test_sleeps_in_python(source, seconds):
    assert stated({"test_a.py": source}).sleep == pytest.approx(seconds)


@pytest.mark.parametrize(("path", "source"), OTHER_SLEEPS)
def test_sleeps_in_other_languages(path, source):
    assert stated({path: source}).sleep == pytest.approx(0.8)


def test_calls_and_constants_are_followed_into_other_files():
    files = {
        "tests/test_a.py": "from app import retry\nfrom app.settings import PAUSE\ndef test_a(): retry(PAUSE)",
        "app/__init__.py": "from .net import retry",
        "app/net.py": "def retry(pause):\n for _ in range(4): time.sleep(pause)",
        "app/settings.py": "PAUSE = 0.2",
    }
    assert stated(files).sleep == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("body", "cost"),
    [
        ("while waiting(): time.sleep(2)", Cost(possible_sleep=2)),
        ("for i in range(100):\n  time.sleep(2)\n  if done: break", Cost(possible_sleep=2)),
        ("assert sum(i for i in range(10**6))", Cost(iterations=1e6)),
        ("lazy = (i for i in range(10**9))", Cost()),
    ],
)
def test_what_is_certain_and_what_is_not(body, cost):
    assert stated({"test_a.py": f"def test_a():\n {body}"}) == cost


@pytest.mark.parametrize(("path", "source"), [*OTHER_SLEEPS, *(("a.py", s) for s, _ in PYTHON_SLEEPS[:4])])
def test_an_outline_survives_the_cache(path, source):
    outline = codebase({path: source}).outline(path)
    assert Outline.from_json(json.loads(json.dumps(outline.to_json()))) == outline


PROJECT = {
    "src/app/__init__.py": "",
    "src/app/json.py": "",
    "src/app/low.py": "",
    "src/app/high.py": "from . import low",
    "tests/test_high.py": "from app.high import (\n  a,  # first\n  b,\n)",
    "tests/test_std.py": "import json, os",
    "tests/db/conftest.py": "",
    "tests/db/test_db.py": "",
    "tests/db/rows.csv": "",
    "m/src/main/java/a/Low.java": "package a; class Low {}",
    "m/src/main/java/b/High.java": "package b; import static a.Low.run; class High {}",
    "m/src/test/java/b/HighTest.java": "package b; class HighTest { High h; @Nested class In { @Test void go() {} } }",
    "m/src/test/java/c/LowTest.java": "package c; class LowTest { Low unrelated; }",
    "web/util/index.ts": "",
    "web/a.test.ts": "import { f } from './util'; describe('Menu', () => { it('opens up', () => {}) })",
    "pkg/low/low.go": "package low",
    "pkg/high/high.go": 'package high\nimport (\n  "example.org/m/pkg/low"\n)',
    "pkg/high/high_test.go": "package high\nfunc TestHigh(t *testing.T) {}",
    "include/zip.h": "",
    "native/zip.c": '#include "zip.h"',
    "native/zip_test.cc": '#include "zip.h"\nTEST(Zip, Works) {}',
}


@pytest.mark.parametrize(
    ("changed", "reached"),
    [
        ("src/app/low.py", ["tests/test_high.py"]),
        ("src/app/__init__.py", ["tests/test_high.py"]),
        ("src/app/json.py", []),
        ("tests/db/conftest.py", ["tests/db/test_db.py"]),
        ("tests/db/rows.csv", ["tests/db/test_db.py"]),
        ("m/src/main/java/a/Low.java", ["m/src/test/java/b/HighTest.java"]),
        ("web/util/index.ts", ["web/a.test.ts"]),
        ("pkg/low/low.go", ["pkg/high/high_test.go"]),
        ("native/zip.c", ["native/zip_test.cc"]),
    ],
)
def test_which_tests_a_change_reaches(changed, reached):
    edited = {**PROJECT, changed: PROJECT[changed] + "\nx = 1;"}
    removed = {path: text for path, text in PROJECT.items() if path != changed}
    for after in (edited, removed):
        assert sorted(compare(codebase(PROJECT), codebase(after)).reached) == reached


def test_an_edited_test_reaches_other_files_only_if_they_may_inherit_it():
    files = {
        "tests/base.py": "class Shared:\n def test_a(self): 1",
        "tests/test_b.py": "from base import Shared",
    }
    files["tests/test_c.py"] = "class TestC:\n def test_c(self): 1"
    diff = compare(codebase(files), codebase({path: text.replace("1", "2") for path, text in files.items()}))
    assert sorted(diff.reached) == ["tests/base.py", "tests/test_b.py"]


def test_indentation_is_a_change():
    outside, inside = (codebase({"a.py": f"for a in b:\n  f()\n{indent}g()"}) for indent in ("", "  "))
    assert [file.path for file in compare(outside, inside).files] == ["a.py"]


@pytest.mark.parametrize(
    ("classname", "name", "place"),
    [
        ("tests.test_high.TestA", "test_b[1-x]", ("tests/test_high.py", "TestA.test_b")),
        ("b.HighTest$In", "go(int)[2]", ("m/src/test/java/b/HighTest.java", "HighTest.In.go")),
        ("example.org/m/pkg/high", "TestHigh/sub", ("pkg/high/high_test.go", "TestHigh")),
        ("Menu opens up", "Menu opens up", ("web/a.test.ts", "Menu.opens up")),
        ("web/a.test.ts", "Menu > opens up", ("web/a.test.ts", "Menu.opens up")),
        ("Zip", "Works", ("native/zip_test.cc", "Zip.Works")),
        ("unknown", "case", ("", "unknown.case")),
    ],
)
def test_finding_the_source_of_a_case(classname, name, place):
    assert Locator(codebase(PROJECT)).locate(classname, function_name(name)) == place
