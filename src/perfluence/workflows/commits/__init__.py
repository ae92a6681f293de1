"""Commit forecasts: one module for each command under `perfluence commits`."""
