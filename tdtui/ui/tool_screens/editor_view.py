"""Draws the level editor's map and its list of keys."""

from dataclasses import dataclass

from tdtui.arrays import FloatArray
from tdtui.environments.layout import Grid
from tdtui.environments.level import Level
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.grid_map import Marker, draw_map
from tdtui.rendering.policy_map import create_policy_markers

KEYS_WIDTH = 28
KEY_DESCRIPTIONS = (
    ("arrows", "move"), ("space", "floor"), ("w", "wall"), ("s", "start"), ("g", "goal"),
    ("h", "hole"), ("c", "cliff"), ("1-9", "goal worth that"), ("r", "this tile's reward"),
    ("R", "step reward"), ("[ ]", "slip"), ("- +", "wind here"), ("H L K J", "resize"),
    ("t", "title"),
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class DraftSolution:
    """`level` and `policy` are None if the draft is invalid; `summary` then says why."""

    summary: str
    level: Level | None = None
    policy: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class EditorModel:
    grid: Grid
    cursor: tuple[int, int]
    brush: str
    solution: DraftSolution  # of an earlier draft, until the solver has finished


def draw_editor(canvas: Canvas, model: EditorModel) -> None:
    map_width = max(canvas.width - KEYS_WIDTH, 0)
    _draw_level(canvas.crop_to(0, 0, map_width, canvas.height), model)
    _draw_keys(canvas.crop_to(map_width, 0, KEYS_WIDTH, canvas.height))


def _draw_level(canvas: Canvas, model: EditorModel) -> None:
    grid, (row, column) = model.grid, model.cursor
    markers = _create_arrow_markers(model)
    markers[model.cursor] = Marker(grid.rows[row][column], "background", "accent", True)
    inside = canvas.draw_frame(f"({row},{column})", f"a click paints {model.brush}")
    draw_map(inside, grid, markers, model.cursor, "click")


def _create_arrow_markers(model: EditorModel) -> dict[tuple[int, int], Marker]:
    grid, level, policy = model.grid, model.solution.level, model.solution.policy
    if level is None or policy is None or level.shape[0] != grid.height * grid.width:
        return {}
    markers = {}
    arrows = create_policy_markers(level, grid, policy, "target", model.cursor)
    for (row, column), marker in arrows.items():
        letter = grid.rows[row][column]
        if grid.tiles[letter].is_walkable:
            markers[row, column] = (
                marker if letter in ".F" else marker._replace(text=letter + marker.text)
            )
    return markers


def _draw_keys(canvas: Canvas) -> None:
    inside = canvas.draw_frame("Keys")
    for y, (key, description) in enumerate(KEY_DESCRIPTIONS):
        inside.draw_text(0, y, f"{key:>7}", "reward", bold=True)
        inside.draw_text(8, y, description)
