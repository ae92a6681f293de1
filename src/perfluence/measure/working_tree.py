"""Code that a run of a git commit would take from the user's working tree instead.

Commands run in the study's folder, so this is easy to write by mistake. It is also how one benchmark
script is used for every commit, so only what is surely wrong is refused, and the rest is said.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from perfluence.core.errors import InputError, listed
from perfluence.measure import job as places
from perfluence.measure.fingerprints import SCRIPT_SUFFIXES
from perfluence.measure.python_imports import local_modules
from perfluence.measure.recipe import Recipe

# With -m and -c, Python looks in the present folder before PYTHONPATH.
_IMPORTED = re.compile(r"(?:\s-m\s*|\bimport\s+|\bfrom\s+)(\w+)")
_SAFE_PATH = (
    "Python looks beside the script, or in the study's folder, first; "
    'PYTHONSAFEPATH = "1" in `env` stops that.'
)
_NAME_THE_CHECKOUT = 'Name the program through {version.dir} or {build.dir}, as in "{version.dir}/bench.py".'


def require_commit_is_used(recipe: Recipe) -> None:
    study, used = recipe.study, recipe.run_placeholders
    installs = places.STUDY_DIR in recipe.placeholders - used
    if not recipe.code.commit or study.run.function or installs:
        return
    scripts, modules = _differing_code(recipe)
    subject = f"version '{recipe.code.version.name}' is a git commit, but"
    # By the version's name or keys alone, a command may still find a program that is kept elsewhere.
    by_name = any(name.partition(".")[0] == "version" for name in used) and not (scripts or modules)
    if used.isdisjoint((places.VERSION_DIR, places.BUILD_DIR)) and not by_name:
        raise InputError(
            f"{subject} the command never refers to its checkout, so it would measure the files in the "
            "study's folder",
            where="run.command",
            remedy=_NAME_THE_CHECKOUT,
        )
    search_path = [entry.rstrip("/") for entry in study.run.env.get("PYTHONPATH", "").split(os.pathsep)]
    hiding = [name for name in modules if re.split("[/.]", name)[0] in recipe.code.modules]
    if hiding and f"{{{places.VERSION_DIR}}}" in search_path:
        cause = f"{subject} the working tree's {hiding[0]} would be imported, and not the commit's"
        raise InputError(cause, where="run.env", remedy=_SAFE_PATH)


def working_tree_notes(recipe: Recipe) -> Iterator[str]:
    if not recipe.code.commit:
        return
    scripts, modules = _differing_code(recipe)
    if scripts or modules:
        remedy = (
            "For each commit's own, give the versions a `dir`."
            if recipe.study.run.function
            else f"For each commit's own, go through {{version.dir}}. {_SAFE_PATH if modules else ''}"
        )
        yield (
            f"Every version runs the working tree's {listed([*scripts, *modules])}, "
            f"although the commits differ from it there. {remedy}"
        ).strip()
    elif package := _installed_target(recipe):
        yield (
            f"The function's module '{package}' is not in each commit's folder or its src, so the installed one "
            "is measured. For each commit's own, give the versions a `dir`, or install it with [build]."
        )


def _installed_target(recipe: Recipe) -> str | None:
    """The function's package, if nothing but the interpreter's own environment can supply it."""
    run = recipe.study.run
    if not isinstance(run.function, str) or recipe.study.build or "PYTHONPATH" in run.env:
        return None
    package = re.split("[.:]", run.function)[0]
    return None if package in recipe.code.modules or recipe.python_modules else package


def _differing_code(recipe: Recipe) -> tuple[list[str], list[str]]:
    """The programs and scripts, and the Python modules, that the commit has with other contents."""
    folder = recipe.study.folder
    named = [Path(path) for path in recipe.measured_files if Path(path).is_file()]
    scripts = [path for path in named if path.suffix in SCRIPT_SUFFIXES or os.access(path, os.X_OK)]
    modules = recipe.python_modules if recipe.study.run.function else _imported(recipe, scripts)
    differing = recipe.code.differing([*scripts, *modules.values()])
    return (
        [os.path.relpath(path, folder) for path in scripts if path in differing],
        [name for name, path in modules.items() if path in differing],
    )


def _imported(recipe: Recipe, scripts: list[Path]) -> dict[str, Path]:
    if recipe.imports_from_checkout:
        return {}
    names = _IMPORTED.findall(" ".join(recipe.measured_arguments))
    python = [path for path in scripts if path.suffix == ".py"]
    beside = local_modules((), python, [path.parent for path in python])
    return local_modules(names, (), [recipe.study.folder]) | beside
