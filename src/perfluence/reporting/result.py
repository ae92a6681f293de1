"""What `report` returns."""

from dataclasses import dataclass
from pathlib import Path

from perfluence.core.types import Json
from perfluence.reporting.analysis.result import Analysis
from perfluence.reporting.page import embedded, render
from perfluence.reporting.wording import summary


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    analysis: Analysis
    path: Path | None  # None: it was not written
    title: str | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        analysis = self.analysis
        return (*analysis.data.notes, *(one.text for one in analysis.details.warnings), *analysis.notes)

    def lines(self) -> list[str]:
        """The summary in words."""
        return [*summary.lines(self.analysis), *(["", f"Report: {self.path}"] if self.path else [])]

    def to_html(self) -> str:
        return render(self.analysis, self.title)

    def to_json(self) -> Json:
        return {"report": self.path and str(self.path), **self.analysis.to_json(), "notes": list(self.notes)}

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        return embedded(self.analysis, self.title)
