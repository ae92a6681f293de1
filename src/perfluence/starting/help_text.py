"""Reading a program's `--help`: its flags, and what its usage says about the other arguments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

LEVEL = "-#"  # stands for a flag that is only a number, such as -6

# Colours, and a manual page's overstruck letters.
_MARKUP = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|.\x08")
_DEEPEST_FLAG = 8  # a line that is indented further continues a description
_STARTS_WITH_FLAG = re.compile(r"--?(?:\[no-?\])?[A-Za-z0-9#?]")
# A row of dots may lead to the description. Three are left alone unless a sentence follows, as in "-1 ... -9".
_GAP = re.compile(r"\s+\.{4,}\s+| \.{1,3} (?=[a-z]{3})|\s*\s:\s+|:\s+|\s{2,}(?!\s|--?[A-Za-z\[])")
_BETWEEN_SPELLINGS = re.compile(r"\s*[,/|]?\s+(?=--?[A-Za-z0-9\[])|[,|](?=--?[A-Za-z])")
_SPELLING = re.compile(r"(?P<dashes>--?)(?P<negatable>\[no-?\])?(?P<name>[\w?][\w+-]*|#+)(?P<rest>.*)")
_PLACEHOLDER = re.compile(r"<[^>]*>|\{[^}]*\}|\[[^]]*\]|#|[A-Z][A-Z0-9_:=.|-]*(?!\S)|\S+$")
_LEVELS = re.compile(r"-(\d)\s*(?:\.{2,3}|to|-)\s*-?(\d+)\b")
_USAGE = re.compile(r"(?im)^\s*(?:usage|synopsis)\b\s*:?\s*(\S.*(?:\n(?: +[^\s-]| {9,}-).*)*)")
# A program that hands arguments on names them after the other program: COMMAND [ARG]...
_HANDS_ON = re.compile(
    r"(?i)\b(?:command|cmd|script|utility|prog\w*|file)\b.*\barg(?:s|uments?)?\b|script-file"
)
_ERRORS_FROM_TWO = re.compile(
    r"(?is)exit (?:status|code).{0,200}(?:error.{0,60}\b2\b|\b2 (?:if|on) (?:trouble|.{0,6}error))"
)
_ONE_IS_AN_ANSWER = re.compile(r"(?i)\b1 (?:otherwise|if (?:no|diff))")


@dataclass(frozen=True)
class Flag:
    names: tuple[str, ...]
    description: str = ""
    placeholder: str = ""  # what stands for its value, such as NUM; empty for a switch
    spelling: tuple[str, ...] = ()  # its arguments, with {} for the value
    is_value_optional: bool = False
    is_negatable: bool = False

    @property
    def name(self) -> str:
        return next((name for name in self.names if name.startswith("--")), self.names[0])

    @property
    def needs_value(self) -> bool:
        return bool(self.placeholder) and not self.is_value_optional


@dataclass(frozen=True)
class Help:
    text: str = ""

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        flags = _with_listed_values([flag for entry in _entries(self._plain) if (flag := _flag(*entry))])
        names = {name for flag in flags for name in flag.names}
        # The levels may be listed one by one, or only their ends, as in "-1, --fast" and "-9, --best".
        digits = "".join(digit for digit in "0123456789" if f"-{digit}" in names)
        has_both_ends = digits.startswith(("0", "1")) and digits.endswith("9")
        if LEVEL not in names and (has_both_ends or re.match("0?1234", digits)):
            flags.append(Flag((LEVEL,), "level", f"{digits[0]}..{digits[-1]}", ("-{}",)))
        return tuple(flags)

    def find(self, name: str) -> Flag | None:
        """By any of its names, with `no-` where that is allowed, or by the start of one long name."""
        for flag in self.flags:
            if name in flag.names or (flag.is_negatable and name.replace("--no-", "--", 1) in flag.names):
                return flag
        longer = [flag for flag in self.flags if any(other.startswith(name) for other in flag.names)]
        return longer[0] if len(longer) == 1 and name.startswith("--") else None

    @cached_property
    def usage(self) -> str:
        match = _USAGE.search(self._plain)
        return match[1] if match else ""

    @property
    def has_long_flags_with_one_dash(self) -> bool:
        """Such a program does not read -abc as -a -b -c."""
        names = [name for flag in self.flags for name in flag.names]
        return sum(bool(re.fullmatch("-[a-z][a-z-]{2,}", name)) for name in names) > len(names) / 5

    @property
    def hands_on(self) -> bool:
        """Whether it is a wrapper or an interpreter."""
        return bool(_HANDS_ON.search(self.usage))

    @property
    def takes_only_files(self) -> bool:
        """Whether every operand is an input file."""
        return bool(re.fullmatch(r"(?i)\S+ \[options?[]. ]+\[?file[].]*", self.usage.partition("\n")[0]))

    @property
    def answers_with_one(self) -> bool:
        """Whether the exit code 1 is a result, such as "nothing found", and errors begin at 2."""
        return bool(_ERRORS_FROM_TWO.search(self._plain) and _ONE_IS_AN_ANSWER.search(self._plain))

    @property
    def starts_with_pattern(self) -> bool:
        """Whether the first operand is text for the program to interpret."""
        operands = re.sub(r"\[[^]]*\]\.*", "", self.usage.partition("\n")[0]).split()[1:2]
        return any(re.search("(?i)pattern|regex|script|filter|expr", word) for word in operands)

    def has_subcommand(self, word: str) -> bool:
        if not re.fullmatch(r"[a-z][\w-]*", word):
            return False
        is_listed = re.search(rf"(?m)^[ \t]+{word}(?:, \w+)*(?:\s{{2,}}|\t|$)", self._plain)
        if re.search(rf"[{{,]{word}(?:,[\w,-]+)?\}}\s+\.\.\.", self.usage):
            return True
        return bool(is_listed and re.search(r"(?i)commands?\b", self._plain))

    def requires(self, flag: Flag) -> bool:
        """Whether the usage shows it outside all brackets, as argparse and clap do."""
        usage = re.split(r"\n\s*or:", self.usage)[0]
        while (shorter := re.sub(r"\[[^][]*\]", "", usage)) != usage:
            usage = shorter
        is_shown = not set(flag.names).isdisjoint(re.split(r"[\s=()|<>]+", usage))
        sets = re.findall(r"\bone of (-\w(?:(?:,|,? or) -\w)+)", self._plain)
        is_shown |= not set(flag.names).isdisjoint(re.findall(r"-\w", " ".join(sets)))
        return is_shown or bool(re.search(r"(?i)[(\[]required[)\]]", flag.description))

    @cached_property
    def _plain(self) -> str:
        return _MARKUP.sub("", self.text).expandtabs()


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Each flag's spellings and its description, which may go on for several lines."""
    entries: list[list[str]] = []
    indent, column, is_open = 0, _DEEPEST_FLAG + 1, False
    for line in filter(str.strip, text.splitlines()):
        words = line.strip()
        depth = len(line) - len(line.lstrip())
        if _STARTS_WITH_FLAG.match(words) and depth <= _DEEPEST_FLAG and not (is_open and depth >= column):
            spellings, *description = _GAP.split(words, maxsplit=1)
            if is_open and entries[-1][0].endswith(",") and len(entries[-1]) == 1:
                spellings = f"{entries.pop()[0]} {spellings}"
            entries.append([spellings, *description])
            indent, is_open = depth, True
            column = line.rindex(description[0]) if description else _DEEPEST_FLAG + 1
        elif is_open := is_open and depth > indent:
            entries[-1].append(words)
    for spellings, *description in entries:
        # A row of bare names, as in "-depth -follow -maxdepth N", holds several flags.
        if len(re.findall(r"(?<![^ ])(?<!, )-[a-z]{2,}", spellings)) > 1:
            yield from ((each, "") for each in re.split(r" +(?=-)", " ".join((spellings, *description))))
        else:
            yield spellings, " ".join(description)


def _flag(spellings: str, description: str) -> Flag | None:
    if levels := _LEVELS.match(spellings):
        return Flag((LEVEL,), description, f"{levels[1]}..{levels[2]}", ("-{}",))
    if re.fullmatch(r"-(?:#|NUM|<\w+>)", spellings):
        return Flag((LEVEL,), description, "#", ("-{}",))
    names: list[str] = []
    flag = Flag((), description)
    for part in _BETWEEN_SPELLINGS.split(spellings):
        if not (match := _SPELLING.fullmatch(part.rstrip(","))):
            continue
        name, rest = match["dashes"] + match["name"], match["rest"]
        if rest.startswith(","):  # -Wl,<options> is no flag -Wl
            continue
        flag = replace(flag, is_negatable=flag.is_negatable or bool(match["negatable"]))
        if name not in names:
            names.append(name)
            flag = _with_value(flag, name, rest)
        if len(rest.split()) > 1 and not _PLACEHOLDER.fullmatch(rest.split()[-1].rstrip(".")):
            break
    return replace(flag, names=tuple(names)) if names else None


def _with_value(flag: Flag, name: str, rest: str) -> Flag:
    if rest.startswith(" "):
        value = _PLACEHOLDER.match(rest.strip())
        if value is None:  # the description follows after one space
            return replace(flag, description=f"{rest.strip()} {flag.description}".strip())
        is_optional = bool(re.match(r"\[[A-Z<=#]", value[0])) and "|" not in value[0]
        return replace(flag, placeholder=value[0], spelling=(name, "{}"), is_value_optional=is_optional)
    if not rest.strip("."):  # dots say that it may be repeated
        return flag
    is_optional = rest.startswith("[")
    value_text = rest[1:].removesuffix("]") if is_optional else rest
    joint = "=" * value_text.startswith("=")
    placeholder = value_text.removeprefix("=").partition(" ")[0]
    return replace(
        flag, placeholder=placeholder, spelling=(f"{name}{joint}{{}}",), is_value_optional=is_optional
    )


def _with_listed_values(flags: list[Flag]) -> list[Flag]:
    """Some helps give each value an entry: --format=a, --format=b. Those become one flag with choices."""
    merged: list[Flag] = []
    for flag in flags:
        alike = [other for other in flags if flag.spelling and other.spelling == flag.spelling]
        values = dict.fromkeys(other.placeholder for other in alike)
        if len(values) > 1 and all(re.fullmatch("[a-z][a-z0-9-]*", value) for value in values):
            flag = replace(flag, placeholder=f"{{{','.join(values)}}}", description="")
        elif len(flag.names) > 1 and any(flag.name in o.names and not o.placeholder for o in merged):
            flag = Flag(flag.names, flag.description)  # "-C, --check=quiet" after "-c, --check"
        if flag not in merged:
            merged.append(flag)
    return merged
