import re
from dataclasses import replace

import numpy as np
import pytest

from perfluence.core import words
from perfluence.core.metric import TIME
from perfluence.core.types import INACTIVE
from perfluence.data.dataset import Dataset
from perfluence.formats.study import read_study
from perfluence.formats.study.options import read_options
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.page import render
from perfluence.spaces import solve
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Group, Space
from tests.reporting.samples import SPACE, analysis_of, every_configuration, rich_analysis, rich_page

SET_AND_READ = """(configurations) => configurations.map((settings) => {
  for (const [name, code] of settings) {
    const input = [...document.querySelectorAll("#what-if-controls [name]")].find((one) => one.name === name);
    input[input.type === "checkbox" ? "checked" : "value"] = code;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const part = (name) => document.getElementById(`what-if-${name}`);
  const texts = ["prediction", "interval", "details", "model", "command"].map((name) => [name, part(name).textContent]);
  return { value: Number(part("prediction").dataset.value), ...Object.fromEntries(texts) };
})"""


def outcomes(page, space, codes):
    page.locator("#what-if-prediction:not(:empty)").wait_for()
    settings = [
        [[name, code] for name, code in zip(space.names, row, strict=True) if code != INACTIVE]
        for row in codes.tolist()
    ]
    return page.evaluate(SET_AND_READ, settings)


def interval_of(outcome):
    return [
        float(number.replace(",", ""))
        for number in re.findall(r"([\d.,]+) \w+", outcome["interval"].partition(":")[2])
    ]


def test_the_panel_shows_the_full_models_predictions_for_the_selection(open_page):
    analysis, codes = rich_analysis(), every_configuration(SPACE)
    page = open_page(rich_page())
    for view in analysis.views:
        page.select_option("#metric", label=view.metric.name)
        page.select_option("#workload", label=view.workload)
        expected = view.learned.model.predict(codes)
        for shown, predicted, low, high in zip(outcomes(page, SPACE, codes), *expected, strict=True):
            size = words.readable_unit(predicted, view.metric.unit)[1]
            assert shown["value"] == pytest.approx(predicted, rel=1e-4)
            assert interval_of(shown) == pytest.approx([low / size, high / size], rel=6e-3)
            assert shown["prediction"].split()[1] == words.quantity(predicted, view.metric.unit).split()[1]
            assert "full model" in shown["model"]
            assert "Measured" in shown["details"]


def test_a_change_is_set_against_the_prediction_for_the_default(open_page):
    """crc does nothing, and the default was measured 20 % too high."""
    analysis = rich_analysis()
    view = analysis.views[0]
    unlucky = replace(view, baseline=view.baseline._replace(value=1.2 * view.baseline.value))
    codes = view.default.copy()
    codes[0, SPACE.index("crc")] = 1
    (shown,) = outcomes(open_page(render(replace(analysis, views=[unlucky]))), SPACE, codes)
    assert re.match(r"[+-]?0\.\d % against the prediction for the default", shown["details"])


def test_a_failure_is_no_prediction_and_a_zero_has_no_residue(open_page):
    def errors(row):
        return None if row["a"] and row["b"] and row["k"] == 4 else 10 * row["a"] * row["k"]

    analysis = analysis_of(errors, {"a": (0, 1), "b": (0, 1), "k": (1, 2, 3, 4)}, metric="errors", noise=0)
    shown = outcomes(open_page(render(analysis)), analysis.space, np.array([[0, 0, 0], [1, 1, 3]]))
    assert shown[0]["prediction"] == "0" and shown[1]["prediction"] == "Failed or timed out"


@pytest.mark.parametrize("offset", [1.0, -3.0], ids=["relative", "absolute"])
def test_in_a_space_too_big_to_list_the_page_gives_one_prediction(open_page, offset):
    space = Space((*(Option(f"s{n}") for n in range(12)), Option("size", Kind.NUMBER, tuple(range(1, 301)))))
    rng = np.random.default_rng(0)
    codes = np.column_stack([rng.integers(2, size=(90, 12)), rng.integers(300, size=90)]).astype(np.int32)
    truth = (
        np.exp(0.7 * codes[:, 0] + 0.4 * codes[:, 1] * codes[:, 2] + 0.5 * (codes[:, 12] > 150)) + offset - 1
    )
    analysis = analyse(Dataset.of(space, codes[:60], {TIME: truth[:60] + rng.normal(0, 0.01, 60)}))
    learned = analysis.views[0].learned
    shown, (expected, low, high) = outcomes(open_page(render(analysis)), space, codes), learned.predict(codes)
    assert learned.examples.positive == (offset > 0)
    assert [one["value"] for one in shown] == pytest.approx(expected, abs=1e-6)
    assert expected == pytest.approx(learned.model.predict(codes).predicted, abs=0.1)
    assert np.mean((low - 0.01 <= truth) & (truth <= high + 0.01)) > 0.85
    assert offset < 0 or interval_of(shown[-1]) == pytest.approx([low[-1], high[-1]], rel=0.01)
    assert all("compact copy of the full model" in one["model"] for one in shown)
    assert "Measured" in shown[0]["details"] and "Not measured" in shown[-1]["details"]


def test_invalid_choices_are_explained_in_the_users_words(open_page):
    page = open_page(rich_page())
    page.select_option("[name=codec]", label="lz4")
    assert page.locator("[name=window]").is_disabled()
    assert "only when codec == 'zstd'" in page.inner_text("#what-if-controls")
    page.check("[name=crc]")
    page.select_option("[name=threads]", label="8")
    assert page.inner_text("#what-if-prediction") == "Not a valid configuration"
    assert page.inner_text("#what-if-details") == "It breaks the rule: not (crc and threads > 4)"
    marked = page.locator("[aria-invalid=true]").evaluate_all("inputs => inputs.map((input) => input.name)")
    assert marked == ["crc", "threads"]
    page.get_by_role("button", name="Best measured").click()
    assert page.is_checked("[name=cache]") and page.inner_text("#what-if-prediction").endswith(" ms")


def test_a_feature_models_groups_are_menus_and_children_follow_their_parent(open_page):
    members = ("fast", "small")
    options = [Option("root", mandatory=True), Option("pack", parent="root"), Option("log", parent="root")]
    space = Space(
        (*options, *(Option(name, parent="pack") for name in members)), groups=(Group("pack", members),)
    )
    codes = every_configuration(space)
    page = open_page(render(analyse(Dataset.of(space, codes, {TIME: 1.0 + codes @ [0, 1, 0.5, 2, 4]}))))
    page.locator("input[name=log]").uncheck()
    page.locator("input[name=pack]").uncheck()
    assert page.locator("select[name=pack]").is_disabled()
    assert "Measured: 1 s" in page.inner_text("#what-if-details")
    page.locator("input[name=pack]").check()
    assert page.inner_text("#what-if-prediction") != "Not a valid configuration"
    page.locator("select[name=pack]").select_option(label="small")
    assert "Measured: 6 s" in page.inner_text("#what-if-details")
    assert page.locator("[name=root]").count() == 0


RANGES = """
constraints = ["heap <= cache", "cache != 777MB"]
[options]
rate = { min = 1e-6, max = 1.0, log = true }
cache = { min = "16MB", max = "8GB", log = true, default = "1GB" }
limit = { min = 1, max = 9223372036854775807, special = ["auto"] }
heap = ["128MB", "16MB"]
[run]
command = ["tool", "{rate}", "{cache}", "{limit}", "{heap}"]
"""


def test_the_panel_takes_any_value_of_a_range(open_page, tmp_path):
    (tmp_path / "study.toml").write_text(RANGES, encoding="utf-8")
    study = read_study(tmp_path / "study.toml")
    space = study.space
    codes = solve.random_pool(space, 30, np.random.default_rng(0))
    times = 1.0 + (space["rate"].numbers[codes[:, 0]] >= 0.002)
    analysis = analyse(Dataset.of(space, codes, {TIME: times}), study=study)
    explanation, page = analysis.views[0].learned.explanation, open_page(render(analysis))
    threshold = float(explanation.terms[0].condition.describe(space).split()[-1])
    page.select_option("[name=heap]", label="128MB")
    for rate in (threshold * 0.9999, threshold * 1.0001):
        typed = {"rate": f"{rate:.4e}", "cache": "1.5gb", "limit": str(2**63 - 2)}
        for name, text in typed.items():
            page.fill(f"[name={name}]", text)
        assert (
            page.inner_text("#what-if-command")
            == f"tool {float(typed['rate']):.12f}".rstrip("0") + f" 1536MB {2**63 - 2} 128MB"
        )
        assert float(page.get_attribute("#what-if-prediction", "data-value")) == pytest.approx(
            1 + (rate > threshold), rel=1e-3
        )
    for text, said in [
        ("127MB", "It breaks the rule: heap <= cache"),
        ("777MB", "It breaks the rule: cache != 777MB"),
        ("9GB", "cache takes 16MB to 8GB."),
        ("300", "cache takes 16MB to 8GB."),
    ]:
        page.fill("[name=cache]", text)
        assert page.inner_text("#what-if-details") == said
    page.get_by_label("cache", exact=True).and_(page.locator("[type=range]")).press("End")
    page.fill("[name=limit]", "auto")
    assert page.inner_text("#what-if-command").endswith(" 8GB auto 128MB")


def test_the_interval_of_a_number_between_known_ones_holds(open_page):
    space = read_options({"buffer": {"min": 1, "max": 100_000}})
    codes = solve.random_pool(space, 25, np.random.default_rng(0))
    page = open_page(
        render(analyse(Dataset.of(space, codes, {TIME: 1 + space["buffer"].numbers[codes[:, 0]] / 2e4})))
    )
    for number in (20_123, 50_201, 70_399):
        page.fill("[name=buffer]", str(number))
        low, high = interval_of({"interval": page.inner_text("#what-if-interval")})
        assert low - 0.005 <= 1 + number / 2e4 <= high + 0.005 < low + 0.2
