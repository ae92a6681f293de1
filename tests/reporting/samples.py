"""Data with a planted truth, and ways to read a page without a browser."""

import base64
import gzip
import itertools
import json
import re
from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas

from perfluence.core.metric import TIME, Metric
from perfluence.data.dataset import Dataset
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.api import report
from perfluence.reporting.page import render
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Constraint, Space

SIZE = Metric("size", "B")
SPACE = Space(
    (
        Option("cache"),
        Option("crc"),
        Option("codec", Kind.CHOICE, ("none", "lz4", "zstd"), "lz4", default_stated=True),
        Option("threads", Kind.NUMBER, (1, 2, 4, 8)),
        Option("window", Kind.NUMBER, (16, 24), when=parse_expression("codec == 'zstd'")),
    ),
    (Constraint(parse_expression("not (crc and threads > 4)"), "not (crc and threads > 4)", "line 3"),),
)


def every_configuration(space):
    codes = np.array(list(itertools.product(*(range(len(o.values)) for o in space.options))), np.int32)
    codes = np.unique(space.deactivate(codes), axis=0)
    return codes[space.valid(codes)]


def true_time(values, version="2.0", workload="small"):
    time = 0.05 * (0.6 if values["cache"] else 1) * (2 if values["codec"] == "zstd" else 1)
    time *= 0.8 if values["threads"] >= 4 else 1
    time *= 1.3 if values["codec"] == "none" else 1
    if version == "2.0" and values["codec"] == "zstd":
        time *= 1.25
    return time * (40 if workload == "large" else 1)


def true_size(values):
    return {"none": 9e6, "lz4": 5e6, "zstd": 3e6}[values["codec"]]


def planted(versions=(), workloads=(), repeat=3, noise=0.005, time=true_time):
    """Every configuration of SPACE."""
    rng, codes = np.random.default_rng(1), every_configuration(SPACE)
    places = itertools.product(range(len(codes)), range(len(versions) or 1), range(len(workloads) or 1))
    row, version, workload = np.repeat(list(places), repeat, axis=0).T
    values = SPACE.decode(codes[row])
    labels = [
        (versions[v] if versions else "1.0", workloads[w] if workloads else "")
        for v, w in zip(version, workload, strict=True)
    ]
    times = np.array([time(one, *label) for one, label in zip(values, labels, strict=True)])
    return Dataset.of(
        SPACE,
        codes[row],
        {TIME: times * rng.lognormal(0, noise, len(row)), SIZE: np.array([true_size(one) for one in values])},
        versions=versions,
        version=version,
        workloads=workloads,
        workload=workload,
    )


def analysis_of(time, options, *, metric="time", noise=0.001, repeat=3, **labels):
    """Of a table with every combination. `time` takes a row, and gives None for a failure."""
    names, rng = {**options, **labels}, np.random.default_rng(0)
    rows = [dict(zip(names, values, strict=True)) for values in itertools.product(*names.values())] * repeat
    values = np.array([time(row) for row in rows], float) * rng.lognormal(0, noise, len(rows))
    frame = pandas.DataFrame(rows).assign(
        **{metric: values}, status=np.where(np.isnan(values), "failed", "ok")
    )
    return report(frame, options=list(options)).analysis


@cache
def rich_analysis():
    """Two metrics, three versions and two workloads; zstd gets 25 % slower in 2.0."""
    return analyse(planted(("1.0", "1.10", "2.0"), ("small", "large")))


@cache
def rich_page():
    return render(rich_analysis())


def carried(html, name="page-data"):
    text = gzip.decompress(base64.b64decode(re.search(rf'id="{name}">([^<]*)<', html)[1]))
    return json.loads(text)


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.pieces, self._is_code = [], [], False

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._is_code = tag in ("script", "style")

    def handle_data(self, text):
        if not self._is_code:
            self.pieces.append(text)


def tags_of(html):
    reader = _Reader()
    reader.feed(html)
    return reader.tags


def text_of(html):
    reader = _Reader()
    reader.feed(html)
    return " ".join(" ".join(reader.pieces).split())
