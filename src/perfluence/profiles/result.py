"""What `explain` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from perfluence.core import words
from perfluence.core.types import Json
from perfluence.data.profile import Function
from perfluence.data.run import Run
from perfluence.data.study import Study
from perfluence.learning.explanation import Explanation
from perfluence.pages.blocks import Text
from perfluence.pages.page import block_page
from perfluence.profiles import wording
from perfluence.profiles.analysis import Breakdown, FunctionCost
from perfluence.profiles.costs import what_costs_are
from perfluence.profiles.locating import LocatedEffect
from perfluence.profiles.page import breakdown_blocks


@dataclass(frozen=True, eq=False, repr=False)
class Explained:
    study: Study
    breakdown: Breakdown | None  # None: no run gave a profile
    failures: tuple[Run, ...]  # those that failed, timed out or gave an empty profile
    reused: int
    not_run: int  # configurations of the sample that were not reached
    run_notes: tuple[str, ...]
    page: Path | None = None

    @property
    def functions(self) -> tuple[FunctionCost, ...]:
        """The costliest first."""
        return self.breakdown.functions if self.breakdown else ()

    @property
    def effects(self) -> tuple[LocatedEffect, ...]:
        """What options do to the whole cost, each with the functions that it lies in."""
        return self.breakdown.effects if self.breakdown else ()

    @property
    def complete(self) -> bool:
        return self.breakdown is not None and not self.failures

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.run_notes, *(wording.notes(self.breakdown) if self.breakdown else ()))

    def lines(self) -> Iterator[str]:
        yield from wording.lines(self.breakdown) if self.breakdown else ["No run gave a profile."]
        yield from wording.left_out(self.failures, quoting=True)
        if self.reused:
            yield f"{words.counted(self.reused, 'profile')} came from the store; --fresh profiles again."
        if self.page:
            yield f"Page: {self.page}"

    def to_html(self) -> str:
        warnings = [Text(text, "warning") for text in wording.left_out(self.failures)]
        found = breakdown_blocks(self.breakdown) if self.breakdown else [Text("No run gave a profile.")]
        notes = [Text(note, "aside") for note in self.run_notes]
        return block_page(f"Functions of {self.study.title or self.study.name}", [*warnings, *found, *notes])

    def to_json(self) -> Json:
        found = self.breakdown
        return {
            **(breakdown_to_json(found) if found else dict(_NOTHING)),
            "runs": {
                "profiled": (len(found.profiles) if found else 0) - self.reused,
                "reused": self.reused,
                "failed": len(self.failures),
                "not_run": self.not_run,
            },
            "failures": [
                {
                    "configuration": dict(run.trial.configuration),
                    "status": run.status.label,
                    "cause": "the profile is empty" if run.profile else run.cause,
                }
                for run in self.failures
            ],
            "complete": self.complete,
            "page": self.page and str(self.page),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return "\n".join(self.lines())


_NOTHING: Json = {
    **dict.fromkeys(("version", "workload", "profiler", "unit", "basis", "total")),
    "configurations": 0,
    "effects": (),
    "options": (),
    "functions": (),
}


def breakdown_to_json(found: Breakdown) -> Json:
    total = _model(found.whole)
    return {
        "version": found.version,
        "workload": found.workload,
        "profiler": found.profiles[0].profiler,
        "unit": found.unit,
        "basis": what_costs_are(found.least_exact),
        "configurations": len(found.profiles),
        "total": total,
        "effects": [
            {**term, "functions": _parts(effect)}
            for term, effect in zip(total["terms"], found.effects, strict=True)
        ],
        "options": [
            {
                "from": one.start and one.start.to_json(found.space),
                "to": one.term.condition.to_json(found.space),
                **{key: getattr(one.term, key) for key in ("effect", "low", "high")},
                "functions": _parts(one),
            }
            for one in found.options
        ],
        "functions": [
            {
                **_function(one.function),
                "share": one.share,
                "peak_share": one.peak,
                "mean": one.mean,
                "seen": one.seen,
                **_model(one.model),
            }
            for one in found.functions
        ],
    }


def _parts(effect: LocatedEffect) -> list[Json]:
    return [
        {**_function(part.function), "share": part.share, "low": part.low, "high": part.high}
        for part in effect.parts
    ]


def _function(function: Function) -> Json:
    return {"name": function.name, "file": function.file, "line": function.line}


def _model(model: Explanation | None) -> Json:
    whole = model.to_json() if model else {"terms": []}
    return {
        **{key: whole.get(key) for key in ("scale", "base", "terms", "explained")},
        "error": model and model.error.value,
        "error_low": model and model.error.low,
        "error_high": model and model.error.high,
        "baseline_error": model and model.baseline_error.value,
    }
