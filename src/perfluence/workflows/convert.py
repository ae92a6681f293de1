"""A space from one format to another."""

from dataclasses import dataclass
from pathlib import Path

from perfluence.core.errors import located
from perfluence.core.types import Json
from perfluence.formats.files import PathLike
from perfluence.formats.models import writing
from perfluence.formats.models.writing import one_hot as encoding
from perfluence.formats.spaces import read_space


@dataclass(frozen=True)
class Conversion:
    output: Path
    options: int
    notes: tuple[str, ...]

    def to_json(self) -> Json:
        return {"output": str(self.output), "options": self.options, "notes": list(self.notes)}


def convert(source: PathLike, output: PathLike, *, one_hot: bool = False) -> Conversion:
    """Write the space of a study or model file in the format of `output`'s suffix, keeping its count.

    With `one_hot`, every numeric option and choice becomes an alternative group of on/off options.
    """
    space = read_space(source)
    if one_hot:
        with located(str(source)):
            space = encoding.one_hot(space)
    written = writing.write_model(space, output)
    return Conversion(Path(output), len(written.options), written.notes)
