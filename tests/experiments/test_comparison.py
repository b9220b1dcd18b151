from itertools import product
from threading import Event

import numpy as np
import pytest

from tdtui import Run, load_level
from tdtui.engine import compilation
from tdtui.engine.reference_values import ReferenceKey, compute_reference_values
from tdtui.experiments import trainer
from tdtui.experiments.comparison import compare_entries
from tdtui.experiments.curves import compute_references
from tdtui.experiments.experiment import Experiment


def run_experiment(level, experiment, jobs=2):
    *_, results = compare_entries(level, experiment.create_entries(level), jobs=jobs)
    return results


@pytest.mark.parametrize("algo", ["sarsa", "dyna-q", "dqn"])
def test_result_matches_separate_runs_of_its_seeds(algo):
    level = load_level("four-by-three")
    (result,) = run_experiment(level, Experiment("", "", [algo], 16, 10, {"seed": 5}))
    runs = [Run(level, algo=algo, seed=seed) for seed in range(5, 21)]
    for run in runs:
        run.train(episodes=10)
    returns = np.array([run.learner.agent.get_recent_episodes(10).episode_return for run in runs])
    assert result.compute_mean("return") == pytest.approx(returns.mean(axis=0))
    assert result.compute_std("return") == pytest.approx(returns.std(axis=0))
    assert result.steps == sum(run.steps for run in runs)


def test_result_does_not_depend_on_job_count():
    level, experiment = load_level("four-by-three"), Experiment("", "", ["sarsa"], 150, 40)
    serial, parallel = (
        run_experiment(level, experiment, jobs)[0].compute_mean("return").tolist()
        for jobs in (1, 5)
    )
    assert serial == parallel


def test_reference_lines_are_undiscounted_like_the_curves():
    lines = compute_references(level := load_level("cliff"), Run(level).settings)
    assert list(lines.values()) == pytest.approx([-13, -20.707677])
    level = load_level("maze")
    assert compute_references(level, Run(level).settings)["optimal"] == pytest.approx(1)


def test_job_compiles_only_when_the_remaining_work_takes_longer(monkeypatch):
    monkeypatch.setattr(trainer, "estimate_compile_seconds", lambda _: 3.0)
    short_job, long_job = (trainer.Job(["sarsa"], size, Event()) for size in (250, 400))
    for job, _ in product((short_job, long_job), range(20)):
        job.record_interpreted_slice(1, 0.01)  # so they would take 2.5 and 4 seconds
    assert [short_job.should_compile, long_job.should_compile] == [False, True]


def test_small_comparison_is_interpreted_and_equals_the_compiled_one(monkeypatch):
    level, experiment = load_level("four-by-three"), Experiment("", "", ["sarsa"], 2, 10)
    monkeypatch.setattr(compilation, "_loops", {})
    monkeypatch.setattr(trainer, "estimate_compile_seconds", lambda _: 3.0)
    (interpreted,) = run_experiment(level, experiment)
    run = Run(level, algo="sarsa")
    assert run.group.needs_compiling
    run.group.compile_loops()
    (compiled,) = run_experiment(level, experiment)
    assert interpreted.compute_mean("return").tolist() == compiled.compute_mean("return").tolist()


@pytest.mark.parametrize("max_entries", [1, 150, 100_000])
@pytest.mark.parametrize("algo", ["sarsa", "double-q", "td0", "dqn"])
def test_error_curve_matches_a_run_stopped_after_each_episode(algo, max_entries, monkeypatch):
    monkeypatch.setattr(trainer, "MAX_CHUNK_ENTRIES", max_entries)
    level = load_level("four-by-three")
    entries = Experiment("", "", [algo], 2, 7).create_entries(level)
    *_, (result,) = compare_entries(level, entries, "error")
    expected = np.zeros(7)
    for seed in range(2):
        run = Run(level, algo=algo, seed=seed)
        reference = compute_reference_values(ReferenceKey.from_learner(run.learner))
        for episode in range(7):
            run.train(episodes=1)
            errors = reference.compute_errors(run.learner.value_table)[reference.is_measured]
            expected[episode] += np.sqrt(np.mean(errors**2)) / 2
    assert result.compute_mean("error") == pytest.approx(expected)
