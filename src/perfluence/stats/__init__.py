"""Intervals, noise and significance tests, on plain numbers."""
