"""`mlsettings` as the stopping rules of the influence learner."""

from collections.abc import Iterable

from perfluence.core.errors import InputError
from perfluence.formats.feature_models.splc_numeric import parse_number
from perfluence.regression.forward_selection import Rules
from perfluence.splc.script.arguments import named, truth, whole

_FOLLOWED = {
    "abortError": "1",
    "minImprovementPerRound": "0.1",
    "numberOfRounds": "70",
    "useBackward": "false",
    "limitFeatureSize": "false",
    "featureSizeThreshold": "4",
    "learn-logFunction": "false",
    "learn-asymFunction": "false",
}
# Any other value asks for a method that perfluence does not have.
_FIXED = {
    "lossFunction": "relative",
    "scoreMeasure": "relerror",
    "epsilon": "0",
    "quadraticFunctionSupport": "true",
    **dict.fromkeys(("bagging", "crossValidation", "withHierarchy", "bruteForceCandidates"), "false"),
    **dict.fromkeys(
        ("learn-accumulatedLogFunction", "learn-ratioFunction", "learn-mirrowedFunction"), "false"
    ),
    "pythonInfluenceAnalysis": "false",
}
# They save SPL Conqueror time, steer its output, or refine something that is off.
_WITHOUT_EFFECT = (
    "parallelization", "stopOnLongRound", "learnTimeLimit", "ignoreBadFeatures", "outputRoundsToStdout", "debug",
    "baggingNumbers", "baggingTestDataFraction", "backwardErrorDelta", "candidateSizePenalty", "learn-numeric-disabled",
)  # fmt: skip
_NO_LIMIT = 100


def read_settings(words: Iterable[str] = ()) -> tuple[Rules, list[str]]:
    """The rules, and the settings that have no effect here. What is not named has SPL Conqueror's default."""
    # SPL Conqueror's own examples spell it both ways.
    given = named(
        (word.replace("Treshold", "Threshold") for word in words), [*_FOLLOWED, *_FIXED, *_WITHOUT_EFFECT]
    )
    for name, only in _FIXED.items():
        if given.get(name, only).lower() != only:
            raise InputError(
                f"{name}:{given[name]} is not supported", remedy=f"Leave it out, or set it to {only}."
            )
    values = _FOLLOWED | given
    on = {name for name, default in _FOLLOWED.items() if default == "false" and truth(name, values[name])}
    size = whole("featureSizeThreshold", values["featureSizeThreshold"], 1)
    rules = Rules(
        stop_error=parse_number(values["abortError"]),
        min_gain=parse_number(values["minImprovementPerRound"]),
        max_rounds=whole("numberOfRounds", values["numberOfRounds"]),
        max_order=size if "limitFeatureSize" in on else _NO_LIMIT,
        backward="useBackward" in on,
        functions=bool(on & {"learn-logFunction", "learn-asymFunction"}),
    )
    return rules, [name for name in given if name in _WITHOUT_EFFECT]
