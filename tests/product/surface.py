"""The public surface as it is now. Run this file to add what is new to surface.json."""

import inspect
import json
from pathlib import Path

import typer.main

import perfluence
from perfluence.cli.main import build_app

PINNED = Path(__file__).with_name("surface.json")


def flags(command=None, path=()):
    command = command or typer.main.get_command(build_app())
    found = {
        " ".join(path): sorted(name for each in command.params for name in each.opts if name.startswith("-"))
    }
    for name, inner in getattr(command, "commands", {}).items():
        found |= flags(inner, (*path, name))
    return found


def parameters():
    """Positional ones with their place, since programs rely on that too."""
    found = {}
    for name in perfluence.__all__:
        value = getattr(perfluence, name)
        listed = inspect.signature(value).parameters.values() if inspect.isfunction(value) else ()
        found[name] = [
            f"{place}:{each.name}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.name
            for place, each in enumerate(listed)
        ]
    return found


if __name__ == "__main__":
    pinned = json.loads(PINNED.read_text()) if PINNED.exists() else {"flags": {}, "python": {}}
    for part, now in (("flags", flags()), ("python", parameters())):
        for name, entries in now.items():
            pinned[part][name] = list(dict.fromkeys([*pinned[part].get(name, []), *entries]))
    lines = [
        f' "{part}": {{\n'
        + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items())
        + "\n }"
        for part, entries in pinned.items()
    ]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
