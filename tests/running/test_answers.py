"""From a study file to the summary and the report."""

from pathlib import Path

from perfluence.running.api import run
from tests.measure.support import shell_study

# 1,728 configurations. The noise, up to 3.5 % either way, comes from a checksum and so repeats.
OPTIONS = """
codec = ["none", "lz4", "zstd"]
cache = [false, true]
crc = [false, true]
mmap = [false, true]
quiet = [false, true]
threads = [1, 2, 4, 8]
level = { min = 1, max = 9 }
"""
PROGRAM = """
echo {version} {codec} {cache} {crc} {mmap} {quiet} {threads} {level} >> log
noise=$(cksum < log); noise=$((965 + ${noise%% *} % 71))
test {version}{codec}{cache} = 1.1zstd1 && factor=120 || factor=100
echo value=$(((4 + {level}) * (10 + {crc}) * factor * noise / {threads}))
"""


def test_a_planted_slowdown_is_the_one_finding(cli):
    shell_study(
        PROGRAM, OPTIONS, "repeat = 2\nwarmup = 0", '[versions]\n"1.0" = {}\n"1.1" = {}\n[sample]\nn = 60'
    )
    outcome = cli("run", "study.toml")
    assert outcome.code == 0
    assert "codec = zstd and cache is on" in outcome.out
    assert Path(outcome.out.rpartition("Report: ")[2].strip()).is_file()
    ((finding,),) = (pair["findings"] for pair in cli("changes", "study.toml", "--json").json["pairs"])
    assert finding["when"] == {"codec": ["zstd"], "cache": [1]}
    assert abs(finding["change"] - 0.2) < 0.03


def test_a_functions_result_shows_its_report_in_a_notebook_with_values_as_text(cli):
    result = run(lambda tag: None, options={"tag": ["<script>alert(1)", "plain"]}, repeat=1, warmup=0)
    assert "2 ok" in repr(result)
    assert "<iframe" in result._repr_html_()
    assert "<script>alert" not in result._repr_html_()
    assert result.report is None
