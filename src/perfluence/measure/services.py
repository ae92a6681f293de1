"""A server that is kept up during one configuration's runs."""

import socket
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from perfluence.measure.folders import remove
from perfluence.measure.job import PORT, SERVICE_DIR, Job, ServiceStep
from perfluence.measure.process import Limits, Process
from perfluence.measure.stages import Environment, StageError, require_ok

_LOOPBACK = "127.0.0.1"
_SECONDS_TO_STOP = 5.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_LOOPBACK, 0))
        return int(probe.getsockname()[1])


class Server:
    """Ready once it is made. `places` has its port and its folder."""

    def __init__(self, job: Job, step: ServiceStep, scratch: Path, inherited: Mapping[str, str]) -> None:
        self.key = step.key
        with ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(dir=scratch, prefix="service-"))
            stack.callback(remove, folder)
            self.places = {PORT: str(free_port()), SERVICE_DIR: str(folder)}
            setting = Environment({**job.places, **self.places}, inherited, step.env)
            setting.write(step.templates)
            if step.setup:
                setup = stack.enter_context(setting.start("service", step.setup, Limits()))
                require_ok(setup.wait(), "service", "the service's setup")
            self._process: Process = stack.enter_context(
                setting.start("service", step.command, Limits(grace=_SECONDS_TO_STOP))
            )
            self._await_ready(setting, step)
            self._resources = stack.pop_all()

    def require_alive(self) -> None:
        """A command that exits with 0 may have left the server in the background, which is fine."""
        if (outcome := self._process.poll()) is not None:
            require_ok(outcome, "service", "the service")

    def close(self) -> None:
        self._resources.close()

    def _await_ready(self, setting: Environment, step: ServiceStep) -> None:
        deadline, pause = time.monotonic() + step.timeout, _FIRST_PAUSE
        while (left := deadline - time.monotonic()) > 0:
            ready = setting.run("service", step.ready, left).ok if step.ready else self._accepts(left)
            self.require_alive()
            if ready:
                return
            time.sleep(pause)
            pause = min(1.3 * pause, _LONGEST_PAUSE)
        reason = f"the service was not ready within {step.timeout:g} s"
        raise StageError("service", reason, self._process.output())

    def _accepts(self, timeout: float) -> bool:
        try:
            socket.create_connection((_LOOPBACK, int(self.places[PORT])), timeout).close()
        except OSError:
            return False
        return True
