"""A comparison as a figure for a report."""

import math
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tdtui.experiments.curves import Curve, Plot
from tdtui.files import open_output
from tdtui.rendering.chart import compute_y_range

# Okabe and Ito's color-blind-safe palette
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
LINE_STYLES = ("-", "--", "-.")
REFERENCE_STYLES = ("--", ":", "-.", (0, (8, 3)), (0, (3, 2, 1, 2, 1, 2)))
MAX_POINTS = 100  # more would draw the noise between episodes, and hide the other curves
MAX_MARKED_POINTS = 20


def write_figure(path: Path, plot: Plot, title: str, subtitle: str) -> None:
    figure = Figure(figsize=(7, 4.2), dpi=200, layout="constrained")
    axes = figure.subplots()
    window = math.ceil(max(len(curve.x) for curve in plot.curves) / MAX_POINTS)
    plot = replace(plot, curves=[_downsample_curve(c, window) for c in plot.curves])
    for index, curve in enumerate(plot.curves):
        _draw_curve(axes, curve, index)
    for (label, value), style in zip(
        plot.references.items(), cycle(REFERENCE_STYLES), strict=False
    ):
        axes.axhline(
            value, color="0.35", linestyle=style, linewidth=1, label=f"{label} ({value:.4g})"
        )
    low, high = compute_y_range(plot)
    margin = (high - low) / 20
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label, ylim=(low - margin, high + margin))
    if plot.has_log_x:
        axes.set_xscale("log")
    axes.set_title(title, loc="left", parse_math=False)
    axes.set_title(subtitle, loc="right", fontsize=9, color="0.35")
    caption = _format_caption(plot, window)
    figure.supxlabel(caption, fontsize=8, color="0.35", x=0.99, ha="right")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.01)
    axes.legend(fontsize=8, framealpha=0.9, edgecolor="none")
    with open_output(path, binary=True) as file:
        figure.savefig(file, format=path.suffix[1:].lower())


def _draw_curve(axes: Axes, curve: Curve, index: int) -> None:
    style_index, color_index = divmod(index, len(COLORS))
    color = COLORS[color_index]
    axes.plot(
        curve.x,
        curve.y,
        LINE_STYLES[style_index % len(LINE_STYLES)],
        color=color,
        label=curve.label,
        linewidth=1.3,
        marker="o" if len(curve.x) <= MAX_MARKED_POINTS else "",
        markersize=3,
    )
    band = curve.y - curve.band, curve.y + curve.band
    axes.fill_between(curve.x, *band, color=color, alpha=0.15, linewidth=0)


def _format_caption(plot: Plot, window: int) -> str:
    if not any(curve.spread.any() for curve in plot.curves):
        return ""
    samples = f"{min(curve.seed_count for curve in plot.curves):,} seeds"
    if window > 1:
        samples += f" and {window} episodes"
    scope = " of one episode's mean" if window > 1 else ""
    return f"each point is the mean of {samples}; shading is ± 2 standard errors{scope}"


def _downsample_curve(curve: Curve, window: int) -> Curve:
    """Average each `window` points."""
    starts = np.arange(0, len(curve.x), window)
    sizes = np.diff(starts, append=len(curve.x))
    x, y, spread = (
        np.add.reduceat(column, starts) / sizes for column in (curve.x, curve.y, curve.spread)
    )
    return replace(curve, x=x, y=y, spread=spread)
