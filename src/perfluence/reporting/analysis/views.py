"""One metric on one workload: the measured configurations in order, and what a model makes of them."""

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.metric import Metric
from perfluence.core.types import Bools, Codes
from perfluence.core.words import counted
from perfluence.data.dataset import Cells, Dataset, pool
from perfluence.learning.examples import LEAST_EXAMPLES
from perfluence.reporting.analysis.models import Learning, ViewContext
from perfluence.reporting.analysis.outcomes import relative_deviations
from perfluence.reporting.analysis.result import Ranking, Reference, View
from perfluence.reporting.analysis.trade_offs import trade_offs_of
from perfluence.reporting.wording import cuts
from perfluence.spaces.rows import find_rows

# With fewer, a held-out error is mostly luck, and no effect can be told from noise.
LEAST_TO_LEARN = 5


def view_of(
    data: Dataset, metric: Metric, context: ViewContext, *, in_full: bool, share: float = 1.0
) -> View:
    """`data` has one version and one workload. Without `in_full`, only the short model is learned.

    Under a deadline the short model comes first, and what follows gets `share` of the time then left.
    """
    cells = pool(data, metric.name)
    failing = cells.failed + cells.timeouts > 0
    usable = (cells.count > 0) & ~failing
    ranking = _ranking(cells, usable, metric)
    baseline = _baseline(ranking, context.default)
    learned, cut, refusal = None, None, _refusal(data, cells, metric)
    if not refusal:
        try:
            learned, cut = Learning(data, cells, metric, ranking, baseline, context).best(in_full, share)
            refusal = "" if learned else cuts.NO_MODEL
        except InputError as error:
            refusal = f"No model could be learned: {error.cause}."
    workload = data.workloads[0] if data.workloads else None
    version = data.versions[0] if data.versions else None
    trade_offs = trade_offs_of(data, metric, cells, usable, context.views)
    return View(
        metric,
        workload,
        ranking,
        cells.codes[failing],
        baseline,
        learned,
        refusal,
        trade_offs,
        cut=cut,
        version=version,
        default=context.default,
    )


def _ranking(cells: Cells, usable: Bools, metric: Metric) -> Ranking:
    rows = np.flatnonzero(usable)[np.argsort(metric.sign * cells.mean[usable], kind="stable")]
    return Ranking(cells.codes[rows], cells.mean[rows], relative_deviations(cells)[rows], cells.count[rows])


def _baseline(ranking: Ranking, default: Codes | None) -> Reference | None:
    if not len(ranking):
        return None
    found = -1 if default is None else int(find_rows(default, ranking.codes)[0])
    row = len(ranking) // 2 if found < 0 else found
    return Reference(found >= 0, ranking.codes[row : row + 1], float(ranking.mean[row]))


def _refusal(data: Dataset, cells: Cells, metric: Metric) -> str:
    values = cells.mean[cells.count > 0]
    if not len(values):
        return f"No run gave a value for {metric.name}."
    if not data.space.options:
        return "There are no options to learn about."
    if len(values) < LEAST_TO_LEARN:
        return (
            f"{counted(len(values), 'configuration is', 'configurations are')} too few to learn from: "
            f"effects are shown from {LEAST_TO_LEARN} on, and `learn` makes a rough model from {LEAST_EXAMPLES}."
        )
    return "" if np.ptp(values) else f"Every configuration has the same {metric.name}."
