"""Replay sampling strategies and learners on fully measured tables."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from perfluence import sampling
from perfluence.core.errors import InputError, located
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Ints
from perfluence.data.dataset import Dataset
from perfluence.formats.files import PathLike, refuse_to_overwrite, write_text
from perfluence.formats.tables.options import TableOptions
from perfluence.learning.evaluation.replay import Replay, Size
from perfluence.learning.evaluation.result import Evaluated
from perfluence.learning.evaluation.scores import ArmErrors, ModelErrors, score
from perfluence.learning.evaluation.systems import Evaluation, System
from perfluence.learning.examples import Examples, one_view
from perfluence.learning.learners import LEARNERS
from perfluence.learning.learners.protocol import Settings, read_settings
from perfluence.session.api.load import DataSource, load
from perfluence.session.stored import disregard_outputs


def evaluate(
    data: "DataSource | list[DataSource] | tuple[DataSource, ...]",
    output: PathLike | None = None,
    *,
    strategies: str | Sequence[str] = ("auto", "random"),
    learners: str | Sequence[str] = ("auto",),
    n: int | str | Sequence[int | str] = (),
    seeds: int = 10,
    seed: int = 0,
    t: int | None = None,
    settings: Mapping[str, object] | None = None,
    times: bool = False,
    spaces: Sequence[PathLike | None] = (),
    metrics: Sequence[str | None] = (),
    progress: Progress = SILENT,
    **table: Unpack[TableOptions],
) -> Evaluated:
    """Each strategy draws `seeds` samples of each size, and each learner predicts the table from them.

    A size like "t2" is that of the t-wise sample. `output` is an HTML page, and `times` adds each strategy's
    CPU time. A list of systems is also tested as a whole; `spaces` and `metrics` then have one entry for each.
    """
    strategies, learners = _distinct(strategies, "strategy"), _distinct(learners, "learner")
    for strategy in strategies:
        sampling.check_settings(strategy, seed=seed)
    if seeds < 1:
        raise InputError(f"--seeds is {seeds}", remedy="Give 1 or more.")
    sources = list(data) if isinstance(data, list | tuple) else [data]
    refuse_to_overwrite(output, *sources, *spaces, table.get("space"), table.get("deviations"))
    own_settings = _settings_by_learner(learners, settings or {})
    tables = _named(_loaded(sources, spaces, metrics, table))
    # Every table and size is checked before the long work starts.
    plans = {}
    for name, runs in tables.items():
        with located(name if len(tables) > 1 else ""):
            replay = Replay(Examples.of(runs))
            plans[name] = (
                replay,
                replay.sizes([n] if isinstance(n, int | str) else n, t, range(seed, seed + seeds)),
            )
    done, total = itertools.count(), sum(len(sizes) for _, sizes in plans.values()) * len(strategies) * seeds

    def advance() -> None:
        progress.update(next(done), total, "replaying")

    systems, notes = [], list[str]()
    for name, (replay, sizes) in plans.items():
        with located(name if len(tables) > 1 else ""):
            systems.append(_replayed(name, replay, sizes, strategies, own_settings, times, advance))
        own = [*tables[name].notes, *replay.notes()]
        if unusable := len(tables[name].distinct[0]) - len(replay.population):
            own.append(f"left out {unusable:,} configurations without a successful run")
        notes += [f"{name}: {note}" for note in own] if len(tables) > 1 else own
    evaluation = Evaluation(systems, seeds)
    if output is not None:
        from perfluence.learning.evaluation.figures import page

        write_text(output, page(evaluation))
        for source in sources:
            disregard_outputs(source, output)
    return Evaluated(evaluation, None if output is None else Path(output), tuple(notes))


def _loaded(
    sources: Sequence[DataSource],
    spaces: Sequence[PathLike | None],
    metrics: Sequence[str | None],
    table: TableOptions,
) -> list[Dataset]:
    if not sources:
        raise InputError("no table is given", remedy="Name one or more.")
    for flag, given in (("--space", spaces), ("--metric", metrics)):
        if isinstance(given, str | os.PathLike) or len(given) not in (0, len(sources)):
            raise InputError(
                f"{flag} is not given as often as there are tables ({len(sources)})",
                remedy="Give it once for all, or once for each in their order.",
            )
    tables = []
    for source, space, metric in itertools.zip_longest(sources, spaces, metrics):
        own = table.copy()
        own["space"], own["metric"] = space or table.get("space"), metric or table.get("metric")
        runs, workload = one_view(load(source, **own))
        tables.append(runs.select(workload=workload))
    return tables


def _named(tables: Sequence[Dataset]) -> dict[str, Dataset]:
    """By the first of these that tells them apart: file, folder, path, path and metric, or place in the list."""
    for names in (
        [Path(runs.source).name for runs in tables],
        [Path(runs.source).parent.name for runs in tables],
        [runs.source for runs in tables],
        [runs.source and f"{runs.source} ({runs.metrics[0].name})" for runs in tables],
    ):
        if all(names) and len(set(names)) == len(names):
            return dict(zip(names, tables, strict=True))
    return {f"table {at}": runs for at, runs in enumerate(tables, 1)}


def _replayed(
    name: str,
    replay: Replay,
    sizes: Mapping[str, Size],
    strategies: Sequence[str],
    learners: Mapping[str, Settings],
    times: bool,
    advance: Callable[[], None],
) -> System:
    results, drawn = [], dict[tuple[int, str], Ints]()
    for (n, size), strategy in itertools.product(
        {size.n: size for size in sizes.values()}.items(), strategies
    ):
        samples, scores = [], {learner: list[ModelErrors]() for learner in learners}
        for seed, wanted in size.by_seed.items():
            advance()
            samples.append(replay.draw(strategy, wanted, size.t, seed))
            for learner, settings in learners.items():
                scores[learner].append(score(replay.population, samples[-1], learner, settings, seed))
        seconds = replay.seconds(strategy, size) if times else None
        results += [ArmErrors(strategy, learner, n, tuple(each), seconds) for learner, each in scores.items()]
        drawn[n, strategy] = np.concatenate(samples)
    return System(
        name, replay.population, {text: size.n for text, size in sizes.items()}, tuple(results), drawn
    )


def _distinct(names: str | Sequence[str], what: str) -> list[str]:
    if not names:
        raise InputError(f"no {what} is given", remedy="Name one or more, such as auto.")
    return list(dict.fromkeys(names.split(",") if isinstance(names, str) else names))


def _settings_by_learner(learners: Sequence[str], given: Settings) -> dict[str, Settings]:
    """Each learner gets the settings that it has. One that none of them has is an error."""
    declared = [setting for name in learners for setting in LEARNERS[name].settings]
    checked = read_settings(declared, given, " or ".join(learners))
    return {name: LEARNERS[name].own(checked) for name in learners}
