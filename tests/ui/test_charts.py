import numpy as np
import pytest

from tdtui.experiments.curves import Curve, Plot
from tdtui.experiments.results import START_ERROR, Result
from tdtui.rendering.axes import Axis, create_y_axis
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.chart import draw_chart
from tdtui.rendering.lines import draw_line, rasterize_line
from tdtui.rendering.sparkline import SparklineView, draw_sparkline
from tdtui.rendering.theme import COLORS_16, NO_COLOR, TRUE_COLOR, Theme
from tdtui.ui.tool_screens import compare_view


def render_graph(values):
    canvas = Canvas(30, 6, Theme())
    draw_sparkline(canvas, SparklineView("TD error", "", np.array(values, float), True))
    return canvas.text.splitlines()


def test_an_outlier_is_clipped_and_marked():
    lines = render_graph([1, -1, 2, -100, 1, -2])
    assert lines[1][1:6].strip() == "2"
    assert lines[4][1:6].strip() == "-2"
    assert lines[4].count("▼") == 1
    assert "latest -2" in lines[0]


def test_an_empty_graph_shows_its_placeholder():
    assert "No data yet." in render_graph([])[1]


def test_an_arrow_marks_the_latest_bar():
    lines = render_graph([0, 0, 1])
    assert lines[-1].index("↑") == lines[1].index("█")


@pytest.mark.parametrize(
    ("values", "expected"), [([0, 1, 2, 3], " ▞\n▞ "), ([0, 0, 3, 3], " ▛\n▟ ")]
)
def test_a_line_is_connected_at_quadrant_resolution(values, expected):
    canvas = Canvas(2, 2, Theme())
    draw_line(canvas, rasterize_line(np.array(values, float), Axis(0, 3, 2)), "text")
    assert canvas.text == expected


def test_the_y_axis_covers_its_range_with_at_least_two_ticks():
    rng = np.random.default_rng(0)
    for _ in range(500):
        low, high = np.sort(rng.normal(size=2)) * 10.0 ** rng.integers(-6, 7)
        row_count = int(rng.integers(2, 40))
        axis, ticks = create_y_axis(low, high, row_count)
        assert 0 <= axis.to_row(high) <= axis.to_row(low) < row_count
        assert len({axis.to_row(tick) for tick in ticks}) == len(ticks) >= 2


@pytest.mark.parametrize("size", [(22, 4), (24, 6), (60, 7)])
def test_a_line_graph_labels_both_axes(size):
    canvas, x = Canvas(*size, Theme()), np.arange(1.0, 93)
    draw_sparkline(canvas, SparklineView("Returns", "", x / 92, x=x, x_label="episode"))
    assert canvas.text.count("┤") >= 2
    assert {"0", "episode", "100"} <= set(canvas.text.splitlines()[-1].strip("╰╯").split())


def render_chart(theme, means, spread):
    x = np.arange(1.0, 101)
    curves = [Curve("curve", x, np.full(100, mean), np.full(100, spread), 4) for mean in means]
    canvas = Canvas(60, 14, theme)
    draw_chart(canvas, Plot("episode", "return", curves, {"low": 0, "high": 10}))
    return canvas


def test_the_band_covers_the_mean_plus_and_minus_the_spread():
    theme = Theme(TRUE_COLOR)
    canvas = render_chart(theme, [5.0], 2.0)
    lines = canvas.text.splitlines()
    zero_row = next(y for y, line in enumerate(lines) if " 0┤" in line)
    background = theme.get_style("text").bgcolor
    shaded = [zero_row - y for y, row in enumerate(canvas.styles) if row[30].bgcolor != background]
    assert {4, 5, 6} <= set(shaded) <= {3, 4, 5, 6, 7}
    assert lines[-1].split() == ["episode", "0", "20", "40", "60", "80", "100"]


def test_compare_screen_shades_two_standard_errors(monkeypatch):
    plots, x = [], np.arange(3.0)
    plot = Plot("episode", "return", [Curve("SARSA", x, x, np.full(3, 30.0), 100)], {})
    monkeypatch.setattr(compare_view, "create_plot", lambda *_: plot)
    monkeypatch.setattr(compare_view, "draw_chart", lambda _, plot: plots.append(plot))
    model = compare_view.ComparisonModel(None, START_ERROR, "", [Result(None, seeds=100)])
    compare_view.draw_comparison(canvas := Canvas(80, 20, Theme()), model)
    assert plots[0].curves[0].band.tolist() == [6, 6, 6]
    assert "two standard errors" in canvas.text


@pytest.mark.parametrize(
    "theme", [Theme(COLORS_16), Theme(NO_COLOR), Theme(NO_COLOR, is_ascii=True)]
)
def test_coincident_curves_each_end_in_a_letter(theme):
    text = render_chart(theme, [5.0] * 3, 1.0).text
    assert set("ABC") <= {character for line in text.splitlines()[1:] for character in line[-2:]}
    assert text.isascii() == theme.is_ascii
    assert "?" not in text


def test_a_line_graph_draws_diverged_values():
    canvas, values = Canvas(40, 6, Theme()), np.array([1, -1.7e308, 1.7e308, np.inf, np.nan])
    draw_sparkline(canvas, SparklineView("Error", "", values, x=np.arange(5.0), x_label="step"))
    assert canvas.text.count("┤") == 4
