"""`mlp`: a small deep network whose first layer is sparse, after DeepPerf (Ha and Zhang, 2019).

scikit-learn penalises only squared weights. Refitting with each input scaled by the root of its weights'
length turns that into a penalty on the lengths themselves, which drives unneeded inputs to zero.
"""

from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Floats, Json
from perfluence.learning import stored
from perfluence.learning.learners.encoded import grid_search_learner
from perfluence.learning.learners.protocol import Setting, Settings

_REFITS = 3
_STEPS_PER_FIT = 70
# An input whose weights are this much shorter than the longest is cut off.
_PRUNED_BELOW = 0.01
_MOST_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[tuple[Floats, Floats], ...]  # weights and biases

    def __call__(self, rows: Floats, /) -> Floats:
        for weights, biases in self.layers[:-1]:
            rows = np.maximum(rows @ weights + biases, 0)
        weights, biases = self.layers[-1]
        return np.asarray((rows @ weights + biases)[:, 0])

    def to_json(self) -> Json:
        return {"layers": [[weights.tolist(), biases.tolist()] for weights, biases in self.layers]}


def _network(rows: Floats, targets: Floats, settings: Settings, seed: int) -> Network:
    from sklearn.neural_network import MLPRegressor

    used = np.random.default_rng(seed).permutation(len(rows))[:_MOST_ROWS]
    shape = [settings["width"]] * settings["layers"]
    network = MLPRegressor(
        hidden_layer_sizes=shape,
        solver="lbfgs",
        alpha=settings["penalty"],
        max_iter=_STEPS_PER_FIT,
        warm_start=True,
        random_state=seed,
    )
    centre, scales = rows.mean(axis=0), np.ones(rows.shape[1])
    for _ in range(_REFITS):
        network.fit((rows[used] - centre) * scales, targets[used])
        first = network.coefs_[0] * scales[:, None]
        lengths = np.linalg.norm(first, axis=1)
        lengths /= lengths.max() or 1.0
        first[lengths < _PRUNED_BELOW] = 0
        scales = np.sqrt(np.maximum(lengths, _PRUNED_BELOW**2))
        network.coefs_[0] = first / scales[:, None]
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    return Network(((first, network.intercepts_[0] - centre @ first), *layers[1:]))


def _restore(data: Json, rows: Floats, targets: Floats) -> Network:
    layers, width = [], rows.shape[1]
    for weights, biases in data["layers"]:
        layers.append((stored.floats(weights, width, len(biases)), stored.floats(biases, -1)))
        width = len(biases)
    return Network(tuple(layers))


MLP = grid_search_learner(
    (Setting("layers", int, 1, 12), Setting("width", int, 1, 512), Setting("penalty", float, 0, 1e3)),
    lambda count: {"layers": [3], "width": [24], "penalty": [0.03, 0.3]},
    _network,
    _restore,
)
