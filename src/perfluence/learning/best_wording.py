"""The best configurations."""

from collections.abc import Iterator

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.learning.model import Model
from perfluence.learning.optimum import BestFound, PredictedValue, Recommendation
from perfluence.learning.wording import subject

# A longer front is thinned out evenly; --json has all of it.
_MOST_ON_A_FRONT = 25


def lines(model: Model, optimum: BestFound, pareto: str | None) -> Iterator[str]:
    found, goal = optimum.found, "highest" if model.metric.higher_is_better else "lowest"
    among = words.counted(optimum.considered, "configuration")
    if pareto is not None:
        yield f"Best trade-offs between {subject(model)} and {pareto}: {len(found):,} of {among}"
        step = max((len(found) - 1) / (_MOST_ON_A_FRONT - 1), 1)
        shown = tuple(found[round(at * step)] for at in range(min(len(found), _MOST_ON_A_FRONT)))
        yield from _table(model, shown)
        if len(shown) < len(found):
            yield f"These are {len(shown)} of them; --json lists all."
    elif len(found) > 1:
        yield f"The {len(found)} {goal} predictions of {subject(model)} among {among}"
        yield from _table(model, found)
    else:
        yield f"The {goal} prediction of {subject(model)} among {among}"
        yield from words.aligned(
            (metric.name, _in_full(forecast, metric)) for metric, forecast in _forecasts(model, found[0])
        )
        yield "with"
        yield from words.aligned(row for row in _settings(model, found[0]).items() if row[1])
    yield "In brackets: the 90 % interval."


def _forecasts(model: Model, each: Recommendation) -> list[tuple[Metric, PredictedValue]]:
    own = PredictedValue(each.predicted, each.low, each.high, each.measured)
    return [
        (model.metric, own),
        *((model.data.metric(name), forecast) for name, forecast in each.others.items()),
    ]


def _briefly(forecast: PredictedValue, metric: Metric) -> str:
    return words.quantity_with_interval(forecast.predicted, forecast.low, forecast.high, metric.unit)


def _in_full(forecast: PredictedValue, metric: Metric) -> str:
    measured = (
        "not measured"
        if forecast.measured is None
        else f"measured: {words.quantity(forecast.measured, metric.unit)}"
    )
    return f"{_briefly(forecast, metric)}; {measured}"


def _settings(model: Model, each: Recommendation) -> dict[str, str]:
    """Empty for what goes without saying: an inactive or mandatory option, or the rest of a one-hot group."""
    grouped = {member for group in model.space.groups if group.high == 1 for member in group.members}
    texts = {}
    for option in model.space.options:
        value = each.configuration[option.name]
        if value is None or (option.is_switch and option.mandatory) or (option.name in grouped and not value):
            texts[option.name] = ""
        else:
            texts[option.name] = ("on" if value else "off") if option.is_switch else str(value)
    return texts


def _table(model: Model, found: tuple[Recommendation, ...]) -> Iterator[str]:
    settings = [_settings(model, each) for each in found]
    varying = [name for name in model.space.names if len({row[name] for row in settings}) > 1]
    rows = [[*(metric.name for metric, _ in _forecasts(model, found[0])), "configuration" if varying else ""]]
    for each, row in zip(found, settings, strict=True):
        own = ", ".join(f"{name}={row[name]}" for name in varying if row[name])
        rows.append([*(_briefly(forecast, metric) for metric, forecast in _forecasts(model, each)), own])
    yield from words.aligned(rows)
    if shared := [f"{name}={text}" for name, text in settings[0].items() if text and name not in varying]:
        yield f"All have {', '.join(shared)}."
