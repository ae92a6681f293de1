"""The report in a browser. `open_page` fails a test on any console error, dialog or request."""

import csv
import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from perfluence.core.metric import TIME, Metric
from perfluence.data.dataset import Dataset
from perfluence.pages import style
from perfluence.pages.blocks import Figure, Text
from perfluence.pages.heatmap import change_heatmap
from perfluence.pages.page import block_page
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.page import embedded, render
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space
from tests.reporting.samples import every_configuration, rich_analysis, rich_page, tags_of

# Pixels: the whole page is on the screen, so that every figure is drawn.
TALL = 16000
# The figures in which a level label along the axis touches the next one.
OVERPRINTED = """[...document.querySelectorAll(".plot")].flatMap((plot) => {
  const isLevel = (text) => text.textContent && !/rotate.[^0]/.test(text.getAttribute("transform"));
  const boxes = [...plot.querySelectorAll(".xtick text")].filter(isLevel).map((text) => text.getBoundingClientRect());
  boxes.sort((one, other) => one.left - other.left);
  return boxes.some((box, at) => at && box.left < boxes[at - 1].right) ? [plot.ariaLabel] : [];
})"""


def wait_for_figures(page):
    plots = page.locator(".plot:visible")
    for plot in plots.all():
        plot.locator("svg").first.wait_for()
    return plots.count()


def test_every_figure_draws_and_fits_a_phone_in_the_dark(open_page):
    page = open_page(rich_page(), width=360, height=TALL, color_scheme="dark")
    assert wait_for_figures(page) >= 8
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 29)"
    assert page.evaluate(OVERPRINTED) == []
    overflows = "(all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.ariaLabel)"
    assert (
        page.locator(".stacked").count() and page.locator(".scroller:visible").evaluate_all(overflows) == []
    )


def test_on_a_phone_a_row_keeps_its_whole_label_and_value_and_a_cell_can_be_read(open_page):
    label = " and ".join(f"a_rather_long_option_{number} is off" for number in range(4))
    bars = [{"type": "bar", "orientation": "h", "x": [5], "y": [0]}, {"yaxis": "y2", "x": [], "y": []}]
    values = {**style.row_axis(["+5 % (4 to 6)"]), "overlaying": "y", "side": "right"}
    cells = change_heatmap(np.array([[0.1, 0.2], [0.3, np.nan]]), ["a < b", "c"], ["1 → 2", "2 → 3"], TIME)
    blocks = [Figure("Cells", cells), Figure("Bars", style.row_figure(bars, [label], yaxis2=values))]
    page = open_page(block_page("Title", blocks), width=360, height=1200)
    wait_for_figures(page)
    drawn = page.locator(".plot").last.locator(".ytick").text_content()
    assert drawn.replace(" ", "") == f"{label}+5 % (4 to 6)".replace(" ", "")
    read = []
    for key in ("ArrowDown", "ArrowRight", "ArrowDown", "ArrowDown"):
        page.locator(".cells").press(key)
        read.append(page.inner_text(".readout"))
    assert read == ["a < b · 1 → 2 · +10 %", "a < b · 2 → 3 · +20 %", "No value here", "No value here"]
    box = page.locator(".cells .nsewdrag").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 4, box["y"] + box["height"] * 3 / 4)
    assert page.inner_text(".readout") == "c · 1 → 2 · +30 %"


def test_the_address_keeps_the_view_and_a_selector_leaves_the_page_where_it_is(open_page):
    def arrives_at(metric, workload, section):
        page.locator("#best .panel:visible", has_text=f"{metric} · {workload}").wait_for()
        page.locator("nav [aria-current]", has_text=section).wait_for()
        assert page.locator(".selectors option:checked").all_text_contents() == [metric, workload]

    page = open_page(rich_page())
    page.locator("#what-if-prediction:not(:empty)").wait_for()
    page.locator("nav a", has_text="Versions").click()
    before = page.evaluate("document.getElementById('versions').getBoundingClientRect().top")
    page.evaluate("document.getElementById('workload').focus()")
    assert page.evaluate("document.getElementById('versions').getBoundingClientRect().top") == before < 100
    page.select_option("#workload", label="large")
    page.locator("nav a", has_text="Workloads").click()
    assert page.evaluate("location.hash") == "#workloads?metric=time&workload=large"
    page.reload()
    arrives_at("time", "large", "Workloads")
    page.evaluate("history.back()")
    arrives_at("time", "large", "Versions")
    page.evaluate("history.back()")
    arrives_at("time", "small", "Versions")
    page.evaluate("location.hash = '#best?metric=size&workload=large'")
    arrives_at("size", "large", "Best configurations")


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


def test_figures_far_below_wait_and_others_save_as_svg_and_tables_as_csv(open_page, tab):
    page = open_page(rich_page())
    page.locator("#effects figure:visible").first.scroll_into_view_if_needed()
    page.locator("#effects .plot svg").first.wait_for()
    assert page.locator("#reliability .plot svg").count() == 0
    name, svg = tab.saved("Save SVG: Each option from end to end")
    assert name == "each-option-from-end-to-end-time-small.svg"
    assert "codec from" in "".join(ElementTree.fromstring(svg).itertext())
    name, text = tab.saved("Save CSV: Measured, best first")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert name == "measured-best-first-time-small.csv" and len(rows) == 56
    assert float(rows[0]["time (s)"]) == pytest.approx(0.05 * 0.6 * 0.8, rel=0.02)


def test_the_answer_and_the_tables_need_no_script(open_page):
    page = open_page(rich_page(), scripts=False)
    assert "largest effect on time" in page.inner_text(
        "#answer"
    ) and "largest effect on size" in page.inner_text("#answer")
    assert "time · large" in page.inner_text("#best") and "codec\tcache" in page.inner_text("#best")
    assert page.locator("button:visible, select:visible, .plot:visible").count() == 0


def test_users_text_stays_text(open_page, tab):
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
        for row in csv.reader(io.StringIO(tab.saved("Save CSV: Measured, best first")[1]))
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
    page = open_page(block_page("A <b> title", [Text("Some <i> words"), Figure("", figure)]))
    assert wait_for_figures(page) == 1
    assert page.locator(".plot .scatterlayer .point").count() == 2
    assert page.locator(".plot .barlayer .point").count() > 0
    assert page.inner_text("h1") == "A <b> title" and "Some <i> words" in page.inner_text("main")
