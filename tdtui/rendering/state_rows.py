"""The table of a level that is not a grid: one row for each state."""

from tdtui.rendering.canvas import Canvas
from tdtui.rendering.chain_plot import can_plot_chain, draw_chain_plot
from tdtui.rendering.numbers import format_compact, round_up
from tdtui.rendering.table_view import TableView

NUMBER_WIDTH = 6
MIN_BAR_WIDTH = 20
MARKER_WIDTH = 5  # holds "@s s'"


def draw_state_rows(canvas: Canvas, view: TableView) -> None:
    """Draw the states near `view.focus`. A state with many actions wraps."""
    level, focus = view.level, view.focus
    if view.true_state_values is not None and can_plot_chain(level, canvas.width, canvas.height):
        draw_chain_plot(canvas, view, view.true_state_values)
        return
    nearby = range(max(0, focus - canvas.height), min(level.shape[0], focus + canvas.height))
    labels = {
        state: [canvas.truncate_text(name, 8) for name in level.layout.get_action_names(state)]
        for state in nearby
        if level.actions_per_state[state]
    }
    if not labels:
        return
    names = {state: canvas.truncate_text(level.get_state_name(state), 12) for state in labels}
    indent = MARKER_WIDTH + max(map(canvas.measure_text, names.values())) + 2
    label_width = max(canvas.measure_text(label) for row in labels.values() for label in row)
    if view.data.is_v_table:
        labels, label_width = {state: [""] for state in labels}, 0
    pitch = label_width + NUMBER_WIDTH + 4
    row_count = sum(len(row) + (not view.data.is_v_table) for row in labels.values())
    bar_width = canvas.width - indent - pitch if view.true_state_values is None else 0
    has_bars = row_count <= canvas.height and bar_width >= MIN_BAR_WIDTH
    column_count = 1 if has_bars else max(1, (canvas.width - indent + 1) // pitch)
    limit = round_up(max(abs(view.data.values[state]).max() for state in labels))
    heights = {
        state: -(-len(row) // column_count) if view.data.by_action else 1
        for state, row in labels.items()
    }
    y = gap = int(sum(heights.values()) + len(heights) <= canvas.height)
    states = list(labels)
    last = max([focus, *(named.state for named in view.named_states if named.state in labels)])
    while states[0] < min(focus, states[-1]) and (
        sum(heights[state] for state in states if state <= last) > canvas.height
    ):
        del states[0]
    for state in states:
        _draw_state_name(canvas, view, state, names[state], y)
        canvas.add_click_region(0, y, canvas.width, heights[state], f"inspect_state({state})")
        best_actions = view.list_best_actions(state)
        if not view.data.by_action:
            number = format_compact(view.data.state_values.item(state), NUMBER_WIDTH)
            colors = view.get_state_shade(state, canvas.theme)[:2]
            x = canvas.draw_text(indent, y, f" {number:>{NUMBER_WIDTH}} ", *colors)
            if view.data.is_v_table and has_bars:
                area = canvas.crop_to(indent + pitch, y, bar_width, 1)
                _draw_bar(area, view.data.state_values.item(state) / limit)
            if best_actions:
                text = ", ".join(labels[state][action] for action in best_actions)
                canvas.draw_text(x + 1, y, f"►{text}", bold=True)
        for action, label in enumerate(labels[state] if view.data.by_action else ()):
            number = format_compact(view.data.values.item(state, action), NUMBER_WIDTH)
            padding = " " * (label_width - canvas.measure_text(label))
            is_best = action in best_actions
            text = f"{'►' if is_best else ' '}{label}{padding} {number:>{NUMBER_WIDTH}} "
            row, column = divmod(action, column_count)
            colors = view.get_entry_shade(state, action, canvas.theme)[:2]
            is_written = view.explanation.written_pair == (state, action)
            canvas.draw_text(indent + column * pitch, y + row, text, *colors, is_best, is_written)
            if has_bars:
                area = canvas.crop_to(indent + pitch, y + row, bar_width, 1)
                _draw_bar(area, view.data.values.item(state, action) / limit)
        if view.true_state_values is not None and len(labels[state]) == 1:
            number = format_compact(view.true_state_values.item(state), NUMBER_WIDTH)
            text = canvas.select_fitting([f"true {number}"], canvas.width - indent - pitch)
            canvas.draw_text(indent + pitch, y, text, "muted")
        y += heights[state] + gap


def _draw_bar(canvas: Canvas, fraction: float) -> None:
    """Draw a bar from zero, in the middle, to `fraction` of either half."""
    zero = (canvas.width - 1) // 2
    length = round(abs(fraction) * zero) if abs(fraction) <= 1.01 else 0
    x, color = (zero + 1, "positive") if fraction > 0 else (zero - length, "negative")
    canvas.draw_text(x, 0, "▇" * length, color)
    canvas.draw_text(zero, 0, "│", "border")


def _draw_state_name(canvas: Canvas, view: TableView, state: int, name: str, y: int) -> None:
    x = canvas.draw_text(0, y, "@" if state == view.position else " ", "agent", bold=True)
    # After termination, s' is a placeholder that may equal a listed state.
    for named in view.named_states[: 1 if view.explanation.is_terminated else None]:
        if named.state == state and named.symbol != "@":
            x = canvas.draw_text(x, y, named.symbol, named.role, bold=True) + 1
    canvas.draw_text(MARKER_WIDTH + 1, y, name, bold=True, underline=state == view.cursor)
