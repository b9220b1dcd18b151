"""A list of options, scrolled so that the selected one is visible."""

from collections.abc import Mapping
from typing import NamedTuple

from tdtui.rendering.canvas import Canvas

SCROLLBAR_WIDTH = 1


class OptionListView(NamedTuple):
    labels: tuple[str, ...]
    headings: Mapping[int, str]  # by the index of the option below each
    selected_index: int


def list_option_rows(canvas: Canvas, view: OptionListView) -> list[tuple[str, int | None]]:
    """Return each row's text and its option's index, which is None for a heading."""
    rows: list[tuple[str, int | None]] = []
    indent = "  " if view.headings else ""
    width = canvas.width - len(indent) - SCROLLBAR_WIDTH
    for index, label in enumerate(view.labels):
        if index in view.headings:
            rows.append((view.headings[index], None))
        is_long = canvas.measure_text(label) > width
        lines = canvas.crop_to(0, 0, width, 0).wrap_text(label) if is_long else [label]
        rows += [(indent + line, index) for line in lines]
    return rows


def draw_option_list(canvas: Canvas, view: OptionListView) -> None:
    """A click on an option runs the action `choose(index)`."""
    rows, width, height = (
        list_option_rows(canvas, view),
        canvas.width - SCROLLBAR_WIDTH,
        canvas.height,
    )
    selected_row = next((y for y, row in enumerate(rows) if row[1] == view.selected_index), 0)
    # It scrolls by half pages, so that most keys repaint two rows.
    stride = max(height // 2, 1)
    first = max(0, min((selected_row - height // 4) // stride * stride, len(rows) - height))
    for y, (text, index) in enumerate(rows[first : first + height]):
        if index == view.selected_index:
            padding = " " * (width - canvas.measure_text(text))
            canvas.draw_text(0, y, text + padding, "background", "accent", bold=True)
        else:
            canvas.draw_text(0, y, text, "muted" if index is None else "text")
        if index is not None:
            canvas.add_click_region(0, y, width, 1, f"choose({index})")
    if first:
        canvas.draw_text(width, 0, "↑", "accent")
    if first + height < len(rows):
        canvas.draw_text(width, height - 1, "↓", "accent")
