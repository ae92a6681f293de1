"""A page of figures with no report around them."""

from collections.abc import Sequence

from perfluence.core.types import Json
from perfluence.pages.blocks import Figure, Text
from perfluence.pages.page import FIGURE_SCRIPTS, fill_page


def figure_page(title: str, figures: Sequence[Json], paragraphs: Sequence[str] = ()) -> str:
    """One offline page of plotly figures, each a dict with `data` and `layout`.

    The page supplies fonts and colours for light and dark. Pass users' text in a figure through
    `reporting.plots.style.label`; `title` and `paragraphs` are plain text.
    """
    blocks = [*map(Text, paragraphs), *(Figure("", figure) for figure in figures)]
    return fill_page("figures.html", title, FIGURE_SCRIPTS, {}, blocks=blocks)
