"""A run as it is being played: all state of the play screen, without the screen."""

from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from tdtui.core.agent import SAMPLE_AVERAGE_ALPHA
from tdtui.core.explanation import Explanation, create_text_lines
from tdtui.core.settings import SPECS
from tdtui.engine.events import TableEdit
from tdtui.engine.learner import Learner
from tdtui.engine.reference_values import ReferenceKey, ReferenceValues
from tdtui.engine.run import Run
from tdtui.errors import BadInput
from tdtui.rendering.grid_map import Effect
from tdtui.storage.run_format import RunMetadata
from tdtui.study.questions.state import QuestionState, remove_question_state
from tdtui.ui.controls import iter_setting_values
from tdtui.ui.error_curve import ErrorCurve
from tdtui.ui.goal_monitor import GoalMonitor
from tdtui.ui.line_stepper import LineStepper
from tdtui.ui.playback import PlaybackController
from tdtui.ui.score import Scoreboard
lazy from tdtui.study.challenge import Challenge, parse_challenge
lazy from tdtui.study.questions.specs import QuestionSpec

SPEED = "speed"  # the one control that is not a setting
PRIMARY_SETTINGS = ("algo", "alpha", "epsilon", "gamma", "behavior", "target")


class TableMode(Enum):
    ACTION_VALUES = 0
    STATE_VALUES = 1
    VISITS = 2
    TRUE_VALUES = 3
    ERROR = 4


class CellSelection(NamedTuple):
    """An answer in the making, as states."""

    cursor: int
    marked: frozenset[int] = frozenset()


class Session:
    def __init__(self, run: Run, metadata: RunMetadata | None = None) -> None:
        self.run, self.metadata = run, metadata or RunMetadata()
        self.playback, self.lines = PlaybackController(), LineStepper(run)
        self.shows_code = False  # even where the pseudocode has to displace other panes
        self.table_mode, self.graph_index, self.selected_setting = (
            TableMode.ACTION_VALUES,
            0,
            "algo",
        )
        self.cursor: int | None = None  # the inspected state
        self.selection: CellSelection | None = None
        self.message, self.message_role = "", "text"
        self.is_predicting, self.streak = False, 0
        self.challenge: Challenge | None = None
        if source := self.metadata.challenge:
            self.challenge = parse_challenge(source.get("toml", ""), source.get("name", ""))
        self.is_won = self.is_unsaved = False
        self.star_count = 0  # of this session's win
        self.goal_monitor = GoalMonitor(run)
        self.references: dict[ReferenceKey, ReferenceValues] = {}  # a worker solves them
        self.error_curve = ErrorCurve(run)
        self.scoreboard = Scoreboard(run)
        self.effect: Effect | None = None
        self.edit_explanations: dict[int, Explanation] = {}  # by step
        if self.metadata.draft:
            self.show_message("You were drawing a level. Press d to go on with it.", "reward")

    @property
    def question_state(self) -> QuestionState:
        return QuestionState.from_metadata(self.metadata.challenge)

    @question_state.setter
    def question_state(self, state: QuestionState) -> None:
        self.metadata.challenge = state.merge_into(self.metadata.challenge)

    @property
    def answered_count(self) -> int:
        return self.question_state.answered_count

    @property
    def mistake_count(self) -> int:
        return self.question_state.mistake_count

    @property
    def open_question(self) -> QuestionSpec | None:
        """The first unanswered question. While there is one, only answers change the run."""
        questions = self.challenge.questions[self.answered_count :] if self.challenge else ()
        return questions[0] if questions else None

    @property
    def pending_challenge(self) -> Challenge | None:
        """The challenge, while only its goal remains to be met."""
        return None if self.is_won or self.open_question else self.challenge

    def show_message(self, text: str, role: str = "text") -> None:
        self.message, self.message_role = text, role

    def explain_step(self) -> list[Explanation]:
        """Explain the last step for each learner, also if it was a typed value."""
        explanations, step = self.lines.explain_step(), self.run.steps
        events = self.run.timeline.events
        is_edit = any(each.step == step - 1 and isinstance(each, TableEdit) for each in events)
        if self.lines.partial_step or not is_edit:
            return explanations
        default = Explanation("Table edited", create_text_lines("This step set Q-values by hand."))
        edit = self.edit_explanations.get(step, default)
        return [replace(edit, details=each.details) for each in explanations]

    def get_reference(self, learner: Learner) -> ReferenceValues | None:
        """Return `learner`'s true values, or None while they are being solved."""
        return self.references.get(ReferenceKey.from_learner(learner))

    def list_table_modes(self) -> list[TableMode]:
        """Return the views in the order of the view key, including the current one."""
        modes = list(TableMode)
        if self.run.level.is_bandit:  # the legend of its first view offers the true means
            modes.insert(1, modes.pop(TableMode.TRUE_VALUES.value))
        has_only_v = all(each.rule.has_v_table for each in self.run.group.learners)
        if has_only_v and self.table_mode != TableMode.STATE_VALUES:
            modes.remove(TableMode.STATE_VALUES)  # the same as the first view
        return modes

    def list_controls(self) -> list[str]:
        names = self.run.used_settings
        if self.run.learner.review:
            names = [name for name in names if name not in ("twin", "passes", "seed")]
        primary = [name for name in PRIMARY_SETTINGS if name in names]
        return [*primary, SPEED, *(name for name in names if name not in primary)]

    def get_setting(self, name: str) -> Any:
        """Return a setting's value; for α and ε, the current one after any decay."""
        agent = self.run.learner.agent
        if name == "alpha" and agent.alpha != SAMPLE_AVERAGE_ALPHA:
            return float(agent.alpha)
        return float(agent.epsilon) if name == "epsilon" else self.run.settings[name]

    def restart(self, **changes: Any) -> Session:
        """Return a session at step 0, with the same level and settings but for `changes`."""
        self.run.timeline.require_editable()
        run = Run(self.run.level, self.run.transitions, **self.run.settings.to_dict() | changes)
        session = Session(
            run, RunMetadata(challenge=remove_question_state(self.metadata.challenge))
        )
        session.table_mode, session.graph_index = self.table_mode, self.graph_index
        session.shows_code = self.shows_code
        if self.metadata.scratchpad:
            session.metadata.scratchpad = self.metadata.scratchpad
            session.metadata.scratchpad_draft = self.metadata.scratchpad_draft
            session.is_predicting = self.is_predicting
        session.selected_setting, session.playback.speed = (
            self.selected_setting,
            self.playback.speed,
        )
        return session

    def set_setting(self, name: str, value: Any) -> Session:
        """Return the session to continue with: a new one if the setting needs a restart."""
        if name == "algo" and self.metadata.scratchpad:
            session = self.restart(algo=value)
            session.show_message(f"{session.run.learner.algorithm.title}, from your table again.")
            return session
        if SPECS[name].needs_restart:
            session = self.restart(**{name: value})
            session.show_message(f"A new run with this {SPECS[name].label}. O opens the old one.")
            return session
        self.lines.finish_step()
        self.run.change(**{name: value})
        self.show_message(
            self.run.learner.algorithm.summary if name == "algo" else SPECS[name].help
        )
        return self

    def adjust_setting(self, name: str, direction: int) -> Session:
        """Like `set_setting`, with the next value in `direction` that is valid here."""
        first_error = None
        for value in iter_setting_values(name, self.get_setting(name), direction):
            try:
                session = self.set_setting(name, value)
            except BadInput as error:
                first_error = first_error or error
                continue
            if first_error:
                session.show_message(f"Skipped: {first_error}", "reward")
            return session
        if first_error:
            raise first_error
        return self
