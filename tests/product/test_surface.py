"""What programs rely on may grow, but never shrink."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.product import surface

STUDY = """\
metric = "cost"
[options]
a = [false, true]
b = [1, 2, 3, 4]
[versions]
1 = {}
2 = {}
[workloads]
small = { size = 1 }
large = { size = 9 }
[run]
command = ["sh", "-c", "echo $(( {workload.size} * (10 + {b}) * (1 + {a} * {version}) ))"]
repeat = 2
warmup = 0
[metrics]
cost = { regex = '(\\d+)' }
"""
FINDING = "when metric kind worse change low high absolute"
# In the order in which they need each other. A dot leads into an object, or into a list's first entry.
KEYS = {
    "init new.toml -- true": "study files",
    "space study.toml": "options constraints count dead core conflict",
    "convert study.toml model.uvl": "output options",
    "sample study.toml -n 4 -o sample.csv": "strategy seed n output coverage.pairs.share coverage.aliases",
    "run study.toml": "runs.ok runs.failed runs.timeout runs.reused report configurations complete failures warnings",
    "export study.toml -o runs.csv": "output rows",
    "merge study.toml .perfluence": "added known rows",
    "learn runs.csv -o model.json": "learner error baseline_error scale terms.when terms.effect terms.low terms.high",
    "predict model.json sample.csv -o out.csv": "rows predictions.predicted predictions.low predictions.high",
    "best model.json": "configuration predicted low high",
    "tune study.toml --runs 12": "configuration measured runs gain.value default.measured fewest_changes command",
    "evaluate runs.csv --strategy random --learner knn -n 6 --seeds 2": (
        "results.strategy results.learner results.n results.errors results.mean tests"
    ),
    "changes runs.csv": (
        "versions pairs.from pairs.to pairs.workload pairs.kendall_tau pairs.configurations.compared "
        "pairs.configurations.worse pairs.configurations.better "
        + " ".join(f"pairs.findings.{key}" for key in FINDING.split())
    ),
    "workloads runs.csv --pick 1": "clusters picked covered changes",
    "check runs.csv --base 1 --head 2": "verdict runs "
    + " ".join(f"findings.{key}" for key in FINDING.split()),
}


@pytest.mark.parametrize(("part", "now"), [("flags", surface.flags), ("python", surface.parameters)])
def test_flags_and_functions_are_those_pinned(part, now):
    pinned, present = json.loads(surface.PINNED.read_text())[part], now()
    assert {name: set(entries) for name, entries in present.items()} == {
        name: set(entries) for name, entries in pinned.items()
    }, "removing or renaming breaks programs; for an addition, run tests/product/surface.py"


def test_json_keys(cli):
    Path("study.toml").write_text(STUDY)
    for line, paths in KEYS.items():
        command, *arguments = line.split()
        result = cli(command, "--json", *arguments).json
        for path in paths.split():
            value = result
            for key in path.split("."):
                value = value[0] if isinstance(value, list) else value
                assert key in value, f"{line}: {path}"
                value = value[key]


def test_help_loads_no_numerical_library():
    script = "import sys; from perfluence.cli.main import execute; execute(['--help']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "perfluence.cli.running" in modules
    assert not {"numpy", "scipy", "sklearn", "pysat"} & set(modules)


def test_shell_completion_offers_commands_and_flags():
    def offered(words):
        environment = {
            "_PERFLUENCE_COMPLETE": "complete_bash",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        return subprocess.run(
            [sys.executable, "-m", "perfluence"], env=environment, capture_output=True, text=True
        ).stdout.split()

    assert offered("perfluence ch") == ["changes", "check"]
    assert offered("perfluence tune --bu") == ["--budget"]
