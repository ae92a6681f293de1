"""A changelog's entries by release, from Markdown, reStructuredText or plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from perfluence.formats.version_order import natural_order

# A release's heading has little but decoration, a name or a date before its number.
_HEADING = re.compile(
    r"[#=*\s]*(?:\d{4}[-/.]\d\d[-/.]\d\d\W+)?(?:[^\W\d][\w-]*:?\s+){0,4}?[\[(]?(?:v|[^\W\d]+-)?"
    r"(?P<version>\d+(?:[._]\d+)+(?:[-.]?[a-z]+\.?\d*)?|\d+(?=\]))(?!\w)",
    re.IGNORECASE,
)
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
_RULE = re.compile(r"\s*([-=~^*])\1{2,}\s*")
_CODE_BLOCK = re.compile(r"^ *```[^`\n]*\n.*?^ *```", re.MULTILINE | re.DOTALL)
_GNU_HEADING = re.compile(r"\* (?:Noteworthy c|C)hanges in (?:release|version) (\S+)")
_WORD = re.compile(r"\b[^\W\d]{2,}\b")
# Words after the number, as in "1.1: a faster parser". A date has digits, or too few words.
_TITLE = re.compile(r"\]?(?::| [-–—]) +([^\W\d]+ [^\W\d]{2}.*)")
_LONGEST_HEADING = 100
_PLAIN_HEADING_WORDS = 5  # besides numbers, in a heading that no markup sets off


@dataclass(frozen=True)
class Changelog:
    entries: tuple[tuple[str, str], ...]  # the release, and the entry's text

    @staticmethod
    def parse(text: str, labels: tuple[str, ...] = ()) -> "Changelog":
        """`labels` are known versions, which make a heading even if they do not look like a release."""
        return Changelog(tuple(_entries(_CODE_BLOCK.sub("", text).splitlines(), labels)))

    def between(self, old: str, new: str) -> list[tuple[str, str]]:
        """The entries of the releases after the older of the two, up to the newer."""
        order = natural_order([_bare(old), _bare(new), *(_bare(release) for release, _ in self.entries)])
        first, last = sorted(order.index(_bare(label)) for label in (old, new))
        wanted = set(order[first + 1 : last + 1])
        return [(release, text) for release, text in self.entries if _bare(release) in wanted]


def is_newer(label: str, other: str) -> bool:
    return natural_order([_bare(label), _bare(other)])[0] != _bare(label)


def _bare(label: str) -> str:
    """One spelling for v1.2.0, 1.2 and 1_2."""
    return re.sub(r"(\.0)+$", "", re.sub(r"^v(?=\d)", "", label.lower()).replace("_", "."))


def _entries(lines: list[str], labels: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    release, entry, above = None, "", ""
    for line, following in zip([*lines, ""], [*lines[1:], "", ""], strict=False):
        marked = line.startswith(("#", "=")) or _RULE.fullmatch(following) is not None
        heading = _release_in(line, marked, labels)
        if heading and release and _is_topic(line, heading, above):
            heading = None
        above = line if heading else above
        bullet = _BULLET.match(line)
        is_text = bool(line.strip()) and not (heading or (marked and not bullet) or _RULE.fullmatch(line))
        if bullet or not is_text:
            if release and entry:
                yield release, entry
            entry = ""
        if is_text:
            entry = f"{entry} {line[bullet.end() if bullet else 0 :].strip()}".strip()
        elif heading and (title := _TITLE.match(line.partition(heading)[2])):
            yield heading, title[1].strip()
        release = heading or (None if marked and "unreleased" in line.lower() else release)


def _is_topic(line: str, version: str, above: str) -> bool:
    """Such as "### Python 3.12 support" under "## 1.1": a lower heading about something else's version."""
    own, outer = (len(each) - len(each.lstrip("#")) for each in (line, above))
    words = set(_WORD.findall(line.partition(version)[0].lower()))
    return own > outer > 0 and bool(words - {"version", "release", *_WORD.findall(above.lower())})


def _release_in(line: str, marked: bool, labels: tuple[str, ...]) -> str | None:
    if match := _GNU_HEADING.match(line):
        return match[1]
    if len(line) > _LONGEST_HEADING and not line.startswith("#"):
        return None
    if not marked and (line[:1].isspace() or _BULLET.match(line) or _reads_as_prose(line)):
        return None
    if match := _HEADING.match(line):
        return match["version"]
    words = re.findall(r"[\w.+-]+", line)
    return next((label for label in labels if label in words and (marked or words == [label])), None)


def _reads_as_prose(line: str) -> bool:
    return line.rstrip().endswith(".") or len(_WORD.findall(line)) > _PLAIN_HEADING_WORDS
