"""What changed between versions, in words."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

from perfluence.compare.changes.result import (
    BestMove,
    Changes,
    Documentation,
    Documented,
    Drift,
    Lead,
    Pair,
    Regression,
)
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.wording import (
    ask_direction,
    case_lines,
    directions,
    finding_place,
    finding_size,
    rivals,
)
from perfluence.core.errors import listed, shortened
from perfluence.core.metric import Metric
from perfluence.core.words import counted, percent, percent_with_interval
from perfluence.spaces.space import Space

_MANY_WORKLOADS = 6  # with more, a pair of versions is summed up over its workloads
_LEADS_SHOWN = 3
_SETTINGS_SHOWN = 5
_LEAD_LENGTH = 100
_OVER_TIME_SHOWN = 5
_WORTH_MENTIONING = 0.05  # an unexplained share
_DOCUMENTED = {
    Documented.YES: "documented",
    Documented.DIRECTION: "direction mentioned",
    Documented.OPPOSITE: "only the opposite mentioned",
    Documented.OPTIONS: "options mentioned",
    Documented.NO: "not mentioned",
    Documented.CANNOT_TELL: "cannot tell",
}


def lines(changes: Changes, *, shown: int = 3) -> Iterator[str]:
    """`shown` findings for each pair."""
    for _, group in itertools.groupby(changes.pairs, lambda pair: (pair.old, pair.new)):
        pairs = list(group)
        if len(pairs) > _MANY_WORKLOADS:
            yield from _across_workloads(changes, pairs, shown)
            continue
        for pair in pairs:
            yield from _pair_lines(changes, pair, shown)
    yield from changes.not_compared
    yield from _over_time(changes)
    yield from _agreement(changes)
    if tally := documented_sentence(changes):
        yield from ("", tally)
    yield from ("", *assumptions(changes))


def assumptions(changes: Changes) -> Iterator[str]:
    """Which way is better and which version is newer, and how to say so where that is a guess."""
    provenance = changes.provenance
    yield f"{directions(changes.metrics)} The versions are ordered by {provenance.order}."
    if guessed := [metric.name for metric in changes.metrics if metric.name in provenance.undirected]:
        yield f"Which way is better is a guess for {listed(guessed)}. {ask_direction(guessed)}"
    if provenance.order_is_guess:
        yield "That order is a guess. Say so with --version-order, or with --from and --to."


def largest_in_other_metrics(pairs: Sequence[Pair]) -> list[tuple[Finding, Pair]]:
    """For each metric, one for the worse and one for the better."""
    found = sorted(
        ((each, pair) for pair in pairs for each in pair.other_metrics), key=lambda entry: weight(entry[0])
    )
    return list({(each.metric, each.worse): (each, pair) for each, pair in found}.values())


def other_metric_line(finding: Finding, changes: Changes) -> str:
    return f"{finding.metric} {finding_line(finding, changes.space, changes.metric(finding.metric))}"


def finding_line(finding: Finding, space: Space, metric: Metric) -> str:
    """As in "+20 % (18 to 22) when codec = zstd and cache is on"."""
    size = finding_size(finding, metric)
    if finding.timeout and finding.kind in (FindingKind.NEWLY_FAILING, FindingKind.NEWLY_PASSING):
        size = "newly timing out" if finding.worse else "no longer timing out"
        if (bound := finding.low if finding.worse else finding.high) is not None:
            size += f" ({percent_with_interval(bound, finding.low, finding.high)})"
    return f"{size} {finding_place(finding, space)}" if space.options else size


def pair_headline(pair: Pair) -> str:
    """As in "29 of 180 configurations worse, 98 better"."""
    if not pair.paired:
        return "measured on different configurations, and compared through a model"
    return f"{pair.worse:,} of {counted(pair.compared, 'configuration')} worse, {pair.better:,} better"


def partly_mended(regression: Regression) -> str:
    """What is left is the level of its configurations, so it has their other changes in it too."""
    if (left := regression.remaining) is None:
        return ""
    return f"partly mended, now {percent_with_interval(left.value, left.low, left.high)} against {regression.before}"


def regression_sentence(regression: Regression, changes: Changes) -> str:
    newest = changes.versions[-1]
    still = "not mended yet" if regression.came == newest else f"not mended by {newest}"
    end = f"mended in {regression.mended}" if regression.mended else partly_mended(regression) or still
    text = _named(regression.finding, changes)
    return f"{text}{_on(regression.workload, ',')}: came in {regression.came}, {end}"


def drift_sentence(drift: Drift, changes: Changes) -> str:
    text = _named(drift.finding, changes)
    return f"{text}{_on(drift.workload, ',')}, in small steps from {drift.old} to {drift.new}"


def best_move_sentence(move: BestMove) -> str:
    switched = [(name, value) for name, value in move.new.items() if value not in (move.old[name], None)]
    if len(switched) > _SETTINGS_SHOWN:  # of a one-hot group, the member that is now on says it all
        switched.sort(key=lambda setting: setting[1] == 0)
    to = listed((f"{name}={value}" for name, value in switched), _SETTINGS_SHOWN)
    if move.cost is None:
        return f"the best configuration now fails; the new best differs in {to}"
    cost = percent_with_interval(move.cost, move.low, move.high)
    # "Costs -20 %" would read as a gain.
    staying = f"changes {move.metric} by" if move.cost < 0 else "costs"
    return f"the best configuration moved to {to}; staying on the old one {staying} {cost}"


def _on(workload: str | None, comma: str = "") -> str:
    return "" if workload is None else f"{comma} on {workload}"


def _named(finding: Finding, changes: Changes) -> str:
    """With the metric, where there are several or a plus would be misread."""
    metric = changes.metric(finding.metric)
    text = finding_line(finding, changes.space, metric)
    if finding.kind is not FindingKind.SHIFT:
        return text
    text = f"{metric.name} {text}" if len(changes.metrics) > 1 or metric.higher_is_better else text
    return f"{text} ({'worse' if finding.worse else 'better'})" if metric.higher_is_better else text


def _pair_lines(changes: Changes, pair: Pair, shown: int) -> Iterator[str]:
    title, remarks = f"{pair.old} → {pair.new}{_on(pair.workload)}:", []
    listed_of: Counter[tuple[str, str]] = Counter()  # each metric and kind has its own largest findings
    for at, finding in enumerate(pair.findings):
        listed_of[finding.metric, finding.kind] += 1
        if listed_of[finding.metric, finding.kind] <= shown:
            yield f"{' ' if at else title} {_named(finding, changes)}{_beside(finding, pair)}"
            yield from (f"    {line}" for line in case_lines(finding, changes.metric(finding.metric).unit))
            if others := rivals(finding, changes.space):
                yield f"    the sample cannot tell this from: {others}"
            yield from _written_lines(pair, at)
    if pair.cannot_tell:
        yield f"{'  otherwise' if pair.findings else title} cannot tell: {pair.cannot_tell}"
    elif not pair.findings:
        yield f"{title} no change found{f' in {listed(m.name for m in changes.metrics)}' if pair.other_metrics else ''}"
    yield from (f"  also {other_metric_line(finding, changes)}" for finding in pair.other_metrics)
    if not pair.paired or (pair.findings and pair.compared > 1 and (pair.worse or pair.better)):
        in_main = pair.paired and any(each.metric != changes.metrics[0].name for each in pair.findings)
        remarks.append(pair_headline(pair) + f" in {changes.metrics[0].name}" * in_main)
    if pair.account.missing and pair.findings and pair.paired:
        remarks.append(f"{pair.account.missing:,} without a result in {pair.new}")
    if hidden := sum(max(count - shown, 0) for count in listed_of.values()):
        remarks.append(counted(hidden, "smaller finding"))
    if pair.unexplained is not None and pair.unexplained >= _WORTH_MENTIONING:
        remarks.append(f"{percent(pair.unexplained)} of the change is unexplained")
    if remarks:
        yield f"  {'; '.join(remarks)}"
    if pair.best_move:
        yield f"  {best_move_sentence(pair.best_move)}"


def _beside(finding: Finding, pair: Pair) -> str:
    """How the finding stands to the others of its metric."""
    others = [each for each in pair.findings if each is not finding and each.metric == finding.metric]
    text = (
        ", apart from the other findings"
        if others and not finding.condition.options and not finding.cases
        else ""
    )
    if others and finding.share is not None:
        text += f"  [{percent(finding.share) if finding.share >= 0.01 else '< 1 %'} of the change]"
    return text


def _written_lines(pair: Pair, at: int) -> Iterator[str]:
    if pair.leads:
        yield f"    {documentation_line(pair.documentation[at])}"
        yield from (f"    lead, not proof: {quoted(lead)}" for lead in pair.leads[at][:_LEADS_SHOWN])


def quoted(lead: Lead) -> str:
    source = f"commit {lead.reference[:10]}" if lead.source == "commit" else f"changelog {lead.reference}"
    return f"{source}: {shortened(lead.text, _LEAD_LENGTH)}"


def verdict_in_words(found: Documentation) -> str:
    text = _DOCUMENTED[found.verdict]
    if found.options and found.verdict in (Documented.DIRECTION, Documented.OPPOSITE):
        return f"{text} ({listed(found.options)} named too)"
    return text


def documentation_line(found: Documentation) -> str:
    """As in "documented: changelog 1.1: zstd is faster"."""
    if found.evidence:
        return f"{verdict_in_words(found)}: {quoted(found.evidence)}"
    if found.read:
        places = {"commit": "the commits", "changelog": "the changelog"}
        return f"not mentioned in {' or '.join(places[source] for source in found.read)}"
    return "cannot tell whether it is documented: there is no commit or entry between the versions"


def documented_sentence(changes: Changes) -> str:
    """Empty without a repository or a changelog."""
    found = [(each.worse, written.verdict) for pair in changes.pairs for each, written in _documented(pair)]
    parts = []
    for worse, noun in (True, "regression"), (False, "improvement"):
        if tally := Counter(verdict for is_worse, verdict in found if is_worse == worse):
            counts = ", ".join(f"{tally[key]:,} {text}" for key, text in _DOCUMENTED.items() if tally[key])
            parts.append(f"Of {counted(tally.total(), noun)}: {counts}.")
    caveat = "This goes by words alone, which may be about another part of the program."
    return " ".join([*parts, caveat]) if parts else ""


def _documented(pair: Pair) -> Iterator[tuple[Finding, Documentation]]:
    return zip(pair.findings, pair.documentation, strict=False)


def weight(finding: Finding) -> float:
    """How much a finding matters beside those of other pairs."""
    if finding.change is None or finding.change <= -1:
        return 1.0
    return abs(math.log1p(finding.change)) * math.sqrt(1.0 if finding.share is None else finding.share)


def _across_workloads(changes: Changes, pairs: list[Pair], shown: int) -> Iterator[str]:
    changed = sum(bool(pair.findings) for pair in pairs)
    counts = f"{sum(pair.worse for pair in pairs):,} measurements worse, {sum(pair.better for pair in pairs):,} better"
    yield f"{pairs[0].old} → {pairs[0].new}: findings on {changed} of {len(pairs)} workloads; {counts}"
    alike: dict[object, list[tuple[Finding, Pair]]] = {}
    for pair in pairs:
        for finding in pair.findings:
            key = finding.condition, finding.metric, finding.kind, finding.worse
            alike.setdefault(key, []).append((finding, pair))
    ranked = sorted(alike.values(), key=lambda group: -sum(weight(finding) for finding, _ in group))
    for group in ranked[:shown]:
        group.sort(key=lambda each: -weight(each[0]))
        finding, pair = group[0]
        others = (
            f", and likewise on {listed([each.workload for _, each in group[1:]], 2)}" if group[1:] else ""
        )
        yield f"  {_named(finding, changes)}{_on(pair.workload, ',')}{others}"
        yield from _written_lines(pair, pair.findings.index(finding))
    if hidden := sum(map(len, ranked[shown:])):
        yield f"  {counted(hidden, 'smaller finding')}; see --top, --workload or --json"
    for finding, pair in largest_in_other_metrics(pairs):
        yield f"  also {other_metric_line(finding, changes)}{_on(pair.workload, ',')}"
    if unknown := [pair.workload for pair in pairs if pair.cannot_tell]:
        yield f"  cannot tell on {listed(unknown, 3)}"


def _over_time(changes: Changes) -> Iterator[str]:
    if len(changes.versions) > 2 and changes.regressions:
        mended = sum(regression.mended is not None for regression in changes.regressions)
        largest = sorted(changes.regressions, key=lambda each: -weight(each.finding))[:_OVER_TIME_SHOWN]
        more = "; the largest" if len(largest) < len(changes.regressions) else ""
        yield from ("", f"{counted(len(changes.regressions), 'regression')}, {mended:,} mended{more}:")
        yield from (f"  {regression_sentence(each, changes)}" for each in largest)
    if changes.drifts:
        yield from ("", "Drift that no single pair shows:")
        largest_drifts = sorted(changes.drifts, key=lambda each: -weight(each.finding))[:_OVER_TIME_SHOWN]
        yield from (f"  {drift_sentence(each, changes)}" for each in largest_drifts)


def _agreement(changes: Changes) -> Iterator[str]:
    score = changes.agreement.get("strict")
    if (
        changes.method == "coefficients"
        and score
        and score.precision is not None
        and score.recall is not None
    ):
        yield ""
        yield (
            f"Of the configurations that the findings cover, {percent(score.precision)} changed that way; "
            f"they cover {percent(score.recall)} of those that changed."
        )
