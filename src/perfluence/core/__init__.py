"""Frozen values, the constraint tree, protocols and errors. No I/O."""
