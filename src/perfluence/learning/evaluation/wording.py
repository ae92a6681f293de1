"""The errors of strategies and learners, in words."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from perfluence.core import words
from perfluence.core.errors import listed
from perfluence.learning.evaluation.contest import Contest
from perfluence.learning.evaluation.scores import ArmErrors
from perfluence.learning.evaluation.systems import Evaluation, System
from perfluence.learning.validation import error_range, error_text
from perfluence.stats.significance import ALPHA, Test

POOLING = "The tests pool the errors after standardising each system's. They speak for these systems, not for others."


def subject(system: System) -> str:
    return f"{system.population.metric.name} for all {len(system.population):,} configurations"


def heading(evaluation: Evaluation) -> str:
    first, *others = evaluation.systems
    what = f"on {len(evaluation.systems)} systems" if others else f"in predicting {subject(first)}"
    return f"Mean error {what}, over {words.counted(evaluation.seeds, 'seed')}"


def arm_name(result: ArmErrors) -> str:
    return f"{result.strategy} + {result.learner}"


def evaluate_lines(evaluation: Evaluation, output: Path | None) -> Iterator[str]:
    if len(evaluation.systems) > 1:
        for system in evaluation.systems:
            yield f"{system.name}: mean error in predicting {subject(system)}"
            yield from _table(system.contests.values())
            yield from (f"  {answer(contest)}" for contest in system.contests.values() if contest.tests)
            yield ""
    yield heading(evaluation)
    yield from _table(evaluation.contests)
    for contest in evaluation.contests:
        if contest.tests:
            yield from ("", answer(contest), *(f"  {line}" for line in evidence(contest)))
    if len(evaluation.systems) > 1 and evaluation.contests[0].tests:
        yield from ("", POOLING)
    if output is not None:
        yield from ("", f"Plot: {output}")


def in_order(contests: Iterable[Contest]) -> list[tuple[str, ArmErrors]]:
    """Each arm with its size, the lowest mean error first."""
    return [(each.size, arm) for each in contests for arm in sorted(each.arms, key=lambda arm: arm.mean)]


def _table(contests: Iterable[Contest]) -> list[str]:
    arms = in_order(contests)
    timed = ["sampling (CPU)"] if arms[0][1].seconds is not None else []
    rows = [
        ["n", "strategy", "learner", "error", "95 % interval", "unseen only", "guessing the median", *timed]
    ]
    for size, arm in arms:
        means, interval = arm.means, error_range(*arm.interval or ())
        unseen = "" if math.isnan(means.unseen) else error_text(means.unseen)
        drawn = size if str(means.size) == size else f"{size} ({means.size} drawn)"
        rows.append([drawn, arm.strategy, arm.learner, error_text(arm.mean), interval, unseen])
        rows[-1] += [
            error_text(means.baseline),
            *([] if arm.seconds is None else [words.quantity(arm.seconds, "s")]),
        ]
    return words.aligned(rows)


def at_size(contest: Contest) -> str:
    return f"At n = {contest.size}" if contest.size.isdigit() else f"At the {contest.size} size"


def answer(contest: Contest) -> str:
    """Which arm is best, or why that is open."""
    at, names = at_size(contest), [arm_name(arm) for arm in contest.contenders]
    if len(contest.arms) == 1:
        return f"{at}, there is nothing to compare {names[0]} with."
    if len(names) == 1:
        return f"{at}, {names[0]} is best: it is shown to beat every other."
    if len(names) < len(contest.arms):
        return f"{at}, cannot tell which is best: {names[0]} leads, but is not shown to beat {listed(names[1:])}."
    lowest = arm_name(min(contest.arms, key=lambda arm: arm.mean))
    return (
        f"{at}, cannot tell which is best{'' if contest.tests else ' from one seed'}. More --seeds may tell. "
        f"So far, {lowest} has the lowest mean error."
    )


def evidence(contest: Contest) -> Iterator[str]:
    """The overall tests, then the leader against each of the others."""
    if (tests := contest.tests) is None:
        return
    levels = "differ" if tests.kruskal_wallis.significant else "cannot be told apart"
    spreads = "differ" if tests.levene.significant else "cannot be told apart"
    yield (
        f"Overall, the errors {levels} (Kruskal-Wallis {_p(tests.kruskal_wallis)}); "
        f"their variances {spreads} (Levene {_p(tests.levene)})."
    )
    for duel in contest.duels:
        first, second = arm_name(contest.arms[duel.first]), arm_name(contest.arms[duel.second])
        if tests.kruskal_wallis.significant:
            verb = "beats" if duel.holm_p < ALPHA else "is not shown to beat"
            test = f"Mann-Whitney {_p(duel.mann_whitney)}, corrected {duel.holm_p:.2g}"
            yield f"{first} {verb} {second} ({test}; Â12 = {duel.a12:.2f})."
        if tests.levene.significant and duel.f_holm_p < ALPHA:
            yield f"{first} varies less than {second} (F-test {_p(duel.f_test)}, corrected {duel.f_holm_p:.2g})."


def _p(test: Test) -> str:
    return "undefined" if test.p is None else f"p = {test.p:.2g}"
