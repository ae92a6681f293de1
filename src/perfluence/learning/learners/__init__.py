"""The learners by name. Each is imported when first used, since scikit-learn is slow to load."""

from typing import TYPE_CHECKING

from perfluence.core.registry import Registry

if TYPE_CHECKING:
    from perfluence.learning.learners.protocol import Learner

LEARNERS: "Registry[Learner]" = Registry(
    "learner",
    {
        "auto": "perfluence.learning.learners.auto:AUTO",
        "influence": "perfluence.learning.learners.influence:INFLUENCE",
        "gp": "perfluence.learning.learners.gp:GP",
        "boosting": "perfluence.learning.learners.trees:BOOSTING",
        "forest": "perfluence.learning.learners.trees:FOREST",
        "cart": "perfluence.learning.learners.trees:CART",
        "knn": "perfluence.learning.learners.similarity:KNN",
        "krr": "perfluence.learning.learners.similarity:KRR",
        "svr": "perfluence.learning.learners.similarity:SVR",
        "mlp": "perfluence.learning.learners.network:MLP",
        "short": "perfluence.learning.learners.short:SHORT",
    },
)
