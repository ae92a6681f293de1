"""The page of `sample --plot`."""

import numpy as np
import pytest
from scipy import stats

from perfluence.sampling import figures, plain
from perfluence.sampling.api import sample
from tests.spaces.solve.spaces import make_space, switches


def traces(result):
    *texts, figure = figures._blocks(result, None)
    return texts, {each["name"]: dict(zip(each["x"], each["y"], strict=True)) for each in figure.plot["data"]}


@pytest.mark.parametrize(("options", "tolerance"), [(6, 1e-3), (40, 1.4)])
def test_the_population_of_free_switches_is_binomial(options, tolerance):
    shares = traces(sample(make_space(switches(options)), strategy="option-wise"))[1]
    at = np.array(list(shares["population"]))
    expected = 100 * stats.binom.pmf(at, options, 0.5)
    assert list(shares["population"].values()) == pytest.approx(expected, abs=tolerance)
    own = {distance: share for distance, share in shares["option-wise"].items() if share}
    assert own == pytest.approx({0: 100 / (options + 1), 1: 100 * options / (options + 1)}, abs=1e-3)


def test_a_space_that_cannot_be_counted_gets_the_sample_alone(monkeypatch):
    result = sample(make_space(switches(6)), strategy="option-wise")
    monkeypatch.setattr(plain, "population", lambda *_: None)
    texts, shares = traces(result)
    assert list(shares) == ["option-wise"]
    assert "could not be counted" in texts[-1].text


def test_the_page_is_written_and_replaces_nothing(cli, tmp_path):
    (tmp_path / "s.toml").write_text("[options]\na = [false, true]\nb = [false, true]\n")
    assert cli("sample", "s.toml", "-n", 2, "--plot", "p.html", "--json").json["plot"] == "p.html"
    assert "The population of 4 selects 0 to 2 options" in (tmp_path / "p.html").read_text()
    assert "would replace an input" in cli("sample", "s.toml", "--plot", "s.toml").err
    assert "the same file" in cli("sample", "s.toml", "--plot", "x", "-o", "x").err
