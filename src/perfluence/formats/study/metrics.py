"""The [metrics] table."""

import re

from perfluence.core.errors import InputError, suggest
from perfluence.core.metric import Metric
from perfluence.data.study import MetricSource
from perfluence.formats.study.schema import MetricTable

_REDUCTIONS = ("last", "first", "mean", "median", "min", "max", "sum")
_PERCENTILE = re.compile(r"p(100|[0-9]{1,2}(\.[0-9]+)?)")


def read_metric(name: str, table: MetricTable) -> MetricSource:
    ways = [way for way in (table.regex, table.json_path, table.size) if way is not None]
    if len(ways) != 1 or (table.size is not None and table.file is not None):
        raise InputError(
            "a metric is read in exactly one way",
            remedy="Give `regex` or `json` (with `file`, or else from the output), or `size`.",
        )
    if table.regex is not None:
        _check_regex(table.regex)
    reduce = table.reduce or "last"
    if reduce not in _REDUCTIONS and not _PERCENTILE.fullmatch(reduce):
        raise InputError(f"there is no reduction '{reduce}'", remedy=suggest(reduce, [*_REDUCTIONS, "p99"]))
    unit = table.unit if table.unit is not None else "B" if table.size is not None else ""
    metric = Metric(name, unit, higher_is_better=table.better == "higher")
    return MetricSource(metric, table.regex, table.json_path, table.size, table.file, reduce)


def _check_regex(pattern: str) -> None:
    try:
        groups = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(
            f"the regex cannot be read: {error}",
            remedy="Write it in 'single quotes', as in '([0-9.]+) MB/s'.",
        ) from None
    if groups == 0:
        raise InputError(
            "the regex captures nothing", remedy="Put brackets round the number: '([0-9.]+) MB/s'."
        )
