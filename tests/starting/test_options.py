"""From a help text and a command line to options. Nothing is run here."""

import shlex
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfluence.formats.study.options import read_options
from perfluence.measure.rendering import Renderer
from perfluence.starting.arguments import read_command
from perfluence.starting.copies import Files
from perfluence.starting.help_text import Help
from perfluence.starting.options import Context, choose_options, literal
from perfluence.starting.study_text import Draft, study_text

GETOPT = """\
Usage: pack [OPTION]... [FILE]...
  -1 ... -7            effort level; think twice before 6-7
  -d, --decompress     restore the files
  -t, --test           test compressed files
  -c, --stdout         write to standard output
  -r, --recursive      go into folders
      --links          follow links when recursing
  -s TEXT              what to say
  -n, --dry-run        only say what would be done
  -e, --eager          try harder
  -w, --window=NUM     look back this far, between 8 and 24
  -b, --block=SIZE     cut into blocks of SIZE
  -k, --key=KEYDEF     order by this
      --hash=KIND      the checksum;
                         KIND is 'none', 'crc', or 'sha'
      --[no-]index     add an index
      --far[=#]        use a window log of #
  -o FILE              write the output to FILE
  -h, --help           say this and exit
"""
ARGPARSE = """\
usage: count.py [-h] --mode {fast,exact} [--top TOP] --tag TAG [--rate RATE] file

options:
  --mode {fast,exact}
  --top TOP, -t TOP    how many to show (1-50)
  --tag TAG
  --rate RATE          the share to read
"""
GO = """\
Usage of serve:
  -depth int
    \thow deep to look (default 6)
  -no-cache
    \tread everything again
  -order string
    \tone of: name, size, age
"""
CLAP = """\
Usage: scan [OPTIONS] <PATTERN> [PATH]

Options:
      --engine <ENGINE>
          How to match

          Possible values:
          - dfa:  Fast
          - nfa:  Small

  -s, --style <STYLE>
          [default: b] [possible values: a, b]
"""
COMPILER = """\
Usage: cc [options] file...
  -pipe-all       Use pipes.
  -keep-temps     Keep them.
  -A              Translate only; do not assemble or link.
  -c              Assemble, but do not link.
  -o <file>       Place the output into <file>.
"""
DOTTED = """\
Usage: paint [options] in
  -q <float> ........ quality (0:small..100:big), default=75
  -f <int> .......... filter (0=off..100)
  -m <int> .......... method (0=fast, 6=slowest)
  -z <int> .......... preset with a
                      level in [0:fast, ..., 9:slowest]
  -widest_edge <int> . how sharp (0:most .. 7:least sharp)
"""
EVERY_LEVEL = "Usage: pack [options] in\n" + "".join(f"  -{n}, --effort-{n}  try so hard\n" for n in range(9))
ON = {"default": True}


def options_of(line, *helps):
    command, texts, files = shlex.split(line) if isinstance(line, str) else line, iter(helps), Files()
    programs = [files.redirect(each) for each in read_command(command, lambda _: Help(next(texts, "")))]
    heads = [list(map(literal, program.words)) for program in programs]
    return choose_options(programs, heads, Context(files, is_suite=False))


def default_command(options):
    draft = Draft((), options, (), None, False, None, False, None, None)
    written = tomllib.loads(study_text(draft))
    space = read_options(written["options"], written.get("constraints", ()))
    default = {option.name: option.default_value for option in space.options}
    return list(Renderer(space, default, {}).command(written["run"]["command"][4:]))


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").touch()
    Path("2024").touch()
    Path("tree").mkdir()


@pytest.mark.parametrize(
    ("help_text", "arguments", "expected"),
    [
        (GETOPT, "-5e", {"level": {"min": 1, "max": 7, "default": 5}, "eager": {"flag": "-e", **ON}}),
        (GETOPT, "-ew16", {"eager": {"flag": "-e", **ON}, "window": {"min": 8, "max": 24, "default": 16}}),
        (GETOPT, "--win 30", {"window": {"min": 8, "max": 30, "default": 30}}),
        (GETOPT, "-b 1G", {"block": {"values": ["512M", "1G", "2G"], "default": "1G"}}),
        (GETOPT, "--far=27", {"far": {"values": [25, 26, 27], "default": 27}}),
        (GETOPT, "--far", {"far": {"flag": "--far", **ON}}),
        (GETOPT, "-k 2", {"key": {"flag": ["-k", "2"], **ON}}),
        (GETOPT, "--hash=crc", {"hash": {"values": ["none", "crc", "sha"], "default": "crc"}}),
        (GETOPT, "--index", {"index": {"flag": "--index", "off": "--no-index", **ON}}),
        (GETOPT, "--no-index", {"no_index": {"flag": "--no-index", **ON}}),
        (GETOPT, "-d", {"decompress": {"flag": "-d", "off": "--test", **ON}}),
        (GETOPT, "-o out -- -e", {}),
        (ARGPARSE, "--mode exact", {"mode": {"values": ["fast", "exact"], "default": "exact"}}),
        (ARGPARSE, "-t 5", {"top": {"min": 1, "max": 50, "default": 5}}),
        (ARGPARSE, "--rate 0.8", {"rate": {"values": [0.4, 0.8], "default": 0.8}}),
        (DOTTED, "-q 75", {"q": {"min": 0, "max": 100, "default": 75}}),
        (DOTTED, "-f 60", {"f": {"min": 0, "max": 100, "default": 60}}),
        (DOTTED, "-m 4", {"m": {"min": 0, "max": 6, "default": 4}}),
        (DOTTED, "-z 4", {"z": {"min": 0, "max": 9, "default": 4}}),
        (DOTTED, "-widest_edge 4", {"widest_edge": {"min": 0, "max": 7, "default": 4}}),
        (EVERY_LEVEL, "-5", {"level": {"min": 0, "max": 8, "default": 5}}),
        (GO, "-depth=8", {"depth": {"values": [4, 8, 16], "default": 8}}),
        (GO, "-no-cache", {"no_cache": {"flag": "-no-cache", **ON}}),
        (GO, "-order age", {"order": {"values": ["name", "size", "age"], "default": "age"}}),
        (CLAP, "--engine nfa 404", {"engine": {"values": ["dfa", "nfa"], "default": "nfa"}}),
        (CLAP, "-sa x", {"style": {"values": ["a", "b"], "default": "a"}}),
        (COMPILER, "-O2 -m64", {"O": {"values": [0, 1, 2, 3], "default": 2}, "m": {"flag": "-m64", **ON}}),
        (COMPILER, "-c -Itree", {"c": {"flag": "-c", "off": "-A", **ON}}),
        (COMPILER, "-cross", {"cross": {"flag": "-cross", **ON}}),
        (GETOPT, "--x86", {"x86": {"flag": "--x86", **ON}}),
        (GETOPT, "-C sha256", {"C": {"flag": ["-C", "sha256"], **ON}}),
        (GETOPT, "-o - 2024", {}),
        ("  --skip-dir=GLOB  pass over", "--skip-dir=tree", {"skip_dir": {"flag": "--skip-dir=tree", **ON}}),
        ("", "--time 40", {"time_setting": {"values": [10, 20, 40], "default": 40}}),
        ("", "-F, x", {"F": {"flag": "-F,", **ON}}),
        ("", "--i8", {"i": {"values": [2, 4, 8], "default": 8}}),
        ("", "-Xmx2g", {"Xmx": {"values": ["2g", "4g", "8g"], "default": "2g"}}),
    ],
)
def test_switches_numbers_and_choices(help_text, arguments, expected):
    options = options_of(f"tool {arguments} in", help_text)
    assert {entry.name: entry.table for entry in options.live} == expected
    assert not options.kept


@pytest.mark.parametrize(
    ("help_text", "arguments", "why"),
    [
        (GETOPT, "-r tree", "folders"),
        (GETOPT, "-n in", "for real"),
        (GETOPT, "-s 'two words' in", "what to work on"),
        (ARGPARSE, "--tag x in", "required"),
        (COMPILER, "in -lm", "library"),
        ("", "--kind plain", "whether the second word"),
    ],
)
def test_what_the_command_cannot_do_without_stays_and_says_why(help_text, arguments, why):
    options = options_of(f"tool {arguments}", help_text)
    assert not options.live
    assert [why in reason for _, reason in options.kept] == [True]
    assert default_command(options) == ["tool", *shlex.split(arguments)]


def test_offers_leave_out_what_is_given_and_other_operations():
    options = options_of("pack -3 -c -w 9 in", GETOPT)
    names = ["recursive", "links", "dry_run", "eager", "block", "hash", "index", "far"]
    assert [entry.name for entry in options.offered] == names
    assert options.unoffered == ["-s TEXT", "--key=KEYDEF", "-o FILE"]


def test_wrappers_interpreters_and_subcommands_each_have_their_own_help():
    Path("count.py").touch()
    helps = (
        "Usage: env [OPTION]... [NAME=VALUE]... [COMMAND [ARG]...]\n  -i  start empty",
        "usage: sh [option] [file] [arg] ...\n  -t  be strict",
        "usage: count.py {words,lines} ...",
        ARGPARSE,
    )
    options = options_of("env -i ROUNDS=8 sh -t count.py words -t 5 in", *helps)
    assert [entry.name for entry in options.live] == ["ROUNDS", "t", "top"]
    assert options.command == [
        "env",
        "-i",
        "ROUNDS={ROUNDS}",
        "sh",
        "{t}",
        "count.py",
        "words",
        "-t",
        "{top}",
        "in",
    ]


WORDS = st.sampled_from(
    ["-j4", "--x=1.50", "-n", "007", "{a}", "{}", "--y={}", "-", "--", "a=2", "-9", "5%", "in"]
)
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0/~"), max_size=8)


@given(st.lists(WORDS | TEXT | TEXT.map("-{}".format), max_size=7))
def test_the_default_configuration_is_the_command(arguments):
    assert default_command(options_of(["tool", *arguments])) == ["tool", *arguments]


FLAGS = st.sampled_from(
    ["-e", "-c", "-3", "-w 9", "--far=20", "--hash=crc", "-o out", "in", "-k {}", "--{=2"]
)


@given(st.lists(FLAGS, max_size=7).map(" ".join))
def test_no_argument_moves_past_another(line):
    assert default_command(options_of(f"pack {line}", GETOPT)) == ["pack", *line.split()]


def test_numbers_among_the_switches_leave_room_for_the_offers():
    assert options_of("pack -3 -e -w 9 -c in", GETOPT).command == ["pack", "-{level}", "{options}", "in"]


def test_a_folder_elsewhere_keeps_its_slash(monkeypatch):
    Path("here").mkdir()
    monkeypatch.chdir("here")
    assert default_command(options_of("sync ../tree/ ../in")) == ["sync", "tree/", "in"]


@given(
    st.lists(st.sampled_from((GETOPT + ARGPARSE + CLAP + GO).split(" ")) | TEXT, max_size=60).map(" ".join)
)
def test_any_help_gives_a_study_whose_offers_are_valid(text):
    options = options_of("tool in", f"  -{text}")
    options.live += options.offered
    assert default_command(options)[-1] == "in"
