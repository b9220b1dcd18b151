"""The graph pane: bars around a zero line, or a line chart."""

import math
from typing import NamedTuple

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.formatting import format_number
from tdtui.rendering.axes import MAX_MAGNITUDE, Axis, create_y_axis, draw_y_axis, format_tick
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.lines import draw_line, rasterize_line, resample_series
from tdtui.rendering.numbers import format_compact, round_up

AXIS_WIDTH = 5
RISING = " ▁▂▃▄▅▆▇█"
FALLING = " ▔▔▀▀▀▀██"


class SparklineView(NamedTuple):
    title: str
    caption: str
    values: FloatArray
    is_centered: bool = False
    placeholder: str = "No data yet."
    x: FloatArray | None = None  # integers; if given, the graph is a line chart
    x_label: str = ""


def compute_bar_limit(values: FloatArray) -> float:
    """Return a round limit for the bars. Rare spikes exceed it and do not flatten the rest."""
    magnitudes = np.sort(np.abs(values[values != 0]))
    if len(magnitudes) >= 5:
        magnitudes = magnitudes[magnitudes <= 5 * magnitudes[len(magnitudes) * 3 // 4]]
    return round_up(float(magnitudes.max(initial=0)))


def draw_sparkline(canvas: Canvas, view: SparklineView) -> None:
    interior = canvas.draw_frame(view.title)
    canvas.add_click_region(0, 0, canvas.width, canvas.height, "next_graph")
    values = view.values[np.isfinite(view.values)]
    if view.x is None or not len(values):
        canvas.draw_caption(view.caption)
    if not len(values):
        interior.add_padding().draw_paragraph(0, view.placeholder, "muted")
        return
    latest = format_number(values[-1], 3)
    texts = [f" latest {latest} ", f" {latest} "]
    if view.x is None:
        _draw_bars(interior, values, view.is_centered)
        if view.is_centered:
            canvas.draw_text(canvas.width - 2, canvas.height - 1, "↑", "accent", bold=True)
    else:
        _draw_line_chart(canvas, view.x[np.isfinite(view.values)], values, view.x_label)
        if view.caption:
            texts[:1] = f" {view.caption}, latest {latest} ", texts[0], f" {view.caption} "
    text = canvas.select_fitting(texts, canvas.width - canvas.measure_text(view.title) - 4)
    canvas.draw_text(canvas.width - canvas.measure_text(text) - 1, 0, text, "muted")


def _draw_line_chart(canvas: Canvas, x: FloatArray, values: FloatArray, x_label: str) -> None:
    """Draw inside the frame of `canvas`, whose bottom border is the x-axis."""
    row_count = canvas.height - 2
    if row_count < 2 or canvas.width < 14:
        return
    # Round limits seldom change, so a step redraws only the end of the line.
    x_step = round_up(max(float(x[-1] - x[0]) / 5, 1), (1, 2, 5, 10))
    x_low = math.floor(x[0] / x_step) * x_step if x[0] > 1 else 0
    x_high = max(math.ceil(x[-1] / x_step) * x_step, x_low + 5)
    x_axis = Axis(x_low, x_high, canvas.width - 2 - AXIS_WIDTH - 1)
    values = np.clip(values, -MAX_MAGNITUDE, MAX_MAGNITUDE)
    columns = resample_series(x, values, x_axis)
    low, high = min(float(np.nanmin(columns)), 0), max(float(np.nanmax(columns)), 0)
    tail_low = float(values[len(values) // 8 :].min())
    if tail_low < 0:  # clip an initial transient, which would flatten the rest
        low = max(low, 1.5 * tail_low)
    y_axis, ticks = create_y_axis(low, high if high - low > 1e-200 else 1, row_count)
    margin = max(AXIS_WIDTH, *(len(format_tick(tick)) for tick in ticks)) + 1
    if margin > AXIS_WIDTH + 1:
        x_axis = x_axis._replace(cell_count=max(canvas.width - 2 - margin, 1))
        columns = resample_series(x, values, x_axis)
    draw_y_axis(canvas.crop_to(1, 1, margin, row_count), y_axis, ticks)
    area = canvas.crop_to(margin + 1, 1, x_axis.cell_count, row_count)
    draw_line(area, rasterize_line(columns, y_axis), "positive")

    border = canvas.crop_to(1, canvas.height - 1, canvas.width - 2, 1)
    first = f" {format_tick(x_low)} "
    start = border.draw_text(max(margin + 2 - len(first), 0), 0, first, "muted")
    end = border.draw_right_aligned(0, f" {format_tick(x_high)}", "muted")
    if label := border.select_fitting((f" {x_label} ", x_label), end - start):
        border.draw_text((start + end - len(label)) // 2, 0, label.ljust(len(x_label) + 1), "muted")
    else:
        border.draw_text(0, 0, f"{x_label}{first}".ljust(start), "muted")


def _draw_bars(interior: Canvas, values: FloatArray, is_centered: bool) -> None:
    """Draw one bar for each latest value. Unless `is_centered`, a sole sign takes every row."""
    axis = interior.crop_to(0, 0, AXIS_WIDTH, interior.height)
    interior = interior.crop_to(AXIS_WIDTH, 0, interior.width, interior.height)
    values = values[-max(interior.width, 1) :]
    limit = compute_bar_limit(values) if is_centered else round_up(float(np.abs(values).max()))
    rows, ups, downs = interior.height, (values > 0).any(), (values < 0).any()
    above = rows // 2 + rows % 2 if ups == downs or is_centered else rows if ups else 1
    below = rows - above
    scale = (
        8 * (min(above, below) if ups == downs or is_centered else above if ups else below) / limit
    )
    ticks = {above - 1: 0.0}
    if above > 1 or (ups and not below):
        ticks[0] = above * 8 / scale if scale else limit
    if below:
        ticks[rows - 1] = -below * 8 / scale if scale else -limit
    for y, tick in ticks.items():
        label = format_compact(tick, AXIS_WIDTH - 1, AXIS_WIDTH)
        axis.draw_text(0, y, label.rjust(AXIS_WIDTH - 1), "muted")
    interior.draw_text(0, above - 1, "▁" * interior.width, "muted")
    for x, value in enumerate(values.tolist(), interior.width - len(values)):
        is_latest = is_centered and x == interior.width - 1
        color = "estimate" if is_latest else "positive" if value > 0 else "negative"
        eighths = math.ceil(abs(value) * scale - 1e-9) + (value > 0)
        for i in range(min(-(-eighths // 8), above if value > 0 else below)):
            part = min(8, eighths - 8 * i)
            if value > 0:
                interior.draw_text(x, above - 1 - i, RISING[part], color)
            elif interior.theme.depth and not interior.theme.is_ascii:  # an inverted rising block
                interior.draw_text(x, above + i, RISING[8 - part], "background", color)
            else:
                interior.draw_text(x, above + i, FALLING[part], color)
        if abs(value) * scale > 8 * (above if value > 0 else below) + 1e-3:  # clipped
            y, glyph = (0, "▲") if value > 0 else (rows - 1, "▼")
            interior.draw_text(x, y, glyph, "error", bold=True)
