"""The forecast of remaining work."""

from collections import defaultdict
from itertools import count

import pytest

from tdtui import Run, load_level
from tdtui.engine import compilation, executor
from tdtui.engine.forecast import WorkForecast
from tdtui.environments.interface import NO_LIMIT


def test_nearest_limit_is_extrapolated_from_the_latest_interval():
    forecast = WorkForecast((0, 0), (1_000_000, 500))
    assert forecast.estimate_remaining_seconds((4000, 10), 0.05) == 0
    assert forecast.estimate_remaining_seconds((4800, 20), 0.06) == 0
    assert forecast.estimate_remaining_seconds((8000, 100), 0.1) == pytest.approx(400 * 0.05 / 90)


def test_work_without_a_limit_grows_with_the_time_spent():
    forecast = WorkForecast((0,), (NO_LIMIT,))
    estimates = [forecast.estimate_remaining_seconds((1,), seconds) for seconds in (0.1, 1, 2)]
    assert estimates == [0, 4, 8]


def test_time_spent_waiting_for_a_core_does_not_start_a_compile(monkeypatch):
    monkeypatch.setattr(executor, "perf_counter", count(step=10).__next__)
    monkeypatch.setattr(executor, "_interpreted_seconds", defaultdict(float))
    monkeypatch.setattr(compilation, "_loops", {})
    run = Run(load_level("cliff"))
    run.train(steps=50)
    assert run.group.needs_compiling
