"""From the arguments of `run` to its plan, for a real run and a dry one alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from perfluence import sampling
from perfluence.core.errors import InputError, located
from perfluence.core.types import Codes
from perfluence.data.study import Study
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.preflight import study_notes
from perfluence.running.plan.cells import Plan, make_plan
from perfluence.spaces import solve
from perfluence.spaces.rows import distinct_rows

if TYPE_CHECKING:
    from perfluence.running.budget.limits import Budget


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    count: int

    @staticmethod
    def parse(text: str) -> "Shard":
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if match is None or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(
                f"{text!r} is not a shard", where="--shard", remedy="Write I/N, with I from 1 to N: 2/4."
            )
        return Shard(int(match[1]), int(match[2]))

    def of(self, sample: Codes) -> Codes:
        """Whole configurations, so that their versions stay on one machine. A larger sample moves none."""
        if self.count > len(sample):
            raise InputError(
                f"{len(sample)} configurations cannot fill {self.count} shards",
                where="--shard",
                remedy="Use fewer shards, or a larger sample.",
            )
        return sample[self.number - 1 :: self.count]


def limit_of(
    budget: float | str | None, target_error: float | str | None, n: int | None, shard: str | None
) -> "Budget | None":
    """None for the fixed plan."""
    if budget is None and target_error is None:
        return None
    for flag, given in (("-n", n), ("--shard", shard)):
        if given is not None:
            cause = "a budget or a target error chooses the sample on the way"
            raise InputError(cause, where=flag, remedy="Leave out one of the two.")
    from perfluence.running.budget.limits import Budget

    return Budget.of(budget, target_error)


def adjusted(study: Study, n: int | None, seed: int | None, **settings: object) -> Study:
    """With the settings that were given, checked as they would be in the file."""
    from perfluence.formats.study.document import Document
    from perfluence.formats.study.schema import RunTable, SampleTable, validate

    def checked(table: type[RunTable | SampleTable], values: Mapping[str, object]) -> dict[str, Any]:
        given = {key: value for key, value in values.items() if value is not None}
        return validate(table, given, Document({})).model_dump(exclude_unset=True) if given else {}

    run = replace(study.run, **checked(RunTable, settings))
    if run.max_repeat is not None and run.max_repeat < run.repeat and settings.get("repeat") is None:
        run = replace(run, repeat=run.max_repeat)
    return replace(
        study, run=run, sample=replace(study.sample, **checked(SampleTable, {"n": n, "seed": seed}))
    )


def sampled_plan(catalogue: Catalogue, shard: Shard | None) -> tuple[Plan, tuple[str, ...]]:
    """The plan for the study's sample and its default configuration, and notes on both."""
    study = catalogue.study
    space, settings = study.space, study.sample
    with located(study.name):
        solve.require_nonempty(space)
        default = solve.default_configuration(space)
        sample = sampling.draw(
            space,
            settings.strategy,
            n=settings.n,
            seed=settings.seed,
            t=settings.t,
            numeric=settings.numeric,
            given=default,
        )
    codes = np.vstack([default, sample.codes])
    codes = codes[distinct_rows(codes)[0]]
    codes = codes if shard is None else shard.of(codes)
    plan = make_plan(study, codes, catalogue.narrow, grouped=catalogue.switching_is_costly)
    return plan, (*study_notes(catalogue), *sample.notes)
