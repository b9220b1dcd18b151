"""The World pane's markers and caption."""

from collections.abc import Sequence

import numpy as np

from tdtui.algorithms.text.listing import ACTION_SOURCE_LABELS
from tdtui.core.agent import Policy, PolicyKind
from tdtui.core.explanation import Explanation
from tdtui.core.log import ActionSource
from tdtui.core.rule import Estimates
from tdtui.engine.greedy_path import find_greedy_path
from tdtui.engine.run import Run
from tdtui.environments.layout import Grid, Move
from tdtui.formatting import format_number
from tdtui.rendering.grid_map import Marker, is_hazard
from tdtui.rendering.world import WorldView
from tdtui.ui.effects import find_fall_cell
from tdtui.ui.session import CellSelection, Session
from tdtui.ui.view_models.status import get_final_return
from tdtui.ui.view_models.tables import get_learned_table

TRAIL_LENGTH = 12
MAX_VISIBLE_ROWS, MAX_VISIBLE_COLUMNS = 30, 45  # on either side of the agent

type Markers = dict[Move, Marker]


def create_world_view(
    session: Session, explanation: Explanation, estimates: Sequence[Estimates]
) -> WorldView:
    run, cursor = session.lines.visible_run, session.cursor
    caption, color = _describe_last_transition(run)
    grid, position = run.level.layout, session.lines.list_positions()[0]
    focus = position if cursor is None else cursor
    if not isinstance(grid, Grid):
        has_moved = run.counters.transitions and run.learner.rule.takes_actions
        last = run.learner.agent.get_last_transition().transition if has_moved else None
        return WorldView(run.level, position, focus, "", caption, color, last_transition=last)
    markers: Markers = {}
    subtitle = _mark_fixed_policies(run, grid, markers) or _mark_paths(
        run, grid, estimates, markers
    )
    _mark_trail(run, grid, markers, is_success=color == "success")
    for state, strength in explanation.state_highlights.items():
        if strength > 0.02 and grid.get_tile(*(cell := grid.get_cell(state))).is_walkable:
            background = f"highlight{min(3, 1 + int(3 * strength))}"
            markers[cell] = markers.get(cell, Marker(foreground="text"))._replace(
                background=background
            )
    layer = grid.layers[position % len(grid.layers)]
    markers |= {
        cell: Marker(text, "background", "reward", True) for cell, text in layer.marks.items()
    }
    if run.group.twin and not run.group.shares_experience:
        markers[grid.get_cell(run.group.twin.position)] = Marker(
            "2", "background", "estimate", True
        )
    if fall_cell := find_fall_cell(run):
        markers[fall_cell] = Marker("×", "background", "error", True)
    if cursor is not None:
        markers[grid.get_cell(cursor)] = Marker("+", "background", "accent", True)
    markers[grid.get_cell(position)] = Marker(layer.agent, "background", "agent", True)
    if (effect := session.effect) and effect.frame == 0:
        marker = markers.get(effect.cell, Marker())
        markers[effect.cell] = Marker(marker.text, "background", effect.color, True)
    if selection := session.selection:
        focus = selection.cursor
        _mark_selection(selection, grid, markers)
    subtitle = layer.caption or subtitle
    return WorldView(run.level, position, focus, subtitle, caption, color, markers, effect=effect)


def _mark_selection(selection: CellSelection, grid: Grid, markers: Markers) -> None:
    cursor, marked = selection
    for state in marked:
        markers[grid.get_cell(state)] = Marker("✓", "background", "reward", True)
    text = "►✓" if cursor in marked else "►"
    markers[grid.get_cell(cursor)] = Marker(text, "background", "accent", True)


def _describe_last_transition(run: Run) -> tuple[str, str]:
    """Return a caption, and the color of the border."""
    level, grid = run.level, run.level.layout
    if not run.counters.transitions or not run.learner.rule.takes_actions:
        return "", "border"
    transition, source, outcome_index = run.learner.agent.get_last_transition()
    reward, source_label, slip = transition.reward, ACTION_SOURCE_LABELS[source], ""
    is_loss = reward < 0
    if isinstance(grid, Grid):
        row, column = grid.get_cell(transition.next_state)
        is_loss = is_hazard(grid.rows[row][column], grid.get_tile(row, column))
        if source != ActionSource.RECORDING and outcome_index < len(grid.outcome_labels):
            slip = grid.outcome_labels[outcome_index]
        tiles = (tile for tile in grid.tiles.values() if tile.sends_to and not tile.acts_on_leaving)
        if reward < 0 and any(tile.reward == reward for tile in tiles):
            return f"Fell! {format_number(reward)} ({slip or source_label})", "error"
    if (final_return := get_final_return(run)) is None or level.is_bandit:
        caption = f"{level.get_action_name(transition.state, transition.action)}: {source_label}"
        return (f"{caption}, {slip}", "reward") if slip else (caption, "border")
    total = f"Return {format_number(final_return)}"
    if not transition.terminated:
        return f"Out of steps. {total}", "reward"
    if is_loss:
        return f"{'Slipped in' if slip else 'Lost'}! {total}", "error"
    return f"{'★ Goal!' if isinstance(grid, Grid) else 'Ended.'} {total}", "success"


def _mark_trail(run: Run, grid: Grid, markers: Markers, is_success: bool) -> None:
    """Mark this episode's last states; or the last episode's, until the agent moves again."""
    transitions = run.learner.agent.get_recent_transitions(TRAIL_LENGTH).transitions
    ends = np.flatnonzero((transitions.terminated | transitions.truncated)[:-1])
    states = transitions.state[ends[-1] + 1 if len(ends) else 0 :].tolist()
    for index, state in enumerate(states):
        age, cell = len(states) - 1 - index, grid.get_cell(state)
        if age < 2 or (cell not in markers and grid.rows[cell[0]][cell[1]] in ".F"):
            markers[cell] = Marker("•", "agent") if age < 4 else Marker("∘", "muted")
    if len(transitions) and transitions.terminated[-1]:
        cell = grid.get_cell(transitions.next_state[-1])
        markers[cell] = Marker("★" if is_success else "×", bold=True)


def _mark_paths(run: Run, grid: Grid, estimates: Sequence[Estimates], markers: Markers) -> str:
    starts = np.flatnonzero(run.level.start_distribution)
    start = int(starts[0]) if len(starts) == 1 else run.learner.position
    styles, labels = (("greedy path", "target"), ("twin's", "estimate")), []
    for learner, each, (name, color) in zip(run.group.learners, estimates, styles, strict=False):
        path = find_greedy_path(run.level, get_learned_table(each), start)
        if learner.rule.learns in ("plan", "v-table") or path.result == "undecided":
            continue
        labels.append(f"{name} {'loops' if path.result == 'loops' else len(path.actions)}")
        for state, action in path.actions.items() if path.result == "terminates" else ():
            marker = Marker(grid.get_action_symbol(action, state), color, bold=True)
            markers.setdefault(grid.get_cell(state), marker)
    return ", ".join(labels)


def _mark_fixed_policies(run: Run, grid: Grid, markers: Markers) -> str:
    """Where a fixed policy is followed or evaluated, show the behavior and then the target."""
    agent, position = run.learner.agent, run.learner.position
    if not agent.behavior.table.size and not agent.target.table.size:
        return ""
    policies = {"behavior": agent.behavior, "target": agent.target}
    names = [name for name in policies if name in run.learner.rule.settings]
    names = names[:1] if run.settings.target == "behavior" else names

    def get_symbol(policy: Policy, state: int) -> str:
        row = (policy.table if policy.table.size else agent.Q)[state].tolist()
        is_indifferent = policy.kind == PolicyKind.RANDOM or min(row) == max(row)
        return "*" if is_indifferent else grid.get_action_symbol(row.index(max(row)), state)

    center_row, center_column = grid.get_cell(position)
    first_row, first_column = center_row - MAX_VISIBLE_ROWS, center_column - MAX_VISIBLE_COLUMNS
    for row in range(grid.height)[max(0, first_row) : center_row + MAX_VISIBLE_ROWS]:
        for column in range(grid.width)[max(0, first_column) : center_column + MAX_VISIBLE_COLUMNS]:
            if run.level.actions_per_state[state := grid.get_state(row, column, position)]:
                symbols = "".join(get_symbol(policies[name], state) for name in names)
                markers[row, column] = Marker(symbols, "target")
    return ", ".join(names)
