"""The result of `compare`, as text, JSON or CSV."""

import csv
from pathlib import Path
from typing import Any

from tdtui.cli.output import Printer
from tdtui.core.settings import SPECS, format_setting
from tdtui.engine.configuration import list_used_settings
from tdtui.environments.level import Level
from tdtui.experiments.curves import Plot, compute_references
from tdtui.experiments.experiment import Experiment
from tdtui.experiments.results import ERROR_METRICS, TOTAL_REWARD, Result
from tdtui.files import open_output
from tdtui.formatting import format_number
from tdtui.rendering.chart import describe_bands, draw_chart, get_curve_style

CHART_HEIGHT = 18


def describe_shared_settings(results: list[Result]) -> str:
    """Return α, γ and ε, where all entries that use them agree."""
    settings, parts = [result.entry.settings for result in results], []
    for name in ("alpha", "gamma", "epsilon"):
        values = {each[name] for each in settings if name in list_used_settings(each)}
        if len(values) == 1:
            parts.append(f"{SPECS[name].label} = {format_setting(values.pop())}")
    return ", ".join(parts)


def serialize_result(result: Result, level: Level, plotted_metric: str) -> dict[str, Any]:
    entry = result.entry
    content: dict[str, Any] = {
        "algo": entry.settings.algo,
        "label": entry.label,
        "seeds": result.seeds,
        "steps": result.steps,
    }
    for metric in result.moments:
        name = metric.replace("-", "_")
        content[f"mean_{name}"] = result.compute_mean(metric)
        content[f"std_{name}"] = result.compute_std(metric)
    if plotted_metric == "return":
        content["reference"] = compute_references(entry.level or level, entry.settings)
    if plotted_metric in ERROR_METRICS:
        content["error_episodes"] = entry.list_points(plotted_metric)
    if plotted_metric == TOTAL_REWARD:
        content["total_reward_moves"] = entry.list_points(plotted_metric)
    if entry.level_options:
        content["level_options"] = {
            name: value if isinstance(value, bool | int | float | str | None) else repr(value)
            for name, value in entry.level_options.items()
        }
    return content | {"policy": result.compute_policy(level), "settings": entry.settings.to_dict()}


def write_curves(path: Path, plot: Plot, has_spread: bool) -> None:
    with open_output(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("curve", plot.x_label, plot.y_label, "standard deviation"))
        for curve in plot.curves:
            points = zip(curve.x.tolist(), curve.y.tolist(), curve.spread.tolist(), strict=True)
            writer.writerows(
                (curve.label, f"{x:.10g}", y, spread if has_spread else "")
                for x, y, spread in points
            )


def print_comparison(
    printer: Printer, experiment: Experiment, results: list[Result], plot: Plot, metric: str
) -> None:
    title = f"{experiment.title}: {plot.y_label}. {describe_shared_settings(results)}"
    printer.print_line(title, "bold")
    canvas = printer.create_canvas(CHART_HEIGHT)
    draw_chart(canvas, plot)
    printer.console.print(canvas, end="")
    if printer.console.is_terminal and (legend := describe_bands(plot)):
        printer.print_line(legend, "dim")
    letters = [get_curve_style(index)[0] for index in range(len(plot.curves))]
    labels = [f"{letter} {curve.label}" for letter, curve in zip(letters, plot.curves, strict=True)]
    if experiment.across:
        # The legend names the letters, where the labels would not fit.
        is_narrow = sum(len(label) + 2 for label in labels) > printer.console.width
        header = [plot.x_label, *(letters if is_narrow else labels)]
        columns = [dict(zip(curve.x, curve.y, strict=True)) for curve in plot.curves]
        rows = [
            [format_number(x), *(format_number(each[x]) if x in each else "" for each in columns)]
            for x in plot.curves[0].x
        ]
    else:
        header = ["", "seeds", "steps", "mean of all", "at the end"]
        rows = [
            [
                label,
                f"{result.seeds:,}",
                f"{result.steps:,}",
                format_number(result.average_plotted_points(metric)),
                format_number(result.compute_final_value(metric)),
            ]
            for label, result in zip(labels, results, strict=True)
        ]
    printer.print_table(header, rows)
