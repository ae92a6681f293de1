"""Where the cost of each option lies, as blocks of a page. The report shows them too."""

from collections.abc import Iterator

from perfluence.pages import columns
from perfluence.pages.blocks import Block, Facts, Table, TableColumn, Text
from perfluence.pages.explanations import HELD_OUT
from perfluence.profiles import wording
from perfluence.profiles.analysis import Breakdown, FunctionCost
from perfluence.profiles.costs import amount, place_of, short_name

_MOST_OPTIONS = 6
_NONE = "–"


def breakdown_blocks(found: Breakdown) -> Iterator[Block]:
    yield from (Text(note, "warning") for note in wording.notes(found))
    yield Facts(
        {
            "Where the cost is": list(wording.effect_sentences(found)),
            "How far to trust it": [f"From {wording.subject(found)}.", " ".join(wording.trust(found))],
        }
    )
    functions, unit = found.functions, found.unit
    named = (name for one in functions for term in one.notable_terms for name in term.condition.options)
    options = list(dict.fromkeys(named))[:_MOST_OPTIONS]
    yield Table(
        "Functions by option" if options else "Functions",
        [
            TableColumn(
                "Function",
                [short_name(one.function) for one in functions],
                {"function": [one.name for one in functions], "file": [one.file for one in functions]},
            ),
            columns.shares("Share", (one.share for one in functions)),
            *(_option_column(found, name) for name in options),
        ],
    )
    legend = (
        "Each cell has the largest effect on the function's own cost that involves the option. A dash means "
        "that its model names no such effect of 1 % or more. "
    )
    yield Text(
        "Share is a function's own part of the whole cost. "
        + legend * bool(options)
        + wording.remainder(found),
        "aside",
    )
    yield Table(
        "Each function's model",
        [
            columns.texts("Function", (short_name(one.function, 200) for one in functions)),
            columns.texts("File", (place_of(one.function) for one in functions)),
            TableColumn(
                "Mean",
                [amount(one.mean, unit) for one in functions],
                {f"mean ({unit})": [one.mean for one in functions]},
                numeric=True,
            ),
            columns.texts("Effects", (_all_effects(one, unit) for one in functions)),
            columns.shares("Held-out variation explained", (_explained(one) for one in functions)),
        ],
        folded=True,
        caption=f"The last column is how much of the differences between configurations its model predicts. {HELD_OUT}",
    )


def _option_column(found: Breakdown, name: str) -> TableColumn:
    cells, tones = [], []
    for one in found.functions:
        term = next((term for term in one.notable_terms if name in term.condition.options), None)
        cells.append(wording.term_phrase(term, one.model, found.unit) if term and one.model else _NONE)
        tones.append("" if term is None else "worse" if term.effect > 0 else "better")
    # The heading has the name already, and several such columns must fit the page.
    shown = [cell.removeprefix(f"{name} ").removeprefix("is ") for cell in cells]
    return TableColumn(name, shown, {f"effect of {name}": cells}, tones=tones)


def _all_effects(one: FunctionCost, unit: str) -> str:
    model = one.model
    return "; ".join(wording.term_phrase(term, model, unit) for term in model.terms) if model else _NONE


def _explained(one: FunctionCost) -> float | None:
    return one.model.explained if one.model and one.terms else None
