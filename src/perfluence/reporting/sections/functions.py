"""In which functions the options' costs lie, and which ones changed between two versions."""

from collections.abc import Iterator
from dataclasses import replace

from perfluence.core.errors import listed
from perfluence.pages.blocks import Block, Heading, Text
from perfluence.profiles.page import breakdown_blocks
from perfluence.reporting.analysis.functions import Functions
from perfluence.reporting.sections.difference import difference, remarks
from perfluence.session.stored_profiles import ProfilePair
from perfluence.vcs.repository import FULL_ID

_SHORT_ID = 10


def functions(found: Functions) -> Iterator[Block]:
    for breakdown in found.breakdowns:
        if len(found.breakdowns) > 1:
            yield Heading(f"Workload {breakdown.workload}")
        yield from breakdown_blocks(breakdown)
    for pair in found.pairs:
        yield from difference(caption(pair), pair.base, pair.head)
    said = {one.profiles[0].profiler for one in found.breakdowns}
    yield from remarks(
        [side for pair in found.pairs for side in (pair.base, pair.head) if side.profiler not in said]
    )
    yield from (Text(note, "aside") for note in found.notes)


def functions_on(found: Functions, workload: str | None) -> Iterator[Block]:
    if workload not in found.workloads:
        yield Text(
            f"Only the profiles of {listed(map(str, found.workloads))} are shown. Choose such a workload."
        )
    breakdowns = tuple(one for one in found.breakdowns if one.workload == workload)
    pairs = tuple(pair for pair in found.pairs if pair.trial.workload == workload)
    yield from functions(replace(found, breakdowns=breakdowns, pairs=pairs))


def caption(pair: ProfilePair) -> str:
    trial = pair.trial
    names = (
        name[:_SHORT_ID] if FULL_ID.fullmatch(name) else name
        for name in (pair.base_version, trial.version or "")
    )
    return (
        " → ".join(names)
        + (f" on {trial.workload}" if trial.workload else "")
        + f", with {trial.configuration}"
    )
