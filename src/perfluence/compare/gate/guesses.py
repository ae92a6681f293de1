"""Which way is better, and which version is newer: where a table does not say, no verdict may rest on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from perfluence.compare.finding import FindingKind
from perfluence.compare.gate import wording
from perfluence.compare.gate.result import CheckResult
from perfluence.compare.verdicts.result import Doubt, GateFinding
from perfluence.compare.verdicts.shifts import Gate
from perfluence.compare.wording import ask_direction
from perfluence.data.dataset import Dataset


@dataclass(frozen=True)
class Guesses:
    order: str  # completes "the head is the newer version by"
    order_is_guess: bool
    undirected: tuple[str, ...]
    both_ways: tuple[str, ...]  # the metrics in which a change for the better may be one for the worse

    @staticmethod
    def of(data: Dataset, gates: Sequence[Gate], *, named_both: bool) -> "Guesses":
        provenance, names = data.provenance, tuple(gate.metric.name for gate in gates)
        is_guess = provenance.order_is_guess and not named_both
        undirected = tuple(name for name in names if name in provenance.undirected)
        order = "--base and --head" if named_both else provenance.order
        return Guesses(order, is_guess, undirected, names if is_guess else undirected)

    def applied(self, result: CheckResult) -> CheckResult:
        """Findings that would be regressions under one guess and not under the other become a question."""
        for name in self.undirected:
            own = [f for f in result.findings if f.metric == name and f.kind is FindingKind.SHIFT]
            question = f"Nothing says whether higher or lower is better for {name}"
            result = _asking(result, own, "direction", question, ask_direction([name]))
        if self.order_is_guess:
            question = f"Nothing says whether {result.head.name} or {result.base.name} is newer"
            remedy = "Name them with --base and --head, or give --version-order."
            result = _asking(result, result.findings, "order", question, remedy)
        return result


def _asking(
    result: CheckResult, findings: Sequence[GateFinding], kind: str, question: str, remedy: str
) -> CheckResult:
    if len({finding.worse for finding in findings}) != 1:
        # No change passes either way, and changes both ways fail either way.
        return replace(
            result, notes=(*result.notes, f"{question}, but the verdict does not depend on it. {remedy}")
        )
    doubt = Doubt(
        kind, f"{question}, and that decides about: {wording.sentence(findings[0], result)}.", remedy
    )
    rest = tuple(finding for finding in result.findings if finding not in findings)
    return replace(result, findings=rest, doubts=(doubt, *result.doubts))
