"""Measuring one's way to the best configuration."""

from perfluence.search.tuning.ledger import Goal
from perfluence.search.tuning.loop import tune
from perfluence.search.tuning.result import Estimate, Shortcut, Tuned

__all__ = ["Estimate", "Goal", "Shortcut", "Tuned", "tune"]
