"""What was measured, where and when: all that it takes to do it again."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import PurePath

from perfluence.data.dataset import Dataset
from perfluence.data.study import Study
from perfluence.pages import columns, style
from perfluence.pages.blocks import Block, CodeBlock, Facts, Heading, Table
from perfluence.reporting.analysis.result import Analysis
from perfluence.reporting.wording.configurations import only_when
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.option import Option

_MOST_RULES = 500


def setup(analysis: Analysis) -> Iterator[Block]:
    space, study = analysis.data.space, analysis.study
    yield Facts(_facts(analysis))
    for machine in analysis.details.machines:
        yield Heading("Machine")
        yield Facts({label.capitalize().replace("Cpu", "CPU"): [text] for label, text in machine.items()})
    if study and study.text:
        yield Heading(study.name)
        yield CodeBlock(study.text)
    if space.options:
        yield Table(
            "Table of options",
            [columns.texts("Option", space.names), columns.texts("Values", map(_values, space.options))],
            folded=True,
        )
    if space.constraints:
        rules = [rule.text or to_text(rule.expr) for rule in space.constraints[:_MOST_RULES]]
        more = len(space.constraints) - len(rules)
        yield CodeBlock("\n".join([*rules, *([f"… and {more:,} more"] if more else [])]), "Constraints")


def source_name(data: Dataset) -> str:
    """The file and its folder. The rest of a path is its author's own affair."""
    return "/".join(PurePath(data.source).parts[-2:]).lstrip("/")


def _facts(analysis: Analysis) -> dict[str, list[str]]:
    data, details, study = analysis.data, analysis.details, analysis.study
    times = [moment for moment in (details.started, details.ended) if moment is not None]
    dates = dict.fromkeys(f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M}" for moment in times)
    facts = {
        "Source": [source_name(data)] if data.source else [],
        "Measured": [f"{' to '.join(dates)} UTC"] if dates else [],
        "Metrics": [
            f"{style.name_of(metric)}{f' ({metric.unit})' if metric.unit else ''}: "
            f"{'higher' if metric.higher_is_better else 'lower'} is better"
            for metric in data.metrics
        ],
        "Versions": [", ".join(data.versions)] if data.versions else [],
        "Sample": [_sample(study)] if study else [],
        "Seed of the analysis": [str(analysis.seed)],
        "Notes": [note[:1].upper() + note[1:] for note in dict.fromkeys((*data.notes, *data.space.notes))],
    }
    return {label: texts for label, texts in facts.items() if texts}


def _sample(study: Study) -> str:
    """Flags of `run` may have replaced what the study file says."""
    sample, run = study.sample, study.run
    settings = {
        "strategy": sample.strategy,
        "n": sample.n,
        "seed": sample.seed,
        "repeat": run.repeat,
        "warmup": run.warmup,
    }
    return ", ".join(f"{name} = {value}" for name, value in settings.items() if value is not None)


def _values(option: Option) -> str:
    if not option.is_switch:
        text = option.describe_values()
    elif option.mandatory:
        text = "always on with its parent" if option.parent else "on"
    else:
        text = "off, on"
    return text if option.when is None else f"{text}; {only_when(option.when)}"
