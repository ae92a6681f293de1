"""The report on a table of runs: one HTML page, and its summary in words."""
