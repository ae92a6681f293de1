"""Telling metrics from options when nobody says which is which.

Somebody chose an option's values: they are few, round, evenly spaced and repeated. A metric's are not.
Each such sign, and the column's name and place, adds to a score; above zero it is a metric.
"""

import itertools
import math
import re
from collections.abc import Sequence

import numpy as np

from perfluence.core.quantities import is_known_unit
from perfluence.core.types import Floats
from perfluence.formats.columns import (
    UNNAMED,
    Column,
    holds_numbers,
    holds_switch,
    plain_name,
    unit_in_name,
    without_loose_second,
    without_unit,
)
from perfluence.spaces.rows import distinct_rows

# The weights. A name outweighs any one sign in the values, but not all of them together.
_NAME, _UNREPEATED, _UNROUND, _EVEN_STEPS = 5, 3, 3, 2
_CROSSED, _FOLLOWS = 4, 5
_BEHIND_METRIC, _LAST, _AMONG_OPTIONS = 1.5, 1.5, 4
# No table holds the combinations of more options than this, so their design tells nothing.
_MOST_CROSSED = 64
_MOST_PAIRED = 12  # columns whose pairs are tried as the cause of another's values
# Up to here every whole number is a likely setting.
_SMALL = 32
_SHORT = 200
_VALUES_EXAMINED = 200
_NUMERIC_SHARE = 0.8
_LEAST_SPAN = 3  # the factor between the smallest and the largest of inputs


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TIMES = word_set(
    "time times runtime duration elapsed latency seconds secs wall walltime real zeit laufzeit dauer"
)
_RATES = word_set(
    "throughput speed speedup qps tps rps fps iops ops flops gflops mflops bandwidth goodput durchsatz"
)
_QUALITIES = word_set("accuracy psnr ssim vmaf auc f1")
_OUTCOMES = _TIMES | _RATES | _QUALITIES | word_set(
    "performance perf cpu memory mem rss maxrss energy power joules watts cost score loss error errors misses faults "
    "cycles instructions allocs allocations footprint usage utilization utilisation result objective metric "
    "measured p50 p90 p95 p99 p999 mean median avg average stddev std stdev sd variance peak output compressed"
)  # fmt: skip
# Outcomes as often as settings; the values decide.
_SIZES = word_set("size bytes")
_EITHER = _SIZES | word_set("ratio binary")
_SURE_SETTINGS = word_set(
    "threads workers jobs procs processor processors cores cpus clients level batch buffer block chunk window "
    "shards replicas partitions limit timeout interval threshold mode preset seed lr learning dropout layers "
    "concurrency parallelism budget target param parameter option"
)
_SETTINGS = _SURE_SETTINGS | word_set(
    "thread worker processes nodes connections levels depth width buffers page pool queue heap cache factor quality "
    "n num k alpha beta gamma lambda epochs input capacity opt dim"
)
_LIMITS = word_set("max min maximum minimum initial")
_COUNTERS = word_set(
    "id index idx row no nr run runid runno rep reps repeat repetition replicate trial iteration sample configid "
    "configurationid"
)
_REMARKS = word_set(
    "timestamp date datetime started createdat comment comments note notes remark remarks description"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[^\W_A-Z]+")
_PER_SECOND = re.compile(r"(?:/|(?:\b|_)per[ _-]?|Per)(?:[nuµm]?[sS]|[sS]ec(?:ond)?|min)\W*$")
_BIT_RATE = re.compile(r"[kKmMgG]i?[bB]ps\W*$")
# In tables from search-based software engineering, <$ marks what to minimise and >$ what to maximise.
_OBJECTIVE_MARKS = ("<$", ">$")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(without_unit(name))]


def outcome_hint(name: str) -> float:
    """From 1 for the name of something measured to -2 for that of something set."""
    words = words_of(name)
    if is_marked_as_objective(name) or _PER_SECOND.search(name) or _BIT_RATE.search(name):
        return 1.0
    telling = [word for word in words if word in _OUTCOMES or word in _SETTINGS]
    if not telling:
        has_unit = unit_in_name(name) or without_loose_second(name) != name
        return 0.25 if has_unit or _EITHER.intersection(words) else 0.0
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


def names_rate_or_quality(name: str) -> bool:
    return bool(_PER_SECOND.search(name) or (_RATES - {"ops"} | _QUALITIES).intersection(words_of(name)))


def main_metric_rank(name: str) -> int:
    """Lowest for the likeliest main metric."""
    words = words_of(name)
    if words in (["performance"], ["perf"]):
        return 0
    if {"stddev", "std", "stdev", "sd", "variance"}.intersection(words):
        return 5
    return 1 if words == ["time"] else 2 if (_TIMES | _RATES).intersection(words) else 3


def guess_metrics(columns: Sequence[Column], *, needed: bool) -> list[Column]:
    """In the table's order. If one is `needed`, the likeliest is taken however low its score."""
    if marked := [column for column in columns if is_marked_as_objective(column.name)]:
        return marked
    numeric = [column for column in columns if could_be_metric(column) and not holds_switch(column)]
    scores = {column: _own_score(column) for column in numeric}
    settings = [column for column in columns if scores.get(column, -1) <= 0 and len(column.texts) > 1]
    if len(settings) > _MOST_CROSSED:
        settings = []
    # The usual layout: options first, and a column named like a metric last.
    usual = bool(numeric) and numeric[-1] is columns[-1] and outcome_hint(columns[-1].name) == 1
    last_setting = columns.index(settings[-1]) if usual and settings else 0
    behind_metric = False
    for at, column in enumerate(columns):
        if column in scores:
            scores[column] += _BEHIND_METRIC * behind_metric + _LAST * (needed and column is columns[-1])
            is_short = (
                at < last_setting and not outcome_hint(column.name) and all(map(_is_short, column.texts))
            )
            # A setting that was drawn at random looks measured, but for its name and its place.
            is_drawn = usual and not behind_metric and outcome_hint(column.name) < -1
            is_input = usual and not settings and at == 0 and _lists_input_sizes(column)
            if is_short or is_drawn or is_input:
                scores[column] -= _AMONG_OPTIONS
            if abs(scores[column]) < _FOLLOWS:
                scores[column] += _design_score(
                    column, [other for other in settings if other is not column], scores
                )
        behind_metric = scores.get(column, 0) > 0
    metrics = [column for column in numeric if scores[column] > 0]
    if metrics or not needed:
        return _with_zero_counts(columns, metrics)
    # Zeros and ones are a metric only under a metric's name, as where every time is 1.
    counts = [column for column in columns if holds_switch(column) and could_be_metric(column)]
    named = [column for column in counts if main_metric_rank(column.name) < 3]
    return named[-1:] or sorted(numeric, key=scores.__getitem__)[-1:] or counts[-1:]


def _with_zero_counts(columns: Sequence[Column], metrics: list[Column]) -> list[Column]:
    """A column such as `errors`, all zero, among the metrics at the end is no switch that happens to be off."""
    last = list(columns[columns.index(metrics[0]) :]) if metrics else []
    others = {*last} - {*metrics}
    return (
        last
        if all(could_be_metric(column) and not column.numerals.point.any() for column in others)
        else metrics
    )


def _lists_input_sizes(column: Column) -> bool:
    """Sizes that somebody chose, though none repeats: they are far apart, and round or evenly spaced."""
    sizes = _distinct_numbers(column)
    if not _SIZES.intersection(words_of(column.name)) or len(sizes) < 3 or sizes[-1] < _LEAST_SPAN * sizes[0]:
        return False
    return _has_even_steps(sizes) or (sizes[-1] > _SMALL and all(map(_is_round, sizes.tolist())))


def _distinct_numbers(column: Column) -> Floats:
    numerals = column.numerals
    values = numerals.values("," if numerals.marks == {","} else ".")
    return np.unique(values[~np.isnan(values)])


def _is_short(text: str) -> bool:
    return text.isdigit() and len(text) < 3


def could_be_metric(column: Column) -> bool:
    """A few cells may be mistyped: the user should hear of those, not find the column among the options."""
    numerals = column.numerals
    numbers = numerals.is_number[column.index].sum()
    filled = (~numerals.missing)[column.index].sum()
    if not numbers or numbers < (0.5 if outcome_hint(column.name) == 1 else _NUMERIC_SHARE) * filled:
        return False
    if holds_switch(column):
        return outcome_hint(column.name) == 1
    return outcome_hint(column.name) > 0 or all(
        not unit or "/" in unit or is_known_unit(unit) for unit in set(numerals.units)
    )


def _own_score(column: Column) -> float:
    """The signs in the column's own name and values."""
    distinct = _distinct_numbers(column)
    rows = int(column.numerals.is_number[column.index].sum())
    score = _NAME * outcome_hint(column.name)
    # From -1 where each value fills four rows or more, to 1 where none repeats.
    if rows > 3:
        score += _UNREPEATED * float(np.interp(len(distinct) / rows, [0.25, 0.5, 1], [-1, -0.3, 1]))
    examined = distinct[:: len(distinct) // _VALUES_EXAMINED + 1].tolist()
    unround = float(np.mean([_unroundness(value) for value in examined]))
    score += _UNROUND * float(np.interp(unround, [0, 0.5, 0.75], [-0.5, 1, 1.4]))
    if _has_even_steps(distinct):
        return score - _EVEN_STEPS * (1 if len(distinct) < 5 else 2)
    return score + _UNREPEATED * float(np.interp(len(distinct), [12, 40], [0, 2]))


def _unroundness(value: float) -> float:
    """A short whole number such as 44 is weak evidence."""
    return 0.0 if _is_round(value) else 0.45 if value.is_integer() and abs(value) < _SHORT else 1.0


def _is_round(value: float) -> bool:
    """Such as 7, 250, 0.05, 4096, 1536 or 255."""
    size = abs(value)
    if size.is_integer():
        whole = int(size)
        odd_part = whole // (whole & -whole or 1)
        if whole <= _SMALL or odd_part in (1, 3) or whole & (whole + 1) == 0:
            return True
    digits = f"{size:.12e}".partition("e")[0].replace(".", "").rstrip("0")
    return (
        len(digits) == 1
        or (len(digits) == 2 and (digits[1] == "5" or (size >= 100 and int(digits) % 2 == 0)))
        or digits == "125"
    )


def _has_even_steps(distinct: Floats) -> bool:
    """Equal differences or equal ratios."""
    positive = distinct[distinct > 0]
    with np.errstate(over="ignore", invalid="ignore"):
        steps = [np.diff(distinct), np.diff(np.log(positive))]
        return any(len(step) > 1 and bool(np.allclose(step, step[0], rtol=1e-6, atol=0)) for step in steps)


def _design_score(column: Column, settings: Sequence[Column], scores: dict[Column, float]) -> float:
    """An option is varied against the others; a metric follows from them."""
    own = len(column.texts)
    if not settings or own == 1:
        return 0.0

    def combinations(*columns: Column) -> int:
        return len(distinct_rows(np.column_stack([each.index for each in columns]))[0])

    without, together = combinations(*settings), combinations(column, *settings)
    if together == without * own:
        return -_CROSSED
    if together > without:
        return 0.0
    # The other columns alone tell the rows apart. That shows something if they hold nearly every combination...
    surer = [other for other in settings if scores.get(other, -math.inf) < scores[column]]
    if (
        surer
        and 2 * own <= len(column.index)
        and combinations(*surer) == together >= 0.75 * math.prod(len(each.texts) for each in surer)
    ):
        return _FOLLOWS
    # ...or if one or two of them fix this column's value.
    pairs = itertools.combinations(surer if len(surer) <= _MOST_PAIRED else (), 2)
    fixed = any(
        3 * (count := combinations(*some)) <= together and combinations(*some, column) == count
        for some in (*([other] for other in surer), *pairs)
    )
    return _FOLLOWS if fixed and together >= 10 else 0.0
