"""A run's history: its events and checkpoints. Any step is a checkpoint and a replay away."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from time import perf_counter

from tdtui.core.explanation import Explanation
from tdtui.core.log import LOG_CAPACITY
from tdtui.engine.checkpoints import find_last_checkpoint, insert_checkpoint
from tdtui.engine.critical_section import enter_critical_section
from tdtui.engine.events import (
    Event,
    ManualAction,
    SettingsChange,
    TableEdit,
    get_first_affected_step,
)
from tdtui.engine.executor import Executor, Task, run_task
from tdtui.engine.group import Checkpoint, LearnerGroup
from tdtui.engine.learner import Learner, Recording
from tdtui.engine.loop import StopCondition
from tdtui.engine.reconfiguration import accepts_table, replace_table
from tdtui.environments.interface import EnvironmentFailure
from tdtui.errors import BadInput
from tdtui.fields import validate_integer

CHECKPOINT_INTERVAL_SECONDS = 0.012  # of work; longer for a large state
CHECKPOINT_SECONDS_PER_BYTE = 1e-8
UNDO_DISTANCE = 64  # steps; with a checkpoint this far back, undo is instant
MAX_INTERPRETED_REPLAY_STEPS = 5000


@dataclass(frozen=True)
class History:
    """A timeline's content. It is immutable, so another thread can save or replay it."""

    recording: Recording | None
    checkpoints: Sequence[Checkpoint]
    events: Sequence[Event]
    step: int
    furthest_step: int


class Timeline:
    def __init__(self, group: LearnerGroup, keeps_checkpoints: bool = True) -> None:
        self.group, self._keeps_checkpoints = group, keeps_checkpoints
        self.events: list[Event] = []
        self.checkpoints = [group.take_checkpoint()]
        self.furthest_step = self.step  # beyond `step` after a jump back
        self.revision = 0  # increases whenever `events` changes
        # The state and its explanations at this step, before a SettingsChange was applied to it.
        self._unchanged: tuple[Checkpoint, list[Explanation]] | None = None
        self._seconds_since_checkpoint = 0.0
        self._executor = Executor(group, self._record_work)

    @classmethod
    def from_history(cls, history: History, keeps_checkpoints: bool = True) -> Timeline:
        """Return a timeline that stands at `history.step`."""
        first = history.checkpoints[0]
        timeline = cls(
            LearnerGroup(first.level, first.settings, history.recording), keeps_checkpoints
        )
        timeline.checkpoints, timeline.events = list(history.checkpoints), list(history.events)
        timeline.furthest_step = history.furthest_step
        run_task(timeline.seek_step(history.step))
        return timeline

    def get_history(self) -> History:
        """Return the history, with a checkpoint of the current step."""
        earlier = [each for each in self.checkpoints if each.step < self.step]
        later = [each for each in self.checkpoints if each.step > self.step]
        checkpoints = (*earlier, self._get_current_checkpoint(), *later)
        events, recording = tuple(self.events), self.group.recording
        return History(recording, checkpoints, events, self.step, self.furthest_step)

    @property
    def step(self) -> int:
        return self.group.primary.counters.steps

    @property
    def first_step(self) -> int:
        return self.checkpoints[0].step

    def explain_step(self) -> list[Explanation]:
        """Explain each learner's last step, under the settings with which it was made."""
        before = self._unchanged[1] if self._unchanged else []
        return [
            before[index]
            if index < len(before) and each.counters.algorithm_start_step < each.counters.steps
            else each.explain_step()
            for index, each in enumerate(self.group.learners)
        ]

    def advance_to(self, stop: StopCondition, may_compile: bool = True) -> Task:
        """Make new steps, in place of any later ones."""
        with self._roll_back_on_failure():
            for _ in self._executor.advance_to(stop, may_compile):
                self.truncate_history()
                yield

    @contextmanager
    def _roll_back_on_failure(self) -> Iterator[None]:
        """If an environment fails halfway through a step, return to the last whole step."""
        try:
            yield
        except EnvironmentFailure:
            group = self.group
            actors = [group.primary] if group.shares_experience else group.learners
            step = min(each.counters.steps for each in actors)
            self.furthest_step = max(self.furthest_step, step)
            self.events = [e for e in self.events if get_first_affected_step(e) <= step]
            if self._keeps_checkpoints:
                with suppress(BadInput):  # it cannot be replayed
                    run_task(self.seek_step(step))
            raise

    def require_replayable(self) -> None:
        if limitation := self.group.primary.environment.replay_limitation:
            raise BadInput(limitation)

    @enter_critical_section()
    def record_event(self, event: Event) -> None:
        """Apply an event at the current step, in place of all later history."""
        self.require_editable()
        if isinstance(event, SettingsChange):
            self._record_change(event)
        else:
            self._validate_event(event)
            self.truncate_history()
            self.events.append(event)
            with self._roll_back_on_failure():
                self._apply_event(event)
        self.furthest_step = self.step
        self.revision += 1

    def require_editable(self) -> None:
        if self.group.primary.review:
            raise BadInput("These updates are recorded and cannot change. Press o to play a level.")

    def _record_change(self, change: SettingsChange) -> None:
        # Changes at one step count as one, so cycling through the algorithms resets none of them.
        primary, was_changed = self.group.primary, self._unchanged is not None
        previous = SettingsChange(self.step, primary.settings, primary.level)
        try:
            self._apply_event(change)
        except BadInput:
            assert self._unchanged
            self._restore_checkpoint(self._unchanged[0])
            if was_changed:
                self._apply_event(previous)
            raise
        self.events = [*(each for each in self.events if each.step < self.step), change]
        self.checkpoints = [each for each in self.checkpoints if each.step <= self.step]

    def _validate_event(self, event: ManualAction | TableEdit) -> None:
        learner = self.group.primary
        if isinstance(event, TableEdit):
            for each in self.group.learners:
                is_editable = each.rule.learns in ("q-table", "v-table")
                if not is_editable or (each is learner and not accepts_table(each, event.table)):
                    symbol = "V" if event.table.ndim == 1 else "Q"
                    raise BadInput(f"{each.algorithm.title} has no {symbol}-table to set")
        elif not 0 <= event.action < (count := learner.level.actions_per_state[learner.position]):
            raise BadInput(f"There is no action {event.action} here, only 0 to {count - 1}.")

    @enter_critical_section()
    def _apply_event(self, event: Event) -> None:
        start_time = perf_counter()
        if isinstance(event, SettingsChange):
            if self._unchanged:
                self.group.restore_checkpoint(self._unchanged[0])
            else:
                self._unchanged = self.group.take_checkpoint(), self.explain_step()
            self.group.configure_learners(event.level, event.settings, event.retains_parameters)
            self._seconds_since_checkpoint += perf_counter() - start_time
            return
        self._validate_event(event)
        if isinstance(event, ManualAction):
            self.group.drive_action(event.action)
        else:
            for learner in self.group.learners:
                if accepts_table(learner, event.table):
                    replace_table(learner, event.table)
        self._record_work(perf_counter() - start_time)

    def truncate_history(self) -> None:
        """Drop all that lies after the current step."""
        if self.group.primary.review:  # its later steps cannot differ
            return
        if self.furthest_step > (step := self.step):
            with enter_critical_section():
                self.events = [e for e in self.events if get_first_affected_step(e) <= step]
                self.checkpoints = [each for each in self.checkpoints if each.step <= step]
                self.furthest_step, self.revision = step, self.revision + 1

    def seek_step(self, step: int, may_compile: bool = True) -> Task:
        step = validate_integer("step", step, self.first_step, self.furthest_step)
        with self._jump_from(find_last_checkpoint(self.checkpoints, lambda c: c.step <= step)):
            if step - self.step > 2 * UNDO_DISTANCE:
                yield from self._replay_to(StopCondition(steps=step - UNDO_DISTANCE), may_compile)
                self._keep_checkpoint()
            yield from self._replay_to(StopCondition(steps=step), may_compile)

    def seek_episode(self, episode: int, may_compile: bool = True) -> Task:
        """Jump to the start of `episode`, counted from 1."""
        count = validate_integer("episode", episode, 1, 1e15) - 1
        start = find_last_checkpoint(self.checkpoints, lambda c: c.snapshots[0].episodes < count)
        with self._jump_from(start):
            yield from self._replay_to(StopCondition(self.furthest_step, count), may_compile)
            if (reached := self.group.primary.counters.episodes) < count:
                raise BadInput(f"episode must be from 1 to {reached + 1:,}, not {episode}")

    def ensure_recent_checkpoint(self) -> None:
        """Keep a checkpoint a few steps back, so that undo is instant even after reopening."""
        if self.group.primary.environment.replay_limitation:
            return
        step = self.step
        last = find_last_checkpoint(self.checkpoints, lambda checkpoint: checkpoint.step < step)
        if step - last.step > 4 * UNDO_DISTANCE:
            run_task(self.seek_step(step - 1))
            run_task(self.seek_step(step))

    def iter_replay(self) -> Iterator[Learner]:
        """Replay a copy up to the current step, in chunks that the logs can hold."""
        first, step = self.checkpoints[:1], self.step
        history = History(self.group.recording, first, self.events, self.first_step, step)
        replica = Timeline.from_history(history, keeps_checkpoints=False)
        yield replica.group.primary
        while replica.step < step:
            if step - replica.step > MAX_INTERPRETED_REPLAY_STEPS:
                replica.group.compile_loops()
            stop = StopCondition(steps=min(replica.step + LOG_CAPACITY // 4, step))
            run_task(replica._replay_to(stop))
            yield replica.group.primary

    @contextmanager
    def _jump_from(self, checkpoint: Checkpoint) -> Iterator[None]:
        """A jump that fails, or whose task is closed halfway, leaves the run where it was."""
        origin, unchanged = self.group.take_checkpoint(), self._unchanged
        try:
            self._restore_checkpoint(checkpoint)
            yield
        except BadInput, GeneratorExit:
            self._restore_checkpoint(origin)
            self._unchanged = unchanged
            raise

    def _replay_to(self, stop: StopCondition, may_compile: bool = True) -> Task:
        """Go forward as the run once did, with each event at its step."""
        if not stop.is_reached(self.group.primary.agent):
            self.require_replayable()
        first = bisect_left(self.events, self.step, key=lambda event: event.step)
        for event in self.events[first:]:
            next_stop = replace(stop, steps=min(stop.steps, event.step))
            yield from self._executor.advance_to(next_stop, may_compile)
            has_arrived = stop.is_reached(self.group.primary.agent)
            if self.step != event.step or (has_arrived and not isinstance(event, SettingsChange)):
                break
            self._apply_event(event)
        yield from self._executor.advance_to(stop, may_compile)
        if not stop.is_reached(self.group.primary.agent):
            raise BadInput(f"the replay stops at step {self.step:,}, before the recorded end")

    @enter_critical_section()
    def _restore_checkpoint(self, checkpoint: Checkpoint) -> None:
        self.group.restore_checkpoint(checkpoint)
        self._unchanged, self._seconds_since_checkpoint = None, 0.0

    def _get_current_checkpoint(self) -> Checkpoint:
        """A checkpoint never includes the SettingsChange at its own step."""
        return self._unchanged[0] if self._unchanged else self.group.take_checkpoint()

    def _record_work(self, seconds: float) -> None:
        self._unchanged, self.furthest_step = None, max(self.furthest_step, self.step)
        self._seconds_since_checkpoint += seconds
        cost = self.checkpoints[-1].byte_count * CHECKPOINT_SECONDS_PER_BYTE
        if self._seconds_since_checkpoint > CHECKPOINT_INTERVAL_SECONDS + cost:
            self._keep_checkpoint()

    def _keep_checkpoint(self) -> None:
        self._seconds_since_checkpoint = 0.0
        if self._keeps_checkpoints:
            self.checkpoints = insert_checkpoint(self.checkpoints, self._get_current_checkpoint())
