"""Models that predict a metric from a configuration, explain it in a few terms, and find its optimum."""

from perfluence.learning.explanation import Explanation, Term
from perfluence.learning.model import Model, Prediction, explain, fit
from perfluence.learning.optimum import Recommendation, best_configurations
from perfluence.learning.registry import LEARNERS
from perfluence.learning.validation import Accuracy, HeldOut

__all__ = [
    "LEARNERS",
    "Accuracy",
    "Explanation",
    "HeldOut",
    "Model",
    "Prediction",
    "Recommendation",
    "Term",
    "best_configurations",
    "explain",
    "fit",
]
