"""`run` from end to end on a program with 1,728 configurations, 2 % noise and a planted 20 % slowdown."""

import argparse
import tempfile
from pathlib import Path

from _common import table

from perfluence.compare.changes.comparison import history
from perfluence.running.api import run

PLANTED = {"codec": ["zstd"], "cache": [1]}
# The program prints its metric, so that the result does not depend on the machine.
PROGRAM = """
BEGIN {
    srand(noise); rand()
    t = (1 + level / 4) * (codec == "zstd" ? 1.6 : codec == "lz4" ? 1.2 : 1) * (cache ? 0.8 : 1) / sqrt(threads)
    t *= (crc ? 1.1 : 1) * (version == "1.1" && codec == "zstd" && cache ? slowdown : 1)
    print "seconds", t * (1 + 0.02 * sqrt(-2 * log(1 - rand())) * cos(6.2831853 * rand()))
}
"""
STUDY = """
metric = "seconds"
[options]
codec = ["none", "lz4", "zstd"]
cache = [false, true]
crc = [false, true]
mmap = [false, true]
verbose = [false, true]
threads = [1, 2, 4, 8]
level = { min = 1, max = 9 }
[versions]
"1.0" = {}
"1.1" = {}
[run]
command = ["sh", "-c", '''exec awk -v noise=$(od -An -N3 -tu4 /dev/urandom | tr -d ' ') -v slowdown=$SLOWDOWN \\
    -v version={version} -v codec={codec} -v cache={cache} -v crc={crc} -v threads={threads} -v level={level} \\
    -v mmap={mmap} -v verbose={verbose} -f program.awk''']
env = { SLOWDOWN = "<slowdown>" }
warmup = 0
[metrics]
seconds = { regex = 'seconds (\\S+)', unit = "s" }
"""


def findings(slowdown, seed):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "program.awk").write_text(PROGRAM)
        Path(folder, "study.toml").write_text(STUDY.replace("<slowdown>", str(slowdown)))
        result = run(Path(folder, "study.toml"), n=60, seed=seed)
    (pair,) = history(result.data).to_json()["pairs"]
    return pair["findings"]


def rows(seeds):
    planted = [findings(1.2, seed) for seed in range(seeds)]
    sizes = [100 * found[0]["change"] for found in planted if [f["when"] for f in found] == [PLANTED]]
    right = sum(abs(size - 20) <= 3 for size in sizes)
    yield (
        "+20 % when codec = zstd and cache is on",
        f"{right} of {seeds}",
        f"{min(sizes):.1f} to {max(sizes):.1f} %",
    )
    yield "nothing", f"{sum(not findings(1, seed) for seed in range(seeds))} of {seeds}", ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    table(["Planted", "Reported exactly that", "Sizes"], rows(parser.parse_args().seeds))
