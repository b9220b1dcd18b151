"""The play screen's work between keys: playback, painting, solving, judging and saving."""

import asyncio
from functools import partial

from textual.app import ComposeResult
from textual.worker import Worker, WorkerState

from tdtui.engine.loop import StopCondition
from tdtui.engine.reference_values import ReferenceKey, compute_reference_values
from tdtui.errors import BadInput
from tdtui.ui.autosave import SAVE_INTERVAL_SECONDS
from tdtui.ui.base_app import get_app
from tdtui.ui.coach import Lesson, get_lesson
from tdtui.ui.effects import FRAME_SECONDS, advance_effect, create_effect
from tdtui.ui.flows import FLOWS
from tdtui.ui.frame_pacer import FramePacer
from tdtui.ui.preload import start_preloading
from tdtui.ui.session import Session
from tdtui.ui.textual_compat import CoverableScreen
from tdtui.ui.view_models.graphs import GraphKind
from tdtui.ui.view_models.status import create_banner, create_heading
from tdtui.ui.widgets.bars import MessageBar, StatusBar
from tdtui.ui.widgets.dashboard import Dashboard
from tdtui.ui.widgets.footer import KeyFooter
from tdtui.ui.workers import start_compilation, start_unless_running
lazy from tdtui.study.scoring import count_stars

STARTUP_DELAY_SECONDS = 0.05  # the first frame does not wait for the solver


def _solve_references(session: Session, keys: list[ReferenceKey]) -> None:
    session.references = {key: compute_reference_values(key) for key in keys}


class PlaybackScreen(CoverableScreen[None]):
    AUTO_FOCUS = ""
    DEFAULT_CSS = "PlaybackScreen { layers: base message; overflow: hidden; }"

    def __init__(self) -> None:
        super().__init__()
        self.pacer = FramePacer(self, self._paint_frame)
        self.has_started = False
        self._heading, self._banner = StatusBar(), StatusBar()
        self.dashboard, self._message_bar = Dashboard(), MessageBar()
        self._next_slice: asyncio.TimerHandle | None = None
        self._save_error = ""
        self._checked_state: object = None
        self._shown_transition: tuple[Session, int] | None = None
        self._next_effect_frame: asyncio.TimerHandle | None = None
        self._lesson: Lesson | None = None

    @property
    def session(self) -> Session:
        return get_app(self).session

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._banner, self.dashboard, self._message_bar)
        yield KeyFooter()

    def on_mount(self) -> None:
        get_app(self).session_changed.subscribe(self, lambda _: self.pacer.request_frame())
        self.set_interval(SAVE_INTERVAL_SECONDS, self._save_session)
        self.set_timer(STARTUP_DELAY_SECONDS, self._finish_startup)
        self._paint_frame()

    def on_unmount(self) -> None:
        self.session.playback.stop()

    def on_resize(self) -> None:
        self._paint_frame()

    def on_screen_resume(self) -> None:
        self.pacer.request_frame()

    def on_worker_state_changed(self, event: Worker.StateChanged) -> None:
        if event.state == WorkerState.SUCCESS:
            self.pacer.request_frame()

    def _finish_startup(self) -> None:
        timeline, self.has_started = self.session.run.timeline, True
        is_new = not timeline.furthest_step and not timeline.events
        if self.session.challenge and is_new and self.is_active:
            get_app(self).run_flow(FLOWS["briefing"])
        start_preloading(self)
        self.pacer.request_frame()

    def _paint_frame(self) -> int:
        session, (width, height) = self.session, self.app.size
        if self.has_started:
            self.check_victory()
        explanations = session.explain_step()
        self._start_effect()
        byte_count = self._heading.set_model(create_heading(session, width))
        if banner := create_banner(session, width):
            byte_count += self._banner.set_model(banner)
        self._banner.display = banner is not None
        byte_count += self.dashboard.show_session(session, explanations, height - 2 - bool(banner))
        self._focus_lesson()
        score = "" if session.lines.partial_step else session.scoreboard.describe_score()
        message = f"{session.message or score} {explanations[0].pending}".strip()
        role = session.message_role if session.message else "reward" if score else "estimate"
        byte_count += self._message_bar.show_message(message, role)
        if self.has_started:
            self._start_workers()
        return byte_count

    def _focus_lesson(self) -> None:
        previous, self._lesson = self._lesson, get_lesson(self.session)
        if self._lesson and self._lesson.pane and self._lesson != previous:
            self.dashboard.focus_pane(self._lesson.pane)

    def _start_effect(self) -> None:
        """Animate only a single new transition: not an undo, a jump or fast play."""
        session, run = self.session, self.session.lines.visible_run
        previous, count = self._shown_transition, run.counters.transitions
        self._shown_transition = session, count
        if previous == (session, count - 1) and session.playback.goal is None:
            if effect := create_effect(run):
                session.effect = effect
                self._schedule_effect_frame()
        elif previous != self._shown_transition:
            session.effect = None

    def _schedule_effect_frame(self) -> None:
        if self._next_effect_frame:
            self._next_effect_frame.cancel()
        self._next_effect_frame = asyncio.get_running_loop().call_later(
            FRAME_SECONDS, self.call_later, self._advance_effect
        )

    def _advance_effect(self) -> None:
        if effect := self.session.effect:
            self.session.effect = advance_effect(effect)
            self._schedule_effect_frame()
            self.pacer.request_frame(is_response=False)

    def _start_workers(self) -> None:
        """Compute in the background what the last frame lacked."""
        session, learner = self.session, self.session.run.learner
        keys = [ReferenceKey.from_learner(each) for each in session.run.group.learners]
        if not session.references.keys() >= set(keys):
            start_unless_running(self, "solve", partial(_solve_references, session, keys))
        if job := session.scoreboard.create_job():
            start_unless_running(self, "score", job)
        if job := session.goal_monitor.create_job(session.playback.is_active):
            start_unless_running(self, "goal", job)
        reference = session.get_reference(learner)
        shows_error = GraphKind.ERROR in self.dashboard.visible_graphs
        if shows_error and reference and reference.solution and learner.rule.has_value_table:  # noqa: SIM102
            if replay := session.error_curve.update_samples(reference):
                start_unless_running(self, "replay", replay)

    def check_victory(self) -> bool:
        """If the challenge's goal has just been met, show the victory and return True."""
        session, run, challenge = self.session, self.session.run, self.session.pending_challenge
        state = run, run.steps, run.timeline.revision, session.streak
        if not (challenge and self.is_active and state != self._checked_state):
            return False
        self._checked_state = state
        if challenge.is_met(run, session.streak):
            counts = challenge.compute_counts(run, session.mistake_count)
            session.is_won, session.star_count = True, count_stars(challenge.par, counts)
            session.show_message("")
            get_app(self).run_flow(FLOWS["victory"])
        return session.is_won

    def _save_session(self) -> None:
        autosaver = get_app(self).autosaver
        autosaver.save_if_changed()
        if autosaver.error != self._save_error:
            self._save_error, self.session.is_unsaved = autosaver.error, bool(autosaver.error)
            get_app(self).show_error(autosaver.error)

    def pause_for_input(self) -> None:
        """Stop playback before a step by hand. Raise if the run cannot continue."""
        self.session.playback.stop()
        if reason := self.session.run.stop_reason:
            raise BadInput(reason)

    def start_playback(self, goal: StopCondition | None) -> None:
        self.session.lines.finish_step()
        self.pause_for_input()
        self.session.playback.start(goal)
        self.continue_playback()

    def continue_playback(self) -> None:
        """Run one slice now, and schedule the next."""
        if self._next_slice:
            self._next_slice.cancel()
        session, playback = self.session, self.session.playback
        if not playback.is_active:
            return
        try:
            delay = playback.advance_run(session.run, session.pending_challenge, session.streak)
        except BadInput as error:  # a live environment has failed
            playback.stop()
            get_app(self).show_error(error)
            return
        if playback.is_compiling:
            start_compilation(self, session.run)
        if playback.is_unattended:
            session.show_message("Paused: no key for five minutes, and the machine may be shared.")
        elif playback.is_active:
            # A Textual timer starts a task, which costs too much for every slice.
            loop = asyncio.get_running_loop()
            self._next_slice = loop.call_later(delay, self.call_later, self.continue_playback)
            self.pacer.request_frame(is_response=False)
            return
        self.stop_playback()

    def stop_playback(self) -> None:
        session, run = self.session, self.session.run
        session.playback.stop()
        if not run.group.needs_compiling:
            try:
                run.timeline.ensure_recent_checkpoint()
            except BadInput as error:  # a live environment's replay has differed
                get_app(self).show_error(error)
        if run.stop_reason:
            session.show_message(run.stop_reason, "reward")
        elif session.challenge and not session.is_won:  # noqa: SIM102
            if shortfall := session.challenge.describe_shortfall(run, session.streak):
                session.show_message(f"Not yet: {shortfall}.", "reward")
        self.pacer.request_frame()
