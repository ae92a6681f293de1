"""Mistakes that show only on this machine, found before anything runs."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from perfluence.core.errors import InputError, did_you_mean, listed, located
from perfluence.data.placeholders import check_placeholders
from perfluence.data.study import Study
from perfluence.measure import job as places
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.fingerprints import SCRIPT_SUFFIXES, local_modules
from perfluence.measure.presence import presence_notes
from perfluence.measure.recipe import Recipe
from perfluence.measure.rendering import ALL_OPTIONS, has_arguments, mentioned
from perfluence.spaces.constraints.expression import Value, names_in

_KEYS = (
    "run.command", "run.setup", "run.verify", "run.teardown",
    "service.command", "service.setup", "service.ready", "build.command",
)  # fmt: skip

# With -m and -c, Python looks in the present folder before PYTHONPATH.
_IMPORTED = re.compile(r"(?:\s-m\s*|\bimport\s+|\bfrom\s+)(\w+)")
_SAFE_PATH = (
    "Python looks beside the script, or in the study's folder, first; "
    'PYTHONSAFEPATH = "1" in `env` stops that.'
)
_NAME_THE_CHECKOUT = 'Name the program through {version.dir} or {build.dir}, as in "{version.dir}/bench.py".'


def check_version(catalogue: Catalogue, version: str, *, look_for_programs: bool = True) -> None:
    study, code = catalogue.study, catalogue.code(version)
    with located(study.name):
        if not code.commit and not code.folder.is_dir():
            raise InputError(
                f"there is no folder {code.folder}",
                where=f"version '{version}'",
                remedy="Paths are relative to the study file.",
            )
        for recipe in catalogue.recipes(version):
            _check_commit_is_used(recipe)
            _check_templates(recipe)
            _check_destinations(recipe)
            if look_for_programs:
                _check_programs(recipe)
                _check_stdin(recipe)
                _check_inputs(recipe)
        _check_function(catalogue, code.folder, bool(code.commit))


def check_cpus(study: Study) -> None:
    if not study.run.cpus:
        return
    where = f"{study.name}, run.cpus"
    if sys.platform != "linux":
        raise InputError("only Linux can pin a program to CPUs", where=where, remedy="Remove the key.")
    if missing := sorted(set(study.run.cpus) - (usable := os.sched_getaffinity(0))):
        remedy = f"Choose from: {', '.join(map(str, sorted(usable)))}."
        raise InputError(f"CPU {missing[0]} cannot be used here", where=where, remedy=remedy)


def study_notes(catalogue: Catalogue) -> tuple[str, ...]:
    """What may be a mistake, but need not be."""
    of_versions = (note for version in catalogue.versions for note in version_notes(catalogue, version))
    of_options = (
        note
        for version in catalogue.versions
        for note in presence_notes(catalogue.study, catalogue.presences(version), f"version {version}")
    )
    return (
        *catalogue.study.space.notes,
        *_unused_options(catalogue),
        *dict.fromkeys(of_versions),
        *of_options,
    )


def version_notes(catalogue: Catalogue, version: str) -> Iterator[str]:
    for recipe in catalogue.recipes(version):
        yield from _working_tree_notes(recipe)


def _unused_options(catalogue: Catalogue) -> Iterator[str]:
    """A note on options that reach no command. Those that only structure a feature tree are fine."""
    space, used = catalogue.study.space, catalogue.recipe(None, None).placeholders
    structural = {option.parent for option in space.options} | {
        name for option in space.options if option.when is not None for name in names_in(option.when)
    }
    unused = [
        option.name
        for option in space.options
        if option.name not in used
        and option.name not in structural
        and not (option.mandatory or option.parent)
        and not (ALL_OPTIONS in used and has_arguments(option))
    ]
    if unused and not catalogue.function:
        yield f"No command uses {listed(unused)}. Write {{{unused[0]}}} where its value belongs."


def _check_templates(recipe: Recipe) -> None:
    study = recipe.study
    unknown = {
        *(() if study.build else [places.BUILD_DIR]),
        *(() if study.service else [places.SERVICE_DIR]),
    }
    for source, text in recipe.templates.items():
        of_run = () if source in study.run.templates else places.OF_ONE_RUN
        fixed = [name for name in recipe.renderer({}).fixed if name not in unknown and name not in of_run]
        for number, line in enumerate(text.splitlines(), 1):
            with located(f"{source}, line {number}"):
                check_placeholders(line, dict.fromkeys((*study.space.names, ALL_OPTIONS, *fixed)))


def _check_destinations(recipe: Recipe) -> None:
    def paths(text: str) -> set[Path]:
        found = (
            _known_path(recipe, recipe.renderer(values).path(text)) for values in _variants(recipe, text)
        )
        return {path.resolve() for path in found if path is not None}

    protected = {path for source in recipe.templates for path in paths(source)}
    protected |= {recipe.study.path.resolve()} if recipe.study.path else set()
    for source, destination in recipe.template_pairs:
        if not protected.isdisjoint(paths(destination)):
            cause = f"rendering it to '{destination}' would overwrite a template or the study"
            raise InputError(cause, where=source, remedy="Name another destination.")


def _variants(recipe: Recipe, template: str) -> Iterator[Mapping[str, Value | None]]:
    """The default configuration, with each value of the options that `template` mentions."""
    space = recipe.study.space
    default = {option.name: option.default_value for option in space.options}
    yield default
    for name in mentioned(template):
        if name in space:
            yield from (default | {name: value} for value in space[name].values)


def _check_programs(recipe: Recipe) -> None:
    study = recipe.study
    for key, command in zip(_KEYS, recipe.commands, strict=True):
        part = {"run": study.run, "service": study.service, "build": study.build}[key.partition(".")[0]]
        if not command or part is None:
            continue
        is_build = part is study.build
        made_later = not is_build and (study.build or (study.run.setup and key != "run.setup"))
        for configuration in _variants(recipe, command[0]):
            render = recipe.renderer(configuration)
            program, *_ = render.command(command) or ("",)
            search_path = render.env(part.env).get("PATH", os.environ.get("PATH", os.defpath))
            if "/" not in program and "\0" not in program + search_path:
                _require_on_path(program, search_path, key, study.folder)
            elif "/" in program and not made_later and (path := _known_path(recipe, program, is_build)):
                _require_executable(path, key)


def _known_path(recipe: Recipe, text: str, in_version: bool = False) -> Path | None:
    """None if the path is in a place that does not exist yet."""
    known = {places.STUDY_DIR} if recipe.code.commit else {places.STUDY_DIR, places.VERSION_DIR}
    if not known.issuperset(text.split("\0")[1::2]) or (in_version and recipe.code.commit):
        return None
    return (recipe.code.folder if in_version else recipe.study.folder) / places.locate(text, recipe.places)


def _require_on_path(program: str, search_path: str, key: str, folder: Path) -> None:
    folders = [folder / entry for entry in search_path.split(os.pathsep)]
    if shutil.which(program, path=os.pathsep.join(map(str, folders))):
        return
    if " " in program:
        remedy = 'A command sees no shell: give each argument by itself, as in ["xz", "-6"].'
    elif (folder / program).is_file():
        remedy = f"Did you mean './{program}'?"
    else:
        near = did_you_mean(program, [file.name for entry in folders for file in entry.glob("*")])
        remedy = f"{near} Install it, or give its path.".strip()
    raise InputError(f"there is no program '{program}' on the PATH", where=key, remedy=remedy)


def _require_file(path: Path, key: str, what: str) -> None:
    if not path.is_file():
        near = did_you_mean(path.name, [file.name for file in path.parent.glob("*")])
        remedy = near or "Paths are relative to the study file."
        raise InputError(f"there is no {what} {path}", where=key, remedy=remedy)


def _require_executable(path: Path, key: str) -> None:
    _require_file(path, key, "program")
    if not os.access(path, os.X_OK):
        remedy = "Run `chmod +x` on it, or put its interpreter in front."
        raise InputError(f"{path} is not executable", where=key, remedy=remedy)


def _check_stdin(recipe: Recipe) -> None:
    run = recipe.study.run
    if run.stdin and not (run.setup or run.templates or recipe.study.build):
        for configuration in _variants(recipe, run.stdin):
            path = _known_path(recipe, recipe.renderer(configuration).path(run.stdin))
            if path is not None and not path.exists():
                _require_file(path, "run.stdin", "file")


def _check_inputs(recipe: Recipe) -> None:
    for pattern in recipe.study.run.inputs:
        if not recipe.matching(pattern):
            remedy = "Name files that exist before the study runs, relative to the study file."
            raise InputError(f"no file matches '{pattern}'", where="run.inputs", remedy=remedy)


def _check_function(catalogue: Catalogue, folder: Path, is_commit: bool) -> None:
    function, study = catalogue.function, catalogue.study
    if function is None or not function.name or is_commit or study.build or "PYTHONPATH" in study.run.env:
        return
    if not function.can_be_imported([folder, folder / "src", study.folder]):
        near = did_you_mean(function.package, [file.stem for file in folder.glob("*.py")])
        remedy = near or "Put it beside the study file, or install it."
        raise InputError(f"there is no module '{function.package}'", where="run.function", remedy=remedy)


def _check_commit_is_used(recipe: Recipe) -> None:
    """Refuse a run of a git commit that would take its code from the user's working tree instead.

    Commands run in the study's folder, so this is easy to write by mistake. It is also how one benchmark
    script is used for every commit, so only what is surely wrong is refused, and the rest gets a note.
    """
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
    hiding = [name for name in modules if re.split("[/.]", name)[0] in recipe.code.modules]
    if hiding and _has_checkout_on_path(study):
        cause = f"{subject} the working tree's {hiding[0]} would be imported, and not the commit's"
        raise InputError(cause, where="run.env", remedy=_SAFE_PATH)


def _has_checkout_on_path(study: Study) -> bool:
    entries = study.run.env.get("PYTHONPATH", "").split(os.pathsep)
    return f"{{{places.VERSION_DIR}}}" in (entry.rstrip("/") for entry in entries)


def _working_tree_notes(recipe: Recipe) -> Iterator[str]:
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
    elif hiding := _may_hide_the_checkout(recipe):
        yield f"Python may import the working tree's {listed(hiding)} in place of each commit's. {_SAFE_PATH}"
    elif package := _installed_target(recipe):
        yield (
            f"The function's module '{package}' is not in each commit's folder or its src, so the installed one "
            "is measured. For each commit's own, give the versions a `dir`, or install it with [build]."
        )


def _may_hide_the_checkout(recipe: Recipe) -> list[str]:
    """What `python -m TOOL` imports is not in the command, so any of the commit's modules may be meant."""
    study = recipe.study
    if (
        recipe.imports_from_checkout
        or "-m" not in recipe.measured_arguments
        or not _has_checkout_on_path(study)
    ):
        return []
    modules = local_modules(recipe.code.modules, (), [study.folder])
    differing = recipe.code.differing(modules.values())
    return [name for name, path in modules.items() if path in differing]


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
