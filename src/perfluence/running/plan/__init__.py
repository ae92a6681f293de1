"""Measuring a sample that is fixed in advance."""
