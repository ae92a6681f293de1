"""Talking to Slurm. Jobs are known by a name of ours, which is on disk before they are submitted."""

import getpass
import math
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from perfluence.core.errors import InputError
from perfluence.core.extras import require
from perfluence.data.study import SlurmSettings

_DEFAULT_MINUTES = 60
_SECONDS_FOR_ANSWER = 60
_DEFAULT_ARRAY_LIMIT = 1001


def _ask(*command: str) -> str | None:
    """None if the controller did not answer, which happens now and then on a busy cluster."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS_FOR_ANSWER)
    except subprocess.TimeoutExpired:
        return None
    return done.stdout if done.returncode == 0 else None


class Cluster:
    def __init__(self, settings: SlurmSettings) -> None:
        self._settings = settings
        self._submitit = require("submitit", "slurm", "--executor slurm")
        for program in ("sbatch", "squeue", "scancel", "scontrol", "srun"):
            if shutil.which(program) is None:
                raise InputError(
                    f"Slurm's {program} is not on the PATH",
                    where="--executor slurm",
                    remedy="Run this on the cluster's login node, or use --executor local.",
                )
        answer = _ask("scontrol", "show", "config")
        if answer is None:
            raise InputError("Slurm's controller does not answer", remedy="Check the cluster with `sinfo`.")
        configuration = dict(re.findall(r"^(\w+)\s*= (.*)$", answer, re.MULTILINE))
        self.name = configuration.get("ClusterName", "")
        # A cluster without arrays states a limit of 0; a single task is not submitted as an array.
        self.array_limit = max(int(configuration.get("MaxArraySize", _DEFAULT_ARRAY_LIMIT)), 1)

    def submit(self, name: str, work: Callable[[str], None], arguments: Sequence[str], logs: Path) -> None:
        """One exclusive task for each argument."""
        settings = self._settings
        executor = self._submitit.SlurmExecutor(logs)
        executor.update_parameters(
            job_name=name,
            partition=settings.partition,
            constraint=settings.constraint,
            account=settings.account,
            qos=settings.qos,
            time=math.ceil(settings.time / 60) if settings.time else _DEFAULT_MINUTES,
            array_parallelism=len(arguments),
            exclusive=True,
            stderr_to_stdout=True,
            use_srun=False,
            # We resubmit what is missing ourselves; a requeued task would start from its first run again.
            additional_parameters={
                "no-requeue": True,
                **{k: v == "true" or v for k, v in settings.extra.items()},
            },
        )
        try:
            executor.map_array(work, arguments)
        except self._submitit.core.utils.FailedJobError as error:
            raise InputError(
                f"Slurm refused the job: {' '.join(str(error).split())}", remedy="Check [slurm] in the study."
            ) from error

    def queue(self, name: str) -> dict[int, str] | None:
        """The tasks that are still waiting or running, each with Slurm's reason. It needs no accounting."""
        answer = _ask(
            "squeue",
            "--noheader",
            "--array",
            f"--user={getpass.getuser()}",
            f"--name={name}",
            "--format=%K %r",
        )
        if answer is None:
            return None
        entries = (line.strip().partition(" ") for line in answer.splitlines() if line.strip())
        return {int(index) if index.isdigit() else 0: reason for index, _, reason in entries}

    def cancel(self, name: str) -> None:
        _ask("scancel", f"--user={getpass.getuser()}", f"--name={name}")
