"""Draws a comparison: the mean curves, and each entry's final policy."""

from dataclasses import dataclass, field

from tdtui.environments.layout import Grid
from tdtui.environments.level import Level
from tdtui.experiments.comparison import Result
from tdtui.experiments.curves import create_plot
from tdtui.experiments.results import START_ERROR
from tdtui.formatting import format_number
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.chart import describe_bands, draw_chart, get_curve_style
from tdtui.rendering.policy_map import draw_policy

MIN_POLICY_WIDTH = 26


@dataclass(frozen=True, eq=False)
class ComparisonModel:
    level: Level
    metric: str
    x_setting: str  # the setting on the x-axis; empty for episodes
    results: list[Result] = field(default_factory=list)
    references: dict[str, float] = field(default_factory=dict)
    placeholder: str = ""  # shown in the empty chart


def draw_comparison(canvas: Canvas, model: ComparisonModel) -> None:
    plot = create_plot(model.results, model.metric, model.references, model.x_setting)
    results = [result for result in model.results if result.seeds]
    policy_height = 0
    has_policies = not model.x_setting and model.metric != START_ERROR
    if has_policies and 0 < len(results) <= max(3, canvas.width // MIN_POLICY_WIDTH):
        grid = model.level.layout
        row_count = grid.height + any(grid.wind) if isinstance(grid, Grid) else model.level.shape[0]
        policy_height = min(row_count + 2, canvas.height * 2 // 5)
    chart_height = canvas.height - policy_height
    inside = canvas.crop_to(0, 0, canvas.width, chart_height).draw_frame(
        plot.y_label[0].upper() + plot.y_label[1:],
        describe_bands(plot),
    )
    draw_chart(inside.crop_to(0, 0, inside.width - 1, inside.height), plot)
    inside.draw_text(2, 1, model.placeholder, "muted")
    if policy_height:
        _draw_policies(canvas.crop_to(0, chart_height, canvas.width, policy_height), model, results)


def _draw_policies(canvas: Canvas, model: ComparisonModel, results: list[Result]) -> None:
    for index, result in enumerate(results):
        left, right = (canvas.width * edge // len(results) for edge in (index, index + 1))
        letter, color = get_curve_style(index)
        box = canvas.crop_to(left, 0, right - left, canvas.height)
        caption = f"ends at {format_number(result.compute_final_value(model.metric), 3)}"
        inside = box.draw_frame("", caption, color, color)
        level = result.entry.get_final_level(model.level)
        draw_policy(inside, level, result.compute_policy(level), color)
        title = box.truncate_text(f"{letter} {result.entry.label}", box.width - 4)
        box.draw_text(1, 0, f" {title} ", color, bold=True)
