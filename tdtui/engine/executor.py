"""Runs long work in slices, so that a key can be handled between them, and compiles on demand."""

import math
from collections import defaultdict
from collections.abc import Callable, Generator
from dataclasses import replace
from time import perf_counter, thread_time

from tdtui.core.agent import HaltReason
from tdtui.core.settings import Settings
from tdtui.engine.critical_section import enter_critical_section
from tdtui.engine.forecast import WorkForecast
from tdtui.engine.group import LearnerGroup
from tdtui.engine.loop import StopCondition
lazy from tdtui.engine.compilation import estimate_compile_seconds

SLICE_SECONDS = 0.006

_interpreted_seconds: dict[str, float] = defaultdict(float)  # in this process, by algorithm

type Task = Generator[None]  # pauses between slices, where the run is consistent


def run_task(task: Task, timeout: float = math.inf) -> bool:
    """Run `task` for about `timeout` seconds at most. Return whether it has finished."""
    deadline = perf_counter() + timeout
    return all(perf_counter() < deadline for _ in task)


class Executor:
    def __init__(self, group: LearnerGroup, on_slice: Callable[[float], None]) -> None:
        """`on_slice` is called after each slice with its duration in seconds."""
        self._group, self._on_slice = group, on_slice
        self._slice_steps: dict[tuple[Settings, bool], int] = {}  # for the latest key only
        self._forecast: tuple[StopCondition, WorkForecast] | None = None
        self._work_seconds = 0.0  # since the forecast began

    def _is_finished(self, stop: StopCondition) -> bool:
        learner = self._group.primary
        limit = StopCondition(transitions=learner.environment.transition_limit)
        is_halted = learner.agent.halt_reason != HaltReason.NONE
        return is_halted or stop.is_reached(learner.agent) or limit.is_reached(learner.agent)

    def advance_to(self, stop: StopCondition, may_compile: bool) -> Task:
        while not self._is_finished(stop):
            yield
            if may_compile and self._group.needs_compiling and self._is_worth_compiling(stop):
                self._group.compile_loops()
            else:
                self._run_slice(stop)

    def _is_worth_compiling(self, stop: StopCondition) -> bool:
        learner, counts = self._group.primary, self._group.primary.counters
        counters = counts.steps, counts.episodes, counts.phases, counts.transitions
        if not self._forecast or self._forecast[0] != stop:  # a caller may pause and ask again
            transition_limit = min(stop.transitions, learner.environment.transition_limit)
            limits = stop.steps, stop.episodes, stop.phases, transition_limit
            self._forecast, self._work_seconds = (stop, WorkForecast(counters, limits)), 0.0
        remaining = self._forecast[1].estimate_remaining_seconds(counters, self._work_seconds)
        # A program that has made many short jobs is likely to make as many again.
        earlier = _interpreted_seconds[learner.algorithm.name] - self._work_seconds
        algos = (each.algorithm.name for each in self._group.learners if each.needs_compiling)
        return remaining > 0 and remaining + earlier > estimate_compile_seconds(algos)

    @enter_critical_section()
    def _run_slice(self, stop: StopCondition) -> None:
        group, counters = self._group, self._group.primary.counters
        start_time, start_cpu_time, start_step = perf_counter(), thread_time(), counters.steps
        compiled = stop.steps - start_step > 1 and not group.needs_compiling
        key = group.primary.settings, compiled
        step_count = self._slice_steps.get(key, 4)
        group.advance_to(replace(stop, steps=min(stop.steps, start_step + step_count)), compiled)
        duration = perf_counter() - start_time
        if counters.steps - start_step == step_count:
            self._slice_steps = {key: max(1, int(step_count * min(8, SLICE_SECONDS / duration)))}
        if not compiled:
            # CPU time, because a busy server slows compiling as much as interpreting.
            cpu_seconds = thread_time() - start_cpu_time
            self._work_seconds += cpu_seconds
            _interpreted_seconds[group.primary.algorithm.name] += cpu_seconds
        self._on_slice(duration)
