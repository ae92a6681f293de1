"""A bisection's result as lines."""

from collections.abc import Iterator

from perfluence.compare.bisect.result import BisectResult
from perfluence.compare.gate import wording
from perfluence.core import words
from perfluence.core.errors import listed

_COMMITS_SHOWN = 12


def lines(result: BisectResult) -> Iterator[str]:
    ends = result.ends
    if not result.range:
        yield f"nothing to bisect between {ends.base} and {ends.head}. {result.reason}"
        yield from wording.doubts(ends)
        yield ""
        yield from wording.scope(ends)
        return
    if result.commit:
        title = "first bad commit" if result.is_first else "a bad commit, but not the first"
        yield f"{title}: {result.commit} {result.range[0].subject}"
    else:
        yield f"the first bad commit is one of these {len(result.range):,}. {result.reason}"
        yield from _range(result)
    yield from wording.in_full(result.findings, ends)
    if result.others:
        yield from (
            "",
            "Also worse in the bad commit; bisect for one of them with --require, --workload or --metric:",
        )
        yield from (f"  {wording.sentence(finding, ends)}" for finding in result.others)
    yield ""
    if result.commit and any((finding.low or 0) * (finding.high or 0) < 0 for finding in result.findings):
        yield (
            "An interval includes zero: fresh runs confirmed the slowdown in one case, but were too few "
            "for its size in all. `reproduce` measures that again."
        )
    if result.skipped:
        yield f"Stepped over: {listed(commit[:10] for commit in result.skipped)}."
    if ends.not_compared:
        yield f"Not compared, as one side or both lack them: {listed(ends.not_compared)}."
    reused = f", and {result.reused:,} from the store" if result.reused else ""
    yield f"Used {words.counted(result.runs, 'run')}{reused}."


def _range(result: BisectResult) -> Iterator[str]:
    rows = [
        f"  {commit.id[:10]} {commit.subject}{' (stepped over)' if commit.id in result.skipped else ''}"
        for commit in result.range
    ]
    half = _COMMITS_SHOWN // 2
    yield from rows if len(rows) <= _COMMITS_SHOWN else (*rows[:half], "  ...", *rows[-half:])
