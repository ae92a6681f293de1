import copy
import json
from pathlib import Path

import numpy as np
import pytest

from perfluence.core.errors import InputError
from perfluence.learning.model_file import FORMAT, load_model, model_from_stored

# Written by the first release. It must go on predicting what it did then, so never write it again.
FORMAT_1 = Path(__file__).with_name("model-format-1.json")
DOCUMENT = json.loads(FORMAT_1.read_text())


def test_format_1_predicts_as_it_did_when_written():
    model = load_model(FORMAT_1)
    codes = model.space.encode([{"a": 1, "b": 0, "c": 1, "codec": "zstd", "level": 4}])
    assert np.ravel(model.predict(codes)) == pytest.approx([14.9981271, 11.2943016, 19.916576], rel=1e-6)


def test_a_future_format_is_refused_with_both_numbers():
    with pytest.raises(InputError, match=f"format {FORMAT + 1}.*format {FORMAT}"):
        model_from_stored({**DOCUMENT, "format": FORMAT + 1})


@pytest.mark.parametrize(
    "content",
    [b"", b"a,b\n1,2\n", b"[1]", b"{}", FORMAT_1.read_bytes()[:500], b"\x80\x04\x00K\x01."],
    ids=range(6),
)
def test_other_files_are_refused_by_name(cli, tmp_path, content):
    (tmp_path / "m.json").write_bytes(content)
    outcome = cli("best", "m.json")
    assert (outcome.code, outcome.out) == (2, "")
    assert "m.json" in outcome.err


def places(node, path=()):
    """Every key, and the first item of every list."""
    items = node.items() if isinstance(node, dict) else enumerate(node[:1]) if isinstance(node, list) else ()
    for key, child in items:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize("junk", [None, "x", [], -7, float("nan")], ids=str)
def test_damage_anywhere_is_refused_or_harmless(junk):
    refused = 0
    for *parents, last in places(DOCUMENT):
        document = node = copy.deepcopy(DOCUMENT)
        for key in parents:
            node = node[key]
        node[last] = junk
        try:
            model = model_from_stored(document)
        except InputError:
            refused += 1
        else:
            assert np.isfinite(model.predict(model.examples.codes)).all()
    assert refused > 50


def test_a_tree_with_a_loop_is_refused():
    document = copy.deepcopy(DOCUMENT)
    document["predictor"]["members"][-1]["predictor"]["children"][0] = [0, 0]
    with pytest.raises(InputError, match="damaged"):
        model_from_stored(document)


@pytest.mark.parametrize(
    ("options", "cause"), [(["nope"], "there is no option 'nope'"), ([], "tuple index out of range")]
)
def test_a_damaged_factor_is_refused(options, cause):
    document = copy.deepcopy(DOCUMENT)
    document["predictor"]["members"][0]["predictor"]["factors"][0]["options"] = options
    with pytest.raises(InputError, match=rf"the model is damaged \({cause}\)"):
        model_from_stored(document)
