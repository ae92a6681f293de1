"""The NAME:VALUE arguments of a script's commands, as perfluence's stopping rules, strategies and designs."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from perfluence.core.errors import InputError, suggest
from perfluence.formats.feature_models.splc import parse_number
from perfluence.regression.forward_selection import Rules

# The settings that perfluence follows, with SPL Conqueror's defaults.
_FOLLOWED = {
    "abortError": "1",
    "minImprovementPerRound": "0.1",
    "numberOfRounds": "70",
    "useBackward": "false",
    "limitFeatureSize": "false",
    "featureSizeThreshold": "4",
    "learn-logFunction": "false",
    "learn-asymFunction": "false",
    "candidateSizePenalty": "true",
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
    "baggingNumbers", "baggingTestDataFraction", "backwardErrorDelta", "learn-numeric-disabled",
)  # fmt: skip
_NO_LIMIT = 100


def normalised(word: str) -> str:
    """Scripts vary in case, and in - and _."""
    return word.lower().replace("_", "-")


def _by_name(words: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The values of NAME:VALUE words, under the spelling that `known` has for each name."""
    spelling = {normalised(name): name for name in known}
    values = {}
    for word in words:
        name, colon, value = word.partition(":")
        if not colon or normalised(name) not in spelling:
            raise InputError(f"the argument '{word}' is not supported", remedy=suggest(name, known))
        values[spelling[normalised(name)]] = value
    return values


def one_of(name: str, value: str, meanings: Mapping[str, str]) -> str:
    if value.lower() not in meanings:
        raise InputError(f"{name}:{value} is not supported", remedy=suggest(value, meanings))
    return meanings[value.lower()]


def truth(name: str, value: str) -> bool:
    return bool(one_of(name, value, {"true": "yes", "false": ""}))


def _whole(name: str, value: str, least: int = 0) -> int:
    number = parse_number(value)
    if not isinstance(number, int) or number < least:
        raise InputError(f"{name}:{value} is out of range", remedy=f"Give a whole number from {least} up.")
    return number


def read_settings(words: Iterable[str] = ()) -> tuple[Rules, list[str]]:
    """The rules, and the settings that have no effect here. What is not named has SPL Conqueror's default."""
    # SPL Conqueror's own examples spell it both ways.
    given = _by_name(
        (word.replace("Treshold", "Threshold") for word in words), [*_FOLLOWED, *_FIXED, *_WITHOUT_EFFECT]
    )
    for name, only in _FIXED.items():
        if given.get(name, only).lower() != only:
            raise InputError(
                f"{name}:{given[name]} is not supported", remedy=f"Leave it out, or set it to {only}."
            )
    values = _FOLLOWED | given
    switches = (name for name, default in _FOLLOWED.items() if default in ("true", "false"))
    on = {name for name in switches if truth(name, values[name])}
    size = _whole("featureSizeThreshold", values["featureSizeThreshold"], 1)
    rules = Rules(
        stop_error=parse_number(values["abortError"]),
        min_gain=parse_number(values["minImprovementPerRound"]),
        max_rounds=_whole("numberOfRounds", values["numberOfRounds"]),
        max_order=size if "limitFeatureSize" in on else _NO_LIMIT,
        backward="useBackward" in on,
        functions=bool(on & {"learn-logFunction", "learn-asymFunction"}),
        size_penalty="candidateSizePenalty" in on,
    )
    return rules, [name for name in given if name in _WITHOUT_EFFECT]


@dataclass(frozen=True)
class StrategyRequest:
    name: str
    n: int | None = None
    as_t_wise: int | None = None  # as many as the t-wise sample of this t
    t: int | None = None
    seed: int = 0
    distribution: str | None = None


@dataclass(frozen=True)
class DesignRequest:
    name: str
    n: int | None = None
    seed: int = 0
    ignored: tuple[str, ...] = ()


_WITHOUT_ARGUMENTS = {
    "allbinary": StrategyRequest("all"),
    "featurewise": StrategyRequest("option-wise"),
    "optionwise": StrategyRequest("option-wise"),
    "pairwise": StrategyRequest("t-wise", t=2),
    "negfw": StrategyRequest("negative-option-wise"),
}
BINARY = (*_WITHOUT_ARGUMENTS, "twise", "random", "satoutput")
# perfluence's name for each design, and the arguments that it ignores because it has a size of its own.
_DESIGNS = {
    "fullfactorial": ("full", ()),
    "centralcomposite": ("central-composite", ()),
    "boxbehnken": ("box-behnken", ()),
    "plackettburman": ("plackett-burman", ("measurements", "level")),
    "onefactoratatime": ("ofat", ("distinctValuesPerOption",)),
    "kexchange": ("d-optimal", ("k",)),
    "random": ("random", ()),
}
_HYBRID_ARGUMENTS = (
    "numConfigs", "seed", "distribution", "optimization", "distance-metric", "selection", "onlyBinary", "onlyNumeric",
    "number-weight-optimization",
)  # fmt: skip


def _split(kind: str, words: Sequence[str], known: Sequence[str]) -> tuple[str, Sequence[str]]:
    name = words[0].lower() if words else ""
    if name not in known:
        raise InputError(f"the {kind} strategy '{name}' is not supported", remedy=suggest(name, known))
    if "validation" in words:
        raise InputError("a 'validation' sample is not supported", remedy="Name a file with `evaluationset`.")
    if any(word.startswith("[") for word in words):
        raise InputError(
            "a sampling domain in [brackets] is not supported", remedy="Fix the other options in the model."
        )
    return name, words[1:]


def _sized(name: str, given: Mapping[str, str]) -> StrategyRequest:
    strategy = StrategyRequest(name, seed=_whole("seed", given.get("seed", "0")))
    size = given.get("numConfigs", "asTW2")
    if match := re.fullmatch(r"as(?:OW|TW([1-9]))", size, re.IGNORECASE):
        return replace(strategy, as_t_wise=int(match[1] or 1))
    return replace(strategy, n=_whole("numConfigs", size, 1))


def read_binary(words: Sequence[str]) -> StrategyRequest:
    name, rest = _split("binary", words, BINARY)
    if name in _WITHOUT_ARGUMENTS:
        _by_name(rest, ())
        return _WITHOUT_ARGUMENTS[name]
    if name == "twise":
        return StrategyRequest("t-wise", t=_whole("t", _by_name(rest, ["t"]).get("t", "3"), 1))
    if name == "random":
        return _sized("random", _by_name(rest, ["numConfigs", "seed"]))
    given = _by_name(rest, ["numConfigs", "seed", "henard"])
    return _sized("random-solver" if truth("henard", given.get("henard", "false")) else "solver", given)


def read_hybrid(words: Sequence[str]) -> StrategyRequest:
    given = _by_name(_split("hybrid", words, ["distribution-aware"])[1], _HYBRID_ARGUMENTS)
    one_of("distance-metric", given.get("distance-metric", "manhattan"), {"manhattan": ""})
    one_of("onlyNumeric", given.get("onlyNumeric", "false"), {"false": ""})
    optimizations = {"none": "distance", "local": "diversified", "global": "diversified"}
    name = one_of("optimization", given.get("optimization", "none"), optimizations)
    distributions = {each: each for each in ("uniform", "binomial", "geometric")}
    return replace(
        _sized(name, given),
        distribution=one_of("distribution", given.get("distribution", "uniform"), distributions),
    )


def read_numeric(words: Sequence[str]) -> DesignRequest:
    name, rest = _split("numeric", words, list(_DESIGNS))
    ours, ignored = _DESIGNS[name]
    given = _by_name(rest, [*ignored, "seed", *(["sampleSize"] if name in ("random", "kexchange") else [])])
    size = _whole("sampleSize", given["sampleSize"], 1) if "sampleSize" in given else None
    return DesignRequest(
        ours, size, _whole("seed", given.get("seed", "0")), tuple(key for key in given if key in ignored)
    )
