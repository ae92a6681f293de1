"""Builds and runs the program under study."""
