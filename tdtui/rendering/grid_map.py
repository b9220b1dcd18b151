"""A grid's terrain, with markers on top of it."""

from collections.abc import Mapping
from typing import NamedTuple

from tdtui.environments.layout import Grid, Move, Tile
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.numbers import format_compact
from tdtui.rendering.theme import Theme
from tdtui.rendering.viewport import Size, Viewport

CELL_SIZES: tuple[Size, ...] = ((8, 4), (6, 3), (4, 2), (3, 1), (2, 1))


class Marker(NamedTuple):
    """An empty field keeps the terrain's."""

    text: str = ""
    foreground: str = ""
    background: str = ""
    bold: bool = False


class Effect(NamedTuple):
    """A cell that flashes in frame 0, and a text that rises from it."""

    cell: Move
    text: str
    color: str
    frame: int = 0


def is_hazard(letter: str, tile: Tile) -> bool:
    return letter != "G" and not tile.is_walkable and not tile.wall and (tile.reward or 0) <= 0


def get_terrain(theme: Theme, letter: str, tile: Tile) -> tuple[Marker, str]:
    """Return a tile's marker, and the character that fills the rest of its cell."""
    contrast = "white" if theme.is_dark else "black"
    if tile.wall:
        fill = " " if theme.depth else "█"
        return Marker(fill, "text", "wall"), fill
    if is_hazard(letter, tile):
        if tile.sends_to:
            return Marker("▼", "on_danger", "danger"), " "
        return Marker(letter, contrast, "danger", True), " "
    if not tile.is_walkable:
        return Marker(letter, contrast, "goal", True), " "
    if letter in ".F":
        return Marker("·", "border", "floor"), " "
    return Marker(letter, "muted" if tile.start else "reward", "floor", not tile.start), " "


def _format_reward(tile: Tile, width: int) -> str:
    if tile.reward is None:
        return ""
    return ("+" if tile.reward > 0 else "") + format_compact(tile.reward, width - 1)


def draw_terrain_cell(canvas: Canvas, grid: Grid, row: int, column: int) -> None:
    """Fill `canvas` with a cell in which no action is taken, as the map shows it."""
    tile, middle = grid.get_tile(row, column), (canvas.height - 1) // 2
    marker, fill = get_terrain(canvas.theme, grid.rows[row][column], tile)
    reward = _format_reward(tile, canvas.width - 1)
    lines = {middle: marker.text, middle + 1: reward if reward.strip("+-") else ""}
    if tile.reward and len(text := f"{tile.reward:g}") < canvas.width:
        lines[middle + 1] = f"+{text}" if tile.reward > 0 else text
    if len(lines[middle + 1]) == canvas.width - 1:  # apart from the number on its left
        lines[middle + 1] = f" {lines[middle + 1]}"
    for y in range(canvas.height):
        line = f"{lines.get(y, ''):{fill}^{canvas.width}}"
        canvas.draw_text(0, y, line, marker.foreground, marker.background, marker.bold)


def draw_effect(canvas: Canvas, viewport: Viewport, effect: Effect) -> None:
    (row, column), (width, height) = effect.cell, viewport.cell_size
    if row in viewport.rows and column in viewport.columns:
        text = f" {effect.text} "
        x = max(0, min(viewport.get_x(column) + (width - len(text)) // 2, canvas.width - len(text)))
        y = max(0, viewport.get_y(row) + (height - 1) // 2 - 1 - effect.frame)
        colors = (effect.color, "background") if effect.frame else ("background", effect.color)
        canvas.draw_text(x, y, text, *colors, bold=True)


def draw_axis_labels(canvas: Canvas, viewport: Viewport) -> None:
    """Number the rows and columns, if the margins have room for both."""
    (width, height), digit_count = viewport.cell_size, len(str(viewport.rows.stop - 1))
    if viewport.top < 1 or viewport.left < digit_count:
        return
    for row in viewport.rows:
        x, y = max(0, viewport.left - digit_count - 1), viewport.get_y(row) + (height - 1) // 2
        canvas.draw_text(x, y, f"{row:>{digit_count}}", "muted")
    stride = 1 if len(str(viewport.columns.stop - 1)) < width else 2
    for column in viewport.columns[::stride]:
        canvas.draw_text(viewport.get_x(column), viewport.top - 1, f"{column:^{width}}", "muted")


def draw_map(
    canvas: Canvas,
    grid: Grid,
    markers: Mapping[Move, Marker],
    focus: Move = (0, 0),
    click_action: str = "",
    cell_sizes: tuple[Size, ...] = CELL_SIZES,
) -> Viewport:
    """A click on a cell runs `click_action` with its row and column."""
    area = canvas.crop_to(0, 0, canvas.width, canvas.height - any(grid.wind))
    fitting = (
        size
        for size in cell_sizes
        if size[0] * grid.width <= area.width and size[1] * grid.height <= area.height
    )
    width, height = next(fitting, cell_sizes[-1])
    viewport = Viewport.center_on(area, grid, (width, height), focus)
    terrains = {key: get_terrain(canvas.theme, key, tile) for key, tile in grid.tiles.items()}
    middle, no_marker = (height - 1) // 2, Marker()
    for row, column, x, y in viewport.iter_cells():
        letter = grid.rows[row][column]
        (base, fill), marker = terrains[letter], markers.get((row, column), no_marker)
        is_windy = grid.wind and grid.wind[column] and base.background == "floor"
        background = marker.background or ("windy" if is_windy else base.background)
        lines = [fill] * (height + 1)
        lines[middle] = marker.text or ("~" if is_windy and base.text == "·" else base.text)
        if width > 4 or not grid.tiles[letter].sends_to:
            lines[middle + 1] = _format_reward(grid.tiles[letter], width) or fill
        foreground, bold = marker.foreground or base.foreground, marker.bold or base.bold
        for offset in range(height):
            text = f"{lines[offset]:{fill}^{width}}"
            area.draw_text(x, y + offset, text, foreground, background, bold)
            if (row, column) in grid.fences:
                area.draw_text(x + width - 1, y + offset, "┃", "text", "floor")
        if click_action:
            area.add_click_region(x, y, width, height, f"{click_action}({row}, {column})")
    for column in viewport.columns if any(grid.wind) else ():
        if strength := grid.wind[column]:
            label = f"{'↑' if strength > 0 else '↓'}{abs(strength)}"
            x, y = viewport.get_x(column), viewport.get_y(viewport.rows.stop)
            canvas.draw_text(x, y, f"{label:^{width}}", "accent")
    return viewport
