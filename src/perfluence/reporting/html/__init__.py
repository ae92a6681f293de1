"""Offline HTML pages."""

from perfluence.reporting.html.figures_only import figure_page
from perfluence.reporting.html.report import embedded, render

__all__ = ["embedded", "figure_page", "render"]
