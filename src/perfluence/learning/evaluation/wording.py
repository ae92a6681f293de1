"""The errors of strategies and learners, in words."""

import math
from collections.abc import Iterator
from pathlib import Path

from perfluence.core import words
from perfluence.learning.evaluation.scores import ArmErrors, Evaluation
from perfluence.learning.wording import error_range, error_text
from perfluence.stats.significance import ALPHA, Test


def evaluate_heading(evaluation: Evaluation) -> str:
    return (
        f"Mean error in predicting {evaluation.metric.name} for all {evaluation.configurations:,} "
        f"configurations, over {words.counted(evaluation.seeds, 'seed')}"
    )


def arm_name(result: ArmErrors) -> str:
    return f"{result.strategy} + {result.learner}"


def evaluate_lines(evaluation: Evaluation, output: Path | None) -> Iterator[str]:
    yield evaluate_heading(evaluation)
    rows = [("n", "strategy", "learner", "error", "95 % interval", "unseen only", "guessing the median")]
    for n in evaluation.sizes:
        for result in sorted(evaluation.at(n), key=lambda result: result.mean):
            means = result.means
            interval = error_range(*result.interval or ())
            unseen = "" if math.isnan(means.unseen) else error_text(means.unseen)
            size = str(n) if means.size == n else f"{n} ({means.size} drawn)"
            error, trivial = error_text(result.mean), error_text(means.baseline)
            rows.append((size, result.strategy, result.learner, error, interval, unseen, trivial))
    yield from words.aligned(rows)
    for n in evaluation.comparisons:
        first, *others = verdicts(evaluation, n)
        yield from ("", first, *(f"  {line}" for line in others))
    if output is not None:
        yield from ("", f"Plot: {output}")


def verdicts(evaluation: Evaluation, n: int) -> Iterator[str]:
    """The overall tests, then the leader against each of the others."""
    results, tests = evaluation.at(n), evaluation.comparisons[n]
    levels = "differ" if tests.kruskal_wallis.significant else "cannot be told apart"
    spreads = "differ" if tests.levene.significant else "cannot be told apart"
    yield (
        f"At n = {n}, the errors {levels} (Kruskal-Wallis {_p(tests.kruskal_wallis)}); "
        f"their variances {spreads} (Levene {_p(tests.levene)})."
    )
    leader = min(range(len(results)), key=lambda at: results[at].mean)
    for duel in tests.duels:
        if duel.first != leader:
            continue
        first, second = arm_name(results[leader]), arm_name(results[duel.second])
        if tests.kruskal_wallis.significant:
            verb = "beats" if duel.holm_p < ALPHA else "is not shown to beat"
            test = f"Mann-Whitney {_p(duel.mann_whitney)}, corrected {duel.holm_p:.2g}"
            yield f"{first} {verb} {second} ({test}; Â12 = {duel.a12:.2f})."
        if tests.levene.significant and duel.f_holm_p < ALPHA:
            yield f"{first} varies less than {second} (F-test {_p(duel.f_test)}, corrected {duel.f_holm_p:.2g})."


def _p(test: Test) -> str:
    return "undefined" if test.p is None else f"p = {test.p:.2g}"
