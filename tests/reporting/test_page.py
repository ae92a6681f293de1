"""The report in a browser. `open_page` fails a test on any console error, dialog or request."""

import csv
import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from perfluence.core.metric import Metric
from perfluence.data.dataset import Dataset
from perfluence.pages.page import figure_page
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.page import embedded, render
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space
from tests.reporting.samples import every_configuration, rich_analysis, rich_page, tags_of

# Pixels: the whole page is on the screen, so that every figure is drawn.
TALL = 14000


def wait_for_figures(page):
    plots = page.locator(".plot:visible")
    for plot in plots.all():
        plot.locator("svg").first.wait_for()
    return plots.count()


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name, exact=True).click()
    return download.value.suggested_filename, download.value.path().read_text("utf-8-sig")


def test_every_figure_draws_and_fits_a_phone_in_the_dark(open_page):
    page = open_page(rich_page(), width=360, height=TALL, color_scheme="dark")
    assert wait_for_figures(page) >= 8
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 29)"


def test_the_keyboard_selects_a_metric_a_workload_a_theme_and_a_section(open_page):
    page = open_page(rich_page())
    assert "effect on time" in page.inner_text("#answer") and " ms" in page.inner_text("#answer")
    page.locator("#workload").press("ArrowDown")
    assert "the default (2 s)" in page.inner_text("#answer")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowDown")
    assert "codec has the largest effect on size" in page.inner_text("#answer")
    assert "3 MB" in page.inner_text("#best")
    page.locator("#theme").press("Enter")
    page.locator("nav a", has_text="Effects").press("Enter")
    assert page.evaluate("document.activeElement.id") == "effects"
    page.locator('#effects .main-svg[style*="rgb(18, 22, 29)"]').first.wait_for()


def test_figures_far_below_wait_and_others_save_as_svg_and_tables_as_csv(open_page):
    page = open_page(rich_page())
    page.locator("#effects figure:visible").first.scroll_into_view_if_needed()
    page.locator("#effects .plot svg").first.wait_for()
    assert page.locator("#reliability .plot svg").count() == 0
    name, svg = saved(page, "Save SVG: Each option from end to end")
    assert name == "each-option-from-end-to-end.svg"
    assert "codec from" in "".join(ElementTree.fromstring(svg).itertext())
    name, text = saved(page, "Save CSV: Measured, best first")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert name == "measured-best-first.csv" and len(rows) == 56
    assert float(rows[0]["time (s)"]) == pytest.approx(0.05 * 0.6 * 0.8, rel=0.02)


def test_the_answer_and_the_tables_need_no_script(open_page):
    page = open_page(rich_page(), scripts=False)
    assert "largest effect on time" in page.inner_text(
        "#answer"
    ) and "largest effect on size" in page.inner_text("#answer")
    assert "time · large" in page.inner_text("#best") and "codec\tcache" in page.inner_text("#best")
    assert page.locator("button:visible, select:visible, .plot:visible").count() == 0


def test_users_text_stays_text(open_page):
    script, markup, formula = "</script><script>alert(1)</script>", '<a href="x">b</a><br>%{x}', "=1+1"
    space = Space(
        (
            Option(formula),
            Option(markup, Kind.CHOICE, ("plain", script)),
            Option("<i>n", Kind.NUMBER, (1, 2, 3)),
        )
    )
    codes = np.tile(every_configuration(space), (6, 1))
    version, workload = np.repeat([0, 1], 36), np.tile(np.repeat([0, 1, 2], 12), 2)
    values = (1 + codes[:, 0]) * (1 + 2 * codes[:, 1]) * (1 + version * codes[:, 1] * workload)
    values = values * np.random.default_rng(0).lognormal(0, 0.001, len(codes))
    metrics = {Metric("<b>m", "<u>"): values, Metric("<s>m"): 9 - codes[:, 2] - values / 9}
    labels = {"versions": ["<em>1", "<em>2"], "workloads": ["<sub>a", "<sub>b", "<!--"]}
    data = Dataset.of(space, codes, metrics, version=version, workload=workload, **labels)
    html = render(analyse(replace(data, source=script, notes=(script,))))
    assert [tag for tag, _ in tags_of(html)].count("script") == 3
    assert not {"b", "i", "u", "s", "em", "sub", "br"} & {tag for tag, _ in tags_of(html)}
    page = open_page(html, width=1400, height=TALL)
    wait_for_figures(page)
    drawn = "".join(page.locator(".plot").all_text_contents())
    assert all(
        text in drawn for text in ("<b>m", "<s>m", "<u>", "<i>n", "<em>2", "<sub>a", "<br>%{x}", "</script>")
    )
    assert page.locator(".plot a").count() == 0
    assert script in page.inner_text("#answer")
    cells = [
        cell
        for row in csv.reader(io.StringIO(saved(page, "Save CSV: Measured, best first")[1]))
        for cell in row
    ]
    assert any(cell.startswith("'=1+1") for cell in cells) and not any(cell.startswith("=") for cell in cells)


def test_the_policy_allows_no_source_outside_the_file():
    tags = tags_of(rich_page())
    policy = next(one["content"] for tag, one in tags if one.get("http-equiv") == "Content-Security-Policy")
    assert (
        policy.startswith("default-src 'none'; script-src 'sha256-")
        and "http" not in policy
        and "eval" not in policy
    )
    assert all(
        one[key].startswith(("#", "data:")) for _, one in tags for key in ("src", "href") if key in one
    )


def test_the_report_works_inside_a_notebooks_frame(open_page):
    page = open_page(f"<h1>Notebook</h1>{embedded(rich_analysis())}")
    frame = page.frame_locator("iframe")
    frame.locator("nav a", has_text="What if").click()
    frame.locator("#what-if-prediction:not(:empty)").wait_for()
    frame.locator("nav a", has_text="Effects").click()
    frame.locator("#effects .plot svg").first.wait_for()
    assert page.locator("h1").all_inner_texts() == ["Notebook"]


def test_a_page_of_figures_takes_arrays_with_gaps_and_any_type_of_chart(open_page):
    figure = {"data": [{"y": np.array([1.0, np.nan, 3.0]), "mode": "markers"}], "layout": {}}
    figure["data"].append({"type": "histogram", "x": [0, 1, 1]})
    page = open_page(figure_page("A <b> title", [figure], ["Some <i> words"]))
    assert wait_for_figures(page) == 1
    assert page.locator(".plot .scatterlayer .point").count() == 2
    assert page.locator(".plot .barlayer .point").count() > 0
    assert page.inner_text("h1") == "A <b> title" and "Some <i> words" in page.inner_text("main")
