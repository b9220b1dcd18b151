"""The play screen's keys and clicks, as changes to the session."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from textual.binding import Binding

from tdtui.core.settings import SPECS
from tdtui.engine.driving import is_overriding_next_action
from tdtui.engine.loop import StopCondition
from tdtui.environments.feature_space import FeatureSpace
from tdtui.environments.interface import NO_LIMIT
from tdtui.environments.layout import COMPASS, Grid
from tdtui.errors import BadInput
from tdtui.ui.base_app import get_app
from tdtui.ui.controls import get_neighbor
from tdtui.ui.flows import FLOWS
from tdtui.ui.keymap import COMMANDS
from tdtui.ui.panes import Pane
from tdtui.ui.screens.playback_screen import PlaybackScreen
from tdtui.ui.session import SPEED
from tdtui.ui.view_models.graphs import GRAPH_COUNT
lazy from tdtui.rendering.feature_slice import move_cursor
lazy from tdtui.study.prediction import require_predictable

MIN_SLIDER_ALPHA = 0.01  # α must be above 0
EDITING_FLOWS = ("algorithm", "type_value", "type_cell", "editor")
REVEALING_FLOWS = ("compare", "feed")  # they would show an open question's answer
PREFERENCE_CHOICES = {"theme": ("dark", "light"), "td_sign": ("course", "book")}


def handle_input[**P](method: Callable[P, None]) -> Callable[P, None]:
    """Decorate an action: it clears the last message, and a frame follows it."""

    @wraps(method)
    def run_action(*args: P.args, **kwargs: P.kwargs) -> None:
        screen: Any = args[0]
        screen.session.playback.record_input()
        screen.session.show_message("")
        screen.pacer.request_frame()
        method(*args, **kwargs)

    return run_action


def require_answers[**P](method: Callable[P, None]) -> Callable[P, None]:
    """Decorate an action that changes the run: while a question is open, it asks that instead."""

    @wraps(method)
    def run_action(*args: P.args, **kwargs: P.kwargs) -> None:
        screen: Any = args[0]
        if screen.session.open_question:
            get_app(screen).run_flow(FLOWS["questions"])
        elif not screen.check_victory():  # held keys come faster than frames
            method(*args, **kwargs)

    return run_action


class PlayScreen(PlaybackScreen):
    BINDINGS = [
        *(
            Binding(
                command.key,
                command.action,
                command.footer_label,
                show=bool(command.footer_label),
                key_display="←↑↓→" if name == "up" else None,
                priority=True,
                id=name,
            )
            for name, command in COMMANDS.items()
        ),
        *(Binding(str(n), f"take_action({n})", show=False, priority=True) for n in range(10)),
    ]

    def on_mount(self) -> None:
        if keys := get_app(self).preferences.keys:
            self.app.set_keymap(keys)

    def action_run_flow(self, name: str) -> None:
        self.session.playback.record_input()
        if self.session.message or self.session.playback.is_active:  # else nothing changes below
            self.session.show_message("")
            self.pacer.request_frame()
        if self.session.open_question and name in (*EDITING_FLOWS, *REVEALING_FLOWS):
            name = "questions"
        if name in EDITING_FLOWS:
            self.session.run.timeline.require_editable()
        get_app(self).run_flow(FLOWS[name])

    @handle_input
    @require_answers
    def action_step(self) -> None:
        self.dashboard.focus_pane(Pane.UPDATE)
        if self.session.lines.finish_step():
            return
        self.pause_for_input()
        if self.session.is_predicting:
            get_app(self).run_flow(FLOWS["quiz"])
        else:
            self.session.run.step()

    @handle_input
    @require_answers
    def action_run_line(self) -> None:
        if self.session.is_predicting:  # the lines would give the answer away
            self.action_step()
            return
        if not self.session.lines.partial_step:
            self.pause_for_input()
        self.session.shows_code = True
        self.session.lines.run_line()
        self.dashboard.focus_pane(Pane.CODE)

    def _end_partial_step(self) -> None:
        """Before driving: the user steers from where the agent is shown."""
        lines = self.session.lines
        if lines.has_moved:
            lines.finish_step()
        lines.cancel_step()

    @handle_input
    @require_answers
    def action_drive(self, down: int, right: int) -> None:
        self.session.run.timeline.require_editable()
        self._end_partial_step()
        layout = self.session.run.level.layout
        if isinstance(layout, Grid):
            is_exit = layout.is_exit(self.session.run.learner.position)
            self.action_take_action(0 if is_exit else layout.moves.index((down, right)))
            return
        direction = next(name for name, move in COMPASS.items() if move == (down, right))
        names = [
            name.lower() for name in layout.get_action_names(self.session.run.learner.position)
        ]
        if direction not in names and len(names) > 1:
            raise BadInput("This world has no directions. Press an action's digit.")
        self.action_take_action(names.index(direction) if direction in names else 0)

    @handle_input
    @require_answers
    def action_take_action(self, action: int) -> None:
        self.session.run.timeline.require_editable()
        self._end_partial_step()
        self.dashboard.focus_pane(Pane.WORLD)
        self.pause_for_input()
        run, episode, message = self.session.run, self.session.run.learner.episode, ""
        if is_overriding_next_action(run.learner, action):
            name = run.level.get_action_name(episode.state, episode.next_action)
            message = f"Update redone: a' was {name}."
        run.drive(action)
        self.session.show_message(message)

    @handle_input
    @require_answers
    def action_toggle_playback(self) -> None:
        if self.session.playback.is_active:
            self.stop_playback()
        else:
            self.start_playback(None)

    @handle_input
    @require_answers
    def action_fast_forward(self, episode_count: int) -> None:
        """Pressed again while it runs, it goes that much further."""
        goal = self.session.playback.goal
        start = goal.episodes if goal and goal.episodes < NO_LIMIT else self.session.run.episodes
        self.start_playback(StopCondition(episodes=start + episode_count))

    @handle_input
    @require_answers
    def action_finish_phase(self) -> None:
        run = self.session.run
        if run.learner.rule.has_phases:
            self.start_playback(StopCondition(phases=run.counters.phases + 1))
        else:
            self.action_fast_forward(1)

    @handle_input
    def action_restart(self) -> None:
        session = self.session.restart()
        session.show_message("A new run. The old one is among the saved runs (O).")
        get_app(self).open_session(session)

    @handle_input
    def action_adjust_setting(self, direction: int, name: str = "") -> None:
        session, names = self.session, self.session.list_controls()
        if name and name not in names:
            title = session.run.learner.algorithm.title
            raise BadInput(f"{title} has no {SPECS[name].label} here.")
        name = name or (session.selected_setting if session.selected_setting in names else names[0])
        session.selected_setting = name
        self.dashboard.focus_pane(Pane.CONTROLS)
        if name == SPEED:
            session.playback.adjust_speed(direction)
            self.continue_playback()
        elif session.open_question:
            self.action_run_flow("questions")
        else:
            get_app(self).open_session(session.adjust_setting(name, direction))

    @handle_input
    def action_select_setting(self, name: str) -> None:
        self.session.selected_setting, self.session.shows_code = name, False
        self.session.cursor = None  # so that enter types this control's value
        self.dashboard.focus_pane(Pane.CONTROLS)
        description = "Steps a second while it plays." if name == SPEED else SPECS[name].help
        self.session.show_message(description)

    def action_cycle_setting(self, direction: int) -> None:
        names = self.session.list_controls()
        self.action_select_setting(get_neighbor(names, self.session.selected_setting, direction))

    @handle_input
    @require_answers
    def action_set_slider(self, name: str, value: float) -> None:
        self.action_select_setting(name)
        value = max(value, MIN_SLIDER_ALPHA) if name == "alpha" else value
        get_app(self).open_session(self.session.set_setting(name, value))

    def action_type_value(self) -> None:
        self.action_run_flow("type_value" if self.session.cursor is None else "type_cell")

    def action_edit_setting(self, name: str) -> None:
        self.session.selected_setting = name
        self.action_run_flow("type_value")

    @handle_input
    def action_cycle_view(self, direction: int) -> None:
        modes = self.session.list_table_modes()
        index = modes.index(self.session.table_mode) + direction
        self.session.table_mode = modes[index % len(modes)]
        self.dashboard.focus_pane(Pane.TABLE)

    @handle_input
    def action_next_graph(self) -> None:
        self.session.graph_index = (self.session.graph_index + 1) % GRAPH_COUNT
        self.dashboard.focus_pane(Pane.GRAPH)

    @handle_input
    def action_move_cursor(self, down: int, right: int) -> None:
        session, level = self.session, self.session.run.level
        self.dashboard.focus_pane(Pane.TABLE)
        if session.cursor is None:
            session.cursor = session.run.learner.position
        elif isinstance(grid := level.layout, Grid):
            row, column = grid.get_cell(session.cursor)
            row = max(0, min(grid.height - 1, row + down))
            self.action_inspect_cell(row, max(0, min(grid.width - 1, column + right)))
        elif isinstance(space := level.layout, FeatureSpace):
            session.cursor = move_cursor(level, space, session.cursor, down, right)
        else:
            session.cursor = (session.cursor + down + right) % level.shape[0]

    @handle_input
    def action_inspect_state(self, state: int) -> None:
        self.session.cursor = state

    def action_inspect_cell(self, row: int, column: int) -> None:
        if isinstance(grid := self.session.run.level.layout, Grid):
            self.action_inspect_state(
                grid.get_state(row, column, self.session.run.learner.position)
            )

    @handle_input
    def action_hide_cursor(self) -> None:
        if self.session.cursor is None:
            self.session.shows_code = False
        self.session.cursor = None

    @handle_input
    @require_answers
    def action_toggle_prediction(self) -> None:
        session = self.session
        if not session.is_predicting:
            session.run.timeline.require_editable()
            require_predictable(session.run.learner)
            session.show_message(
                "Predict mode: space asks you for each update before it shows it. P leaves."
            )
        session.is_predicting = not session.is_predicting

    @handle_input
    def action_toggle_preference(self, name: str) -> None:
        app = get_app(self)
        choices: tuple[str | bool, ...] = PREFERENCE_CHOICES.get(name, (False, True))
        value = get_neighbor(choices, getattr(app.preferences, name), 1)
        suffix = ", from the next start" if name == "mouse" else ""
        self.session.show_message(f"{name} = {str(value).lower()}{suffix}")
        try:
            app.preferences.save_value(name, value)
        finally:
            app.apply_preferences()
