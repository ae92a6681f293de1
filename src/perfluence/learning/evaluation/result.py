"""What `evaluate` returns."""

from dataclasses import dataclass
from pathlib import Path

from perfluence.core.extras import data_frame
from perfluence.core.types import DataFrame, Json
from perfluence.learning.evaluation import wording
from perfluence.learning.evaluation.systems import Evaluation


@dataclass(frozen=True, eq=False, repr=False)
class Evaluated:
    evaluation: Evaluation
    output: Path | None
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join(wording.evaluate_lines(self.evaluation, self.output))

    def to_json(self) -> Json:
        return {**self.evaluation.to_json(), "plot": None if self.output is None else str(self.output)}

    def to_pandas(self) -> DataFrame:
        """A row for each strategy, learner, size and seed, and with several systems for each `system`."""
        systems = self.evaluation.systems
        rows = [
            ({"system": system.name} if len(systems) > 1 else {})
            | {
                **result.arm,
                "n": result.n,
                "repetition": at,
                "error": each.whole,
                "unseen_error": each.unseen,
            }
            for system in systems
            for result in system.results
            for at, each in enumerate(result.scores)
        ]
        return data_frame(rows)
