"""Run one batch of an entry's seeds. A cancelled batch returns an incomplete Result."""

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.core.agent import HaltReason
from tdtui.core.log import EpisodeLog
from tdtui.core.setting_spec import RANDOM
from tdtui.engine.estimates import compute_learned_policy
from tdtui.engine.learner import Learner
from tdtui.engine.reference_values import (
    ReferenceKey,
    ReferenceValues,
    compute_action_regrets,
    compute_reference_values,
)
from tdtui.environments.level import Level
from tdtui.errors import BadInput
from tdtui.experiments.planner_metrics import PolicyMetrics
from tdtui.experiments.results import Entry, Moments, Result
from tdtui.experiments.trainer import Job, Trainer


def require_reference_values(level: Level, entry: Entry) -> ReferenceValues:
    return _require_solution(ReferenceKey.from_settings(level, entry.settings), entry)


def _require_solution(key: ReferenceKey, entry: Entry) -> ReferenceValues:
    reference = compute_reference_values(key)
    if reference.solution is None:
        raise BadInput(f"{entry.label} has no error to plot: {reference.label}")
    return reference


def run_batch(level: Level, entry: Entry, seeds: range, metric: str, job: Job) -> Result:
    if entry.is_planner:
        return _run_planner(level, entry, len(seeds), metric, job)
    return _run_learner(level, entry, seeds, metric, job)


def _run_learner(level: Level, entry: Entry, seeds: range, metric: str, job: Job) -> Result:
    learner = Learner(level, entry.settings, is_logged=False, episode_capacity=entry.episodes)
    has_action_values = learner.rule.has_action_values
    if metric == "error" and not learner.rule.has_value_table:
        raise BadInput(f"{entry.label} has no error to plot: it keeps no Q")
    reference = require_reference_values(level, entry) if metric == "error" else None
    points = entry.list_points(metric)
    result, trainer = Result(entry, len(seeds)), Trainer(learner, job)
    shape = len(seeds), entry.episodes
    episodes = EpisodeLog(
        episode_return=np.zeros(shape),
        length=np.zeros(shape, np.int64),
        first_action=np.zeros(shape, np.int64),
    )
    errors: list[FloatArray] = []
    for row, seed in enumerate(seeds):
        learner.restart(seed)
        if reference and learner.rule.has_v_table and entry.settings.initial_q == RANDOM:
            key = ReferenceKey.from_learner(learner)  # the behavior may read this seed's table
            reference = _require_solution(key, entry)
        if reference:
            errors += map(reference.compute_rms_errors, trainer.iter_tables(points))
        if not trainer.advance_to_episode(entry.episodes):
            return result
        _copy_episodes(learner, episodes, row)
        result.steps += learner.counters.steps
        result.diverged_count += learner.agent.halt_reason == HaltReason.DIVERGED
        result.table_sum += learner.q if has_action_values else compute_learned_policy(learner)
    for name in dict.fromkeys(("return", "moves", metric)):
        if name == "error":
            values = np.concatenate(errors).reshape(len(seeds), len(points))
        else:
            values = _compute_metric(level, episodes, name)
        result.moments[name] = Moments(values.sum(axis=0), len(values) * values.var(axis=0))
    return result


def _copy_episodes(learner: Learner, destination: EpisodeLog, row: int) -> None:
    """Fill `row` of `destination`. A learner that halted early repeats its last episode."""
    log, count = learner.agent.log.episodes, learner.counters.episodes
    for source, column in (
        (log.episode_return, destination.episode_return),
        (log.length, destination.length),
        (log.first_action, destination.first_action),
    ):
        column[row, :count] = source[:count]
        column[row, count:] = source[max(count - 1, 0)]


def _compute_metric(level: Level, episodes: EpisodeLog, metric: str) -> FloatArray:
    if metric == "return":
        return episodes.episode_return
    if metric == "moves":
        return episodes.length.astype(float)
    if metric == "first-action":
        return np.asarray(episodes.first_action == 0, float)
    return compute_action_regrets(level)[episodes.first_action].cumsum(axis=1)


def _run_planner(level: Level, entry: Entry, seed_count: int, metric: str, job: Job) -> Result:
    """Score each sweep by the expected episode of the planner's policy.

    A planner draws no random numbers, so one run stands for all seeds.
    """
    learner = Learner(level, entry.settings, is_logged=False)
    result, metrics = Result(entry, seed_count), PolicyMetrics(learner)
    trainer = Trainer(learner, job)
    reference = require_reference_values(level, entry) if metric == "error" else None
    rows: list[dict[str, float]] = []
    while len(rows) < entry.episodes and learner.agent.halt_reason == HaltReason.NONE:
        if not trainer.advance_to_episode(len(rows) + 1):
            return result
        error = {"error": reference.compute_rms_error(learner.q)} if reference else {}
        rows.append(metrics.measure_policy() | error)
    for name in dict.fromkeys(("return", "moves", metric)):
        values = np.array([row[name] for row in rows])
        values = values[np.minimum(entry.list_points(name), len(rows)) - 1]
        values = values.cumsum() if name == "regret" else values
        result.moments[name] = Moments(seed_count * values, np.zeros(len(values)))
    if not np.isfinite(result.moments[metric].total).all():
        raise BadInput(
            f"{entry.label} has no finite {metric} to plot: its policy can loop forever. "
            "Set max_steps above 0."
        )
    result.steps, result.table_sum = seed_count * learner.counters.steps, seed_count * learner.q
    result.diverged_count = seed_count if learner.agent.halt_reason == HaltReason.DIVERGED else 0
    return result
