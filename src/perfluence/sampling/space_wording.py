"""A space's summary in words."""

from collections.abc import Iterator

from perfluence.core.errors import listed
from perfluence.core.large_numbers import digits, roughly
from perfluence.core.words import counted
from perfluence.spaces.solve.summary import SpaceSummary


def lines(summary: SpaceSummary) -> Iterator[str]:
    space, count = summary.space, summary.count
    size = f"{counted(len(space.options), 'option')}, {counted(len(space.constraints), 'constraint')}"
    if count == 0:
        yield f"No valid configuration ({size})."
        yield "This never holds:" if len(summary.conflict) == 1 else "These conflict; change or remove one:"
        yield from (f"  {rule}" for rule in summary.conflict)
        return
    if count is None:
        yield f"Too many configurations to count in time ({size})."
    else:
        yield f"{roughly(count).capitalize()} valid configuration{'' if count == 1 else 's'} ({size})."
        if roughly(count).startswith("about"):
            yield f"Exactly: {digits(count)}"
    yield f"Dead (never on): {listed(summary.dead) or 'none'}"
    yield f"Core (always on): {listed(summary.core) or 'none'}"
    for name, values in summary.dead_values.items():
        yield f"Values of {name} that never occur: {listed(values)}"
