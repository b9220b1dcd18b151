"""The level editor: paint the map, and watch the optimal policy follow."""

from dataclasses import dataclass, replace
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message

from tdtui.engine.run import Run
from tdtui.environments.draft import LevelDraft
from tdtui.environments.levels import parse_level
from tdtui.errors import BadInput, quote_value, sanitize_text
from tdtui.fields import validate_number
from tdtui.files import write_text
from tdtui.formatting import format_number
from tdtui.rendering.bars import Bar
from tdtui.solvers.solver import solve_finite
from tdtui.ui.base_app import BaseApp
from tdtui.ui.dialogs.choice import ChoiceDialog
from tdtui.ui.dialogs.file_prompt import prompt_and_write
from tdtui.ui.dialogs.text_input import TextInputDialog
from tdtui.ui.session import Session
from tdtui.ui.tool_screens.editor_view import (
    DraftSolution,
    EditorModel,
    draw_editor,
)
from tdtui.ui.tool_screens.tool import ToolScreen
from tdtui.ui.widgets.canvas_widget import CanvasWidget
from tdtui.ui.widgets.footer import KeyFooter
from tdtui.ui.workers import reduce_gil_latency

MAX_BLOCKING_CELLS = 100  # solving such a map on opening costs less than a second paint
BRUSHES = {"space": ".", ".": ".", "#": "#", "w": "#", "s": "S", "g": "G", "h": "H", "c": "C"}
BRUSHES |= {digit: digit for digit in "123456789"}
EDIT_ACTIONS = {
    "up": "move(-1, 0)", "down": "move(1, 0)", "left": "move(0, -1)", "right": "move(0, 1)",
    "H,shift+left": "resize(0, -1)", "L,shift+right": "resize(0, 1)",
    "K,shift+up": "resize(-1, 0)", "J,shift+down": "resize(1, 0)",
    "[": "adjust_slip(-1)", "]": "adjust_slip(1)", "-": "adjust_wind(-1)", "+,=": "adjust_wind(1)",
    "r": "edit_value('reward')", "R": "edit_value('step_reward')", "t": "edit_value('title')",
    "q": "close",
} | {key: f"paint('{letter}')" for key, letter in BRUSHES.items()}  # fmt: skip


class EditorScreen(ToolScreen):
    BINDINGS = [
        *(
            Binding(keys, action, show=False, priority=True)
            for keys, action in EDIT_ACTIONS.items()
        ),
        Binding("u", "undo", "undo", priority=True),
        Binding("x", "save", "save to a file", priority=True),
        Binding("enter", "play", "play it", key_display="enter", priority=True),
        Binding("escape", "close", "leave", priority=True),
    ]

    @dataclass
    class Solved(Message):
        draft: LevelDraft
        solution: DraftSolution

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, run = session, session.run
        if run.transitions is not None:
            raise BadInput("These moves come from a file, so their level cannot change.")
        self._drafts = [LevelDraft.from_level(run.level)]  # the undo stack
        self._saved_draft, self._path = self.draft, run.level.path
        if text := session.metadata.draft:
            session.metadata.draft = ""
            self._drafts.append(LevelDraft.from_level(parse_level(text, run.level.name)))
        self._cursor, self._brush = self._saved_draft.grid.get_cell(run.learner.position), "#"
        self._solution, self._is_solving = DraftSolution("solving…"), False
        self._map = CanvasWidget(draw_editor, id="map")

    @property
    def draft(self) -> LevelDraft:
        return self._drafts[-1]

    def compose(self) -> ComposeResult:
        yield self._title_bar
        yield self._map
        yield self._status_bar
        yield KeyFooter()

    def on_mount(self) -> None:
        if self.draft.grid.height * self.draft.grid.width > MAX_BLOCKING_CELLS:
            self._handle_draft_change()
            return
        self.action_move(0, 0)
        solution = _compute_solution(self.draft, self._session.run.settings.gamma)
        self.post_message(self.Solved(self.draft, solution))

    def update_widgets(self) -> None:
        draft, grid, solution = self.draft, self.draft.grid, self._solution
        title = f"Editor · {sanitize_text(draft.values['title'])}"
        slip, step_reward = draft.values["slip"], draft.values["step_reward"]
        facts = f"{grid.height}×{grid.width} · slip {slip:.3g} · step {step_reward:g}"
        self._title_bar.set_model(Bar(title if draft is self._saved_draft else f"{title} *", facts))
        self._map.set_model(EditorModel(grid, self._cursor, self._brush, solution))
        message = self._session.message or solution.summary
        self._status_bar.set_model(Bar(message, color="text" if solution.level else "reward"))

    def _push_draft(self, draft: LevelDraft) -> None:
        self._drafts.append(draft)
        self._handle_draft_change()

    def _handle_draft_change(self) -> None:
        self.action_move(0, 0)  # the map may have shrunk
        if not self._is_solving:
            self._is_solving = True
            self._solve_draft(self.draft, self._session.run.settings.gamma)

    @work(thread=True)
    def _solve_draft(self, draft: LevelDraft, gamma: float) -> None:
        with reduce_gil_latency():
            solution = _compute_solution(draft, gamma)
        self.post_message(self.Solved(draft, solution))

    def on_editor_screen_solved(self, event: Solved) -> None:
        self._solution = event.solution
        if event.solution.level and self in self.app.screen_stack:
            # The autosaver stores it with the run, so a dropped connection loses no edit.
            is_saved = event.draft is self._saved_draft
            self._session.metadata.draft = "" if is_saved else event.solution.level.source["toml"]
        self._is_solving = event.draft is not self.draft
        if self._is_solving:  # only the latest of the edits that were made meanwhile
            self._solve_draft(self.draft, self._session.run.settings.gamma)
        self.update_widgets()

    def action_move(self, row_delta: int, column_delta: int) -> None:
        (row, column), grid = self._cursor, self.draft.grid
        self._cursor = (
            max(0, min(grid.height - 1, row + row_delta)),
            max(0, min(grid.width - 1, column + column_delta)),
        )
        self.show_message("")

    def action_paint(self, letter: str) -> None:
        self._brush = letter
        self._push_draft(self.draft.paint_cell(*self._cursor, letter))

    def action_click(self, row: int, column: int) -> None:
        self.action_move(row - self._cursor[0], column - self._cursor[1])
        self.action_paint(self._brush)

    def action_resize(self, row_delta: int, column_delta: int) -> None:
        self._push_draft(self.draft.resize_map(row_delta, column_delta))

    def action_adjust_slip(self, direction: int) -> None:
        slip = round(self.draft.values["slip"] + direction / 10, 1)
        self._push_draft(self.draft.set_value("slip", max(0.0, min(1.0, slip))))

    def action_adjust_wind(self, direction: int) -> None:
        self._push_draft(self.draft.adjust_wind(self._cursor[1], direction))

    def action_undo(self) -> None:
        if len(self._drafts) > 1:
            self._drafts.pop()
        self._handle_draft_change()

    def action_edit_value(self, key: str) -> None:
        self.base_app.run_flow(partial(self._edit_value, key))

    async def _edit_value(self, key: str, app: BaseApp) -> None:
        draft, (row, column) = self.draft, self._cursor
        letter = draft.grid.rows[row][column]

        def apply_text(text: str) -> LevelDraft:
            if key == "title":
                return draft.set_value(key, text or draft.values[key])
            if key == "reward":
                return draft.set_tile_reward(letter, _parse_reward(text))
            return draft.set_value(key, _parse_reward(text))

        prompts = {
            "title": "The level's title:",
            "reward": f"Paid on every {letter}:",
            "step_reward": "Paid for any other move:",
        }
        if edited := await app.show_dialog(TextInputDialog("Editor", prompts[key], apply_text)):
            self._push_draft(edited)

    def action_save(self) -> None:
        self.base_app.run_flow(self._save_draft)

    async def _save_draft(self, app: BaseApp) -> None:
        draft = self.draft
        write = partial(write_text, text=draft.build_level().source["toml"])
        default_name = self._path or f"my-{draft.original.name}.toml"
        if path := await prompt_and_write(app, "Save the level", default_name, write):
            self._saved_draft, self._path, self._session.metadata.draft = draft, str(path), ""
            self.show_message(f"Saved. tdtui {path} plays it.")

    def action_play(self) -> None:
        """Continue the run in the edited level, or start a new one if the map's size differs."""
        session, old_grid, grid = self._session, self._drafts[0].grid, self.draft.grid
        if self.draft is self._drafts[0]:
            self._close_with(None)
            return
        level = replace(self.draft.build_level(), path=self._path)
        if (grid.height, grid.width) == (old_grid.height, old_grid.width):
            session.run.change_level(level)
            session.challenge, session.metadata.challenge = None, {}
            message = "The world has changed, but the table has not. Watch it adapt."
        else:
            session = Session(Run(level, **session.run.settings.to_dict()))
            message = "A map of another size begins a new run. The old one is saved."
        self._close_with(session)
        session.show_message(message)

    def _close_with(self, session: Session | None) -> None:
        self._session.metadata.draft = ""
        self._session.show_message("")
        self.dismiss(session)

    def action_close(self) -> None:
        if self.draft in (self._saved_draft, self._drafts[0]):
            self._close_with(None)
        else:
            self.base_app.run_flow(self._confirm_close)

    async def _confirm_close(self, app: BaseApp) -> None:
        options = [
            ("Go on editing", "cancel"),
            ("Play it; it is kept with the run", "play"),
            ("Save it to a file", "save"),
            ("Discard the changes", "discard"),
        ]
        match await app.show_dialog(ChoiceDialog("There are unsaved changes", options)):
            case "play":
                self.action_play()
            case "save":
                await self._save_draft(app)
            case "discard":
                self._close_with(None)


def _compute_solution(draft: LevelDraft, gamma: float) -> DraftSolution:
    try:
        level = draft.build_level()
        optimum = solve_finite(level, "optimal", gamma)
    except BadInput as error:
        return DraftSolution(str(error))
    summary = f"optimal policy, worth {format_number(optimum.start_value)} at γ = {gamma:g}"
    return DraftSolution(summary, level, optimum.policy)


def _parse_reward(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        raise BadInput(f"reward must be a number, not {quote_value(text)}") from None
    return validate_number("reward", number)
