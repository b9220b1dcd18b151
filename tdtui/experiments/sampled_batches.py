"""Batches whose metric is read from the learner at intervals, and not from its log of episodes."""

from collections.abc import Iterator

import numpy as np

from tdtui.core.agent import HaltReason
from tdtui.engine.estimates import compute_estimates, compute_learned_policy
from tdtui.engine.learner import Learner
from tdtui.environments.level import Level
from tdtui.errors import BadInput
from tdtui.experiments.batches import require_reference_values
from tdtui.experiments.results import START_ERROR, TOTAL_REWARD, Entry, Moments, Result
from tdtui.experiments.trainer import Job, Trainer

SAMPLED_METRICS = (START_ERROR, TOTAL_REWARD)


def run_sampled_batch(level: Level, entry: Entry, seeds: range, metric: str, job: Job) -> Result:
    """A cancelled batch returns an incomplete Result."""
    is_by_move = metric == TOTAL_REWARD
    sample_metric = _sample_total_rewards if is_by_move else _sample_start_errors
    # A planner draws no random numbers, so one run stands for all seeds.
    run_seeds, weight = (seeds[:1], len(seeds)) if entry.is_planner else (seeds, 1)
    capacity = entry.moves + 1 if is_by_move else 1
    learner = Learner(level, entry.settings, is_logged=False, episode_capacity=capacity)
    result, trainer, rows = Result(entry, len(seeds)), Trainer(learner, job), []
    for seed in run_seeds:
        if learner.level is not level:
            learner.bind_settings(level, entry.settings)
        learner.restart(seed)
        rows.append(list(sample_metric(learner, trainer, entry)))
        if job.cancel.is_set():
            return result
        result.steps += weight * learner.counters.steps
        result.diverged_count += weight * (learner.agent.halt_reason == HaltReason.DIVERGED)
        table = learner.q if learner.rule.has_action_values else compute_learned_policy(learner)
        result.table_sum += weight * table
    values = np.array(rows)
    result.moments[metric] = Moments(weight * values.sum(axis=0), len(seeds) * values.var(axis=0))
    return result


def _sample_start_errors(learner: Learner, trainer: Trainer, entry: Entry) -> Iterator[float]:
    """Yield the squared error of Σ P(start in s)·V(s) at each of the entry's points."""
    solution = require_reference_values(learner.level, entry).solution
    assert solution is not None
    if not np.isfinite(solution.start_value):
        raise BadInput(f"{entry.label} has no error to plot: the true start value is not finite")
    for episode in entry.list_points(START_ERROR).tolist():
        if not trainer.advance_to_episode(episode):
            return
        if (V := compute_estimates(learner).state_values) is None:
            raise BadInput(f"{entry.label} has no error to plot: it estimates no state values")
        yield float(np.square(learner.level.start_distribution @ V - solution.start_value))


def _sample_total_rewards(learner: Learner, trainer: Trainer, entry: Entry) -> Iterator[float]:
    """Yield the sum of all rewards so far at each of the entry's points."""
    change, returns = entry.level_change, learner.agent.log.episodes.episode_return
    for move in entry.list_points(TOTAL_REWARD).tolist():
        if change and move > change.move and learner.level is not change.level:
            trainer.advance_to_move(change.move)
            # The agent is not told: its table and its model stay as they are.
            learner.bind_settings(change.level, entry.settings)
        if not trainer.advance_to_move(move):
            return
        yield float(returns[: learner.counters.episodes].sum() + learner.episode.episode_return)
