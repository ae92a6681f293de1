"""Strategies that choose configurations from a space."""
