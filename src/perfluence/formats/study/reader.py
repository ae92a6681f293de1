"""A study file as a Study, with every mistake that can be seen without running anything."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from perfluence.core.errors import InputError, located, refuse_newer_format, require_known, suggest
from perfluence.core.metric import Metric
from perfluence.data import study as values
from perfluence.data.placeholders import placeholders_in
from perfluence.data.sampling_names import DESIGN_NAMES, STRATEGY_NAMES
from perfluence.data.study import Study
from perfluence.formats.files import PathLike, read_text
from perfluence.formats.study import schema
from perfluence.formats.study.checks import check_all_placeholders, check_names
from perfluence.formats.study.document import Document
from perfluence.formats.study.options import build_space
from perfluence.spaces.space import Space

STUDY_FORMAT = 1


_REDUCTIONS = ("last", "first", "mean", "median", "min", "max", "sum")
_PERCENTILE = re.compile(r"p(100|[0-9]{1,2}(\.[0-9]+)?)")


def read_study(path: PathLike) -> Study:
    path = Path(path)
    with located(str(path)):
        document, table = _read(path)
        study = Study(
            space=_space(document, table, path),
            run=_run(document, table.run),
            folder=path.absolute().parent.resolve(),
            path=path,
            text=document.text,
            title=table.title.strip(),
            metric=table.metric,
            sources=tuple(_metric(document, name, entry, table.run) for name, entry in table.metrics.items()),
            versions=tuple(_version(document, name, keys, path) for name, keys in table.versions.items()),
            workloads=tuple(values.Workload(name, keys) for name, keys in table.workloads.items()),
            build=None if table.build is None else values.Build(**_given(table.build)),
            service=None if table.service is None else values.Service(**_given(table.service)),
            sample=_sample(document, table.sample),
            profile=_profile(document, table.profile),
            history=None if table.history is None else table.history.folder,
            slurm=values.SlurmSettings(**_given(table.slurm)),
        )
        with document.at("metric"):
            _ = study.metrics  # refuses an unknown main metric
        check_names(study, document)
        check_all_placeholders(study, document)
        return study if table.check is None else replace(study, check=_check(document, table.check, study))


def read_study_space(path: PathLike) -> tuple[Space, values.SampleSettings]:
    """Only the space and its [sample] settings, which need no [run]."""
    with located(str(path)):
        document, table = _read(Path(path))
        return _space(document, table, Path(path)), _sample(document, table.sample)


def read_study_aims(path: PathLike) -> tuple[str | None, dict[str, bool | None]]:
    """The main metric and whether higher is better in each, as far as the file says. They need no [run]."""
    with located(str(path)):
        table = _read(Path(path))[1]
    main = table.metric if "metric" in table.model_fields_set else None
    return main, {
        name: each.better == "higher" if "better" in each.model_fields_set else None
        for name, each in table.metrics.items()
    }


def _read(path: Path) -> tuple[Document, schema.StudyTable]:
    notes: list[str] = []
    document = replace(Document.parse(read_text(path, notes=notes)), notes=tuple(notes))
    refuse_newer_format("the study", document.data.get("format"), STUDY_FORMAT)
    return document, schema.validate(schema.StudyTable, document.data, document)


def _given(table: schema.TomlTable | None) -> dict[str, Any]:
    """The keys that the user gave, so that defaults stand in one place: the Study's classes."""
    given = {} if table is None else table.model_dump(exclude_unset=True)
    return {key: tuple(value) if isinstance(value, list) else value for key, value in given.items()}


def _space(document: Document, table: schema.StudyTable, path: Path) -> Space:
    if not table.options and table.space is None and not (table.run and table.run.results):
        raise InputError(
            "the study has no options",
            remedy='Add [options] with a line like threads = [1, 2, 4], or name a feature model: space = "model.uvl".',
        )
    feature_model = None if table.space is None else path.parent / os.path.expanduser(table.space)  # noqa: PTH111
    space = build_space(document, table.options, table.constraints, feature_model)
    return replace(
        space, name=space.name or path.name.partition(".")[0], notes=(*document.notes, *space.notes)
    )


def _sample(document: Document, table: schema.SampleTable | None) -> values.SampleSettings:
    settings = values.SampleSettings(**_given(table))
    require_known("strategy", settings.strategy, STRATEGY_NAMES, document.place("sample", "strategy"))
    require_known("numeric design", settings.numeric, DESIGN_NAMES, document.place("sample", "numeric"))
    return settings


def _profile(document: Document, table: schema.ProfileTable | None) -> values.ProfileSettings:
    settings = values.ProfileSettings(**_given(table))
    if settings.profiler is not None and settings.command:
        raise InputError(
            "a profile comes either from a built-in profiler or from a command",
            where=document.place("profile"),
            remedy="Keep `profiler` or `command`.",
        )
    require_known("profiler", settings.profiler, values.PROFILER_NAMES, document.place("profile", "profiler"))
    if settings.command and not any(
        values.PROFILE_FILE in placeholders_in(word) for word in settings.command
    ):
        raise InputError(
            "the command does not say where the profile goes",
            where=document.place("profile", "command"),
            remedy="Have it write folded stacks to {profile}: "
            '["py-spy", "record", "-f", "raw", "-o", "{profile}", "--"].',
        )
    return settings


def _run(document: Document, table: schema.RunTable | None) -> values.RunSettings:
    if table is None or (table.command is None) == (table.function is None):
        raise InputError(
            "a study runs either a command or a function",
            where=document.place("run"),
            remedy='Under [run], give command = ["program", "{option}"] or function = "package.module:name".',
        )
    if table.function is not None and not re.fullmatch(r"[^:]+:[\w.]+", table.function):
        raise InputError(
            f"'{table.function}' does not name a function",
            where=document.place("run", "function"),
            remedy='Write "package.module:name".',
        )
    if table.function is not None and table.results is not None:
        raise InputError(
            "`results` are those of a command, and a function returns its own",
            where=document.place("run", "results"),
            remedy="Run the suite with `command`.",
        )
    settings = values.RunSettings(**_given(table))
    if table.max_repeat is None or table.max_repeat >= settings.repeat:
        return settings
    if table.repeat is None:
        return replace(settings, repeat=table.max_repeat)
    raise InputError(
        f"max_repeat ({table.max_repeat}) is below repeat ({table.repeat})",
        where=document.place("run", "max_repeat"),
        remedy="Raise it, or lower repeat.",
    )


def _metric(
    document: Document, name: str, table: schema.MetricTable, run: schema.RunTable | None
) -> values.MetricSource:
    if run and run.function and table.model_fields_set <= {"unit", "better"}:  # the function returns it
        return values.MetricSource(Metric(name, table.unit or "", table.better == "higher"))
    with document.at("metrics", name):
        if run and run.results:
            if table.model_fields_set != {"better"}:
                raise InputError(
                    "a suite's metrics and their units come from its `results`",
                    remedy='Keep only better = "higher" or "lower" here, or measure this in another study.',
                )
            return values.MetricSource(Metric(name, higher_is_better=table.better == "higher"))
        return _metric_source(name, table)


def _version(document: Document, name: str, keys: Mapping[str, str], path: Path) -> values.Version:
    if "dir" in keys and "git" in keys:
        raise InputError(
            "a version is either a folder or a git ref",
            where=document.place("versions", name),
            remedy="Keep `dir` or `git`.",
        )
    folder = (path.absolute().parent / Path(keys["dir"]).expanduser()).resolve() if "dir" in keys else None
    return values.Version(name, folder, keys.get("git"), {key: keys[key] for key in keys if key != "dir"})


def _check(document: Document, table: schema.CheckTable, study: Study) -> values.CheckSettings:
    metrics, workloads = (
        [each.name for each in study.possible_metrics],
        [each.name for each in study.workloads],
    )
    # Only a suite's results tell its metrics and benchmarks.
    for name in () if study.is_suite else table.thresholds:
        require_known("metric", name, metrics, document.place("check", "thresholds"))
    accepted = []
    for position, entry in enumerate(table.accept):
        key = ("check", "accept", position)
        if not study.is_suite:
            require_known("metric", entry.metric, metrics, document.place(*key, "metric"))
            require_known("workload", entry.workload, workloads, document.place(*key, "workload"))
        with document.at(*key, "when"):
            when = None if entry.when is None else study.space.parse(entry.when)
        accepted.append(values.Accepted(entry.reason, when, entry.metric, entry.workload, entry.up_to))
    return values.CheckSettings(table.thresholds, table.on_unknown == "fail", tuple(accepted))


def _metric_source(name: str, table: schema.MetricTable) -> values.MetricSource:
    ways = [way for way in (table.regex, table.json_path, table.size) if way is not None]
    if len(ways) != 1 or (table.size is not None and table.file is not None):
        raise InputError(
            "a metric is read in exactly one way",
            remedy="Give `regex` or `json` (with `file`, or else from the output), or `size`.",
        )
    if table.regex is not None:
        _check_regex(table.regex)
    reduce = table.reduce or "last"
    if reduce not in _REDUCTIONS and not _PERCENTILE.fullmatch(reduce):
        raise InputError(f"there is no reduction '{reduce}'", remedy=suggest(reduce, [*_REDUCTIONS, "p99"]))
    unit = table.unit if table.unit is not None else "B" if table.size is not None else ""
    metric = Metric(name, unit, higher_is_better=table.better == "higher")
    return values.MetricSource(
        metric, table.regex, table.json_path, table.size, table.file, reduce, table.decimal
    )


def _check_regex(pattern: str) -> None:
    try:
        groups = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(
            f"the regex cannot be read: {error}",
            remedy="Write it in 'single quotes', as in '([0-9.]+) MB/s'.",
        ) from None
    if groups == 0:
        raise InputError(
            "the regex captures nothing", remedy="Put brackets round the number: '([0-9.]+) MB/s'."
        )
