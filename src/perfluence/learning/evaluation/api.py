"""Replay sampling strategies and learners on a fully measured table."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from perfluence import sampling
from perfluence.core.errors import InputError
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Codes, Ints
from perfluence.formats.files import PathLike, refuse_to_overwrite, write_text
from perfluence.formats.tables.options import TableOptions
from perfluence.learning.evaluation.result import Evaluated
from perfluence.learning.evaluation.scores import ArmErrors, Evaluation, ModelErrors, score
from perfluence.learning.examples import LEAST_EXAMPLES, Examples, one_view
from perfluence.learning.learners import LEARNERS
from perfluence.learning.learners.protocol import Settings, read_settings
from perfluence.sampling.informative import pick_informative
from perfluence.session.api.load import DataSource, load
from perfluence.session.stored import disregard_outputs
from perfluence.spaces.rows import find_rows


def evaluate(
    data: DataSource,
    output: PathLike | None = None,
    *,
    strategies: str | Sequence[str] = ("auto", "random"),
    learners: str | Sequence[str] = ("auto",),
    n: int | str | Sequence[int | str] = (),
    seeds: int = 10,
    seed: int = 0,
    t: int | None = None,
    settings: Mapping[str, object] | None = None,
    progress: Progress = SILENT,
    **table: Unpack[TableOptions],
) -> Evaluated:
    """Each strategy draws `seeds` samples of each size, and each learner predicts the table from them.

    A size like "t2" is that of the t-wise sample. `output` is an HTML page with the plot.
    """
    strategies, learners = _distinct(strategies, "strategy"), _distinct(learners, "learner")
    for strategy in strategies:
        sampling.check_settings(strategy, seed=seed)
    if seeds < 1:
        raise InputError(f"--seeds is {seeds}", remedy="Give 1 or more.")
    refuse_to_overwrite(output, data, table.get("space"), table.get("deviations"))
    own_settings = _settings_by_learner(learners, settings or {})
    runs, workload = one_view(load(data, **table))
    runs = runs.select(workload=workload)
    replay = _Replay(Examples.of(runs))
    sizes = replay.sizes([n] if isinstance(n, int | str) else n, t)
    scores: dict[tuple[int, str, str], list[ModelErrors]] = {}
    plan = list(itertools.product(sizes, strategies, range(seed, seed + seeds)))
    for done, (size, strategy, each_seed) in enumerate(plan):
        progress.update(done, len(plan), "replaying")
        rows = replay.draw(strategy, size, sizes[size], each_seed)
        for learner in learners:
            outcome = score(replay.population, rows, learner, own_settings[learner], each_seed)
            scores.setdefault((size, strategy, learner), []).append(outcome)
    results = tuple(
        ArmErrors(strategy, learner, size, tuple(each)) for (size, strategy, learner), each in scores.items()
    )
    evaluation = Evaluation(replay.population.metric, len(replay.population), seeds, results)
    if output is not None:
        from perfluence.learning.evaluation.figures import page

        write_text(output, page(evaluation))
        disregard_outputs(data, output)
    notes = [*runs.notes, *replay.notes()]
    if unusable := len(runs.distinct[0]) - len(replay.population):
        notes.append(f"left out {unusable:,} configurations without a successful run")
    return Evaluated(evaluation, None if output is None else Path(output), tuple(notes))


def _distinct(names: str | Sequence[str], what: str) -> list[str]:
    if not names:
        raise InputError(f"no {what} is given", remedy="Name one or more, such as auto.")
    return list(dict.fromkeys(names.split(",") if isinstance(names, str) else names))


def _settings_by_learner(learners: Sequence[str], given: Settings) -> dict[str, Settings]:
    """Each learner gets the settings that it has. One that none of them has is an error."""
    declared = [setting for name in learners for setting in LEARNERS[name].settings]
    checked = read_settings(declared, given, " or ".join(learners))
    return {name: LEARNERS[name].own(checked) for name in learners}


class _Replay:
    """Draws samples as rows of the table."""

    def __init__(self, population: Examples) -> None:
        self.population = population
        self._notes: dict[str, None] = {}
        self._stand_ins: dict[str, list[int]] = {}  # by strategy: replaced, and drawn

    def sizes(self, given: Sequence[int | str], t: int | None) -> dict[int, int | None]:
        """Each size, with the t that t-wise strategies take at it."""
        total, sizes = len(self.population), {}
        for text in map(str, given or [max(min(total // 4, 50), LEAST_EXAMPLES)]):
            if (match := re.fullmatch(r"(t?)([1-9]\d{0,8})", text)) is None:
                raise InputError(f"'{text}' is not a sample size", remedy="Give a number, or t1, t2 or t3.")
            size, strength = int(match[2]), t
            if match[1]:
                size, strength = len(sampling.draw(self.population.space, "t-wise", t=size).codes), size
                size = min(size, total)
            if not LEAST_EXAMPLES <= size <= total:
                raise InputError(
                    f"a sample of {size:,} cannot be replayed on {total:,} measured configurations",
                    remedy=f"Give -n from {LEAST_EXAMPLES} to {total:,}.",
                )
            sizes[size] = strength
        return sizes

    def draw(self, strategy: str, n: int, t: int | None, seed: int) -> Ints:
        space, codes = self.population.space, self.population.codes
        if strategy in ("auto", "random"):
            # These can take the table itself as their pool, whatever is known about its constraints.
            order = np.random.default_rng(seed).permutation(len(codes))
            return order[:n] if strategy == "random" else order[pick_informative(space, codes[order], n)]
        sample = sampling.draw(
            space, strategy, n=n, seed=seed, t=t if sampling.STRATEGIES[strategy].takes_t else None
        )
        self._notes.update(dict.fromkeys(sample.notes))
        rows = find_rows(sample.codes, codes)
        counts = self._stand_ins.setdefault(strategy, [0, 0])
        counts[0] += int((rows < 0).sum())
        counts[1] += len(rows)
        for at in np.flatnonzero(rows < 0):
            rows[at] = self._nearest(sample.codes[at], rows[rows >= 0])
        return rows

    def _nearest(self, row: Codes, taken: Ints) -> int:
        distance = (self.population.codes != row).sum(axis=1)
        distance[taken] = len(row) + 1
        return int(distance.argmin())

    def notes(self) -> list[str]:
        remedy = "; give the real constraints with --space" if self.population.space.inferred else ""
        replaced = (
            f"{strategy}: {missing:,} of {drawn:,} configurations drawn are not in the table, and the nearest "
            f"measured ones stood in for them{remedy}"
            for strategy, (missing, drawn) in self._stand_ins.items()
            if missing
        )
        return [*self._notes, *replaced]
