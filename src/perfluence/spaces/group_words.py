"""Several members of a numbered one-hot group, read as one range: "level is 2 to 9"."""

import re
from collections.abc import Iterator, Mapping, Sequence

from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.space import Space

_NUMBERED = re.compile(r"(.+?)_(\d+(?:\.\d+)?)")


def group_phrases(
    space: Space, when: Mapping[str, Sequence[Value | None]], any_on: Sequence[str]
) -> Iterator[tuple[str, list[str]]]:
    """A phrase for each such group that a condition names twice or more, and the names it stands for."""
    for group in space.groups:
        off = [member for member in group.members if list(when.get(member, ())) == [0]]
        either = list(any_on) if set(any_on) <= set(group.members) else []
        if not group.is_alternative or len(off) + len(either) < 2:
            continue
        matches = [match for member in group.members if (match := _NUMBERED.fullmatch(member))]
        if len(matches) < len(group.members) or len({match[1] for match in matches}) > 1:
            continue
        matches.sort(key=lambda match: float(match[2]))
        allowed = [match[0] not in off and (not either or match[0] in either) for match in matches]
        if any(allowed) and (
            either or _always_on(space, group.parent) or when.get(group.parent or "") == [1]
        ):
            yield f"{matches[0][1]} {_ranges([match[2] for match in matches], allowed)}", [*off, *either]


def _always_on(space: Space, switch: str | None) -> bool:
    return switch is None or (space[switch].mandatory and _always_on(space, space[switch].parent))


def _ranges(numbers: list[str], allowed: list[bool]) -> str:
    runs: list[list[str]] = []
    for at, number in enumerate(numbers):
        if allowed[at] and at and allowed[at - 1]:
            runs[-1].append(number)
        elif allowed[at]:
            runs.append([number])
    if len(runs) == 1 and len(runs[0]) > 1 and allowed[0] != allowed[-1]:
        return f"≤ {runs[0][-1]}" if allowed[0] else f"≥ {runs[0][0]}"
    parts = [part for run in runs for part in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else run)]
    return "is " + " or ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
