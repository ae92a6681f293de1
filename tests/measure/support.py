"""Small studies whose programs log what they do and print their own metric."""

import csv
import time
from pathlib import Path
from textwrap import dedent

import psutil

VALUE = "[metrics]\nvalue = { regex = 'value=(\\S+)' }\n"


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text))
    if text.startswith("#!"):
        path.chmod(0o755)
    return path


def shell_study(script, options="a = [1, 2, 3]", run="repeat = 1\nwarmup = 0", rest="", name="study.toml"):
    """`script` runs in sh and prints value=NUMBER."""
    command = f"command = [\"sh\", \"-c\", '''{script}''']"
    return write(name, f'metric = "value"\n[options]\n{options}\n[run]\n{command}\n{run}\n{VALUE}{rest}\n')


def exported(cli, *flags, study="study.toml"):
    outcome = cli("export", study, "-o", "runs.csv", *flags)
    assert outcome.code == 0, outcome.err
    with Path("runs.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def logged(name="log"):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
