"""Which options cost what, which configuration is best, and what got slower in which release.

The names in `__all__` are the public API. Everything in a submodule is internal.
"""

import importlib
from typing import TYPE_CHECKING

from perfluence._version import __version__

# Each name is imported on first use, so that the command line starts without numpy.
_HOMES = {
    "Configuration": "core.configuration",
    "Dataset": "core.dataset",
    "Finding": "core.finding",
    "InputError": "core.errors",
    "PerfluenceError": "core.errors",
    "backtest_commits": "workflows.commits.public",
    "best": "workflows.best",
    "bisect": "workflows.bisect",
    "changes": "workflows.changes",
    "check": "workflows.check",
    "convert": "workflows.convert",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "forecast_commit": "workflows.commits.public",
    "import_results": "workflows.import_results",
    "learn": "workflows.learn",
    "load": "workflows.load",
    "merge": "workflows.merge",
    "predict": "workflows.predict",
    "record_commits": "workflows.commits.public",
    "report": "workflows.report",
    "run": "workflows.run",
    "sample": "workflows.sample",
    "space": "workflows.space",
    "tune": "workflows.tune",
    "workloads": "workflows.workloads",
}

__all__ = [
    "Configuration",
    "Dataset",
    "Finding",
    "InputError",
    "PerfluenceError",
    "__version__",
    "backtest_commits",
    "best",
    "bisect",
    "changes",
    "check",
    "convert",
    "evaluate",
    "export",
    "forecast_commit",
    "import_results",
    "learn",
    "load",
    "merge",
    "predict",
    "record_commits",
    "report",
    "run",
    "sample",
    "space",
    "tune",
    "workloads",
]

if TYPE_CHECKING:
    from perfluence.core.configuration import Configuration
    from perfluence.core.dataset import Dataset
    from perfluence.core.errors import InputError, PerfluenceError
    from perfluence.core.finding import Finding
    from perfluence.workflows.best import best
    from perfluence.workflows.bisect import bisect
    from perfluence.workflows.changes import changes
    from perfluence.workflows.check import check
    from perfluence.workflows.commits.public import backtest_commits, forecast_commit, record_commits
    from perfluence.workflows.convert import convert
    from perfluence.workflows.evaluate import evaluate
    from perfluence.workflows.export import export
    from perfluence.workflows.import_results import import_results
    from perfluence.workflows.learn import learn
    from perfluence.workflows.load import load
    from perfluence.workflows.merge import merge
    from perfluence.workflows.predict import predict
    from perfluence.workflows.report import report
    from perfluence.workflows.run import run
    from perfluence.workflows.sample import sample
    from perfluence.workflows.space import space
    from perfluence.workflows.tune import tune
    from perfluence.workflows.workloads import workloads
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'perfluence' has no attribute '{name}'")
        return getattr(importlib.import_module(f"perfluence.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
