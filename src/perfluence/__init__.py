"""Which options cost what, which configuration is best, and what got slower in which release.

The names in `__all__` are the public API. Everything in a submodule is internal.
"""

import importlib
from typing import TYPE_CHECKING

from perfluence._version import __version__

# Each name is imported on first use, so that the command line starts without numpy.
_HOMES = {
    "Configuration": "spaces.configuration",
    "Dataset": "data.dataset",
    "Finding": "compare.finding",
    "InputError": "core.errors",
    "PerfluenceError": "core.errors",
    "backtest_commits": "commits.api.backtest",
    "best": "learning.api.best",
    "bisect": "compare.bisect.api",
    "changes": "compare.changes.api",
    "check": "compare.gate.api",
    "convert": "formats.feature_models.api",
    "evaluate": "learning.api.evaluate",
    "export": "session.api.export",
    "forecast_commit": "commits.api.predict",
    "import_results": "formats.results.api",
    "learn": "learning.api.learn",
    "load": "session.api.load",
    "merge": "session.api.merge",
    "predict": "learning.api.predict",
    "record_commits": "commits.api.record",
    "report": "reporting.api",
    "run": "running.api",
    "sample": "sampling.api",
    "space": "sampling.api",
    "tune": "tuning.api",
    "workloads": "compare.workloads.api",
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
    from perfluence.commits.api.backtest import backtest_commits
    from perfluence.commits.api.predict import forecast_commit
    from perfluence.commits.api.record import record_commits
    from perfluence.compare.bisect.api import bisect
    from perfluence.compare.changes.api import changes
    from perfluence.compare.finding import Finding
    from perfluence.compare.gate.api import check
    from perfluence.compare.workloads.api import workloads
    from perfluence.core.errors import InputError, PerfluenceError
    from perfluence.data.dataset import Dataset
    from perfluence.formats.feature_models.api import convert
    from perfluence.formats.results.api import import_results
    from perfluence.learning.api.best import best
    from perfluence.learning.api.evaluate import evaluate
    from perfluence.learning.api.learn import learn
    from perfluence.learning.api.predict import predict
    from perfluence.reporting.api import report
    from perfluence.running.api import run
    from perfluence.sampling.api import sample, space
    from perfluence.session.api.export import export
    from perfluence.session.api.load import load
    from perfluence.session.api.merge import merge
    from perfluence.spaces.configuration import Configuration
    from perfluence.tuning.api import tune
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'perfluence' has no attribute '{name}'")
        return getattr(importlib.import_module(f"perfluence.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
