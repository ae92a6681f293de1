"""The learners by name. Each is imported when first used, since scikit-learn is slow to load."""

import importlib

from perfluence.core.errors import InputError, suggest
from perfluence.learning.learners.protocol import Learner

# Each module has a Learner under the name in capitals.
_MODULES = {
    "auto": "auto",
    "influence": "influence",
    "gp": "gp",
    "boosting": "trees",
    "forest": "trees",
    "cart": "trees",
    "knn": "similarity",
    "krr": "similarity",
    "svr": "similarity",
    "mlp": "network",
    "short": "short",
}
LEARNERS = tuple(_MODULES)


def learner_named(name: str) -> Learner:
    if name not in _MODULES:
        raise InputError(f"there is no learner '{name}'", remedy=suggest(name, LEARNERS))
    module = importlib.import_module(f"perfluence.learning.learners.{_MODULES[name]}")
    learner: Learner = getattr(module, name.upper())
    return learner
