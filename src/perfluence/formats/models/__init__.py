"""Variability models: found by content when read, chosen by suffix when written."""

from perfluence.formats.models.registry import read_model

__all__ = ["read_model"]
