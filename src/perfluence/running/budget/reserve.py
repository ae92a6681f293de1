"""How much of a budget the analysis and the page need, and so when the measuring must end."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from perfluence.core.deadline import within
from perfluence.data.study import Study
from perfluence.reporting.analysis.models import MOST_LEARNED
from perfluence.reporting.analysis.plan import asked_for, full_models
from perfluence.reporting.analysis.views import LEAST_TO_LEARN
from perfluence.spaces.solve.values import is_wide

# Seconds of computing, from profiles of the report on an ordinary machine. Elsewhere they are off by
# its speed, which costs some runs or some of the analysis, and not the deadline.
_PAGE, _PAGE_PER_VIEW, _PAGE_PER_CELL = 0.25, 0.02, 3e-6
_READING_PER_CELL = 2e-6
_MODEL, _CONFIGURATIONS_PER_SECOND = 0.15, 700
# Fitting the Gaussian process grows with the square, up to this at that many configurations.
_LARGEST_PROCESS = 5.0
# A model that misses the deadline narrowly has wasted all of its time.
_MARGIN = 1.3
# A model takes twice as long for this many columns. A wide option has several.
_DOUBLING_COLUMNS, _COLUMNS_IF_WIDE = 150, 12
# Of a full model's time, that of a short one or of comparing two versions.
_LESSER_SHARE = 0.4
# What the other metrics' models may have of the budget, and the analysis of the time after the start-up.
_SHARE_FOR_ALL, _LARGEST_SHARE = 0.15, 0.4
# Without a result there is no answer, so the first may come this much late: seconds, and a share of the budget.
_OVERTIME, _OVERTIME_SHARE = 1.0, 0.05
# The share of the analysis's time which the last configuration's other versions may take.
_GRACE_SHARE = 0.5
# Less computing than this says nothing about how busy the machine is.
_CLOCK_TICK = 0.02


@dataclass
class Reserve:
    """Times count from the start of the budget, and grow with the configurations measured."""

    study: Study
    seconds: float  # the whole budget
    clock: Callable[[], float] = time.monotonic
    processor: Callable[[], float] = time.process_time
    ready: float = 0.0  # when the measuring could begin
    benchmarks: set[str] = field(default_factory=set)  # of a suite, as far as its runs have shown them
    _passed: float = 0.0
    _computed: float = 0.0

    @contextmanager
    def thinking(self, seconds: float = math.inf) -> Iterator[None]:
        """Around our own computing, which is due in so many seconds, and shows how busy the machine is."""
        wall, processor = self.clock(), self.processor()
        with within(seconds):
            yield
        self._passed += self.clock() - wall
        self._computed += self.processor() - processor

    @property
    def slowness(self) -> float:
        """How many seconds pass for each one of computing."""
        return max(self._passed / max(self._computed, _CLOCK_TICK), 1.0)

    def for_page(self, configurations: int) -> float:
        per_view = _PAGE_PER_VIEW + _PAGE_PER_CELL * configurations * len(self.study.space.options)
        return self.slowness * (_PAGE + len(self.study.metrics) * self._workloads * per_view)

    def _for_analysis(self, configurations: int) -> float:
        """Enough for the main metric, and for the others too if that is a small part of the budget."""
        study, size = self.study, min(configurations, MOST_LEARNED) / _CONFIGURATIONS_PER_SECOND
        columns = sum(
            _COLUMNS_IF_WIDE if is_wide(each) else len(each.values) - 1 for each in study.space.options
        )
        searching = (_MODEL + size) * (1 + columns / _DOUBLING_COLUMNS)
        model = _MARGIN * self.slowness * (searching + _LARGEST_PROCESS * min(size, 1) ** 2)
        asked = self._workloads * len(asked_for(study.metrics))

        def needed(views: int) -> float:
            learned = views * (configurations >= LEAST_TO_LEARN)
            full = min(learned, full_models(configurations, asked))
            return model * (full + _LESSER_SHARE * (learned - full + views * max(len(study.versions) - 1, 0)))

        main, every = needed(self._workloads), needed(self._workloads * len(study.metrics))
        return min(
            every,
            max(main, _SHARE_FOR_ALL * self.seconds),
            _LARGEST_SHARE * max(self.seconds - self.ready, 0),
        )

    def measuring_ends(self, configurations: int) -> float:
        cells = (
            configurations
            * len(self.study.space.options)
            * self._workloads
            * max(len(self.study.versions), 1)
        )
        last = self.seconds - self.for_page(configurations) - self.slowness * _READING_PER_CELL * cells
        if not configurations:
            return last + _OVERTIME + _OVERTIME_SHARE * self.seconds
        return last - self._for_analysis(configurations)

    def grace(self, configurations: int) -> float:
        return _GRACE_SHARE * self._for_analysis(configurations)

    @property
    def _workloads(self) -> int:
        return max(len(self.study.workloads), len(self.benchmarks), 1)
