"""`knn`, `krr` and `svr`: predictions from the measured configurations that are most alike."""

from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Floats, Ints, Json
from perfluence.learning import stored
from perfluence.learning.learners.encoded import grid_search_learner
from perfluence.learning.learners.protocol import Setting, Settings

# Kernel methods take time in the cube of the rows, so they learn from a random choice of this many.
_MOST_ROWS = 4000
_BLOCK_ROWS = 512
_MOST_SOLVER_STEPS = 200_000


@dataclass(frozen=True, eq=False)
class NearestNeighbours:
    rows: Floats
    targets: Floats
    count: int

    def __call__(self, rows: Floats, /) -> Floats:
        from sklearn.neighbors import KNeighborsRegressor

        nearest = KNeighborsRegressor(self.count, weights="distance", algorithm="brute")
        return np.asarray(nearest.fit(self.rows, self.targets).predict(rows))

    def to_json(self) -> Json:
        return {"count": self.count}


@dataclass(frozen=True, eq=False)
class RadialBasis:
    """A weighted sum of Gaussian radial basis functions around some of the examples."""

    rows: Floats
    support: Ints
    weights: Floats
    base: float
    gamma: float

    def __call__(self, rows: Floats, /) -> Floats:
        centres = self.rows[self.support]

        def total(block: Floats) -> Floats:
            distances = (block**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * block @ centres.T
            return np.asarray(self.base + np.exp(-self.gamma * distances) @ self.weights)

        blocks = np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS))
        return np.concatenate([total(block) for block in blocks])

    def to_json(self) -> Json:
        return {
            "support": self.support.tolist(),
            "weights": self.weights.tolist(),
            "base": self.base,
            "gamma": self.gamma,
        }


def _knn(rows: Floats, targets: Floats, settings: Settings, seed: int) -> NearestNeighbours:
    return NearestNeighbours(rows, targets, min(settings["neighbours"], len(rows)))


def _restore_neighbours(data: Json, rows: Floats, targets: Floats) -> NearestNeighbours:
    return NearestNeighbours(rows, targets, int(stored.integers(data["count"], low=1, below=len(rows) + 1)))


def _gamma(rows: Floats, settings: Settings) -> float:
    """The setting is relative to the squared distance between two typical rows."""
    return float(settings["gamma"] / max(2 * rows.var(axis=0).sum(), 1e-9))


def _krr(rows: Floats, targets: Floats, settings: Settings, seed: int) -> RadialBasis:
    from sklearn.kernel_ridge import KernelRidge

    used, gamma = np.random.default_rng(seed).permutation(len(rows))[:_MOST_ROWS], _gamma(rows, settings)
    ridge = KernelRidge(alpha=settings["penalty"], kernel="rbf", gamma=gamma).fit(rows[used], targets[used])
    return RadialBasis(rows, used, ridge.dual_coef_, 0.0, gamma)


def _svr(rows: Floats, targets: Floats, settings: Settings, seed: int) -> RadialBasis:
    from sklearn.svm import SVR as Machine  # noqa: N811

    used, gamma = np.random.default_rng(seed).permutation(len(rows))[:_MOST_ROWS], _gamma(rows, settings)
    machine = Machine(
        C=1 / settings["penalty"], epsilon=settings["epsilon"], gamma=gamma, max_iter=_MOST_SOLVER_STEPS
    )
    machine.fit(rows[used], targets[used])
    return RadialBasis(
        rows, used[machine.support_], machine.dual_coef_[0], float(machine.intercept_[0]), gamma
    )


def _restore_basis(data: Json, rows: Floats, targets: Floats) -> RadialBasis:
    support = stored.integers(data["support"], -1, below=len(rows))
    weights = stored.floats(data["weights"], len(support))
    return RadialBasis(rows, support, weights, stored.number(data["base"]), stored.number(data["gamma"]))


_KERNEL = (Setting("gamma", float, 1e-6, 1e3), Setting("penalty", float, 1e-9, 1e3))
KNN = grid_search_learner(
    (Setting("neighbours", int, 1),), lambda count: {"neighbours": [3, 1, 5, 9]}, _knn, _restore_neighbours
)
KRR = grid_search_learner(
    _KERNEL, lambda count: {"gamma": [0.3, 0.05, 1.5], "penalty": [1e-2, 1e-4, 0.3]}, _krr, _restore_basis
)
SVR = grid_search_learner(
    (*_KERNEL, Setting("epsilon", float, 0, 1)),
    lambda count: {"gamma": [0.3, 0.05, 1.5], "penalty": [0.03, 0.5], "epsilon": [0.02]},
    _svr,
    _restore_basis,
)
