"""Other processes that work ahead on a list of tasks, while this one goes through it in its own order.

This process does whatever no worker has begun, and whatever a worker failed at, so errors arise here as usual.
The pools of `multiprocessing` would fork, which is unsafe beside threads and on macOS, or run the user's script
again, and joblib's leaves this process idle and its workers behind. So these are plain child processes.
"""

import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import ForkingPickler
from typing import Any, Self, TypeVar, cast

from perfluence.core.deadline import seconds_left

_T = TypeVar("_T")

# Each holds the libraries and a copy of the tasks' data in memory.
_MOST_WORKERS, _MOST_BYTES = 3, 200_000_000
# Seconds of computing that a worker needs to load the libraries. Shorter work never starts one.
_START_UP = 2.0
# So many tasks are worth a worker before their pace is known.
_MANY_TASKS = 40
_POLL_SECONDS = 0.1
_PROGRAM = "import sys; sys.path[:] = sys.argv[2:]; from perfluence.core.parallel import serve; serve()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """They take tasks from the end of the list. A task is a `partial` of a module's function, without effects.

    Under a deadline there are none, since it does not reach them.
    """

    def __init__(self, tasks: Sequence[Callable[[], object]]) -> None:
        self._tasks = tasks
        # A future is cancelled if this process does the task. A worker leaves the result in a list, empty if it fails.
        self._futures: dict[Callable[[], object], Future[list[object]]] = {task: Future() for task in tasks}
        self._open = list(range(len(tasks)))
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._threads: list[threading.Thread] = []
        self._began = time.process_time()

    def __enter__(self) -> Self:
        count = min(cores() - 1, len(self._tasks) - 1, _MOST_WORKERS)
        if count > 0 and math.isinf(seconds_left()) and _can_start():
            # Serialised now, since the tasks' shared objects fill their caches once the work has begun.
            tasks = bytes(ForkingPickler.dumps(self._tasks))
            for number in range(1, 1 + count * (len(tasks) <= _MOST_BYTES)):
                self._threads.append(threading.Thread(target=self._employ, args=(number, tasks), daemon=True))
                self._threads[-1].start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._ended.set()
            for process in self._processes:
                process.kill()
        for thread in self._threads:
            thread.join()
        for process in self._processes:
            process.wait()

    def result(self, task: Callable[..., _T], **if_here: Any) -> _T:
        """`if_here` are further arguments that change no result and cannot travel, such as a progress bar."""
        future = self._futures[task]
        found = [] if future.cancel() else future.result()
        return cast(_T, found[0]) if found else task(**if_here)

    def _pays(self, number: int) -> bool:
        """Whether, at the pace so far, what is left outlasts the start of so many workers."""
        spent = time.process_time() - self._began
        left = sum(not (future.done() or future.running()) for future in self._futures.values())
        begun = max(sum(future.cancelled() for future in self._futures.values()), 1)
        if left >= number * _MANY_TASKS:
            return True
        return spent >= _START_UP and spent / begun * left >= (number + 1) * _START_UP

    def _employ(self, number: int, tasks: bytes) -> None:
        while not self._pays(number):
            if self._ended.wait(_POLL_SECONDS):
                return
        with suppress(OSError, EOFError):
            pipe, far_end = Pipe()
            with pipe:
                with far_end, self._lock:
                    if self._ended.is_set():
                        return
                    self._processes.append(_start(far_end))
                pipe.send_bytes(tasks)
                pipe.recv()  # it gets no task before it is ready, lest this process wait for its start
                self._feed(pipe)

    def _feed(self, pipe: Connection) -> None:
        while (at := self._claim()) is not None:
            found = []
            try:
                pipe.send(at)
                found.append(pipe.recv())
            finally:
                self._futures[self._tasks[at]].set_result(found)

    def _claim(self) -> int | None:
        with self._lock:
            while self._open:
                if self._futures[self._tasks[at := self._open.pop()]].set_running_or_notify_cancel():
                    return at
        return None


def _can_start() -> bool:
    """A frozen program's executable is no interpreter."""
    return os.name == "posix" and bool(sys.executable) and not hasattr(sys, "frozen")


def _start(pipe: Connection) -> "subprocess.Popen[bytes]":
    """In a process group of its own, so that Ctrl-C reaches only this process, which then ends it."""
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, str(pipe.fileno()), *map(str, sys.path)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[pipe.fileno()],
        env=os.environ | _ONE_THREAD,
        process_group=0,
    )


def serve() -> None:
    """A worker's life. It ends with an error at the first task that fails, or when its parent is gone."""
    pipe = Connection(int(sys.argv[1]))
    tasks = pipe.recv()
    pipe.send("ready")
    while True:
        pipe.send(tasks[pipe.recv()]())
