"""What machine this is, and how busy other programs keep it."""

import functools
import os
import platform
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

from perfluence.measure.launcher import FALLBACK, launcher_command
from perfluence.measure.process import run_process

# The kernel counts CPU time in ticks of 10 ms, so a shorter window would show mostly rounding.
_SHORTEST_WINDOW = 0.5
MEMORY_FLOOR = "memory floor"


def node_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or socket.gethostname()


@functools.cache
def machine_kind() -> str:
    """Equal for machines whose runs may be pooled. The host's name is left out: CI changes it each time."""
    release = ".".join(re.findall(r"\d+", platform.release())[:2])
    memory = psutil.virtual_memory().total / 2**30
    return f"{_processor()}, {os.cpu_count()} CPUs, {memory:.0f} GiB, {platform.system()} {release}"


@functools.cache
def describe_machine() -> dict[str, str]:
    description = {
        "processor": _processor(),
        "cpus": str(os.cpu_count()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.1f} GiB",
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "python": platform.python_version(),
    }
    if governor := _text_of("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor").strip():
        description["governor"] = governor
    if launcher_command() == FALLBACK:
        description[MEMORY_FLOOR] = f"{run_process(['/bin/sh', '-c', ':']).memory / 1e6:.0f} MB"
    return description


@functools.cache
def _processor() -> str:
    if sys.platform == "darwin":
        answer = subprocess.run(["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"], capture_output=True)
        return answer.stdout.decode().strip() or platform.machine()
    model = re.search(r"^model name\s*: (.+)", _text_of("/proc/cpuinfo"), re.MULTILINE)
    return " ".join(model[1].split()) if model else platform.machine()


def _text_of(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


class LoadMeter:
    """CPUs kept busy by others: the machine's CPU time less that of this process and its ended children."""

    def __init__(self) -> None:
        self.load: float | None = None
        self._time, self._foreign = time.monotonic(), _foreign_seconds()

    def sample(self) -> None:
        """Call it only while no child is running."""
        now = time.monotonic()
        if now - self._time >= _SHORTEST_WINDOW:
            foreign = _foreign_seconds()
            self.load = round(max(0.0, foreign - self._foreign) / (now - self._time), 2)
            self._time, self._foreign = now, foreign


def _foreign_seconds() -> float:
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system + getattr(times, "steal", 0.0) - sum(os.times()[:4]))
