"""The Python code that calls a study's function as measure/call.py does."""

import ast
import inspect
import json
import keyword
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from perfluence.measure.job import FunctionCall
from perfluence.measure.recipe import Recipe

# For a function whose parameters cannot be read from its source. Its lines can be joined by semicolons.
_ANY_FUNCTION = """\
import asyncio, inspect, pkgutil
function = pkgutil.resolve_name({name})
known = inspect.signature(function).parameters
required = [name for name in known if known[name].default is inspect.Parameter.empty]
given = {{name: value for name, value in dict({extras}).items() if name in known}}
given |= {{name: value for name, value in dict({options}).items() if value is not None or name in required}}
result = function(**given)
inspect.iscoroutine(result) and asyncio.run(result)"""


class _Signature(NamedTuple):
    names: Collection[str]
    required: Collection[str]
    is_async: bool


def function_name(function: str | Callable[..., object]) -> str:
    name = function.rpartition(":")[2] if isinstance(function, str) else getattr(function, "__name__", "")
    return name if name.replace(".", "").isidentifier() else "function"


def keywords_text(values: Mapping[str, object], required: Collection[str] = ()) -> str:
    """As static/command.js writes them. None is left to the parameter's default, unless it is `required`."""

    def one(name: str, value: object) -> str:
        # Double quotes read better inside the shell's single ones.
        literal = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
        return literal.join(around_keyword(name))

    return ", ".join(one(*item) for item in values.items() if item[1] is not None or item[0] in required)


def around_keyword(name: str) -> tuple[str, str]:
    """What stands before and after the value."""
    is_plain = name.isidentifier() and not keyword.iskeyword(name)
    return (f"{name}=", "") if is_plain else (f"**{{{json.dumps(name, ensure_ascii=False)}: ", "}")


def calling_code(recipe: Recipe, call: FunctionCall, options: Callable[[Collection[str]], str]) -> str:
    """`options` writes the options as keywords, given those that are passed even while inactive."""
    function = recipe.study.run.function
    assert function is not None
    extras = {name: value for name, value in call.extras.items() if name not in call.keywords}
    signature = _in_source(recipe, function) if isinstance(function, str) else _of_object(function)
    if signature is None:
        return _ANY_FUNCTION.format(
            name=json.dumps(function), extras=keywords_text(extras), options=options(call.keywords)
        )
    named = keywords_text({name: value for name, value in extras.items() if name in signature.names})
    name = function_name(function)
    code = f"{name}({', '.join(filter(None, [named, options(signature.required)]))})"
    code = f"import asyncio; asyncio.run({code})" if signature.is_async else code
    return f"from {function.partition(':')[0]} import {name}; {code}" if isinstance(function, str) else code


def _of_object(function: Callable[..., object]) -> _Signature:
    try:
        parameters = dict(inspect.signature(function).parameters)
    except ValueError:
        parameters = {}
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    return _Signature(parameters, required, inspect.iscoroutinefunction(function))


def _in_source(recipe: Recipe, function: str) -> _Signature | None:
    """Showing a command runs none of the user's code, so the module is read and not imported."""
    module, _, name = function.partition(":")
    stem, files = module.replace(".", "/"), recipe.python_modules
    if recipe.code.commit:  # which need not be checked out yet
        folders = (recipe.code.folder, recipe.code.folder / "src")
        paths = (folder / f"{stem}{end}" for folder in folders for end in ("/__init__.py", ".py"))
        path = next((path for path in paths if path.is_file()), None)
    else:
        path = files.get(f"{stem}.py") or files.get(f"{stem}/__init__.py")
    if path is None:
        return None
    try:
        body = ast.parse(path.read_bytes()).body
    except (OSError, SyntaxError, ValueError):
        return None
    found = [
        one for one in body if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef) and one.name == name
    ]
    if len(found) != 1 or found[0].decorator_list:
        return None
    given = found[0].args
    positional = [one.arg for one in (*given.posonlyargs, *given.args)]
    by_name = {one.arg: default for one, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)}
    required = positional[: len(positional) - len(given.defaults)]
    required += [name for name, default in by_name.items() if default is None]
    return _Signature([*positional, *by_name], required, isinstance(found[0], ast.AsyncFunctionDef))
