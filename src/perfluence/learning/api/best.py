"""Find the configuration that a model predicts to be best."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perfluence.core.errors import InputError, listed
from perfluence.core.types import as_list
from perfluence.learning.examples import unmeasured_values
from perfluence.learning.model import Model
from perfluence.learning.model_file import ModelSource, load_model
from perfluence.learning.optimum import BestFound, optimise
from perfluence.learning.requirements import Requirements
from perfluence.learning.result import Best
from perfluence.spaces.rows import find_rows, recoded


def best(
    model: ModelSource,
    *,
    require: str | Sequence[str] = (),
    top: int = 1,
    pareto: str | None = None,
    metric: str | None = None,
    workload: str | None = None,
    maximize: str | Sequence[str] = (),
    seed: int = 0,
) -> Best:
    """The `top` best that meet `require`, or the Pareto front of the model's metric and the metric `pareto`.

    Requirements may name options and any metric that was measured. `maximize` names metrics for which
    higher is better, where the data did not say so.
    """
    if top < 1 or (top > 1 and pareto is not None):
        raise InputError(f"--top is {top}", remedy="Give 1 or more, and leave it out with --pareto.")
    chosen = _maximising(load_model(model), as_list(maximize)).sibling(metric, workload)
    chosen = _with_required_values(chosen, as_list(require))
    against = None if pareto is None else chosen.sibling(pareto)
    if against is chosen:
        raise InputError(f"{pareto} is the model's own metric", remedy="Name a second one with --pareto.")
    optimum = optimise(chosen, k=top, against=against, require=as_list(require), seed=seed)
    return Best(chosen, optimum, pareto, tuple(_notes(chosen, optimum)))


def _maximising(model: Model, names: Sequence[str]) -> Model:
    if not names:
        return model
    turned = {name: replace(model.data.metric(name), higher_is_better=True) for name in names}
    data = replace(model.data, metrics=tuple(turned.get(each.name, each) for each in model.data.metrics))
    return replace(model, data=data, examples=replace(model.examples, metric=data.metric(model.metric.name)))


def _with_required_values(model: Model, require: Sequence[str]) -> Model:
    """A requirement may name a number of a range that has no code yet."""
    old, data, examples = model.space, model.data, model.examples
    space = Requirements.parse(require, old, [metric.name for metric in data.metrics]).widened(old)
    if space is old:
        return model
    return replace(
        model,
        data=replace(data, space=space, codes=recoded(data.codes, old, space)),
        examples=replace(examples, space=space, codes=recoded(examples.codes, old, space)),
    )


def _notes(model: Model, optimum: BestFound) -> Iterator[str]:
    if model.space.inferred:
        yield (
            "the table's constraints are unknown, so only its values were used, in pairs that it gives reason "
            "to believe valid; a rule over three options may be missed. Learn with --space to be sure"
        )
    if len(model.failures.failed):
        regions = "; ".join(region.describe(model.space) for region in model.failures.regions)
        untried = f", and untried ones where {regions}" if regions else ""
        yield f"left out the configurations that failed or timed out{untried}"
    if not optimum.exhaustive:
        yield f"there are too many configurations to predict all; a search tried {optimum.considered:,}"
    if optimum.doubtful:
        yield "a requirement holds for the prediction but not over its whole interval; measure to be sure"
    first = model.space.encode([optimum.found[0].configuration])
    if values := unmeasured_values(model.examples, model.space, first):
        yield f"no run has had {'; '.join(values[:5])}; measure this configuration before relying on it"
    found = model.space.encode(each.configuration for each in optimum.found)
    new = found[find_rows(found, model.failures.passed) < 0]
    if failing := [str(each.origin) for each in model.sources if each.failed(model.space, new).any()]:
        yield f"what is recommended, or its like, failed or timed out in {listed(failing)}; measure it first"
    if model.error.value >= model.baseline_error.value > 0:
        yield "the model predicts no better than the median does, so this choice may be no better than any other"
