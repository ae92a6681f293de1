"""Which options cost what, which configuration is best, and what got slower in which release.

The names in `__all__` are the public API. Everything in a submodule is internal.
"""

import importlib
from typing import TYPE_CHECKING

from perfluence._version import __version__ as __version__

# Each name is imported on first use, so that the command line starts without numpy.
_HOMES = {
    "Configuration": "spaces.configuration",
    "Dataset": "data.dataset",
    "Finding": "compare.finding",
    "InputError": "core.errors",
    "PerfluenceError": "core.errors",
    "Tuner": "tuning.api.tuner",
    "backtest_commits": "commits.api.backtest",
    "best": "learning.api.best",
    "bisect": "compare.bisect.api",
    "changes": "compare.changes.api",
    "check": "compare.gate.api",
    "convert": "formats.feature_models.api",
    "evaluate": "learning.evaluation.api",
    "explain": "profiles.api",
    "export": "session.api.export",
    "forecast_commit": "commits.api.predict",
    "history": "tracking.api.history",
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
    "suggest": "tuning.api.suggest",
    "track": "tracking.api.track",
    "tune": "tuning.api.tune",
    "workloads": "compare.workloads.api",
}

# Type checkers cannot follow that. They take `import name as name` for a public name.
if TYPE_CHECKING:
    from perfluence.commits.api.backtest import backtest_commits as backtest_commits
    from perfluence.commits.api.predict import forecast_commit as forecast_commit
    from perfluence.commits.api.record import record_commits as record_commits
    from perfluence.compare.bisect.api import bisect as bisect
    from perfluence.compare.changes.api import changes as changes
    from perfluence.compare.finding import Finding as Finding
    from perfluence.compare.gate.api import check as check
    from perfluence.compare.workloads.api import workloads as workloads
    from perfluence.core.errors import InputError as InputError
    from perfluence.core.errors import PerfluenceError as PerfluenceError
    from perfluence.data.dataset import Dataset as Dataset
    from perfluence.formats.feature_models.api import convert as convert
    from perfluence.formats.results.api import import_results as import_results
    from perfluence.learning.api.best import best as best
    from perfluence.learning.api.learn import learn as learn
    from perfluence.learning.api.predict import predict as predict
    from perfluence.learning.evaluation.api import evaluate as evaluate
    from perfluence.profiles.api import explain as explain
    from perfluence.reporting.api import report as report
    from perfluence.running.api import run as run
    from perfluence.sampling.api import sample as sample
    from perfluence.sampling.api import space as space
    from perfluence.session.api.export import export as export
    from perfluence.session.api.load import load as load
    from perfluence.session.api.merge import merge as merge
    from perfluence.spaces.configuration import Configuration as Configuration
    from perfluence.tracking.api.history import history as history
    from perfluence.tracking.api.track import track as track
    from perfluence.tuning.api.suggest import suggest as suggest
    from perfluence.tuning.api.tune import tune as tune
    from perfluence.tuning.api.tuner import Tuner as Tuner
else:
    __all__ = sorted([*_HOMES, "__version__"])

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'perfluence' has no attribute '{name}'")
        return getattr(importlib.import_module(f"perfluence.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
