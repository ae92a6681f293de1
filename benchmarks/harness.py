"""What measuring itself costs: the clock beside hyperfine's, time between runs, memory, and a large store."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
from _common import table, timed_command

from perfluence.data.record import MAIN_PURPOSE, Record, Role
from perfluence.data.run import Status, Trial
from perfluence.formats.study import read_study
from perfluence.measure.process import run_process
from perfluence.running.plan.cells import Tally, make_plan
from perfluence.running.plan.loop import follow
from perfluence.session.measuring import open_session
from perfluence.spaces import solve

ROUNDS, RUNS_PER_ROUND = 10, 200


def write_study(folder, options, repeat):
    names = [f"{{{name}}}" for name in options]
    lines = ["[options]", *(f"{name} = {values}" for name, values in options.items())]
    lines += ["[run]", f"command = {json.dumps([shutil.which('true'), *names])}", f"repeat = {repeat}"]
    (folder / "study.toml").write_text("\n".join([*lines, "warmup = 0", "[sample]", 'strategy = "all"']))
    return read_study(folder / "study.toml")


def resume(session):
    """Everything that `run` does before and while it measures."""
    current = session.current()
    plan = make_plan(session.study, solve.list_all(session.study.space, 10**6))
    tally = Tally(plan, current.data, current.columns.seconds)
    return follow(plan, tally, session.stream, np.random.default_rng(0))


def clock(folder):
    """The two tools take turns, so that drift falls on both."""
    study, ours, theirs = write_study(folder, {"a": [1]}, 1), [], []
    trial = Trial(study.space.decode(study.space.default_codes())[0])
    with open_session(study) as session:
        for _ in range(ROUNDS):
            ours += [run.metrics["time"] for run in session.measure([trial] * RUNS_PER_ROUND)]
            flags = ["-N", "--runs", str(RUNS_PER_ROUND), "--export-json", folder / "out.json"]
            subprocess.run(
                ["hyperfine", *flags, f"{shutil.which('true')} 1"], check=True, capture_output=True
            )
            theirs += json.loads((folder / "out.json").read_text())["results"][0]["times"]
    ours, theirs = 1000 * statistics.median(ours), 1000 * statistics.median(theirs)
    yield "median time of `true`", f"{ours:.3f} ms; hyperfine -N {theirs:.3f} ms", "within 0.5 ms"


def between_runs(folder):
    study = write_study(folder, {name: list(range(8)) for name in "abc"}, 4)
    with open_session(study) as session:
        started = time.perf_counter()
        resume(session)
        whole = time.perf_counter() - started
        seconds = [record.seconds for record in session.store.records()]
    yield "own time between runs", f"{1000 * (whole - sum(seconds)) / len(seconds):.2f} ms", "under 5 ms"


def memory(_):
    yield "peak memory of `sh -c :`", f"{run_process(['sh', '-c', ':']).memory / 1e6:.1f} MB", "under 5 MB"
    filled = run_process([sys.executable, "-S", "-c", "b'x' * 200_000_000"]).memory
    yield "peak memory of Python filling 200 MB", f"{filled / 1e6:.0f} MB", "195 to 240 MB"


def large_store(folder, digits=5):
    """A million made-up runs of 10**digits configurations, added as measured ones would be."""
    study = write_study(folder, {name: list(range(10)) for name in "abcde"[:digits]}, 10 ** (6 - digits))
    rng, space = np.random.default_rng(0), study.space
    with open_session(study) as session:
        session.measure([Trial(space.decode(space.default_codes())[0])])
        real, recipe = next(session.store.records()), session.catalogue.recipe(None, None)
        cells = [
            (recipe.cell(c, real.cell.machine), 1 + c["a"] / 10)
            for c in space.decode(solve.list_all(space, 10**6))
        ]
        for turn in range(study.run.repeat):
            times = np.array([level for _, level in cells]) * rng.normal(1, 0.01, len(cells))
            session.store.add(
                Record(
                    uuid.uuid4().hex, cell, MAIN_PURPOSE, Role.MEASUREMENT, Status.OK, real.started + turn, t,
                    {"time": t, "cpu": t, "memory": 1e6}, node=real.node, machine=real.machine, inputs=real.inputs,
                )
                for (cell, _), t in zip(cells, times.tolist(), strict=True)
            )  # fmt: skip
    yield from resume_time(folder)


def resume_time(folder):
    study, started = read_study(folder / "study.toml"), time.perf_counter()
    with open_session(study) as session:
        assert not resume(session).statuses
    seconds = time.perf_counter() - started
    whole, out = timed_command("run", "study.toml", "--json", cwd=folder)
    what = (
        f"{json.loads(out)['runs']['reused']:,} runs of {json.loads(out)['configurations']:,} configurations"
    )
    yield f"resuming {what}", f"{seconds:.1f} s", "under 10 s"
    yield "the same, whole command with analysis and report", f"{whole:.1f} s", ""


PARTS = {
    "clock": clock,
    "between": between_runs,
    "memory": memory,
    "store": large_store,
    "store-few": lambda folder: large_store(folder, 3),
}


def rows(parts):
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            yield from PARTS[part](Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    table(["What", "Measured", "Target"], rows(parser.parse_args().parts))
