"""Satisfiability and counting over a space."""
