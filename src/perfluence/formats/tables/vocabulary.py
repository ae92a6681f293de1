"""What a column's name suggests."""

import re

from perfluence.formats.column_numbers import holds_numbers, holds_switch, unit_in_name, without_unit
from perfluence.formats.columns import UNNAMED, Column, plain_name


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TIMES = _set(
    "time times runtime duration elapsed latency seconds secs wall walltime real zeit laufzeit dauer"
)
_RATES = _set(
    "throughput speed speedup qps tps rps fps iops ops flops gflops mflops bandwidth goodput durchsatz"
)
_QUALITIES = _set("accuracy psnr ssim vmaf auc f1")
_OUTCOMES = _TIMES | _RATES | _QUALITIES | _set(
    "performance perf cpu memory mem rss maxrss energy power joules watts cost score loss error errors misses faults "
    "cycles instructions allocs allocations footprint usage utilization utilisation result objective metric "
    "measured p50 p90 p95 p99 p999 mean median avg average stddev std stdev sd variance peak output compressed"
)  # fmt: skip
# Outcomes as often as settings; the values decide.
_EITHER = _set("size bytes ratio binary")
_SURE_SETTINGS = _set(
    "threads workers jobs procs processor processors cores cpus clients level batch buffer block chunk window "
    "shards replicas partitions limit timeout interval threshold mode preset seed lr learning dropout layers "
    "concurrency parallelism budget target param parameter option"
)
_SETTINGS = _SURE_SETTINGS | _set(
    "thread worker processes nodes connections levels depth width buffers page pool queue heap cache factor quality "
    "n num k alpha beta gamma lambda epochs input capacity opt dim"
)
_LIMITS = _set("max min maximum minimum initial")
_COUNTERS = _set(
    "id index idx row no nr run runid runno rep reps repeat repetition replicate trial iteration sample configid "
    "configurationid"
)
_REMARKS = _set(
    "timestamp date datetime started createdat comment comments note notes remark remarks description"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[^\W_A-Z]+")
_PER_SECOND = re.compile(r"(?:/|(?:\b|_)per[ _-]?|Per)(?:[nuµm]?[sS]|[sS]ec(?:ond)?|min)\W*$")
# In tables from search-based software engineering, <$ marks what to minimise and >$ what to maximise.
_OBJECTIVE_MARKS = ("<$", ">$")


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(without_unit(name))]


def outcome_hint(name: str) -> float:
    """From 1 for the name of something measured to -2 for that of something set."""
    words = _words(name)
    if is_marked_as_objective(name) or _PER_SECOND.search(name):
        return 1.0
    telling = [word for word in words if word in _OUTCOMES or word in _SETTINGS]
    if not telling:
        return 0.25 if unit_in_name(name) or _EITHER.intersection(words) else 0.0
    # The last word says what it is: cache_misses is an outcome, memory_limit a setting.
    if telling[-1] in _SETTINGS:
        if _OUTCOMES.intersection(telling) and telling[-1] not in _SURE_SETTINGS:  # peak_heap
            return 0.0
        return -2.0 if telling[-1] in _SURE_SETTINGS and "per" not in words else -1.0
    return 0.25 if _LIMITS.intersection(words) else 1.0


def is_bookkeeping(column: Column) -> bool:
    """Row numbers, dates and remarks; but `index` may be a switch, or a choice of btree and hash."""
    name = plain_name(column.name)
    if column.name == "#" or column.name.startswith((UNNAMED, "Unnamed: ")):
        return True
    counts = (holds_numbers(column) and not holds_switch(column)) or len(column.texts) == len(column.index)
    return name in _REMARKS or (
        name in _COUNTERS and (counts or name in ("rep", "repetition", "run", "trial"))
    )


def is_marked_as_objective(name: str) -> bool:
    return name.startswith(_OBJECTIVE_MARKS)


def suggests_higher_is_better(name: str, unit: str) -> bool:
    if is_marked_as_objective(name):
        return name.startswith(">")
    words = _words(name)
    if _TIMES.intersection(words) or {"error", "errors", "misses", "faults", "loss", "cost"}.intersection(
        words
    ):
        return False
    return bool(_PER_SECOND.search(unit or name) or (_RATES - {"ops"} | _QUALITIES).intersection(words))


def main_metric_rank(name: str) -> int:
    """Lowest for the likeliest main metric."""
    words = _words(name)
    if words in (["performance"], ["perf"]):
        return 0
    if {"stddev", "std", "stdev", "sd", "variance"}.intersection(words):
        return 5
    return 1 if words == ["time"] else 2 if (_TIMES | _RATES).intersection(words) else 3
