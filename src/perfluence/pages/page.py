"""The shell of every HTML page: one file with its styles, scripts and data inside, that makes no requests."""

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
from perfluence.pages.blocks import Block, Figure, Table

if TYPE_CHECKING:
    import jinja2

# Every page has the same styles, those of the report's what-if panel included.
_STYLES = ("theme.css", "layout.css", "blocks.css", "what-if.css")
_FIGURE_SCRIPTS = (
    "unpack.js",
    "theme.js",
    "save.js",
    "figure-style.js",
    "figures.js",
    "heatmap.js",
    "tables.js",
)
# Within a tenth of the smallest size, in a third of the time.
_GZIP_LEVEL = 4
# Where plotly.js starts all its types of chart: `.register([a(),b(),...])`.
_ALL_MODULES = re.compile(r"\.register\(\[((?:[\w$]+\(\),){20,}[\w$]+\(\))\]\)")


def block_page(title: str, blocks: Sequence[Block]) -> str:
    return fill_page(__package__, "figures.html", title, (), {}, blocks=blocks)


def fill_page(
    package: str, template: str, title: str, scripts: Sequence[str], data: Json, **context: Any
) -> str:
    """A page from `package`'s templates/ and static/ folders. Its scripts read `data`, and no other may run."""
    attachments, templates = _Attachments(), _templates(package)
    body = templates.get_template(template).render(**context, title=title, attachments=attachments)
    data = {**data, "figures": attachments.plots, "tables": attachments.files}
    script = "\n".join([*static_texts(__package__, _FIGURE_SCRIPTS), *static_texts(package, scripts)])
    library, licence, library_hash = _plotting_library()
    policy = (
        f"default-src 'none'; script-src '{_hash(script)}' '{library_hash}'; style-src 'unsafe-inline'; "
        "img-src data: blob:; base-uri 'none'; form-action 'none'"
    )
    return templates.get_template("page.html").render(
        title=title,
        body=body,
        policy=policy,
        style="\n".join(static_texts(__package__, _STYLES)),
        script=script,
        data=_pack(json_text(data, compact=True)),
        library=library,
        licence=licence,
        perfluence_version=__version__,
    )


def load_libraries(package: str) -> None:
    """Do now the part of `fill_page` that is the same for every page."""
    _plotting_library()
    for name in _templates(package).list_templates():
        _templates(package).get_template(name)


def static_texts(package: str, names: Sequence[str]) -> list[str]:
    return [(resources.files(package) / "static" / name).read_text("utf-8") for name in names]


@cache
def _templates(package: str) -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@cache
def _plotting_library() -> tuple[str, str, str]:
    """plotly.js packed, its copyright notice and its hash. Importing plotly is slow, so only its file is read."""
    package = util.find_spec("plotly")
    if package is None or package.origin is None:
        raise MissingExtraError("figures need the package plotly", remedy="Run: pip install plotly")
    source = (Path(package.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")
    notice = source[: source.find("*/")].replace("/*", "").replace("*", "")
    source = _with_modules_deferred(source)
    return _pack(source), " ".join(notice.split()), _hash(source)


def _with_modules_deferred(source: str) -> str:
    """Starting maps and 3D takes most of the library's time, so figures.js starts only what it needs.

    A release of plotly.js that does not match the pattern is left unchanged: it works, but starts more slowly.
    """
    deferred, places = _ALL_MODULES.subn(
        lambda found: f".deferredModules=[{found[1].replace('()', '')}]", source
    )
    return deferred if places == 1 else source


def _hash(script: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _pack(text: str) -> str:
    """Gzip in base64: less than half the size, and no text of the user's can end the element that holds it."""
    return base64.b64encode(gzip.compress(text.encode(), _GZIP_LEVEL, mtime=0)).decode()


class _Attachments:
    """The figures and CSV files of a page, numbered as its template meets them."""

    def __init__(self) -> None:
        self.plots: list[Json] = []
        self.files: list[str] = []

    def add_figure(self, figure: Figure) -> int:
        self.plots.append(figure.plot)
        return len(self.plots) - 1

    def add_table(self, table: Table) -> int:
        header, columns = zip(*table.saved, strict=True)
        self.files.append(csv_text(header, zip(*columns, strict=True)))
        return len(self.files) - 1
