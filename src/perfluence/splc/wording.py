"""A script's result in words, and files and log lines in the forms that SPL Conqueror writes."""

from collections.abc import Iterator, Sequence

from perfluence.core.types import Codes, Floats
from perfluence.data.dataset import Dataset
from perfluence.data.placeholders import fill
from perfluence.formats.csv_writer import csv_text
from perfluence.regression.forward_selection import InfluenceModel, Product, fit_terms
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.space import Space
from perfluence.splc.experiment import Means
from perfluence.splc.result import ScriptResult

# The columns of a round, as the tools that read SPL Conqueror's logs expect them.
_ROUND_HEADING = (
    "Round, Model, LearningError, LearningErrorRel, ValidationError, ValidationErrorRel, ElapsedSeconds, "
    "ModelComplexity, BestCandidate, BestCandidateSize, BestCandidateScore, TestError"
)


def lines(result: ScriptResult) -> Iterator[str]:
    yield from result.log
    for number, model in enumerate(result.models, 1):
        text = f"Model {number}, from {model.configurations:,} configurations: {model.overall_error:.3g} % error on all"
        if model.error is None:
            yield f"{text}; none was held out."
        else:
            yield f"{text}, {model.error:.3g} % on those unseen (guessing the median: {model.baseline_error:.3g} %)."
    yield from (f"Wrote {path}" for path in result.files)


def configuration_table(space: Space, codes: Codes, names: Sequence[str]) -> str:
    return csv_text(names, ([each[name] for name in names] for each in space.decode(codes)), ";")


def command_lines(space: Space, codes: Codes, names: Sequence[str], prefix: str, postfix: str) -> str:
    commands = []
    for each in space.decode(codes):
        arguments = (
            fill(argument, "{{{}}}".format).replace("{}", str(each[name]))
            for name in names
            if each[name] or not space[name].is_switch
            for argument in space[name].arguments
        )
        commands.append(
            " ".join(filter(None, (prefix, f'"{_identifier(each, space)}"', *arguments, postfix)))
        )
    return "".join(f"{line}\n" for line in commands)


def measurement_table(data: Dataset) -> str:
    values = zip(*(column.tolist() for column in data.values.values()), strict=True)
    rows = ([*each.values(), *row] for each, row in zip(data.space.decode(data.codes), values, strict=True))
    return csv_text([*data.space.names, *data.values], rows, ";")


def prediction_table(space: Space, test: Means, predicted: Floats) -> str:
    names = (_identifier(each, space).replace(";", "_") for each in space.decode(test.codes))
    rows = zip(names, test.values.tolist(), predicted.tolist(), strict=True)
    return csv_text(["Configuration", "MeasuredValue", "PredictedValue"], rows, ";")


def rounds(
    space: Space, model: InfluenceModel, training: Means, test: Means, seconds: float
) -> Iterator[str]:
    """A line for each term of the model, with the fit of the terms up to it."""
    yield _ROUND_HEADING
    yield "Models:"
    before = 0.0
    for number, term in list(enumerate(model.terms))[1:] or [(0, Product())]:
        fit = fit_terms(space, training.codes, training.values, model.terms[: number + 1])
        size = sum(len(each.atoms) or 1 for each in fit.terms)
        gain = before - fit.error if number > 1 else 0
        test_error = test.error_of(fit.predict(space, test.codes))
        columns = (number, fit, *[fit.error] * 4, seconds, size, term, len(term.atoms), gain, test_error)
        yield ";".join(map(str, columns))
        before = fit.error


def _identifier(configuration: Configuration, space: Space) -> str:
    tokens = (
        name if space[name].is_switch else f"{name};{value}"
        for name, value in configuration.items()
        if value or not space[name].is_switch
    )
    return "".join(f"{token}%;%" for token in tokens)
