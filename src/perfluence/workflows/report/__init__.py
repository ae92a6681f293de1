"""The report on a study's stored runs or on a table."""

from perfluence.workflows.report.analyser import analyse
from perfluence.workflows.report.page import Report, report, write_report

__all__ = ["Report", "analyse", "report", "write_report"]
