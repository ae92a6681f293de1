"""What `report` returns."""

from dataclasses import dataclass
from pathlib import Path

from perfluence.core.types import Json
from perfluence.data.study import Study
from perfluence.pages.blocks import Text
from perfluence.pages.page import block_page
from perfluence.profiles import wording
from perfluence.reporting.analysis.functions import Functions
from perfluence.reporting.analysis.result import Analysis
from perfluence.reporting.page import framed, render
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
        return framed(self.to_html())


@dataclass(frozen=True, eq=False, repr=False)
class FunctionsReport:
    """Of a study that has profiles and no measurements."""

    study: Study
    functions: Functions
    path: Path | None
    title: str | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            "The study has profiles and no measured runs, so this is only about its functions. "
            f"`perfluence run {self.study.name}` measures it.",
        )

    def lines(self) -> list[str]:
        lines = []
        for found in self.functions.breakdowns:
            lines += [f"From {wording.subject(found)}:", *(f"  {s}" for s in wording.effect_sentences(found))]
        return [*lines, *(["", f"Report: {self.path}"] if self.path else [])]

    def to_html(self) -> str:
        from perfluence.reporting.sections.functions import functions

        blocks = [*(Text(note, "aside") for note in self.notes), *functions(self.functions)]
        return block_page(self.title or self.study.title or f"Functions of {self.study.name}", blocks)

    def to_json(self) -> Json:
        return {
            "report": self.path and str(self.path),
            "version": None,
            "views": [],
            "changes": {},
            "profiles": self.functions.to_json(),
            "cut_short": [],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        return framed(self.to_html())
