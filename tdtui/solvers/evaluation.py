"""The exact values of a given policy."""

from dataclasses import dataclass

import numpy as np

from tdtui.arrays import BoolArray, FloatArray
from tdtui.environments.mdp import TabularMDP
from tdtui.errors import BadInput
from tdtui.matrices import (
    Matrix,
    compute_distances,
    create_matrix,
    create_system_solver,
    label_components,
)
from tdtui.solvers.policy_tables import compute_row_expectation

MAX_EXPECTED_STEPS = 1e11  # rounding error grows with episode length; this leaves five digits


class UnboundedValuesError(BadInput):
    """At γ = 1, rewards that continue forever have no finite sum."""


@dataclass(frozen=True)
class Solution:
    """A value is ±inf where rewards diverge, and nan where they oscillate or the expected
    episode length exceeds MAX_EXPECTED_STEPS."""

    q: FloatArray
    v: FloatArray
    policy: FloatArray
    start_value: float


def create_solution(mdp: TabularMDP, V: FloatArray, policy: FloatArray, gamma: float) -> Solution:
    start_value = compute_row_expectation(mdp.start_distribution[None], V[None])[0]
    return Solution(compute_backups(mdp, V, gamma), V, policy, float(start_value))


def compute_backups(mdp: TabularMDP, V: FloatArray, gamma: float) -> FloatArray:
    """Return Q(s,a) = Σ p·[r + γ·V(s')] for every pair."""
    next_values = V[mdp.outcomes.next_state]
    if not np.isfinite(V).all():
        next_values[mdp.continuation_probability == 0] = 0
    with np.errstate(invalid="ignore"):
        return np.asarray(
            mdp.expected_reward
            + gamma * np.einsum("sak,sak->sa", mdp.continuation_probability, next_values)
        )


def evaluate_policy(mdp: TabularMDP, policy: FloatArray, gamma: float) -> Solution:
    """Solve V = r + γ·P·V."""
    P = build_transition_matrix(mdp, policy)
    rewards = (policy * mdp.expected_reward).sum(axis=1)
    V, is_solvable = np.zeros(len(rewards)), mdp.actions_per_state > 0

    if gamma == 1:  # the system is singular wherever the policy can continue forever
        is_recurrent = find_recurrent_states(mdp, policy)
        magnitude = (policy * np.abs(mdp.expected_reward)).sum(axis=1)
        significant_rewards = np.where(np.abs(rewards) > 1e-12 * magnitude, rewards, 0.0)
        gain = _compute_loop_gains(P, significant_rewards, is_recurrent)
        for sign in (1, -1):
            with np.errstate(invalid="ignore"):
                V[_find_ancestors(P, (sign * gain > 0) | np.isnan(gain))] += sign * np.inf
        is_solvable &= ~is_recurrent & np.isfinite(V)

    if is_solvable.any():
        V[is_solvable] = _solve_system(gamma * P[is_solvable][:, is_solvable], rewards[is_solvable])
        if (is_unknown := is_solvable & np.isnan(V)).any():
            V[is_solvable & _find_ancestors(P, is_unknown)] = np.nan
    return create_solution(mdp, V, policy, gamma)


def _find_ancestors(P: Matrix, is_target: BoolArray) -> BoolArray:
    """Return the states from which `P` can reach a target, including the targets."""
    states, next_states = P.nonzero()
    return np.isfinite(compute_distances(next_states, states, is_target))


def _compute_loop_gains(P: Matrix, rewards: FloatArray, is_recurrent: BoolArray) -> FloatArray:
    """Return for each recurrent state a number with the sign of its loop's mean reward, or nan
    if nonzero rewards cancel. 0 for other states."""
    gain = np.where(is_recurrent, rewards, 0.0)
    if not gain.min() < 0 < gain.max():
        return gain
    component = label_components(P)
    is_mixed = np.isin(component, component[gain > 0]) & np.isin(component, component[gain < 0])
    if is_mixed.any():  # sum the rewards from each loop's first state until it is visited again
        _, first, component_index = np.unique(
            component[is_mixed], return_index=True, return_inverse=True
        )
        is_interior = ~np.isin(np.arange(len(component_index)), first)
        interior = P[is_mixed][:, is_mixed] * is_interior
        total, magnitude = (
            _solve_system(interior, each[is_mixed])[first] for each in (rewards, np.abs(rewards))
        )
        gain[is_mixed] = np.where(np.abs(total) > 1e-10 * magnitude, total, np.nan)[component_index]
    return gain


def _solve_system(P: Matrix, rewards: FloatArray) -> FloatArray:
    """Solve V = rewards + P·V. V is nan where rounding error exceeds the termination rate."""
    if (solve_system := create_system_solver(P)) is None:
        return np.full(len(rewards), np.nan)
    expected_steps = solve_system(np.ones(len(rewards)))
    is_accurate = (expected_steps > 0.5) & (expected_steps < MAX_EXPECTED_STEPS)
    return np.where(is_accurate, solve_system(rewards), np.nan)


def build_transition_matrix(mdp: TabularMDP, policy: FloatArray) -> Matrix:
    """Return the matrix of non-terminating transition probabilities under `policy`."""
    probability = policy[:, :, None] * mdp.continuation_probability
    edges = np.nonzero(probability)
    indices = edges[0], mdp.outcomes.next_state[edges]
    return create_matrix(probability[edges], *indices, (len(policy), len(policy)))


def find_ending_actions(mdp: TabularMDP) -> BoolArray:
    """Return, by state and action, whether the action can terminate the episode."""
    return np.asarray((mdp.outcomes.probability > mdp.continuation_probability).any(axis=2))


def find_recurrent_states(mdp: TabularMDP, policy: FloatArray) -> BoolArray:
    """Return the states of the loops that `policy` neither leaves nor terminates in."""
    P = build_transition_matrix(mdp, policy)
    component = label_components(P)
    states, next_states = P.nonzero()
    is_transient = np.zeros(len(component), bool)
    is_transient[component[states[component[states] != component[next_states]]]] = True
    is_transient[component[(find_ending_actions(mdp) & (policy > 0)).any(axis=1)]] = True
    return np.asarray(~is_transient[component])
