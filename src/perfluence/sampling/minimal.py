"""The dissertation's coverage strategies: a smallest (or largest) configuration for each combination."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, combinations

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.types import Codes
from perfluence.core.words import roughly
from perfluence.sampling.listing import listing_of
from perfluence.sampling.protocol import Request, Sample, most_rows
from perfluence.spaces.solve.backbone import possible_values, varying_values
from perfluence.spaces.solve.extremes import Extremes
from perfluence.spaces.solve.pools import stack
from perfluence.spaces.solve.values import values_of
from perfluence.spaces.space import Space


def option_wise(request: Request) -> Sample:
    """Whatever the seed, the rows share one base, so that each shows the effect of one option."""
    return t_wise(replace(request, t=1, seed=0))


def t_wise(request: Request) -> Sample:
    """For every t features that can be on together, a configuration that selects as little else as it can.

    Among equally small ones, seed 0 takes the earliest and any other seed a random one.
    """
    space, values = request.space, values_of(request.space)
    varying = varying_values(space)
    features = np.flatnonzero(values.is_feature & varying).tolist()
    t = min(request.t, len(set(values.columns[features].tolist())))
    # A combination that includes always-on features equals a smaller one without them.
    # The root is no feature, but option-wise sampling includes the configuration that has only it.
    always_on = int((values.is_feature & possible_values(space) & ~varying).sum()) - _has_root(space)
    sizes = range(0 if t == 1 else max(0, t - always_on), t + 1)
    total = sum(math.comb(len(features), size) for size in sizes)
    if total > most_rows(space):
        raise InputError(
            f"t = {t} gives {roughly(total)} combinations, each with a configuration of its own",
            remedy="Lower t, choose the strategy covering, or give numeric options a design with --numeric.",
        )
    wanted = chain.from_iterable(combinations(features, size) for size in sizes)
    sample = _one_for_each(request, wanted, total, largest=False)
    if not len(sample.codes):  # no t features go together
        smaller = t_wise(replace(request, t=t - 1))
        return replace(smaller, notes=(f"no {t} options can be selected together", *smaller.notes))
    return sample


def negative_option_wise(request: Request) -> Sample:
    """A configuration that selects as much as it can, and such a one without each option in turn."""
    values, possible = values_of(request.space), possible_values(request.space)
    at_origin = values.of(values.origin)
    unselected = np.where(possible[at_origin], at_origin, values.starts + values.sizes - 1)
    wanted = [(), *((value,) for value in unselected.tolist() if varying_values(request.space)[value])]
    return _one_for_each(request, wanted, len(wanted), largest=True)


def _has_root(space: Space) -> bool:
    tops = [option for option in space.options if option.is_switch and option.parent is None]
    return len(tops) == 1 and tops[0].mandatory


def _one_for_each(request: Request, wanted: Iterable[Sequence[int]], total: int, *, largest: bool) -> Sample:
    find: Callable[[Sequence[int]], Codes | None]
    listing, extremes = listing_of(request.space), None
    ties = request.rng() if request.seed and not largest else None
    if listing is None:
        extremes = Extremes(request.space, largest=largest, ties=ties)
        find = extremes.having
    else:
        if ties is not None:
            index = listing.smallest_first_shuffled(ties)
        else:
            index = listing.largest_first if largest else listing.smallest_first

        def find(values: Sequence[int]) -> Codes | None:
            number = index.first_with(values)
            return None if number is None else index.rows[number]

    rows: dict[bytes, Codes] = {}
    for done, values in enumerate(wanted):
        request.advance(done, total)
        if (row := find(values)) is not None:
            rows.setdefault(row.tobytes(), row)
    note = f"some configurations could not be shown to be the {'largest' if largest else 'smallest'} possible"
    return Sample(stack(request.space, rows.values()), (note,) if extremes and not extremes.proven else ())
