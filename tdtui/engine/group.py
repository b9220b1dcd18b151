"""A learner and its optional twin, kept in step."""

from dataclasses import dataclass, replace
from functools import cached_property

from tdtui.algorithms.registry import get_algorithm
from tdtui.core.log import LOG_CAPACITY
from tdtui.core.settings import Settings
from tdtui.engine.configuration import revise_settings, validate_pairing
from tdtui.engine.driving import drive_learner
from tdtui.engine.learner import Learner, LearnerSnapshot, Recording
from tdtui.engine.loop import StopCondition
from tdtui.engine.reconfiguration import change_level, change_settings
from tdtui.engine.tail_logging import TailLogger
from tdtui.environments.level import Level
from tdtui.environments.recorded import RecordedEnvironment


@dataclass(frozen=True, eq=False)
class Checkpoint:
    level: Level
    snapshots: tuple[LearnerSnapshot, ...]

    @cached_property
    def step(self) -> int:
        return self.snapshots[0].steps

    @property
    def settings(self) -> Settings:
        return self.snapshots[0].settings

    @cached_property
    def byte_count(self) -> int:
        return sum(snapshot.byte_count for snapshot in self.snapshots)


class LearnerGroup:
    def __init__(
        self, level: Level, settings: Settings, recording: Recording | None, is_logged: bool = True
    ) -> None:
        self.recording, self._is_logged = recording, is_logged
        self._tail_logger = TailLogger()
        self._create_learners(level, settings)

    def _create_learners(self, level: Level, settings: Settings) -> None:
        is_logged = self._is_logged or settings.twin != "none"
        primary = Learner(level, settings, self.recording, is_logged=is_logged)
        validate_pairing(settings, primary.environment.capabilities)
        self.primary = primary
        self.twin = self._fork_twin()

    @property
    def learners(self) -> list[Learner]:
        return [self.primary, self.twin] if self.twin else [self.primary]

    @property
    def shares_experience(self) -> bool:
        """Whether the twin is fed the primary learner's transitions."""
        return self.primary.settings.twin_experience == "same" or self.recording is not None

    @property
    def needs_compiling(self) -> bool:
        return any(learner.needs_compiling for learner in self.learners)

    def compile_loops(self) -> None:
        for learner in self.learners:
            learner.compile_loop()

    def _get_twin_settings(self) -> Settings:
        level, settings = self.primary.level, self.primary.settings
        overrides = {"algo": settings.twin, "twin": "none"}
        rules = self.primary.rule, get_algorithm(settings.twin).rule
        overrides_behavior = any(rule.has_v_table or "behavior" in rule.defaults for rule in rules)
        if overrides_behavior and self.shares_experience:  # their default behaviors may differ
            overrides["behavior"] = settings.behavior
        return revise_settings(level, settings, overrides)

    def _fork_twin(self, retains_parameters: bool = True) -> Learner | None:
        """A twin starts from where the primary learner is, with its table."""
        primary = self.primary
        if primary.settings.twin == "none":
            return None
        feed = None
        if self.shares_experience:
            primary.agent.log.is_enabled = True
            ring = primary.agent.log.transitions.transitions
            feed = Recording(ring, is_live=True, has_unknown_policy=self.recording is not None)
        twin = Learner(primary.level, primary.settings, feed)
        snapshot = primary.take_snapshot()
        if feed:
            twin.feeder = primary
            snapshot.state.update(twin.environment.save_state())
        twin.restore_snapshot(snapshot)
        self._synchronize_feed(twin)
        change_settings(twin, self._get_twin_settings(), retains_parameters)
        twin.counters.algorithm_start_step = twin.counters.steps
        return twin

    def _synchronize_feed(self, twin: Learner) -> None:
        """Make a fed twin continue with the primary learner's next transition."""
        if isinstance(twin.environment, RecordedEnvironment):
            twin.counters.transitions = twin.environment.position = (
                self.primary.counters.transitions
            )

    def configure_learners(
        self, level: Level, settings: Settings, retains_parameters: bool
    ) -> None:
        old = self.primary.settings
        validate_pairing(settings, self.primary.environment.capabilities)
        if level is not self.primary.level:
            for learner in self.learners:
                change_level(learner, level)
            if self.twin:
                self._synchronize_feed(self.twin)
        change_settings(self.primary, settings, retains_parameters)
        if (settings.twin, settings.twin_experience) != (old.twin, old.twin_experience):
            self.twin = self._fork_twin(retains_parameters)
        elif self.twin:
            change_settings(self.twin, self._get_twin_settings(), retains_parameters)

    def advance_to(self, stop: StopCondition, compiled: bool) -> None:
        primary, counters = self.primary, self.primary.counters
        limit = min(stop.transitions, primary.environment.transition_limit)
        stop = replace(stop, transitions=limit)
        if not self.twin:
            if compiled:
                self._tail_logger.advance_to(primary, stop)
            else:
                primary.advance_to(stop, compiled=False)
            return
        while True:  # in chunks, because a fed twin reads the primary learner's ring buffer
            start = counters.steps
            end = (
                min(stop.steps, start + LOG_CAPACITY - 2) if self.shares_experience else stop.steps
            )
            primary.advance_to(replace(stop, steps=end), compiled=compiled)
            if counters.steps == start:
                return
            self._advance_twin(counters.steps - start, compiled)

    def drive_action(self, action: int) -> None:
        drive_learner(self.primary, action)
        self._advance_twin(1, compiled=False)

    def _advance_twin(self, step_count: int, compiled: bool) -> None:
        if not (twin := self.twin):
            return
        stop, episode = StopCondition(steps=twin.counters.steps + step_count), self.primary.episode
        if self.shares_experience:
            # A twin that needs a' stays one transition behind until the episode ends.
            lag = twin.rule.needs_next_action and episode.length > 0 and not episode.is_done
            stop = StopCondition(transitions=self.primary.counters.transitions - int(lag))
        twin.advance_to(stop, compiled=compiled)

    def take_checkpoint(self) -> Checkpoint:
        return Checkpoint(self.primary.level, tuple(each.take_snapshot() for each in self.learners))

    def restore_checkpoint(self, checkpoint: Checkpoint) -> None:
        if (
            checkpoint.level is not self.primary.level
            or checkpoint.settings != self.primary.settings
        ):
            self._create_learners(checkpoint.level, checkpoint.settings)
        elif len(checkpoint.snapshots) != len(self.learners):  # a change failed halfway
            self.twin = self._fork_twin()
        for learner, snapshot in zip(self.learners, checkpoint.snapshots, strict=True):
            learner.restore_snapshot(snapshot)
