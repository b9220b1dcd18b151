"""The World pane: where the agent is, where it has been, and what just happened."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tdtui.environments.feature_space import FeatureSpace
from tdtui.environments.layout import Grid, Move
from tdtui.environments.level import Level
from tdtui.environments.transitions import Transition
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.grid_map import (
    CELL_SIZES,
    Effect,
    Marker,
    draw_axis_labels,
    draw_effect,
    draw_map,
)
from tdtui.rendering.viewport import Size
lazy from tdtui.environments.blackjack import BlackjackLayout
lazy from tdtui.rendering.card_world import CARD_WORLD_SIZES, draw_card_world
lazy from tdtui.rendering.graph_world import draw_graph_world, list_graph_sizes
lazy from tdtui.rendering.text_world import draw_text_world

if TYPE_CHECKING:  # a dataclass would resolve a lazy import
    from tdtui.rendering.card_world import Deal


@dataclass(frozen=True)
class WorldView:
    level: Level
    position: int
    focus: int  # the state to keep visible
    subtitle: str = ""
    caption: str = ""
    color: str = "border"
    markers: Mapping[Move, Marker] = field(default_factory=dict)
    effect: Effect | None = field(default=None, kw_only=True)
    last_transition: Transition | None = field(default=None, kw_only=True)
    deals: tuple[Deal, Deal | None] | None = field(default=None, kw_only=True)  # now and before
    lines: tuple[str, ...] = field(default=(), kw_only=True)  # the environment's own text


def list_world_sizes(level: Level, text_size: Size) -> list[Size]:
    """Return the pane sizes that show all of `level`, the smallest first.

    `text_size` is the one that the environment's own text needs.
    """
    if isinstance(level.layout, FeatureSpace):
        return CARD_WORLD_SIZES if isinstance(level.layout, BlackjackLayout) else [text_size]
    if not isinstance(grid := level.layout, Grid):
        return list_graph_sizes(level)
    return [
        (grid.width * width + 2, grid.height * height + 2 + any(grid.wind))
        for width, height in reversed(CELL_SIZES)
    ]


def draw_world(canvas: Canvas, view: WorldView) -> None:
    titles = (f"World: {view.subtitle}", view.subtitle) if view.subtitle else ()
    title = next(
        (each for each in titles if canvas.measure_text(each) <= canvas.width - 4), "World"
    )
    caption_color = "muted" if view.color == "border" else view.color
    interior = canvas.draw_frame(title, view.caption, view.color, caption_color)
    if isinstance(grid := view.level.layout, Grid):
        viewport = draw_map(interior, grid, view.markers, grid.get_cell(view.focus), "inspect_cell")
        draw_axis_labels(interior, viewport)
        if view.effect:
            draw_effect(interior, viewport, view.effect)
    elif view.deals:
        draw_card_world(interior.add_padding(), *view.deals)
    elif view.lines:
        draw_text_world(interior.add_padding(), view.lines)
    else:
        draw_graph_world(interior.add_padding(), view.level, view.position, view.last_transition)
