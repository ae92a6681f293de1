"""The order of version labels, where nothing but the labels tells it."""

import re
from collections.abc import Iterable

# What may follow a release number, oldest first. Any other word (5.5.33a, 0.9.7-p1) marks a later build.
_BEFORE_RELEASE = {
    "dev": 0, "snapshot": 0, "nightly": 0, "alpha": 1, "a": 1, "beta": 2, "b": 2, "m": 3, "milestone": 3,
    "ea": 3, "pre": 4, "preview": 4, "rc": 5, "cr": 5,
}  # fmt: skip
# Labels are ranked first by kind: old words, numbers, commit ids, trunks, other names, new words.
_OLD, _NUMBERED, _COMMIT, _TRUNK, _OTHER, _NEW = range(6)
_RANK_OF_WORD = {
    **dict.fromkeys(("old", "before", "base", "baseline", "previous", "good"), _OLD),
    **dict.fromkeys(("main", "master", "trunk"), _TRUNK),
    **dict.fromkeys(("new", "after", "head", "current", "latest", "candidate", "bad"), _NEW),
}
_PART = re.compile(r"[0-9]+|[^\W0-9_]+")
_PREFIX = re.compile(r"^(?:version|release|ver|rel|v)[-_. ]?(?=[0-9])")
_COMMIT_ID = re.compile(r"(?=.*[a-f])[0-9a-f]{7,64}(?:-dirty)?")
_EARLIER, _END, _WORD, _NUMBER = range(4)

_Key = tuple[tuple[int, int, str], ...]


def natural_order(labels: Iterable[str]) -> tuple[str, ...]:
    """The distinct labels, oldest first: 9.6 < 10.0, 1.0rc1 < 1.0 < 1.0-p1, old < new.

    Names without a number follow the numbered ones. Commit ids tell nothing, and keep the order given.
    """
    distinct = list(dict.fromkeys(labels))
    # One id in thirty has digits only by chance.
    of_commits = any(map(is_commit_id, distinct))

    def key(label: str) -> tuple[int, _Key, str]:
        lowered = label.lower()
        if is_commit_id(label) or (of_commits and label.isdigit() and len(label) >= 7):
            return _COMMIT, (), ""
        rank = _NUMBERED if is_numbered(label) else _RANK_OF_WORD.get(lowered, _OTHER)
        return rank, _parts(lowered), label

    return tuple(sorted(distinct, key=key))


def is_commit_id(label: str) -> bool:
    return _COMMIT_ID.fullmatch(label) is not None


def is_numbered(label: str) -> bool:
    """Whether the label holds a number that places it among others."""
    return re.search("[0-9]", label) is not None and not is_commit_id(label)


def is_placed(label: str) -> bool:
    """Whether the label says where it belongs, by a number or by a word such as "old"."""
    return is_numbered(label) or label.lower() in _RANK_OF_WORD


def _parts(label: str) -> _Key:
    parts = _PART.findall(_PREFIX.sub("", label))
    key: list[tuple[int, int, str]] = []

    def drop_trailing_zeros() -> None:  # so that 1.0.0rc1 comes before 1.0
        while len(key) > 1 and key[-1] == (_NUMBER, 0, "") and key[-2][0] == _NUMBER:
            key.pop()

    for position, part in enumerate(parts):
        if "0" <= part[0] <= "9":
            digits = part.lstrip("0")
            key.append((_NUMBER, len(digits), digits))
            continue
        drop_trailing_zeros()
        # A lone last letter is a patch (5.5.33a); with a number it is a pre-release (1.0a1).
        is_patch = len(part) == 1 and position == len(parts) - 1
        early = position > 0 and part in _BEFORE_RELEASE and not is_patch
        key.append((_EARLIER, _BEFORE_RELEASE[part], "") if early else (_WORD, 0, part))
    drop_trailing_zeros()
    return (*key, (_END, 0, ""))
