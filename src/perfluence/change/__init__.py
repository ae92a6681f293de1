"""What changed between versions: under which options, on which workloads, and since when."""

from perfluence.change.comparison import compare, history
from perfluence.change.results import BestMove, Changes, Drift, Lead, Pair, Regression, Trace
from perfluence.change.settings import Settings

__all__ = [
    "BestMove",
    "Changes",
    "Drift",
    "Lead",
    "Pair",
    "Regression",
    "Settings",
    "Trace",
    "compare",
    "history",
]
