"""A table of configurations in a known space, as `predict` and `sample` take it."""

from dataclasses import dataclass

from perfluence.core.errors import InputError
from perfluence.core.types import INACTIVE, Codes
from perfluence.formats.columns import Grid
from perfluence.formats.tables.matching import encode_in_space
from perfluence.formats.tables.sources import TableSource, open_table
from perfluence.formats.tables.validity import LOST_SHARE
from perfluence.spaces.space import Space


@dataclass(frozen=True, eq=False)
class Configurations:
    space: Space  # the given one; if that was inferred, with any values that are new here, so codes may shift
    codes: Codes  # a row for each row of the table
    grid: Grid  # the table as it was written: `.header`, `.rows()`
    notes: tuple[str, ...]


def read_configurations(
    source: TableSource, space: Space, *, sheet: str | None = None, decimal: str | None = None
) -> Configurations:
    """Refuses the first invalid row, by line and rule. The rules of an inferred space only give notes."""
    grid = open_table(source, space, sheet=sheet, decimal=decimal)
    encoded = encode_in_space(grid, space)
    codes = encoded.space.deactivate(encoded.codes)
    notes = list(grid.notes)
    # An option that only some versions have may be empty.
    versioned = {f"{option.name} needs a value" for option in space.options if option.since or option.until}
    broken = [(rule, rows) for rule, rows in encoded.space.violations(codes) if rule not in versioned]
    for rule, rows in sorted(broken, key=lambda item: int(item[1].argmax())):
        if space.inferred and (
            not rule.endswith("needs a value") or (rows.sum() > 1 and rows.mean() > LOST_SHARE)
        ):
            notes.append(f"{grid.count_rows(rows)} break a pattern of the measured rows: {rule}")
            continue
        row = int(rows.argmax())
        raise InputError(
            f"the configuration is invalid: {rule} ({encoded.space.decode(codes[row : row + 1])[0]})",
            where=f"{grid.source}, {grid.line_word} {grid.lines[row]}",
            remedy=f"Mend or remove {grid.count_rows(rows)}.",
        )
    if (ignored := ((codes == INACTIVE) & (encoded.codes != INACTIVE)).any(axis=1)).any():
        notes.append(f"ignored the values of inactive options in {grid.count_rows(ignored)}")
    return Configurations(encoded.space, codes, grid, tuple(notes))
