"""Exact values within a step limit, by backward induction."""

from collections.abc import Callable

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.environments.mdp import TabularMDP
from tdtui.matrices import create_matrix, to_dense
from tdtui.solvers.evaluation import Solution, build_transition_matrix, compute_backups
from tdtui.solvers.optimal import find_best_policy
from tdtui.solvers.policy_tables import compute_row_expectation

type Operator = Callable[[FloatArray], FloatArray]

MAX_DENSE_STATES = 600
BLOCK_STEPS = 120  # a multiple of the common loop periods
RELATIVE_ROUNDING = 1e-14


def evaluate_finite_horizon(
    mdp: TabularMDP, policy: FloatArray, gamma: float, max_steps: int
) -> Solution:
    """Return the values of `policy` with `max_steps` steps left."""
    P = gamma * build_transition_matrix(mdp, policy)
    rewards = compute_row_expectation(policy, mdp.expected_reward)
    if len(rewards) <= MAX_DENSE_STATES:
        affine = np.block([[to_dense(P), rewards[:, None]], [np.zeros(len(rewards)), 1.0]])
        next_values = np.linalg.matrix_power(affine, max_steps - 1)[:-1, -1]
    else:
        next_values = _iterate_operator(lambda V: rewards + P @ V, len(rewards), max_steps - 1)
    return _build_solution(mdp, next_values, policy, gamma)


def solve_finite_horizon(mdp: TabularMDP, gamma: float, epsilon: float, max_steps: int) -> Solution:
    """Return the best ε-greedy values with `max_steps` steps left.

    The best action can depend on the steps left, so the policy is that of the first step.
    """
    state_count, action_count = mdp.shape
    # Arrays are indexed [action, state], because NumPy reduces the first axis fastest.
    edges = np.nonzero(mdp.continuation_probability)
    states, actions, _ = edges
    indices = actions * state_count + states, mdp.outcomes.next_state[edges]
    shape = action_count * state_count, state_count
    P = create_matrix(gamma * mdp.continuation_probability[edges], *indices, shape)
    rewards, uniform = mdp.expected_reward.T.copy(), mdp.uniform_policy.T.copy()
    mask = np.where(mdp.action_mask.T | (mdp.actions_per_state == 0), 0.0, -np.inf).copy(order="C")

    def apply_backup(V: FloatArray) -> FloatArray:
        Q = rewards + (P @ V).reshape(rewards.shape)
        best: FloatArray = (Q + mask).max(axis=0)
        return (1 - epsilon) * best + epsilon * (uniform * Q).sum(axis=0) if epsilon else best

    next_values = _iterate_operator(apply_backup, state_count, max_steps - 1)
    policy, _ = find_best_policy(mdp, next_values, gamma, epsilon)
    return _build_solution(mdp, next_values, policy, gamma, apply_backup(next_values))


def _build_solution(
    mdp: TabularMDP,
    next_values: FloatArray,
    policy: FloatArray,
    gamma: float,
    V: FloatArray | None = None,
) -> Solution:
    Q = compute_backups(mdp, next_values, gamma)
    V = compute_row_expectation(policy, Q) if V is None else V
    return Solution(Q, V, policy, float(mdp.start_distribution @ V))


def _iterate_operator(operator: Operator, state_count: int, step_count: int) -> FloatArray:
    """Apply a Bellman `operator` `step_count` times to zero, skipping the blocks of steps in which
    the values are constant or grow linearly."""

    def apply_block(V: FloatArray, count: int = BLOCK_STEPS) -> FloatArray:
        for _ in range(count):
            V = operator(V)
        return V

    block_count, remainder = divmod(step_count, BLOCK_STEPS)
    V, increment = apply_block(np.zeros(state_count), remainder), np.zeros(state_count)
    while block_count:
        previous, V, block_count = V, apply_block(V), block_count - 1
        is_linear = _is_increment(previous, V, increment)
        increment = np.where(
            np.abs(V - previous) > RELATIVE_ROUNDING * np.abs(V), V - previous, 0.0
        )
        if not increment.any():
            break
        # The operator is convex, so an increment that holds at both ends holds in between.
        skip_count = block_count if is_linear else 0
        while skip_count > 1:
            last = V + (skip_count - 1) * increment
            if _is_increment(last, apply_block(last), increment):
                V, block_count = V + skip_count * increment, block_count - skip_count
                break
            skip_count //= 2
    return V


def _is_increment(before: FloatArray, after: FloatArray, increment: FloatArray) -> bool:
    return bool(
        (np.abs(after - before - increment) <= 10 * RELATIVE_ROUNDING * np.abs(after)).all()
    )
