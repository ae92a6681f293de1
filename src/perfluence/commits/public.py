"""The commit workflows under their public names."""

from perfluence.commits.api.backtest import backtest as backtest_commits
from perfluence.commits.api.predict import predict as forecast_commit
from perfluence.commits.api.record import record as record_commits

__all__ = ["backtest_commits", "forecast_commit", "record_commits"]
