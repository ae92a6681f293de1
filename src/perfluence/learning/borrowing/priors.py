"""Tables that the user offers as further sources."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from perfluence.core.errors import InputError, listed, suggest
from perfluence.core.types import Codes, Floats
from perfluence.data.dataset import Dataset, Origin, OtherRuns
from perfluence.formats.tables.options import TableOptions
from perfluence.learning.borrowing.source import Source
from perfluence.learning.examples import LEAST_EXAMPLES
from perfluence.session.api.load import DataSource, load
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Kind, Option, option_of
from perfluence.spaces.space import Space


def read_prior(source: DataSource, ours: Dataset, table: TableOptions) -> tuple[Dataset, list[str]]:
    """With our metric as its main one, and notes on how it differs from our table."""
    flags = TableOptions(decimal=table.get("decimal"), timeout_value=table.get("timeout_value"))
    data, name = load(source, **flags), ours.metric().name
    # By its values alone, a column may look like an option in one table and like a metric in the other.
    columns = (*data.space.names, *(metric.name for metric in data.metrics))
    options = [
        each for each in columns if each in ours.space or (each in data.space and each not in ours.values)
    ]
    if data.space.inferred and options and set(options) != set(data.space.names):
        data = load(source, **(flags | TableOptions(options=options)))
    names, where = [metric.name for metric in data.metrics], data.source or "--prior"
    if name not in names:
        raise InputError(f"the prior has no metric '{name}'", where=where, remedy=suggest(name, names))
    varying = [
        option.name for option, column in zip(data.space.options, data.codes.T, strict=True) if np.ptp(column)
    ]
    if not any(each in ours.space for each in varying):
        raise InputError(
            "the prior varies none of the model's options",
            where=where,
            remedy=f"Name its columns as the options are named: {listed(ours.space.names, 5)}.",
        )
    if data.configurations_in(np.isfinite(data.values[name])) < LEAST_EXAMPLES:
        cause = f"the prior has {name} for fewer than {LEAST_EXAMPLES} configurations"
        raise InputError(cause, where=where, remedy="Give a larger table, or leave it out.")
    if np.nanmin(data.values[name]) == np.nanmax(data.values[name]):
        raise InputError(f"{name} never varies in the prior", where=where, remedy="Leave it out.")
    notes = []
    if lacking := [each for each in ours.space.names if each not in data.space]:
        notes.append(f"{where} lacks {listed(lacking, 5)}, so it says nothing about the effect")
    if extra := [each for each in varying if each not in ours.space]:
        notes.append(
            f"{where} also varies {listed(extra, 5)}; it is read at the default or most frequent value"
        )
    for each in filter(ours.space.__contains__, varying):
        if unmatched := _unmatched(ours.space[each], data.space[each]):
            notes.append(
                f"{where} has no {each} = {listed(unmatched, 3)}, so it says nothing about that; "
                f"its values are {listed(data.space[each].values, 5)}"
            )
    return load(data, metric=name), notes


def _unmatched(our: Option, their: Option) -> list[Value]:
    """Our values that their model cannot place. It can place any number on its own scale."""
    if our.kind is their.kind is Kind.NUMBER and our.dimension == their.dimension:
        return []
    return [value for value in our.values if their.own(value) is None]


def echoes(sources: Iterable[Source], space: Space, codes: Codes, values: Floats) -> Iterator[Origin]:
    """The priors that have just these values for some of these configurations, and so may hold the same runs."""
    for source in sources:
        places = source.find(space, codes)
        same = (places >= 0) & np.isclose(source.examples.values[places], values, rtol=1e-12, atol=0)
        if source.origin.table and same.sum() >= LEAST_EXAMPLES:
            yield source.origin


def with_values_of(prior: Dataset, ours: Dataset) -> Dataset:
    """A small table shows only some of its options' values, and the model should predict the prior's too."""
    if not ours.space.inferred:
        return ours

    def widened(option: Option) -> Option:
        theirs = prior.space.by_name.get(option.name, option)
        new = [value for value in theirs.values if option.own(value) is None]
        if not new or len(_unmatched(option, theirs)) == len(option.values):
            return option
        wider = option_of(option.name, [*option.values, *new], option.special)
        fits = wider.kind is option.kind or not any(
            np.ptp(ours.codes[:, [ours.space.index(option.name)]], axis=0)
        )
        return replace(wider, when=option.when) if fits and not option.parent else option

    space = replace(ours.space, options=tuple(map(widened, ours.space.options)))
    return replace(ours, space=space, codes=space.encode(ours.space.decode(ours.codes)))


def cells_of(prior: Dataset, workload: str | None) -> Iterator[OtherRuns]:
    """Each version on each workload: our workload first, and the newest version first."""
    cells = np.unique(np.column_stack([prior.version, prior.workload]), axis=0)[::-1].tolist()
    origins = [
        Origin(
            prior.versions[version] if prior.versions else None,
            prior.workloads[at] if prior.workloads else None,
            table=prior.source or "the prior",
        )
        for version, at in cells
    ]
    for origin in sorted(origins, key=lambda origin: origin.workload != workload):
        yield OtherRuns(
            origin, replace(prior.select(version=origin.version, workload=origin.workload), notes=())
        )
