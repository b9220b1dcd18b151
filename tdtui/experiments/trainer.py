"""Advance a learner in slices, between which it can be cancelled or compiled."""

from collections.abc import Collection, Iterator
from threading import Event
from time import thread_time

import numpy as np

from tdtui.arrays import FloatArray, IntArray
from tdtui.core.agent import HaltReason
from tdtui.engine.compilation import estimate_compile_seconds
from tdtui.engine.forecast import WorkForecast
from tdtui.engine.learner import Learner
from tdtui.engine.loop import StopCondition
from tdtui.engine.table_samples import NO_SAMPLES
from tdtui.environments.interface import NO_LIMIT

INITIAL_INTERPRETED_STEPS, INITIAL_COMPILED_STEPS = 4, 1000
MIN_SLICE_SECONDS = 0.005
MAX_CHUNK_ENTRIES = 100_000
MIN_EPISODES_PER_STOP = 200


class Job:
    """What a comparison's batches share. They are interpreted until compiling would end sooner."""

    def __init__(self, algos: Collection[str], size: int, cancel: Event) -> None:
        """`size` is the number of episodes in all, or of moves if the batches stop by moves."""
        self.cancel, self.should_compile = cancel, False
        self._algos, self._forecast = algos, WorkForecast([0], [size])
        self._finished_count, self._seconds = 0, 0.0

    def record_interpreted_slice(self, finished_count: int, seconds: float) -> None:
        self._finished_count += finished_count
        self._seconds += seconds
        remaining = self._forecast.estimate_remaining_seconds([self._finished_count], self._seconds)
        if remaining > 0 and remaining > estimate_compile_seconds(self._algos):
            self.should_compile = True


class Trainer:
    """Its methods also stop if the algorithm halts. They return False if cancelled."""

    def __init__(self, learner: Learner, job: Job) -> None:
        self._learner, self._job = learner, job
        is_interpreted = learner.needs_compiling
        self._slice_steps = INITIAL_INTERPRETED_STEPS if is_interpreted else INITIAL_COMPILED_STEPS

    def advance_to_episode(self, episode: int) -> bool:
        return self._advance_to(StopCondition(episodes=episode), "episodes")

    def iter_tables(self, episodes: IntArray) -> Iterator[FloatArray]:
        """Advance through `episodes`, and yield the value table after each, stacked in chunks."""
        learner = self._learner
        size = max(1, MAX_CHUNK_ENTRIES // learner.value_table.size)
        # A network has no table to copy, and a stop costs nothing beside many episodes.
        if learner.rule.learns == "q-network" or episodes[0] >= MIN_EPISODES_PER_STOP:
            size = 1
        for chunk in np.split(episodes, range(size, len(episodes), size)):
            samples = learner.sample_table(chunk[:-1]) if len(chunk) > 1 else NO_SAMPLES
            if not self.advance_to_episode(int(chunk[-1])):
                return
            # The current table is also that of the episodes after a halt.
            tables = np.repeat(learner.value_table[None], len(chunk), axis=0)
            if samples.count:
                tables.reshape(len(chunk), -1)[: samples.count] = samples.rows[: samples.count]
            yield tables

    def advance_to_move(self, move: int) -> bool:
        return self._advance_to(StopCondition(transitions=move), "transitions")

    def _advance_to(self, goal: StopCondition, counter_name: str) -> bool:
        agent, job = self._learner.agent, self._job
        while not goal.is_reached(agent) and agent.halt_reason == HaltReason.NONE:
            if job.cancel.is_set():
                return False
            compiled = job.should_compile or not self._learner.needs_compiling
            start_time, start_count = thread_time(), getattr(agent.counters, counter_name)
            step = agent.counters.steps + self._slice_steps
            stop = StopCondition(step, goal.episodes, NO_LIMIT, goal.transitions)
            self._learner.advance_to(stop, compiled=compiled)
            seconds = thread_time() - start_time
            if not compiled:
                finished_count = getattr(agent.counters, counter_name) - start_count
                job.record_interpreted_slice(finished_count, seconds)
            if seconds < MIN_SLICE_SECONDS and agent.counters.steps >= step:
                self._slice_steps *= 4
        return True
