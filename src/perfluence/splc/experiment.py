"""What a script has loaded and chosen so far."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from perfluence import sampling
from perfluence.core.errors import InputError
from perfluence.core.types import Bools, Codes, Floats
from perfluence.data.dataset import pool
from perfluence.learning.validation import percentage_errors
from perfluence.regression.forward_selection import InfluenceModel, Rules
from perfluence.session.api.load import load
from perfluence.spaces.option import Kind
from perfluence.spaces.rows import distinct_rows
from perfluence.spaces.space import Space
from perfluence.splc.arguments import DesignRequest, StrategyRequest, read_settings

DEFAULT_RULES = read_settings()[0]


@dataclass(frozen=True, eq=False)
class Means:
    """One mean for each configuration."""

    codes: Codes
    values: Floats

    def among(self, codes: Codes) -> Bools:
        index = distinct_rows(np.vstack([self.codes, codes]))[1]
        return np.isin(index[: len(self.codes)], index[len(self.codes) :])

    def error_of(self, predicted: Floats) -> float:
        return float(percentage_errors(self.values, predicted).mean())

    def take(self, rows: Bools) -> "Means":
        return Means(self.codes[rows], self.values[rows])


@dataclass
class Experiment:
    notes: list[str]
    space: Space = field(default_factory=lambda: Space(()))
    feature_model: Path | None = None
    measurements: Path | None = None
    evaluation: Path | None = None
    metric: str | None = None
    rules: Rules = DEFAULT_RULES
    strategies: list[StrategyRequest] = field(default_factory=list)
    designs: list[DesignRequest] = field(default_factory=list)
    use_all: bool = False
    order: tuple[str, ...] = ()
    model: InfluenceModel | None = None
    learned_from: Means | None = None
    _tables: dict[tuple[Path | None, Path | None, str | None], Means] = field(default_factory=dict)

    def measured(self, path: Path | None = None) -> Means:
        key = (path or self.measurements, self.feature_model, self.metric)
        if key not in self._tables and key[0] is not None:
            data = load(key[0], space=self.feature_model, metric=self.metric)
            if len(data.versions) > 1 or len(data.workloads) > 1:
                raise InputError(
                    "the measurements hold several versions or workloads",
                    remedy="Use `perfluence learn --version V`.",
                )
            cells = pool(data)
            codes = (
                self.space.encode(data.space.decode(cells.codes)) if data.space != self.space else cells.codes
            )
            self._tables[key] = Means(codes, cells.mean).take(np.isfinite(cells.mean))
            self.notes += data.notes
        return self._tables[key]

    def test_set(self) -> Means:
        return self.measured(self.evaluation)

    def predict(self, model: InfluenceModel) -> Floats:
        """For the test set."""
        return model.predict(self.space, self.test_set().codes)

    def training_set(self) -> Means:
        everything = self.measured()
        if self.use_all:
            return everything
        sample = self.sample()
        found = everything.take(everything.among(sample))
        if len(found.codes) < 2:
            raise InputError(
                "fewer than two sampled configurations were measured", remedy="Check the file of `all`."
            )
        if missing := len(sample) - len(found.codes):
            self.notes.append(
                f"Left out {missing} of {len(sample)} sampled configurations: they were not measured."
            )
        return found

    def sample(self) -> Codes:
        """The union over all strategies, each crossed with every numeric design."""
        is_numeric = any(option.kind is Kind.NUMBER for option in self.space.options)
        if is_numeric and not self.designs and all(each.distribution is None for each in self.strategies):
            raise InputError(
                "the model has numeric options", remedy="Choose a design, as in `numeric fullfactorial`."
            )
        designs: list[DesignRequest | None] = [*self.designs] if is_numeric and self.designs else [None]
        strategies = self.strategies or [StrategyRequest("all")]
        codes = np.vstack([self._crossed(strategy, design) for strategy in strategies for design in designs])
        return codes[distinct_rows(codes)[0]]

    def _crossed(self, strategy: StrategyRequest, design: DesignRequest | None) -> Codes:
        if strategy.as_t_wise is not None:
            t_wise = self._binary(StrategyRequest("t-wise", t=strategy.as_t_wise), design)
            strategy = replace(strategy, n=len(t_wise))
        if design is None or design.n is None:
            return self._draw(self.space, strategy, design.name if design else None)
        # Here the design has a size and a seed of its own, so its points are drawn apart.
        numbers = Space(tuple(option for option in self.space.options if not option.is_switch))
        points = self._draw(numbers, StrategyRequest("random", design.n, seed=design.seed), design.name)
        binary = self._binary(strategy, design)
        codes = np.repeat(binary, len(points), axis=0)
        codes[:, [self.space.index(name) for name in numbers.names]] = np.tile(points, (len(binary), 1))
        return codes[self.space.valid(codes)]

    def _binary(self, strategy: StrategyRequest, design: DesignRequest | None) -> Codes:
        """One row for each setting of the switches that the strategy picks."""
        codes = self._draw(self.space, strategy, "ofat" if design else None)
        compared = [option.is_switch or not design for option in self.space.options]
        return codes[distinct_rows(codes[:, compared])[0]]

    def _draw(self, space: Space, strategy: StrategyRequest, design: str | None) -> Codes:
        drawn = sampling.draw(
            space,
            strategy.name,
            n=strategy.n,
            t=strategy.t,
            seed=strategy.seed,
            distribution=strategy.distribution,
            numeric=design,
        )
        self.notes += drawn.notes
        return drawn.codes
