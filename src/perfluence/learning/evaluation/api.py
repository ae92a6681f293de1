"""Replay sampling strategies and learners on a fully measured table."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from perfluence import sampling
from perfluence.core.errors import InputError
from perfluence.core.progress import SILENT, Progress
from perfluence.formats.files import PathLike, refuse_to_overwrite, write_text
from perfluence.formats.tables.options import TableOptions
from perfluence.learning.evaluation.replay import Replay
from perfluence.learning.evaluation.result import Evaluated
from perfluence.learning.evaluation.scores import ArmErrors, Evaluation, ModelErrors, score
from perfluence.learning.examples import Examples, one_view
from perfluence.learning.learners import LEARNERS
from perfluence.learning.learners.protocol import Settings, read_settings
from perfluence.session.api.load import DataSource, load
from perfluence.session.stored import disregard_outputs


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
    replay = Replay(Examples.of(runs))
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
