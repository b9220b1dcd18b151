"""Learning curves with their spread. Each ends in its letter, so color is not required."""

from dataclasses import replace
from string import ascii_letters

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.experiments.curves import Plot
from tdtui.formatting import format_number
from tdtui.rendering.axes import Axis, create_y_axis, draw_y_axis, format_tick
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.lines import draw_line, rasterize_line, resample_series
from tdtui.rendering.theme import COLORS_256, TRUE_COLOR

CURVE_COLORS = ("positive", "negative", "estimate", "success", "text", "muted", "error")
REFERENCE_GLYPHS = "┄·"
TRUE_COLOR_BANDS = ("heat1", "heat-1", "bar", "floor")
INDEXED_BANDS = ("windy", "floor", "bar", "highlight1")
MAX_CURVES_WITH_BANDS = len(INDEXED_BANDS)
MIN_LEFT_MARGIN = 7
MARKER_SPACING = 24  # columns between a curve's letters, where color cannot identify it


def get_curve_style(index: int) -> tuple[str, str]:
    """Return the letter and the color of the curve at `index`."""
    letters = ascii_letters.swapcase()
    return letters[index % len(letters)], CURVE_COLORS[index % len(CURVE_COLORS)]


def has_bands(plot: Plot) -> bool:
    if plot.has_log_x:  # the spread of its first points would fill the chart
        return False
    return len(plot.curves) <= MAX_CURVES_WITH_BANDS and any(c.band.any() for c in plot.curves)


def describe_bands(plot: Plot) -> str:
    return "band: ± two standard errors of the mean" if has_bands(plot) else ""


def compute_y_range(plot: Plot) -> tuple[float, float]:
    """Return the y limits. They exclude an initial transient that would flatten the curves."""
    references = list(plot.references.values())
    values = np.concatenate([*(curve.y for curve in plot.curves), references])
    tail = np.concatenate([*(curve.y[len(curve.y) // 8 :] for curve in plot.curves), references])
    median_spread = float(np.median(np.concatenate([curve.band for curve in plot.curves])))
    scale = max(np.ptp(tail), median_spread)
    padding = scale / 4 if np.ptp(values) > 8 * scale > 0 and not plot.has_log_x else np.inf
    low, high = max(values.min(), tail.min() - padding), min(values.max(), tail.max() + padding)
    return (low, high) if high - low > 1e-12 * abs(high) else (low - 1, high + 1)


def draw_chart(canvas: Canvas, plot: Plot) -> None:
    """Draw the legend, the axes, the bands, the reference lines and the curves."""
    if not plot.curves:
        return
    if plot.has_log_x:
        plot = replace(plot, curves=[replace(each, x=np.log10(each.x)) for each in plot.curves])
    top = _draw_legend(canvas.crop_to(0, 0, canvas.width, canvas.height // 3), plot)
    row_count = canvas.height - top - 2
    low, high = compute_y_range(plot)
    if row_count < 2 or not 1e-200 < high - low < 1e200:
        return
    y_axis, y_ticks = create_y_axis(low, high, row_count)
    left = max(MIN_LEFT_MARGIN, len(plot.x_label) + 2, *(len(format_tick(t)) + 1 for t in y_ticks))
    column_count = canvas.width - left - 2
    if column_count < 4:
        return
    x_values = np.concatenate([curve.x for curve in plot.curves])
    is_integer = plot.has_log_x or bool((x_values % 1 == 0).all())
    x_low, x_high = float(x_values.min()), float(x_values.max())
    x_axis = Axis(0 if 0 < x_low <= x_high / 20 else x_low, x_high, column_count)
    draw_y_axis(canvas.crop_to(0, top, left, row_count), y_axis, y_ticks)
    footer = canvas.crop_to(0, top + row_count, canvas.width, 2)
    _draw_x_axis(footer, left, x_axis, plot, is_integer)

    area = canvas.crop_to(left, top, column_count + 2, row_count)
    # With more points than pixel columns, wider bins keep sampling noise from breaking the lines.
    bin_width = 4 if len(plot.curves[0].x) > x_axis.pixel_count else 1
    means = [resample_series(curve.x, curve.y, x_axis, bin_width) for curve in plot.curves]
    backgrounds = [["background"] * area.width for _ in range(row_count)]
    if has_bands(plot):
        spreads = [resample_series(curve.x, curve.band, x_axis, bin_width) for curve in plot.curves]
        _draw_bands(area, means, spreads, y_axis, backgrounds)
    for index, value in enumerate(plot.references.values()):
        y = y_axis.to_row(value)
        for x in range(column_count):
            area.draw_text(x, y, REFERENCE_GLYPHS[index % 2], "muted", backgrounds[y][x])
    for index, mean in enumerate(means):
        draw_line(area, rasterize_line(mean, y_axis), get_curve_style(index)[1], backgrounds)
    _draw_markers(area, means, y_axis)


def _draw_legend(canvas: Canvas, plot: Plot) -> int:
    """Return the number of rows used."""
    items = [
        (f"{letter} {curve.label}", color)
        for index, curve in enumerate(plot.curves)
        for letter, color in [get_curve_style(index)]
    ]
    items += [
        (f"{REFERENCE_GLYPHS[index % 2] * 2} {label}: {format_number(value)}", "muted")
        for index, (label, value) in enumerate(plot.references.items())
    ]
    x, y = 1, 0
    for text, color in items:
        if x > 1 and x + canvas.measure_text(text) > canvas.width:
            x, y = 1, y + 1
        x = canvas.draw_text(x, y, text, color) + 2
    return min(y + 1, canvas.height)


def _draw_x_axis(canvas: Canvas, left: int, axis: Axis, plot: Plot, is_integer: bool) -> None:
    canvas.draw_text(left - 1, 0, "╰" + "─" * axis.cell_count, "border")
    end = canvas.draw_text(0, 1, plot.x_label, "muted")
    for tick in axis.list_ticks(8, min_step=int(is_integer)) or [axis.low]:
        x, text = left + axis.to_column(tick), format_tick(10**tick if plot.has_log_x else tick)
        canvas.draw_text(x, 0, "┬", "border")
        start = max(min(x - len(text) // 2, canvas.width - len(text)), end + 1)
        if start <= x:
            end = canvas.draw_text(start, 1, text, "muted")


def _draw_bands(
    canvas: Canvas,
    means: list[FloatArray],
    spreads: list[FloatArray],
    axis: Axis,
    backgrounds: list[list[str]],
) -> None:
    """Shade mean ± spread at half-row resolution, and record the colors in `backgrounds`."""
    theme = canvas.theme
    pixel_rows = np.arange(axis.pixel_count)[::-1, None]
    layers = np.zeros((axis.pixel_count, len(means[0]) // 2), np.int64)  # indexes `colors`
    colors = ["background", *(TRUE_COLOR_BANDS if theme.depth == TRUE_COLOR else INDEXED_BANDS)]
    # The widest band is drawn first, so that it does not hide the others.
    for index in np.argsort([-np.nansum(spread) for spread in spreads]).tolist():
        lower, upper = means[index] - spreads[index], means[index] + spreads[index]
        lower_rows = axis.to_pixels(np.fmin(lower[::2], lower[1::2]))
        upper_rows = axis.to_pixels(np.fmax(upper[::2], upper[1::2]))
        layers[(pixel_rows >= lower_rows) & (pixel_rows <= upper_rows)] = index + 1
    for y, x in np.argwhere(layers[::2] | layers[1::2]).tolist():
        top, bottom = colors[layers[2 * y, x]], colors[layers[2 * y + 1, x]]
        if theme.depth < COLORS_256:
            canvas.draw_text(x, y, ":" if theme.is_ascii else "░", "border")
        elif top == bottom or theme.is_ascii:
            backgrounds[y][x] = bottom if top == "background" else top
            canvas.draw_text(x, y, " ", "text", backgrounds[y][x])
        elif top == "background":
            canvas.draw_text(x, y, "▄", bottom)
        else:
            backgrounds[y][x] = bottom if bottom == "background" else top
            canvas.draw_text(x, y, "▀", top, bottom)


def _draw_markers(canvas: Canvas, means: list[FloatArray], axis: Axis) -> None:
    """Draw each curve's letter after its end, in the nearest free cell."""
    occupied: set[tuple[int, int]] = set()
    is_ambiguous = not canvas.theme.depth or len(means) > len(CURVE_COLORS)
    for index, mean in enumerate(means):
        if not len(columns := np.flatnonzero(np.isfinite(mean))):
            continue
        end, end_row = int(columns[-1]) // 2 + 1, axis.to_row(mean[columns[-1]])
        rows = sorted(range(canvas.height), key=lambda y: abs(y - end_row))
        cells = [(x, y) for y in rows for x in (end, end + 1)]
        cell = next((each for each in cells if each not in occupied), cells[0])
        occupied.add(cell)
        canvas.draw_text(*cell, *get_curve_style(index), bold=True)
        first = end - MARKER_SPACING + 3 * index % (MARKER_SPACING // 2)
        for x in range(first, 0, -MARKER_SPACING) if is_ambiguous else ():
            canvas.draw_text(x, axis.to_row(mean[2 * x]), *get_curve_style(index), bold=True)
