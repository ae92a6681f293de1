"""Measuring for a given time, with each next run chosen from the results so far."""
