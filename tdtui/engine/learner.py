"""A Learner: one algorithm in one environment. It only goes forward; a Timeline adds the past."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tdtui.algorithms.registry import get_algorithm
from tdtui.arrays import FloatArray, IntArray
from tdtui.core.acting import is_learning, start_episode
from tdtui.core.agent import Counters, EpisodeState, HaltReason, PolicyKind
from tdtui.core.explanation import Explanation, create_text_lines
from tdtui.core.log import EPISODE_LOG_CAPACITY, Log
from tdtui.core.settings import Settings
from tdtui.core.state_values import StateValues
from tdtui.engine import compilation
from tdtui.engine.agent_factory import (
    apply_settings,
    create_agent,
    create_initial_q,
    get_initial_alpha,
)
from tdtui.engine.loop import Loop, LoopArguments, StopCondition, create_loop, is_common_case
from tdtui.engine.table_samples import NO_SAMPLES, TableSamples
from tdtui.environments.interface import Environment
from tdtui.environments.level import Level
from tdtui.environments.recorded import RecordedEnvironment
from tdtui.environments.transitions import TransitionTable
from tdtui.jit.state import StateDict, restore_state, save_state
from tdtui.rng import Rng
lazy from tdtui.algorithms.text.batch import explain_batch_step
lazy from tdtui.algorithms.text.recorded_updates import create_algorithm
lazy from tdtui.engine.compilation import LoopVariant
lazy from tdtui.jit.layout import get_layout

if TYPE_CHECKING:  # a dataclass would resolve a lazy import
    from tdtui.algorithms.recorded_updates import Review

# A diverging algorithm halts by itself.
ignore_overflow = np.errstate(over="ignore", invalid="ignore")


@dataclass(frozen=True, eq=False)
class Recording:
    """Transitions that stand in for the level's environment."""

    transitions: TransitionTable
    is_live: bool = False  # another learner's ring buffer, and not a file
    has_unknown_policy: bool = True  # False if the settings' behavior chose the actions
    review: Review | None = None  # someone else's updates, replayed in place of the algorithm's


@dataclass(frozen=True, eq=False)
class LearnerSnapshot:
    settings: Settings
    state: StateDict  # under the prefixes "agent.", "algorithm." and "environment."
    suspended: Mapping[str, StateDict]  # see Learner.suspended

    @property
    def steps(self) -> int:
        return int(self.state["agent.counters.steps"])

    @property
    def episodes(self) -> int:
        return int(self.state["agent.counters.episodes"])

    @cached_property
    def byte_count(self) -> int:
        return sum(value.nbytes for value in self.state.values() if isinstance(value, np.ndarray))


class Learner:
    def __init__(
        self,
        level: Level,
        settings: Settings,
        recording: Recording | None = None,
        *,
        is_logged: bool = True,
        episode_capacity: int = EPISODE_LOG_CAPACITY,
    ) -> None:
        self.recording = recording
        self.feeder: Learner | None = None  # of a twin: the learner whose transitions it is fed
        self._samples = NO_SAMPLES
        log = Log.allocate(level.shape, is_logged, episode_capacity)
        self.agent = create_agent(level, settings, log, selects_actions=recording is None)
        if self.review:
            self.agent.Q[:] = self.review.initial_q
        self.level, self.environment = level, self._create_environment(level, settings)
        # What algorithms that are not running have learned, by name; see reconfiguration.py.
        self.suspended: Mapping[str, StateDict] = {}
        self.bind_settings(level, settings)
        self.reset_algorithm_state()
        start_episode(self.environment, self.agent)

    @property
    def settings(self) -> Settings:
        return self.agent.settings

    @property
    def review(self) -> Review | None:
        return self.recording.review if self.recording else None

    @property
    def counters(self) -> Counters:
        return self.agent.counters

    @property
    def episode(self) -> EpisodeState:
        return self.agent.episode

    @property
    def position(self) -> int:
        """The state in which the agent is shown."""
        if is_learning(self.agent):
            return int(self.episode.state)
        return int(self.environment.get_position(self.episode.state))

    @property
    def has_unknown_behavior(self) -> bool:
        """Whether its transitions come from a file, or from a policy that is still changing."""
        if self.rule.has_v_table and self.feeder and not self.feeder.has_fixed_behavior:
            return True
        return self.recording is not None and self.recording.has_unknown_policy

    @property
    def has_fixed_behavior(self) -> bool:
        """Whether its choice of actions is independent of what it learns."""
        if self.rule.has_v_table or self.level.shape[1] == 1:
            return True
        ignores_q = self.agent.behavior.kind in (PolicyKind.TABLE, PolicyKind.RANDOM)
        return ignores_q and "behavior" in self.rule.settings

    @property
    def v_table(self) -> StateValues:
        """The table of an algorithm that learns V: its parameters."""
        table = self.rule.get_parameters(self.algorithm_state) if self.rule.get_parameters else None
        assert isinstance(table, StateValues)
        return table

    @property
    def value_table(self) -> FloatArray:
        """V if the algorithm learns that, and otherwise Q. It is not a copy."""
        return self.v_table.V if self.rule.has_v_table else self.q

    @property
    def q(self) -> FloatArray:
        """Its action values, without a copy. The table's, if the algorithm learns none."""
        if self.rule.learns != "q-network":
            return self.agent.Q
        estimates = self.rule.get_estimates(self.level, self.agent, self.algorithm_state)
        assert estimates.action_values is not None
        return estimates.action_values

    def _create_environment(self, level: Level, settings: Settings) -> Environment:
        if self.recording is None:
            return level.create_environment()
        return RecordedEnvironment(
            transitions=self.recording.transitions,
            has_random_start=bool(np.count_nonzero(level.start_distribution) > 1),
            pass_count=0 if self.recording.is_live else settings.passes,
        )

    def bind_settings(self, level: Level, settings: Settings) -> None:
        """Switch to `level` and `settings` without touching the state. Raises before any change."""
        algorithm, old_settings = get_algorithm(settings.algo), self.settings
        if self.review:
            algorithm = create_algorithm(self.review, algorithm)
        apply_settings(self.agent, level, settings, algorithm.rule.settings)
        if level is not self.level or settings.passes != old_settings.passes:
            state = self.environment.save_state()
            self.level, self.environment = level, self._create_environment(level, settings)
            self.environment.restore_state(state)
        self.algorithm, self.rule = algorithm, algorithm.rule
        self._variant: LoopVariant | None = None
        self._compiled_loop: Loop | None = None  # spares a lookup, which hashes the whole layout

    def reset_algorithm_state(self) -> None:
        self.algorithm_state: Any = self.rule.create_state(self.level, self.environment, self.agent)

    def restart(self, seed: int) -> None:
        """Discard all that is learned, and start with `seed`. Faster than a new Learner."""
        agent, settings = self.agent, self.settings
        agent.rng, agent.episode, agent.counters = Rng.from_seed(seed), EpisodeState(), Counters()
        agent.alpha, agent.epsilon = get_initial_alpha(settings), settings.epsilon
        agent.halt_reason = HaltReason.NONE
        agent.Q[:] = create_initial_q(self.level, replace(settings, seed=seed))
        agent.update_counts.fill(0)
        agent.action_counts.fill(0)
        self.reset_algorithm_state()
        start_episode(self.environment, agent)

    def sample_table(self, episodes: IntArray) -> TableSamples:
        """Return what will hold a copy of the value table after each of `episodes`."""
        if self._samples is NO_SAMPLES:
            self._variant = self._compiled_loop = None
        self._samples = TableSamples.from_table(self.value_table, episodes)
        return self._samples

    def take_snapshot(self) -> LearnerSnapshot:
        state = save_state(self.agent, "agent.") | save_state(self.algorithm_state, "algorithm.")
        return LearnerSnapshot(self.settings, state | self.environment.save_state(), self.suspended)

    def restore_snapshot(self, snapshot: LearnerSnapshot) -> None:
        if snapshot.settings is not self.settings:
            self.bind_settings(self.level, snapshot.settings)
            self.reset_algorithm_state()
        restore_state(self.agent, snapshot.state, "agent.")
        restore_state(self.algorithm_state, snapshot.state, "algorithm.")
        self.environment.restore_state(snapshot.state)
        self.suspended = snapshot.suspended

    def _get_loop_arguments(self, stop: StopCondition) -> LoopArguments:
        return LoopArguments(
            environment=self.environment,
            agent=self.agent,
            algorithm_state=self.algorithm_state,
            stop=stop,
            samples=self._samples,
        )

    @property
    def loop_variant(self) -> LoopVariant:
        if self._variant is None:
            layout = get_layout(self._get_loop_arguments(StopCondition()))
            is_common = is_common_case(self.agent) and self._samples is NO_SAMPLES
            self._variant = LoopVariant(self.algorithm.name, self.rule.run_step, layout, is_common)
        return self._variant

    @property
    def needs_compiling(self) -> bool:
        if self._compiled_loop or not self.environment.is_compilable:
            return False
        return not compilation.is_compiled(self.loop_variant)

    def compile_loop(self) -> Loop | None:
        """Return None if the environment cannot be compiled."""
        if not self._compiled_loop and self.environment.is_compilable:
            self._compiled_loop = compilation.compile_loop(self.loop_variant)
        return self._compiled_loop

    @ignore_overflow
    def advance_to(self, stop: StopCondition, *, compiled: bool) -> None:
        """Make steps until `stop` is reached or the algorithm halts."""
        run_loop = (compiled and self.compile_loop()) or create_loop(self.rule.run_step)
        agent, arguments = self.agent, self._get_loop_arguments(stop)
        while agent.halt_reason == HaltReason.NONE and not stop.is_reached(agent):
            run_loop(arguments)
            if agent.halt_reason != HaltReason.NONE and self.rule.verify_convergence:
                self.rule.verify_convergence(self.level, agent, self.algorithm_state)

    def explain_step(self) -> Explanation:
        if self.counters.steps == self.counters.algorithm_start_step:
            introduction = f"{self.algorithm.title}. {self.algorithm.summary}"
            explanation = Explanation("", create_text_lines(introduction))
        else:
            explanation = self.algorithm.explain_step(self.level, self.agent, self.algorithm_state)
        if self.recording is None or self.recording.is_live:
            return explanation
        code, table = self.algorithm.get_pseudocode(self.agent), self.recording.transitions
        return explain_batch_step(self.level, explanation, code, table, self.counters.transitions)
