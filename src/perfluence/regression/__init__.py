"""Fits over configurations: the Gaussian process, the search for conditions, and forward selection."""
