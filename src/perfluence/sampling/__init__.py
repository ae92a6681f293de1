"""Strategies that choose which configurations to measure."""

from perfluence.sampling.designs import DESIGNS
from perfluence.sampling.protocol import Sample
from perfluence.sampling.strategies import STRATEGIES, check_settings, draw

__all__ = ["DESIGNS", "STRATEGIES", "Sample", "check_settings", "draw"]
