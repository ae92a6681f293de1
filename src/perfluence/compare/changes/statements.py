"""Whether a sentence in English says that a metric got better or worse."""

import re
from functools import cache

from perfluence.core.metric import Metric

# Bullets, also where git has joined them into one line; paragraphs; ends of sentences; and contrasts.
_BREAK = re.compile(r"(?:^|\n)\s*[-*+•]\s+|\s[*•]\s+|\n\s*\n|(?<=[.!?;])\s+|,?\s+but\s+")
_SPEED = (
    r"time(?!\W*(?:zone|format|unit|stamp))|(?<!at )runtime|latency|overhead|cpu(?! (?:arch|type|model|core))"
)
_RATE = "speed|performance|perf|throughput|efficiency"
# Metrics that "faster" says nothing about: the words in their names, and those that developers use.
_OTHER_COSTS = {
    r"mem|rss|heap|alloc": "memory|ram|rss|heap|footprint|allocations?",
    r"size|bytes|ratio\b": "size|bytes|output|ratio",
    r"energy|power": "energy|power",
}
_NEAR = r"(?:\W+\w+){0,2}?\W+"
_DOWN = r"reduc\w+|lower\w*|less|fewer|smaller|cuts?|decreas\w+|sav(?:e[sd]?|ing)|halv\w+|shrinks?"
_UP = r"increas\w+|higher|more|larger|bigger|doubl(?:e[sd]|ing)"
# These may also follow the noun.
_FELL, _ROSE = "reduced|decreased|dropped|halved|lower|smaller", "increased|doubled|grew|higher|larger"
_IMPROVED, _DEGRADED = r"improv\w+|better|boost\w*", r"degrad\w+|worse\w*|hurts?|regress\w+"
_FASTER = (
    r"faster|quicker|speed(?:s|ing)?[- ]?ups?|sped up|accelerat\w+|(?<!-)optimi[sz](?:e[sd]?|ing|ations?)"
    r"|more efficient\w*|(?:\dx|twice|times) as fast"
)
_SLOWER = (
    r"slower|slow(?:s|ed|ing)?[- ]?downs?|slowness|less efficient\w*|t(?:akes?|ook) (?:\w+ )?longer"
    r"|(?<![-\w])slow(?![-_]|\s+(?:path|mode|preset|quer|log|test))"
)
_FAILURE = r"crash\w*|fail\w*|hangs?|timeouts?|times out|abort\w*|segfault\w*|deadlock\w*"
# What stands a few words before a direction may undo it: "fix a slowdown", "no faster".
_MENDED = re.compile(
    r"\b(?:fix\w*|avoid\w*|prevent\w*|resolv\w+|mend\w*|eliminat\w+|remov\w+|reduc\w+|no longer|no more)"
    r"(?:[\s-]+(?!(?:and|makes|making|is|now|so|at)\b)[^\s,:]+){0,4}[\s-]*$"
)
# What a fault did is undone by its fix, however long the sentence.
_FAULT_MENDED = re.compile(
    r"\b(?:fix|resolv|mend)\w*\W+(?:\w+\W+){0,3}(?:bug|issue|regression|problem)s?\b[^,;]*$"
)
_WITHDRAWN = re.compile(r"\b(?:disabl\w+|remov\w+|drop\w*|undo\w*|turn\w* off) (?:\w+ ){0,2}$")
_MENDED_AFTER = re.compile(r"(?:\W+\w+){0,4}\W+(?:fixed|resolved)\b")
_DENIED = re.compile(r"(?:\b(?:no|not|never|without|nor)|n't)(?:\W+\w+){0,2}\W*$")
_CONTEXT = 80
# A faster build is not a faster program.
_CHORES = re.compile(
    r"^(?:build|ci|docs?|tests?)\b\S*:|\b(?:builds?|building|ci|test suite|compile[- ]times?)\b"
)


def statements(text: str) -> list[str]:
    return [" ".join(part.split()) for part in _BREAK.split(text) if part.strip()]


def says_worse(statement: str, metric: Metric | None) -> set[bool]:
    """True for each worsening that it states and False for each improvement. Without a metric, of failures."""
    text, said = statement.lower(), set[bool]()
    if _CHORES.search(text):
        return said
    for match in _directions(metric).finditer(text):
        before, worse = text[max(match.start() - _CONTEXT, 0) : match.start()], match["worse"] is not None
        is_mended = _MENDED.search(before) or _FAULT_MENDED.search(before)
        if worse and (is_mended or _MENDED_AFTER.match(text, match.end())):
            said.add(False)
        elif match[0].startswith("optimi") and _WITHDRAWN.search(before):
            said.add(True)
        elif not _DENIED.search(before):
            said.add(worse)
    # Undoing a speed-up is a slowdown.
    return {worse != text.startswith("revert") for worse in said}


@cache
def _directions(metric: Metric | None) -> re.Pattern[str]:
    if metric is None:
        return re.compile(rf"\b(?P<worse>{_FAILURE})\b")
    name = metric.name.lower()
    other = next((nouns for pattern, nouns in _OTHER_COSTS.items() if re.search(pattern, name)), None)
    other = None if re.search("time|latency|duration", name) else other  # as in resize_time
    is_speed = other is None and metric.unit != "B"
    own = "|".join(filter(None, (other, re.escape(name))))
    costs, rates = ([_SPEED], [_RATE]) if is_speed else ([], [])
    # A column called "performance" often holds a time, and the word keeps its own direction.
    if not re.fullmatch(f"{_SPEED}|{_RATE}", name):
        (rates if metric.higher_is_better else costs).append(own)
    better, worse = ([_FASTER], [_SLOWER]) if is_speed else ([], [])
    down, up = (_DOWN, _FELL), (_UP, _ROSE)
    for nouns, good, bad in (costs, down, up), (rates, up, down):
        if noun := "|".join(nouns):
            for said, (before, after), plain in (better, good, _IMPROVED), (worse, bad, _DEGRADED):
                said.append(f"(?:{before}|{plain}){_NEAR}(?:{noun})")
                said.append(rf"(?:{noun})(?:\W+(?:\w+\W+)?(?:{plain})|\s+(?:\w+\s+)?(?:{after}))")
    return re.compile(rf"\b(?:{'|'.join(better)}|(?P<worse>{'|'.join(worse)}))\b")
