"""A study opened for measuring: which stored runs count, and one allowance of runs and time."""
