"""Whether each command of a script comes after those that it needs."""

from collections.abc import Iterable

from perfluence.core.errors import InputError
from perfluence.splc.script.reader import Statement

_SAMPLE = "binary, hybrid or select-all-measurements true"
_TO_LEARN = ("vm", "all", "nfp", _SAMPLE)
_NEEDS = {
    "all": ("vm",),
    "evaluationset": ("vm",),
    "optionorder": ("vm",),
    "printconfigs": ("vm", _SAMPLE),
    "measurementstocsv": ("vm", "all"),
    "learn-splconqueror": _TO_LEARN,
    "learn-python": _TO_LEARN,
    "analyze-learning": ("learn-splconqueror",),
    "predict-configs-splconqueror": ("learn-splconqueror",),
    "truemodel": ("vm", "all", "nfp"),
    "evaluate-model": ("vm", "all", "nfp"),
}
_SAMPLING = {"binary", "hybrid", "numeric"}
_FORGETS = {
    "clean-sampling": _SAMPLING,
    "clean-learning": {"learn-splconqueror"},
    "vm": {"all", "learn-splconqueror"},
}


def check_order(steps: Iterable[Statement]) -> None:
    done: set[str] = set()
    for step in steps:
        have = done | ({_SAMPLE} if done & {*_SAMPLING, "select-all-measurements"} else set())
        for needed in _NEEDS.get(step.command, ()):
            if needed not in have:
                raise InputError(
                    f"'{step.command}' comes too early", where=step.where, remedy=f"Put {needed} before it."
                )
        done = set() if step.command == "clean-global" else done - _FORGETS.get(step.command, set())
        done.add(step.command)
        if step.command == "select-all-measurements" and not step.arguments[0]:
            done.remove(step.command)
