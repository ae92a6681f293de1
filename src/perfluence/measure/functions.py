"""A Python function as the measured program. Each run calls it in a fresh interpreter; see call.py."""

import base64
import importlib.machinery
import importlib.util
import json
import sys
import sysconfig
from collections.abc import Callable, Mapping
from pathlib import Path

from perfluence.core.errors import InputError
from perfluence.data.study import CURRENT, Command, Version, Workload
from perfluence.measure.job import (
    BUILD_DIR,
    PYTHON,
    RUN_DIR,
    STUDY_DIR,
    VERSION_DIR,
    FunctionCall,
    digest,
    locate,
    mark,
)
from perfluence.measure.rendering import Renderer

CALLER = Path(__file__).with_name("call.py")


class Function:
    def __init__(self, target: str | Callable[..., object]) -> None:
        self.name = target if isinstance(target, str) else ""
        self.package = self.name.partition(":")[0].partition(".")[0]
        self._pickled = "" if isinstance(target, str) else _pickle(target)
        self.identity = self.name or digest(self._pickled)

    def can_be_imported(self, folders: list[Path]) -> bool:
        importlib.invalidate_caches()
        in_folders = importlib.machinery.PathFinder.find_spec(self.package, list(map(str, folders)))
        return bool(in_folders or self.package in sys.modules or importlib.util.find_spec(self.package))

    def call(self, render: Renderer, version: Version, workload: Workload | None) -> FunctionCall:
        values = ((option, render.configuration.get(option.name)) for option in render.space.options)
        keywords = {
            o.name: bool(value) if o.is_switch and value is not None else value for o, value in values
        }
        extras = {"version": version.name}
        if workload:
            extras |= {"workload": workload.name, **workload.keys}
        folders = (mark(BUILD_DIR), mark(VERSION_DIR), f"{mark(VERSION_DIR)}/src", mark(STUDY_DIR))
        path = folders if self.name else tuple(str(Path(entry).absolute()) for entry in sys.path)
        is_one_of_several = version.name != CURRENT or version.folder is not None
        uncached = mark(VERSION_DIR) if self.name and is_one_of_several else ""
        return FunctionCall(self.name, self._pickled, keywords, extras, path, uncached)


def is_installed(package: str) -> bool:
    """Whether a fresh interpreter finds it. That one does not look in the folder of this one's script."""
    path = sys.path if sys.flags.safe_path else sys.path[1:]
    return any(
        finder.find_spec(package, path if finder is importlib.machinery.PathFinder else None)
        for finder in sys.meta_path
    )


def _pickle(function: Callable[..., object]) -> str:
    """The function with all that it refers to, since no other process can import a notebook."""
    import cloudpickle  # type: ignore[import-untyped, unused-ignore]

    module = sys.modules.get(getattr(function, "__module__", None) or "")
    installed = tuple(sysconfig.get_paths()[kind] for kind in ("stdlib", "purelib", "platlib"))
    file = getattr(module, "__file__", None)
    by_value = bool(file and not file.startswith(installed))
    try:
        if by_value:
            cloudpickle.register_pickle_by_value(module)
        return base64.b64encode(cloudpickle.dumps(function)).decode()
    except Exception as error:
        raise InputError(
            f"the function cannot be sent to a fresh process: {error}",
            remedy="Open files, connections and locks inside the function instead of around it.",
        ) from error
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)


def calling_command(call: FunctionCall, places: Mapping[str, str]) -> Command:
    """Write the request into the run's folder, and return the command that answers it."""
    request = Path(places[RUN_DIR] + ".call")
    path, uncached = [locate(entry, places) for entry in call.path], locate(call.uncached, places)
    request.write_text(json.dumps({**vars(call), "path": path, "uncached": uncached}), encoding="utf-8")
    return places[PYTHON], "-P", str(CALLER), str(request)


def call_result(places: Mapping[str, str]) -> dict[str, float] | None:
    """The call's own time and what it returned; None if the process ended before it returned."""
    answer = json.loads(Path(places[RUN_DIR] + ".call").read_text(encoding="utf-8"))
    metrics: dict[str, float] | None = answer.get("metrics")
    return metrics
