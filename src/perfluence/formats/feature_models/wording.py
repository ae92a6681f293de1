"""What `convert` prints."""

from perfluence.core.words import counted
from perfluence.formats.feature_models.api import Conversion


def lines(result: Conversion) -> list[str]:
    return [f"Wrote {counted(result.options, 'option')} to {result.output}"]
