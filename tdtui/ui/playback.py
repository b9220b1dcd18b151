"""Autoplay and fast-forward: how many steps to make, and when."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic

from tdtui.engine.executor import SLICE_SECONDS
from tdtui.engine.loop import StopCondition
from tdtui.engine.run import Run
from tdtui.ui.controls import get_neighbor
lazy from tdtui.study.challenge import Challenge

SPEEDS: tuple[float, ...] = (1, 2, 4, 10, 30, 100, 1000, 10_000, 100_000, math.inf)  # steps/s
INACTIVITY_TIMEOUT_SECONDS = 300  # without a key, after which autoplay pauses
COMPILE_THRESHOLD_SECONDS = 0.25  # of being behind
IDLE_SECONDS = 0.002  # between slices, for keys to be handled
COMPILING_IDLE_SECONDS = 0.03  # the compiler needs the GIL more
MIN_AUTOPLAY_DELAY_SECONDS = 0.02


class PlaybackController:
    def __init__(self) -> None:
        self.speed: float = 4
        self.is_active = False
        self.goal: StopCondition | None = None  # of a fast-forward; autoplay has none
        self.is_compiling = False  # the screen compiles in a worker while this is set
        self._input_time = self._slice_time = monotonic()
        self._due_steps = self._lag_seconds = 0.0

    @property
    def speed_label(self) -> str:
        if self.speed == math.inf:
            return "max"
        return f"{self.speed / 1000:g}k/s" if self.speed >= 1000 else f"{self.speed:g}/s"

    @property
    def is_unattended(self) -> bool:
        return monotonic() - self._input_time > INACTIVITY_TIMEOUT_SECONDS

    def record_input(self) -> None:
        self._input_time = monotonic()

    def adjust_speed(self, direction: int) -> None:
        self.speed = get_neighbor(SPEEDS, self.speed, direction)
        self._slice_time, self._due_steps = monotonic(), 0.0

    def start(self, goal: StopCondition | None = None) -> None:
        self.is_active, self.goal = True, goal
        self._slice_time, self._due_steps, self._lag_seconds = monotonic(), 1.0, 0.0

    def stop(self) -> None:
        self.is_active, self.goal, self.is_compiling = False, None, False

    def advance_run(self, run: Run, challenge: Challenge | None = None, streak: int = 0) -> float:
        """Make the steps that are due, for one slice at most. Return the delay until the next.

        Playback stops where `challenge` is met, or its budget is used up.
        """
        now, stop, start_step = monotonic(), self.goal, run.steps
        if stop is None:
            # Steps that there was no time for are dropped, not accumulated.
            speed = min(self.speed, 1e12)
            due_steps = self._due_steps + (now - self._slice_time) * speed
            self._due_steps = min(due_steps, 1 + speed / 10)
            stop = StopCondition(steps=run.steps + int(self._due_steps))
        self._slice_time = now
        delay = self.run_slice(run, partial(self._advance_to, run, stop, challenge, streak))
        self._due_steps -= run.steps - start_step
        if run.stop_reason or (delay is None and self.goal):
            self.stop()
        return delay or max(MIN_AUTOPLAY_DELAY_SECONDS, (1 - self._due_steps) / self.speed)

    def _advance_to(
        self, run: Run, stop: StopCondition, challenge: Challenge | None, streak: int
    ) -> bool:
        """Return whether it is done, after one slice at most."""
        deadline = monotonic() + SLICE_SECONDS
        while challenge and (check := challenge.find_next_check(run)):
            steps, episodes = min(stop.steps, check.steps), min(stop.episodes, check.episodes)
            timeout = max(deadline - monotonic(), IDLE_SECONDS)
            is_done = run.advance_to(
                replace(stop, steps=steps, episodes=episodes), timeout, may_compile=False
            )
            if not check.is_reached(run.learner.agent):
                return is_done
            if challenge.is_met(run, streak) or challenge.is_at_budget(run, check):
                self.stop()
                return True
            if (is_done := stop.is_reached(run.learner.agent)) or monotonic() > deadline:
                return is_done
        return run.advance_to(stop, SLICE_SECONDS, may_compile=False)

    def run_slice(self, run: Run, function: Callable[[], bool]) -> float | None:
        """Call `function`, which returns whether it is done. If not, return the delay to wait."""
        start_time, is_done = monotonic(), function()
        self._lag_seconds = 0.0 if is_done else self._lag_seconds + monotonic() - start_time
        if self.is_compiling or self._lag_seconds > COMPILE_THRESHOLD_SECONDS:
            self.is_compiling = run.group.needs_compiling
        if is_done:
            return None
        return COMPILING_IDLE_SECONDS if self.is_compiling else IDLE_SECONDS
