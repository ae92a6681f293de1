"""Findings as a column of a page's table."""

from collections.abc import Sequence

from perfluence.compare.finding import Finding
from perfluence.pages import columns
from perfluence.pages.blocks import TableColumn


def size_column(findings: Sequence[Finding], sizes: Sequence[str], unit: str = "") -> TableColumn:
    """`sizes` are in words: a change may be relative, absolute (in `unit`), or only one of status."""
    numbers = [
        columns.in_percent(columns.finite(getattr(one, key) for one in findings))
        for key in ("change", "low", "high")
    ]
    saved = {
        "kind": [str(one.kind) for one in findings],
        **columns.for_csv("change", "%", numbers),
        **columns.for_csv("absolute", unit, [[one.absolute for one in findings]]),
    }
    tones = ["worse" if one.worse else "better" for one in findings]
    return TableColumn("Change", sizes[: columns.MOST_ROWS_SHOWN], saved, numeric=True, tones=tones)
