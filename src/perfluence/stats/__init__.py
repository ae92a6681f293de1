"""Estimators, tests and regression fits."""
