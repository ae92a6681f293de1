"""The commit workflows under their public names."""

from perfluence.workflows.commits.backtest import backtest as backtest_commits
from perfluence.workflows.commits.predict import predict as forecast_commit
from perfluence.workflows.commits.record import record as record_commits

__all__ = ["backtest_commits", "forecast_commit", "record_commits"]
