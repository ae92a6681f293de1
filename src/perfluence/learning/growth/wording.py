"""Growth in words and as JSON."""

from collections.abc import Iterator

import numpy as np

from perfluence.core.types import Json
from perfluence.learning.growth.curves import Growth
from perfluence.learning.growth.laws import FREE, LAWS
from perfluence.learning.growth.scaling import Scaling
from perfluence.learning.growth.sizes import doubts
from perfluence.spaces.constraints.expression import Value
from perfluence.stats.estimates import t_quantile

# From this probability on, with three sizes or more, a law is called probable.
_PROBABLE = 0.75
_MOST_NAMED = 3


def _sizes(growth: Growth, group: int) -> int:
    return len(np.unique(growth.sizes[growth.members[group]]))


def _law(growth: Growth, group: int) -> str:
    posterior, sizes = growth.posteriors[group], _sizes(growth, group)
    if sizes < 2:
        return "unknown (measured at one size)"
    candidates = posterior.candidates
    if candidates[0] == FREE:
        return f"about n^{round(growth.exponent(group)[0], 1) + 0:.1f} at the largest sizes"
    named = [law for law in np.argsort(-posterior.laws).tolist() if law != FREE]
    first, rivals = LAWS[named[0]].name, [law for law in candidates[1:] if law != FREE]
    if sizes > 2 and len(candidates) == 1:
        return first
    if sizes > 2 and (posterior.laws[named[0]] >= _PROBABLE or not rivals):
        return f"probably {first}"
    *others, last = (LAWS[law].name for law in sorted([named[0], *(rivals or named[1:2])]))
    if len(others) >= _MOST_NAMED:
        return f"cannot tell (anything from {others[0]} to {last})"
    return f"cannot tell between {', '.join(others)} and {last}"


def in_words(growth: Growth) -> str:
    """As in "linear; quadratic when index is off". The law of most configurations comes first."""
    by_law: dict[str, list[int]] = {}
    for group in range(len(growth.groups)):
        by_law.setdefault(_law(growth, group), []).append(group)

    def rank(law: str) -> tuple[bool, int, float]:
        groups = by_law[law]
        return _sizes(growth, groups[0]) < 2, -len(groups), growth.exponent(groups[0])[0]

    usual, *others = sorted(by_law, key=rank)
    space = growth.examples.space
    exceptions = (
        f"{law} {', or '.join(growth.groups[group].phrase(space) for group in by_law[law])}" for law in others
    )
    return "; ".join((usual, *exceptions))


def _ends(growth: Growth) -> list[Value]:
    space, codes = growth.examples.space, growth.examples.codes
    column = codes[[growth.sizes.argmin(), growth.sizes.argmax()], space.index(growth.name)]
    return [space[growth.name].values[code] for code in column]


def growth_lines(scaling: Scaling | None) -> Iterator[str]:
    for growth in scaling.growths if scaling else ():
        low, high = (f"{end:,}" if isinstance(end, int) else str(end) for end in _ends(growth))
        cost = f"{'1 / ' * growth.inverted}{growth.examples.metric.name}"
        yield f"Growth of {cost} with {growth.name} (measured from {low} to {high}): {in_words(growth)}"


def growth_json(scaling: Scaling | None) -> list[Json]:
    return [
        {
            "size": growth.name,
            **dict(zip(("smallest", "largest"), growth.span, strict=True)),
            "text": in_words(growth),
            "groups": [_group_json(growth, group) for group in range(len(growth.groups))],
        }
        for growth in (scaling.growths if scaling else ())
    ]


def _group_json(growth: Growth, group: int) -> Json:
    posterior, sizes = growth.posteriors[group], _sizes(growth, group)
    exponent, error, _ = growth.exponent(group)
    margin = error * t_quantile(max(int(growth.members[group].sum()) - 2, 1), 0.025)
    exponents = {"exponent": exponent, "exponent_low": exponent - margin, "exponent_high": exponent + margin}
    return {
        **growth.groups[group].to_json(growth.examples.space),
        "law": LAWS[posterior.candidates[0]].name if sizes > 1 else None,
        "text": _law(growth, group),
        "candidates": [
            {"law": LAWS[law].name, "probability": float(posterior.laws[law])} for law in posterior.candidates
        ],
        **(exponents if sizes > 1 else dict.fromkeys(exponents)),
        "sizes": sizes,
    }


def growth_notes(scaling: Scaling | None) -> Iterator[str]:
    if scaling is None:
        return
    yield from doubts(scaling.data, scaling.size)
    if scaling.size.stated and not scaling.growths:
        metric = scaling.examples.metric.name
        yield f"no growth is learned: {metric} must never be negative, and above 0 at two values of {scaling.size.name}"
