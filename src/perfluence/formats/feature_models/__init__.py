"""Feature models: found by content when read, chosen by suffix when written."""

from perfluence.formats.feature_models.reading import read_feature_model

__all__ = ["read_feature_model"]
