"""The option level of the dissertation: comparable influence models (Algorithms 4 and 5), term by term."""

from dataclasses import dataclass

import numpy as np

from perfluence.compare.changes.configurations import DEVIATIONS, kendall_tau, mean_deviation
from perfluence.compare.changes.settings import Settings
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.pairing import Matched, Measurements, Side
from perfluence.core.metric import Metric
from perfluence.core.types import Bools, Codes, Floats
from perfluence.regression.forward_selection import (
    Multiplicand,
    Product,
    design,
    independent_terms,
    learn_influence,
)
from perfluence.spaces.condition import Condition
from perfluence.spaces.space import Space
from perfluence.stats.estimates import t_quantile

_TIMEOUT_PENALTY = 2  # the dissertation learns a timeout as twice the limit
_ROUNDING = 1e-9  # relative to the largest value


@dataclass(frozen=True, eq=False)
class _VersionFit:
    side: Side  # the rows it was fitted to
    values: Floats
    terms: tuple[Product, ...]
    coefficients: Floats
    covariance: Floats
    error: float  # mean absolute, in the metric's unit


class Coefficients:
    """One set of terms for all versions and workloads, less those that are collinear in each."""

    def __init__(self, table: Measurements, metric: Metric, settings: Settings) -> None:
        self._space, self._metric, self._settings = table.data.space, metric, settings
        self._rows: dict[tuple[int, int], tuple[Side, Floats]] = {}
        self._models: dict[tuple[int, int], _VersionFit] = {}
        terms = {Product(): None}
        for version in range(len(table.data.versions)):
            for workload in table.workloads:
                side, values = _imputed(table.side(version, workload, metric), table.limit(metric))
                if len(values):
                    self._rows[version, workload] = side, values
                    terms |= dict.fromkeys(learn_influence(self._space, side.codes, values).terms)
        # Of collinear terms the shortest stays, and of those the one nearest to the root.
        self._terms = sorted(terms, key=lambda term: (len(term.atoms), len(self._lineage(term))))
        self._independent: dict[bytes, tuple[Product, ...]] = {}

    def compare(
        self, old: int, new: int, workload: int, matched: Matched
    ) -> tuple[list[Finding], float | None]:
        """The terms whose influence changed, the largest first, and the stability of the terms' ranking."""
        if (old, workload) not in self._rows or (new, workload) not in self._rows:
            return [], None
        before, after = self._model(old, workload), self._model(new, workload)
        common = [term for term in before.terms if term in after.terms]
        (first, first_variance), (second, second_variance) = (
            self._influences(m, common) for m in (before, after)
        )
        margins = t_quantile(len(before.values) + len(after.values)) * np.sqrt(
            first_variance + second_variance
        )
        findings = []
        for term, step, margin in zip(common, second - first, margins, strict=True):
            column = term.column(self._space, before.side.codes)
            rows = column != 0
            # A numeric term's coefficient is per unit of the option, and the threshold is not.
            scale = float(column[rows].mean())
            threshold = self._threshold(before, after, matched, term)
            if abs(step * scale) > max(threshold, _ROUNDING * np.abs(before.values).max()):
                findings.append(self._finding(term, step * scale, margin * abs(scale), before.values[rows]))
        findings.sort(key=lambda finding: -abs(finding.absolute or 0.0))
        raw = (np.abs([m.coefficients[m.terms.index(term)] for term in common]) for m in (before, after))
        return findings, kendall_tau(*raw)

    def _model(self, version: int, workload: int) -> _VersionFit:
        if (version, workload) not in self._models:
            side, values = self._rows[version, workload]
            key = side.configuration.tobytes()
            if key not in self._independent:
                self._independent[key] = independent_terms(self._space, side.codes, self._terms)
            self._models[version, workload] = _fit(self._space, side, values, self._independent[key])
        return self._models[version, workload]

    def _lineage(self, term: Product) -> set[Multiplicand]:
        """The term's atoms, and the switches above them in the feature tree."""
        atoms = set(term.atoms)
        for atom in term.atoms:
            parent = self._space[atom.option].parent
            while parent is not None:
                atoms.add(Multiplicand(parent))
                parent = self._space[parent].parent
        return atoms

    def _influences(self, model: _VersionFit, terms: list[Product]) -> tuple[Floats, Floats]:
        """Coefficients and their variances; corrected, each includes its parents' (Section 5.3.3)."""
        weights = np.zeros((len(terms), len(model.terms)))
        for row, term in zip(weights, terms, strict=True):
            row[model.terms.index(term)] = 1
            if self._settings.correction and term.condition() is not None:
                lineage = self._lineage(term)
                row[[at for at, other in enumerate(model.terms) if lineage.issuperset(other.atoms)]] = 1
        return weights @ model.coefficients, ((weights @ model.covariance) * weights).sum(axis=1).clip(0)

    def _threshold(self, before: _VersionFit, after: _VersionFit, matched: Matched, term: Product) -> float:
        deviation = float(np.fmax(mean_deviation(before.side), mean_deviation(after.side)))
        error = max(before.error, after.error)
        if np.isnan(deviation):  # one run each: the models' error is all that is known of the noise
            return DEVIATIONS * error
        if self._settings.threshold == "aligned":
            own = np.fmax(matched.old.deviation, matched.new.deviation)
            own = own[_affected(self._space, term, matched.codes) & matched.measured & np.isfinite(own)]
            deviation = float(own.min()) if len(own) else deviation
        return DEVIATIONS * (deviation + (error if self._settings.threshold == "error" else 0.0))

    def _finding(self, term: Product, step: float, margin: float, base: Floats) -> Finding:
        size = abs(float(base.mean()))
        change, low, high = (
            float(end / size) if size else None for end in (step, step - margin, step + margin)
        )
        condition, name, worse = _condition(self._space, term), self._metric.name, self._metric.is_worse(step)
        return Finding(condition, name, FindingKind.SHIFT, worse, change, low, high, float(step))


def _imputed(side: Side, limit: float | None) -> tuple[Side, Floats]:
    side = side.take(side.measured | (side.timed_out & (limit is not None)))
    return side, np.where(side.measured, side.mean, _TIMEOUT_PENALTY * (limit or 0.0))


def _fit(space: Space, side: Side, values: Floats, terms: tuple[Product, ...]) -> _VersionFit:
    columns = design(space, side.codes, terms)
    lengths = np.linalg.norm(columns, axis=0)
    solver = np.linalg.pinv(columns / lengths) / lengths[:, None]
    coefficients = solver @ values
    residuals = values - columns @ coefficients
    misfit = float(residuals @ residuals) / max(len(values) - len(terms), 1)
    noise = np.fmax(side.deviation**2 / np.maximum(side.count, 1), misfit)
    return _VersionFit(
        side, values, terms, coefficients, (solver * noise) @ solver.T, float(np.abs(residuals).mean())
    )


def _affected(space: Space, term: Product, codes: Codes) -> Bools:
    return np.asarray(term.column(space, codes) != 0)


def _condition(space: Space, term: Product) -> Condition:
    """Where the term is not zero."""
    when = {}
    for name in sorted({atom.option for atom in term.atoms}, key=space.index):
        option = space[name]
        codes = np.zeros((len(option.values), len(space.options)), np.int32)
        codes[:, space.index(name)] = np.arange(len(option.values))
        part = Product(tuple(atom for atom in term.atoms if atom.option == name))
        when[name] = [option.values[code] for code in np.flatnonzero(_affected(space, part, codes))]
    return Condition.of(when)
