"""The keys that each command prints with --json may grow, but never shrink.

json_keys.json has every path: a dot leads into an object, `[]` into a list's entries, and `*` stands for a name
that the user chose. To add what is new to it, run these tests with PERFLUENCE_PIN=1, in one process.
"""

import itertools
import json
import os
import shlex
from collections import defaultdict
from pathlib import Path

import pytest

from tests.product import surface
from tests.vcs.sandbox import Sandbox

PINNED = Path(__file__).with_name("json_keys.json")
USERS_NAMES = {
    "cache",
    "level",
    "codec",
    "effort",
    "bytes",
    "small",
    "large",
    "time",
    "cpu",
    "memory",
    "crc",
    "sync",
}

STUDY = """\
metric = "effort"
[options]
cache = { values = [false, true], default = false }
level = { min = 1, max = 6, default = 1 }
[run]
command = ["sh", "{version.dir}/program.sh", "{cache}", "{level}"]
repeat = 1
warmup = 0
[metrics]
effort = { regex = 'effort (\\d+)' }
bytes = { regex = 'bytes (\\d+)' }
"""
VERSIONS = '[versions]\n1 = { dir = "old" }\n2 = { dir = "new" }\n'
OLD = "echo effort $(( 1000 - 100 * $2 - $1 )) bytes $(( 10 * $2 ))\n"
NEW = "echo effort $(( (1000 - 100 * $2 - $1) * (1 + $1) )) bytes $(( 10 * $2 ))\n"
# One failure, one large slowdown, and one under the threshold.
MIXED = (
    '[ "$1$2" = 06 ] && exit 1\n'
    "echo effort $(( (1000 - 100 * $2 - $1) * (1 + $1) )) bytes $(( 10 * $2 + ($2 > 3) ))\n"
)


def paths(value, path=""):
    if isinstance(value, list):
        for entry in value:
            yield from paths(entry, f"{path}[]")
    elif isinstance(value, dict):
        for key, entry in value.items():
            inner = f"{path}.{'*' if key in USERS_NAMES or key.isdigit() else key}".removeprefix(".")
            yield inner
            yield from paths(entry, inner)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def write_table():
    """A regression that is mended, and a best configuration that moves."""
    lines = ["cache,level,codec,version,workload,effort,bytes"]
    for cache, level, codec, version, size in itertools.product((0, 1), (1, 2, 3), "xy", range(1, 7), (1, 9)):
        effort = size * (10 + level) * (1 - 0.3 * cache) * (1 if codec == "y" else 0.9)
        effort *= 2 if cache and version == 2 else 1
        lines.append(
            f"{cache},{level},{codec},1.{version},{'small' if size == 1 else 'large'},{effort},{9 - level}"
        )
    write({"runs.csv": "\n".join(lines)})


def write_awkward_tables():
    """A slow drift, a change under any of three switches, and one that two options explain equally well."""
    rows = list(itertools.product((0, 1), (0, 1), (0, 1), range(1, 7)))
    tables = {
        "drift.csv": [(*row, v, 100 * 1.004 ** (v * row[0])) for row in rows for v in range(1, 13)],
        "any.csv": [(*row, v, 100 + 50 * any(row[:3]) * (v - 1)) for row in rows for v in (1, 2)],
        "twins.csv": [
            (*row, v, 100 + 50 * row[0] * (v - 1)) for row in rows for v in (1, 2) if row[0] == row[1]
        ],
    }
    for name, table in tables.items():
        write(
            {
                name: "cache,crc,sync,level,version,time\n"
                + "\n".join(",".join(map(str, row)) for row in table)
            }
        )


def spaces(run):
    write({"study.toml": STUDY})
    run("init", "new.toml -- true")
    run("space", "study.toml --constraint 'level < 6'")
    run("convert", "study.toml model.uvl")
    run("sample", "study.toml -n 3")
    run("sample", "study.toml -n 2 --strategy solver")


def measuring(run):
    hooks = 'setup = ["true"]\nverify = ["true"]\nteardown = ["true"]\n[metrics]'
    service = (
        '[build]\ncommand = ["true"]\n[service]\ncommand = ["true"]\nsetup = ["true"]\nready = ["true"]\n'
    )
    write({"study.toml": STUDY + VERSIONS, "old/program.sh": OLD, "new/program.sh": MIXED})
    write({"staged.toml": STUDY.replace("[metrics]", hooks) + VERSIONS + service})
    write({"loud.toml": '[options]\nlevel = [1]\n[run]\ncommand = ["head", "-c", "12000000", "/dev/zero"]'})
    run("run", "staged.toml --dry-run", name="run --dry-run")
    run("run", "study.toml")
    run("run", "loud.toml")
    run("export", "study.toml -o runs.csv")
    run("merge", "study.toml .perfluence")
    run("report", "study.toml -o report.html")
    run("tune", "study.toml --runs 12 --version 1")
    run("tune", "study.toml --runs 8 --version 1 --metric effort --metric bytes")
    run("suggest", "study.toml -n 2")


def models(run):
    write_table()
    rows = Path("runs.csv").read_text().splitlines()
    write({"part.csv": "\n".join(rows[:-36]), "new.csv": "cache,level,codec\n1,2,x\n"})
    chosen = "--options cache,level,codec --metric effort --version 1.1 --workload small"
    run("learn", f"part.csv {chosen} --learner short --test runs.csv -o model.json")
    sized = (f"{c},{n},{n ** (2 - c)}" for c in (0, 1) for n in (100, 200, 400, 800))
    write({"sized.csv": "\n".join(["cache,n,time", *sized])})
    run("learn", "sized.csv")
    write_awkward_tables()
    run("learn", "any.csv --learner short --version 2")
    run("learn", "twins.csv --learner short --version 2")
    run("predict", "model.json new.csv -o out.csv")
    run("best", "model.json --require 'bytes < 9' --top 2")
    run("best", "model.json --pareto bytes")
    run("evaluate", f"runs.csv {chosen} --strategy random,distance --learner knn -n 6 --seeds 3")
    run(
        "evaluate",
        f"runs.csv runs.csv {chosen} --metric bytes --strategy random,distance --learner knn -n 6 --seeds 2",
    )


def tables(run):
    write_table()
    go = "BenchmarkSort/level=1-8 5000 2010 ns/op\nBenchmarkSort/level=2-8 5000 4010 ns/op\n"
    write({"go.txt": go, "NEWS.md": "## 1.2\n- Rewrite the cache\n## 1.1\n- Start\n"})
    run("import", "1=go.txt 2=go.txt -o imported.csv")
    run("changes", "runs.csv --metric effort --changelog NEWS.md")
    run("workloads", "runs.csv --metric effort --pick 1")
    run("check", "runs.csv --metric effort --base 1.1 --head 1.2", name="check TABLE")
    write_awkward_tables()
    run("changes", "drift.csv")
    for table in ("any.csv", "twins.csv"):
        run("changes", table)
        run("check", table, name="check TABLE")


def gate(run):
    box = Sandbox(Path.cwd())
    accept = '[[check.accept]]\nwhen = "cache"\nmetric = "effort"\nreason = "Worth it"\n'
    box.commit({"study.toml": STUDY, "accepting.toml": STUDY + accept, "program.sh": OLD})
    box.commit({"program.sh": NEW})
    box.commit({"program.sh": MIXED})
    run("check", "study.toml --base HEAD~2 --runs 150 --threshold effort=5%,bytes=5%", name="check STUDY")
    run("check", "accepting.toml --base HEAD~2 --head HEAD~1 --runs 80", name="check STUDY")
    run("check", "study.toml --base HEAD~2 --runs 4", name="check STUDY")
    run("bisect", "study.toml --good HEAD~2 --runs 200")
    run("bisect", "study.toml --good HEAD~1 --runs 12 --seed 1 --threshold bytes=50%")


def commits(run):
    box, tests = Sandbox(Path.cwd()), "import time\n"
    times = ["commit,seconds"]
    for number in range(8):
        tests += f"def test_{number}():\n    time.sleep({1 + number // 7 * 9})\n"
        times.append(f"{box.commit({'test_all.py': tests})},{1 + number + number // 7 * 9}")
    write({"times.csv": "\n".join(times)})
    write({f"known/test_{n}.py": "def test():\n" + "    print(1)\n" * n for n in range(1, 13)})
    write({"known.csv": "file,seconds\n" + "".join(f"known/test_{n}.py,{n}\n" for n in range(1, 13))})
    run("commits record", "--times times.csv")
    run("commits backtest", "")
    run("commits features", "test_all.py")
    run("commits files", "--times known.csv test_all.py")
    run("commits record", "--last 1 -- true")
    box.write({"test_all.py": tests + "def test_more():\n    time.sleep(3)\n"})
    box.git("add", "test_all.py")
    run("commits predict", "--staged --verify")
    run("commits predict", "--staged --probe")
    run("commits hook run", "")
    run("commits hook install", "")
    run("commits hook remove", "")


def scripts(run):
    rows = "".join(f"{cache},{level},{9 + level + 4 * cache}\n" for cache in (0, 1) for level in range(1, 7))
    script = "vm model.xml\nall runs.csv\nnfp effort\nselect-all-measurements true\nlearn-splconqueror\n"
    write({"study.toml": STUDY, "runs.csv": "cache,level,effort\n" + rows, "learn.a": script})
    run("convert", "study.toml model.xml")
    run("splc", "learn.a")


def functions(run):
    study = STUDY.replace('"sh"', '"{python}"').replace("program.sh", "program.py")
    program = (
        "import sys\ndef work(n):\n    for _ in range(n):\n        pass\n    print('effort', n, 'bytes 1')\n"
        "cache, level = map(int, sys.argv[1:])\nassert cache or level < 6\nwork(20000 * ({}))\n"
    )
    write({"study.toml": study + VERSIONS, "old/program.py": program.format("1 + cache")})
    write({"new/program.py": program.format("1 + 5 * cache")})
    run("explain", "study.toml")
    run("check", "study.toml --explain --runs 60", name="check STUDY")


def tracking(run):
    box = Sandbox(Path("tracked"))
    history = "[history]\nfolder = 'past'\n"
    for factor in (100, 100, 130, 130):
        program = f'echo "effort $((100 + $1 * ({factor} - 100))) bytes 1"\n'
        box.commit({"study.toml": STUDY + history, "program.sh": program})
    run("track", "tracked/study.toml --commits HEAD~3..HEAD --runs 30")
    run("history", "tracked/past")
    spike = {(at, 1): 150 for at in (8, 30)}
    rows = (
        f"{on},{level},{at},{spike.get((at, on), 100) * 1.004 ** (at * on)}\n"
        for at in range(31)
        for on in (0, 1)
        for level in (1, 2, 3)
    )
    write({"long.csv": "cache,level,version,time\n" + "".join(rows)})
    run("history", "long.csv")


SCENARIOS = {
    each.__name__: each
    for each in (spaces, measuring, models, tables, gate, functions, commits, scripts, tracking)
}


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.usefixtures("bytecodes_only")
def test_no_key_is_lost(cli, monkeypatch, scenario):
    monkeypatch.delenv("PERFLUENCE_COMMITS_STORE", raising=False)
    found = defaultdict(set)

    def run(command, arguments, name=None):
        outcome = cli(*command.split(), "--json", *shlex.split(arguments))
        assert outcome.code != 2, outcome.err
        found[name or command].update(paths(outcome.json))

    SCENARIOS[scenario](run)
    pinned = json.loads(PINNED.read_text())
    if os.environ.get("PERFLUENCE_PIN"):
        for name, keys in found.items():
            known = pinned.setdefault(scenario, {}).get(name, ())
            pinned[scenario][name] = sorted(keys.union(known))
        PINNED.write_text(json.dumps(pinned, indent=1) + "\n")
    lost = [
        f"{name}: {key}" for name, keys in pinned[scenario].items() for key in keys if key not in found[name]
    ]
    assert not lost, "removing or renaming a key breaks programs"


def test_every_command_with_json_is_pinned():
    pinned = json.loads(PINNED.read_text())
    assert set(pinned) == set(SCENARIOS)
    names = {name.removesuffix(" STUDY") for commands in pinned.values() for name in commands}
    assert {command for command, flags in surface.flags().items() if "--json" in flags} <= names
