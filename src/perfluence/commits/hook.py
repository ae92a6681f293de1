"""The pre-commit hook as text: adding it to what is there, and taking it out again."""

import re
import shlex
from collections.abc import Sequence

#: A hook that is no shell script is moved to this name, and called from ours.
KEPT_NAME = "pre-commit.before-perfluence"
_BEGIN, _END = "# >>> perfluence >>>", "# <<< perfluence <<<"
_BLOCK = re.compile(f"{_BEGIN}\n.*?{_END}\n", re.DOTALL)
_SHELL = re.compile(r"#![^\n]*\b(sh|bash|dash|zsh|ksh)\b[^\n]*\n")
#: The script that holds our block when there was no shell script to add it to.
OWN_SCRIPT = f"""#!/bin/sh
# Written by `perfluence commits hook install`; `perfluence commits hook remove` takes it away.
kept="$(dirname "$0")/{KEPT_NAME}"
if [ -x "$kept" ]; then exec "$kept" "$@"; fi
"""


def block(python: str, flags: Sequence[str], blocking: bool) -> str:
    """Only the verdict may stop a commit: never an error, nor a perfluence that has been uninstalled."""
    # -P keeps the repository's own modules from shadowing those that perfluence imports.
    start = shlex.join([python, "-P"])
    command = f"{start} -m perfluence commits hook run {shlex.join(flags)}"
    if blocking:
        command += f" --block || {{ [ $? -eq 1 ] && {start} -c 'import perfluence.cli.main' 2>/dev/null && exit 1; }}"
    return f"{_BEGIN}\n{command} || true\n{_END}\n"


def is_shell_script(script: str) -> bool:
    return _SHELL.match(script) is not None


def has_block(script: str) -> bool:
    return _BLOCK.search(script) is not None


def with_block(script: str, text: str) -> str:
    """At the top, because a script may end in `exit` or `exec`."""
    first, _, rest = without_block(script).partition("\n")
    return f"{first}\n{text}{rest}"


def without_block(script: str) -> str:
    return _BLOCK.sub("", script)
