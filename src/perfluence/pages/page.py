"""The shell of every HTML page: one file with its styles, scripts and data inside, that asks for nothing."""

import base64
import gzip
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib import resources, util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perfluence._version import __version__
from perfluence.core.errors import MissingExtraError
from perfluence.core.plain_json import json_text
from perfluence.core.types import Json
from perfluence.formats.csv_writer import csv_text
from perfluence.pages.blocks import Figure, Table, Text

if TYPE_CHECKING:
    import jinja2

_STYLES = ("theme.css", "layout.css", "blocks.css", "what-if.css")
FIGURE_SCRIPTS = ("unpack.js", "theme.js", "save.js", "figure-style.js", "figures.js")
# Within a tenth of the smallest size, in a third of the time.
_GZIP_LEVEL = 4
# Where plotly.js starts all its types of chart: `.register([a(),b(),...])`.
_ALL_MODULES = re.compile(r"\.register\(\[((?:[\w$]+\(\),){20,}[\w$]+\(\))\]\)")


def fill_page(template: str, title: str, scripts: Sequence[str], data: Json, **context: Any) -> str:
    """A template as a page that runs `scripts`, which read `data`. No other script is allowed to run."""
    attachments = Attachments()
    body = _templates().get_template(template).render(**context, title=title, attachments=attachments)
    data = {**data, **attachments.to_json()}
    script = "\n".join(map(static_text, scripts))
    library, licence, library_hash = _plotting_library()
    policy = (
        f"default-src 'none'; script-src '{_hash(script)}' '{library_hash}'; style-src 'unsafe-inline'; "
        "img-src data: blob:; base-uri 'none'; form-action 'none'"
    )
    page = _templates().get_template("page.html")
    return page.render(
        title=title,
        body=body,
        policy=policy,
        style="\n".join(map(static_text, _STYLES)),
        script=script,
        data=_pack(json_text(data, compact=True)),
        library=library,
        licence=licence,
        perfluence_version=__version__,
    )


def static_text(name: str) -> str:
    return (resources.files(__package__) / "static" / name).read_text("utf-8")


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@cache
def _plotting_library() -> tuple[str, str, str]:
    """plotly.js packed, its copyright notice and its hash. The Python package is slow to import, so it is not."""
    package = util.find_spec("plotly")
    if package is None or package.origin is None:
        raise MissingExtraError("figures need the package plotly", remedy="Run: pip install plotly")
    source = (Path(package.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")
    notice = source[: source.find("*/")].replace("/*", "").replace("*", "")
    source = _with_modules_deferred(source)
    return _pack(source), " ".join(notice.split()), _hash(source)


def _with_modules_deferred(source: str) -> str:
    """Starting maps and 3D takes most of the library's time, so figures.js starts only what it needs.

    A release that is built another way stays as it is, which is slower but as right.
    """
    deferred, places = _ALL_MODULES.subn(
        lambda found: f".deferredModules=[{found[1].replace('()', '')}]", source
    )
    return deferred if places == 1 else source


def _hash(script: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _pack(text: str) -> str:
    """Less than half the size, and no text of the user's can end the element that holds it."""
    return base64.b64encode(gzip.compress(text.encode(), _GZIP_LEVEL, mtime=0)).decode()


class Attachments:
    def __init__(self) -> None:
        self._plots: list[Json] = []
        self._files: list[str] = []

    def add_figure(self, figure: Figure) -> int:
        self._plots.append(figure.plot)
        return len(self._plots) - 1

    def add_table(self, table: Table) -> int:
        header, columns = zip(*table.saved, strict=True)
        self._files.append(csv_text(header, zip(*columns, strict=True)))
        return len(self._files) - 1

    def to_json(self) -> Json:
        return {"figures": self._plots, "tables": self._files}


def figure_page(title: str, figures: Sequence[Json], paragraphs: Sequence[str] = ()) -> str:
    """One offline page of plotly figures, each a dict with `data` and `layout`.

    The page supplies fonts and colours for light and dark. Pass users' text in a figure through
    `reporting.plots.style.label`; `title` and `paragraphs` are plain text.
    """
    blocks = [*map(Text, paragraphs), *(Figure("", figure) for figure in figures)]
    return fill_page("figures.html", title, FIGURE_SCRIPTS, {}, blocks=blocks)
