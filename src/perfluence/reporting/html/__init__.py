"""Offline HTML pages."""

from perfluence.reporting.html.figures_only import figure_page

__all__ = ["figure_page"]
