"""Running SPL Conqueror's scripts."""

from perfluence.workflows.splc.runner import splc

__all__ = ["splc"]
