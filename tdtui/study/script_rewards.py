"""Infer the rewards that a script uses in place of the environment's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.study.script_parameters import Alpha, OneStepUpdates

MIN_REPEATED_FRACTION = 0.5  # of the rows; the first row of a group only defines its reward
REWARD_DECIMALS = 9


@dataclass(frozen=True)
class RewardFit:
    rewards: FloatArray  # by row
    is_substitution: bool  # a function of only the reward, termination, and whether s' is s


def iter_reward_fits(updates: OneStepUpdates, alpha: Alpha, gamma: float) -> Iterator[RewardFit]:
    """Yield the rewards that the updates imply, as a function of the outcome and of (s, a, s')."""
    rows = updates.log.file.transitions
    offsets = updates.change / updates.expand_alpha(alpha) - updates.compute_errors(gamma)
    outcome = [rows.reward, rows.terminated, rows.state == rows.next_state]
    for features in (outcome, [*outcome, rows.state, rows.action, rows.next_state]):
        groups = np.unique(np.column_stack(features), axis=0, return_inverse=True)[1]
        group_count, is_substitution = groups.max() + 1, features is outcome
        if group_count > (1 - MIN_REPEATED_FRACTION) * len(rows):
            continue
        if is_substitution and group_count**2 > len(rows):
            continue
        known = np.flatnonzero(np.isfinite(offsets))
        known_groups, first_indices = np.unique(groups[known], return_index=True)
        group_offsets = np.zeros(group_count)
        group_offsets[known_groups] = offsets[known[first_indices]]
        rewards = (rows.reward + group_offsets[groups]).round(REWARD_DECIMALS)
        yield RewardFit(rewards, is_substitution)
