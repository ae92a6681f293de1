"""Performance models of configurable software."""

from perfluence._version import __version__

__all__ = ["__version__"]
