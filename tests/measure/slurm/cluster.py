"""A real Slurm with two nodes, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.measure.support import wait_until

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch")
ARRAY_LIMIT = 3


def why_not():
    if missing := [program for program in PROGRAMS if shutil.which(program) is None]:
        return f"Slurm is not installed ({', '.join(missing)}); .ci/run installs it"
    return None if os.geteuid() == 0 else "starting Slurm's daemons needs root"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def configuration(folder):
    controller, *ports = free_ports(3)
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": "localhost(127.0.0.1)",
        "SlurmctldPort": controller,
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": "root",
        "AuthType": "auth/munge",
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": f"{folder}/spool-%n",
        "SlurmctldPidFile": f"{folder}/controller.pid",
        "SlurmdPidFile": f"{folder}/%n.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
        "MaxArraySize": ARRAY_LIMIT,
        "KillWait": 2,
    }
    nodes = [
        f"NodeName=n{n} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} CPUs=1"
        for n, port in enumerate(ports, 1)
    ]
    lines = [
        *(f"{key}={value}" for key, value in settings.items()),
        *nodes,
        "PartitionName=main Nodes=n1,n2 Default=YES",
    ]
    return "\n".join(lines) + "\n"


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


@contextmanager
def running_cluster(monkeypatch):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))

        def start(*command):
            daemon = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        (folder / "slurm.conf").write_text(configuration(folder))
        (folder / "munge.key").write_bytes(os.urandom(1024))
        (folder / "munge.key").chmod(0o600)
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        for node in ("n1", "n2"):
            (folder / f"spool-{node}").mkdir()
            start("slurmd", "-D", "-N", node)
        wait_until(lambda: ask("sinfo", "--noheader", "--Node", "--format=%t") == ["idle", "idle"])
        stack.callback(wait_until, lambda: not ask("squeue", "--noheader"))
        stack.callback(ask, "scancel", "--partition=main")
        yield
