"""One state of a grid's heatmap."""

from functools import cache

from tdtui.environments.layout import Grid, Move
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.heatmap_geometry import Detail
from tdtui.rendering.numbers import format_compact
from tdtui.rendering.table_view import TableView

MAX_DIGITS = 6
MAX_TIED_ARROWS = 3  # more ties than this are no preference


@cache
def _list_positions(moves: tuple[Move | None, ...]) -> list[Move]:
    """Each action is on the side that it points to. The others take the bottom corners."""
    corners = iter(((1, -1), (1, 1)))
    return [move or next(corners) for move in moves]


def get_occupant(view: TableView, state: int) -> tuple[str, str] | None:
    """Return the symbol and the color of the cursor or the agent, if either is in `state`."""
    if state == view.cursor:
        return "@" if state == view.position else "+", "accent"
    return ("@", "agent") if state == view.position else None


def draw_cross(
    canvas: Canvas, view: TableView, grid: Grid, state: int, detail: Detail | None
) -> None:
    """Draw each action's number on its side, and the greedy action's arrow between them.

    A cross outside the map has no `detail`. It is a plus sign, with more digits.
    """
    width, band = canvas.width, canvas.height // 2
    best, is_crowded = view.list_best_actions(state), len(grid.moves) > 4
    side = width // 3 if is_crowded else (width - 1) // 2
    middle = width - 2 * side
    positions = _list_positions(grid.moves)[: view.level.actions_per_state[state]]
    values = view.data.values[state].tolist()
    for action, (down, right) in enumerate(positions):
        x, span = ((0, side), (side, middle), (side + middle, side))[right + 1]
        if not is_crowded and not right:
            x = 0 if detail else side // 2
            span = width - 2 * x
        prefix = "" if grid.moves[action] else grid.get_action_symbol(action)
        digit_count = min(side - is_crowded, MAX_DIGITS if detail else side) - len(prefix)
        text = prefix + format_compact(
            values[action], digit_count, 0 if right or is_crowded else span
        )
        if right > 0 and not is_crowded and len(text) < span:
            text = f" {text}"  # away from the arrow
        foreground, background, _ = view.get_entry_shade(state, action, canvas.theme)
        edge = max(1, band - (band > 2))  # rows of the top and the bottom band
        rows = (range(edge), range(edge, canvas.height - edge), range(canvas.height)[-edge:])
        for y in rows[down + 1]:
            is_text_row = y == (edge - 1, band, canvas.height - edge)[down + 1]
            line = f"{text if is_text_row else '':^{span}}"
            is_divider = detail == Detail.CROSS and down > 0  # the next cell follows without a gap
            canvas.draw_text(x, y, line, foreground, background, action in best, is_divider)
    arrow = "·" if not best else grid.get_action_symbol(best[0], state) if len(best) == 1 else "•"
    if occupant := get_occupant(view, state):
        text = occupant[0] + (arrow if best and middle > 1 else "")
        canvas.draw_text(side, band, f"{text:^{middle}}", "background", occupant[1], True)
    else:
        canvas.draw_text(side, band, f"{arrow:^{middle}}", "text" if best else "border", bold=True)


def draw_compact_cell(canvas: Canvas, view: TableView, grid: Grid, state: int) -> None:
    """Draw the state's value and its greedy action, and beside them any disastrous action."""
    width, height, theme = canvas.width, canvas.height, canvas.theme
    foreground, background, fill = view.get_state_shade(state, theme)
    best = view.list_best_actions(state)
    has_inline_number = height == 1 and width >= 5
    arrow_count = MAX_TIED_ARROWS if height > 1 and width >= 5 else 1
    symbols = (grid.get_action_symbol(action, state) for action in best)
    arrows = "".join(symbols) if len(best) <= arrow_count else ""
    value, top = view.data.state_values.item(state), (height - 1) // 2 if height > 2 else 0
    if view.data.is_v_table and height > 2:  # with no arrow, the number takes the middle row
        top -= 1
    for y in range(height):
        if y == top + 1:  # the first column stays blank, so that numbers never touch
            number = format_compact(value, min(width - 1, MAX_DIGITS))
            line = f" {number:^{width - 1}}" if width > 5 else f"{number:>{width}}"
        elif has_inline_number:
            line = f"{arrows or fill}{format_compact(value, width - 2):<{width - 1}}"
        elif width <= 3:
            line = f"{fill}{arrows:{fill}<{width - 1}}"
        else:
            line = f"{arrows if y == top else '':{fill}^{width}}"
        canvas.draw_text(0, y, line, foreground, background)
    if view.data.by_action and width >= 3 and not has_inline_number:
        _draw_outlier(canvas, view, grid, state, top)
    x = 0
    for symbol, role in list_badges(view, state)[: 2 if height > 1 and width >= 5 else 1]:
        text = symbol if height > 1 and width >= 5 else symbol[-1]
        x = canvas.draw_text(x, top, text, "background", role, True)


def _draw_outlier(canvas: Canvas, view: TableView, grid: Grid, state: int, y: int) -> None:
    values = view.data.values[state, : view.level.actions_per_state[state]].tolist()
    action = values.index(worst := min(values))
    if view.scale.is_outlier(worst) and not view.data.is_untouched[state, action]:
        shade, symbol = (
            view.scale.get_shade(worst, canvas.theme),
            grid.get_action_symbol(action, state),
        )
        canvas.draw_text(canvas.width - 1, y, symbol if canvas.theme.depth else "!", *shade[:2])


def list_badges(view: TableView, state: int) -> list[tuple[str, str]]:
    """Return the symbols, with their colors, of what is in `state` or was done to it."""
    badges = [occupant] if (occupant := get_occupant(view, state)) else []
    roles = {role for (each, _), role in view.roles.items() if each == state}
    if "estimate" in roles:
        badges.append(("s", "estimate"))
    elif roles and not badges:
        badges.append(("s'", "bootstrap"))
    return badges
