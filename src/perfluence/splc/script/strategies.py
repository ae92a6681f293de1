"""The sampling commands, as perfluence's strategies and numeric designs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from perfluence.core.errors import InputError, suggest
from perfluence.splc.script.arguments import named, one_of, truth, whole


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


_PLAIN = {
    "allbinary": StrategyRequest("all"),
    "featurewise": StrategyRequest("option-wise"),
    "optionwise": StrategyRequest("option-wise"),
    "pairwise": StrategyRequest("t-wise", t=2),
    "negfw": StrategyRequest("negative-option-wise"),
}
BINARY = (*_PLAIN, "twise", "random", "satoutput")
# Ours, and the arguments for which it has a size of its own.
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
    strategy, size = (
        StrategyRequest(name, seed=whole("seed", given.get("seed", "0"))),
        given.get("numConfigs", "asTW2"),
    )
    if match := re.fullmatch(r"as(?:OW|TW([1-9]))", size, re.IGNORECASE):
        return replace(strategy, as_t_wise=int(match[1] or 1))
    return replace(strategy, n=whole("numConfigs", size, 1))


def read_binary(words: Sequence[str]) -> StrategyRequest:
    name, rest = _split("binary", words, BINARY)
    if name in _PLAIN:
        named(rest, ())
        return _PLAIN[name]
    if name == "twise":
        return StrategyRequest("t-wise", t=whole("t", named(rest, ["t"]).get("t", "3"), 1))
    if name == "random":
        return _sized("random", named(rest, ["numConfigs", "seed"]))
    given = named(rest, ["numConfigs", "seed", "henard"])
    return _sized("random-solver" if truth("henard", given.get("henard", "false")) else "solver", given)


def read_hybrid(words: Sequence[str]) -> StrategyRequest:
    given = named(_split("hybrid", words, ["distribution-aware"])[1], _HYBRID_ARGUMENTS)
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
    given = named(rest, [*ignored, "seed", *(["sampleSize"] if name in ("random", "kexchange") else [])])
    size = whole("sampleSize", given["sampleSize"], 1) if "sampleSize" in given else None
    return DesignRequest(
        ours, size, whole("seed", given.get("seed", "0")), tuple(key for key in given if key in ignored)
    )
