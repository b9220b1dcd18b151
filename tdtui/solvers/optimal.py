"""The exact values of the best policy, or of the best ε-greedy one.

Value iteration converges at once on most small levels. Policy iteration finishes the rest,
starting at γ = 1 from a policy that is known to have finite values.
"""

import numpy as np

from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.environments.mdp import TabularMDP
from tdtui.matrices import compute_distances
from tdtui.solvers.evaluation import (
    Solution,
    UnboundedValuesError,
    compute_backups,
    create_solution,
    evaluate_policy,
    find_ending_actions,
)
from tdtui.solvers.policy_tables import (
    compute_epsilon_greedy,
    compute_row_expectation,
    compute_row_max,
    normalize_rows,
)

SWEEP_COUNT = 50
TIE_TOLERANCE = 1e-11  # relative: a smaller gain is rounding
UNBOUNDED_MESSAGE = (
    "the values are unbounded: at γ = 1 a loop can collect rewards forever. "
    "Use a gamma below 1, or make the loop's reward negative."
)


def solve_optimal(mdp: TabularMDP, gamma: float, epsilon: float = 0.0) -> Solution:
    V = np.zeros(mdp.shape[0])
    for _ in range(SWEEP_COUNT):
        Q = compute_backups(mdp, V, gamma)
        V, previous = _mix_exploration(mdp, Q, compute_row_max(Q, mdp.action_mask), epsilon), V
        if np.array_equal(V, previous):
            policy, is_proper = find_best_policy(mdp, V, gamma, epsilon)
            if is_proper:
                return create_solution(mdp, V, policy, gamma)
            break
    V = _iterate_policy(mdp, Q, gamma, epsilon)
    return create_solution(mdp, V, find_best_policy(mdp, V, gamma, epsilon)[0], gamma)


def _mix_exploration(
    mdp: TabularMDP, Q: FloatArray, chosen: FloatArray, epsilon: float
) -> FloatArray:
    """Return V if the selected actions have the values `chosen`, and ε of actions are random."""
    if epsilon == 0:
        return chosen
    mean = compute_row_expectation(mdp.uniform_policy, Q)
    return mean if epsilon == 1 else (1 - epsilon) * chosen + epsilon * mean


def _build_policy(mdp: TabularMDP, chosen: BoolArray, epsilon: float) -> FloatArray:
    greedy_policy = normalize_rows(chosen & mdp.action_mask)
    return (1 - epsilon) * greedy_policy + epsilon * mdp.uniform_policy


def _compute_tolerance(mdp: TabularMDP, V: FloatArray) -> FloatArray:
    """Return a bound on the rounding error of each state's action values."""
    finite_values = np.abs(np.where(np.isfinite(V), V, 0))
    magnitudes = finite_values[mdp.outcomes.next_state] * mdp.continuation_probability
    return np.asarray(
        TIE_TOLERANCE * (magnitudes.sum(axis=2) + np.abs(mdp.expected_reward)).max(axis=1)
    )


def _iterate_policy(mdp: TabularMDP, Q: FloatArray, gamma: float, epsilon: float) -> FloatArray:
    states, actions = np.arange(len(Q)), np.arange(Q.shape[1])
    action: IntArray = np.where(mdp.action_mask, Q, -np.inf).argmax(axis=1)
    is_unbounded = np.zeros(len(Q), bool)
    if gamma == 1:
        action, is_unbounded = _find_finite_policy(mdp, epsilon)
        if (mdp.expected_reward[is_unbounded] > 0).any():
            _require_negative_loops(mdp, is_unbounded, epsilon)
    previous_total = -np.inf
    while True:
        policy_values = evaluate_policy(
            mdp, _build_policy(mdp, actions == action[:, None], epsilon), gamma
        ).v
        policy_values[is_unbounded] = -np.inf
        if not np.isfinite(policy_values[~is_unbounded]).all():  # a new loop with positive reward
            raise UnboundedValuesError(UNBOUNDED_MESSAGE)
        if (
            policy_values[~is_unbounded].sum() < previous_total
        ):  # the improvement was a rounding error
            return policy_values
        V, previous_total, tolerance = (
            policy_values,
            policy_values[~is_unbounded].sum(),
            _compute_tolerance(mdp, policy_values),
        )
        for sweep in range(SWEEP_COUNT):  # sweeps propagate each improvement cheaply
            Q = compute_backups(mdp, V, gamma)
            best = np.where(mdp.action_mask, Q, -np.inf).argmax(axis=1)
            is_improved = (Q[states, best] > Q[states, action] + tolerance) & (epsilon < 1)
            if sweep == 0 and not is_improved.any():
                return policy_values
            action = np.where(is_improved, best, action)
            V = _mix_exploration(mdp, Q, Q[states, action], epsilon)
            tolerance = np.maximum(tolerance, TIE_TOLERANCE * np.abs(np.where(is_unbounded, 0, V)))


def _require_negative_loops(mdp: TabularMDP, states: BoolArray, epsilon: float) -> None:
    """Raise unless every loop within `states` has a negative mean reward.

    This is policy iteration with the added option to stop for 0, which has finite values unless
    a loop's mean reward is positive.
    """
    V, policy = np.zeros(len(states)), np.zeros(mdp.shape)
    while True:
        Q, tolerance = compute_backups(mdp, V, 1.0), _compute_tolerance(mdp, V)
        Q = (1 - epsilon) * Q + epsilon * compute_row_expectation(mdp.uniform_policy, Q)[:, None]
        is_improved = states & (compute_row_max(Q, mdp.action_mask) > V + tolerance)
        if not is_improved.any():
            break
        policy[is_improved] = compute_epsilon_greedy(Q, mdp.action_mask, epsilon)[is_improved]
        V, previous = evaluate_policy(mdp, policy, 1.0).v, V
        if not np.isfinite(V).all():
            raise UnboundedValuesError(UNBOUNDED_MESSAGE)
        if V.sum() <= previous.sum():  # the improvement was a rounding error
            break
    is_tied = mdp.action_mask & np.greater_equal(Q, (V - tolerance)[:, None])
    candidates = (mdp.action_mask if epsilon else is_tied) & ~find_ending_actions(mdp)
    if find_closed_actions(mdp, states & is_tied.any(axis=1), candidates, epsilon).any():
        raise UnboundedValuesError(
            UNBOUNDED_MESSAGE
        )  # a loop's rewards cancel, so their sum has no limit


def find_closed_actions(
    mdp: TabularMDP, states: BoolArray, candidates: BoolArray, epsilon: float
) -> BoolArray:
    """Return the `candidates` of the largest subset of `states` that they never leave."""
    while True:
        actions = _find_confined_actions(mdp, states, candidates, epsilon) & states[:, None]
        if np.array_equal(states, remaining := np.asarray(actions.any(axis=1))):
            return actions
        states = remaining


def _find_confined_actions(
    mdp: TabularMDP, states: BoolArray, candidates: BoolArray, epsilon: float
) -> BoolArray:
    """Return the `candidates` that cannot lead out of `states`, even with exploration."""
    is_exit = (mdp.continuation_probability > 0) & ~states[mdp.outcomes.next_state]
    is_confined = candidates & ~is_exit.any(axis=2)
    return np.asarray(
        is_confined & (is_confined == mdp.action_mask).all(axis=1)[:, None]
        if epsilon
        else is_confined
    )


def _find_finite_policy(mdp: TabularMDP, epsilon: float) -> tuple[IntArray, BoolArray]:
    """Return a policy that terminates or loops at zero reward, and the states that have none."""
    is_cost_free, is_bounded = (
        mdp.action_mask & (mdp.expected_reward == 0),
        mdp.actions_per_state > 0,
    )
    idle_actions = find_closed_actions(mdp, is_bounded, is_cost_free, epsilon)
    is_idle = np.asarray(idle_actions.any(axis=1))
    while True:
        candidates = (
            _find_confined_actions(mdp, is_bounded, mdp.action_mask, epsilon) & is_bounded[:, None]
        )
        is_progress, expected_distance, distance = _measure_progress(mdp, candidates, is_idle)
        if np.array_equal(is_bounded, np.isfinite(distance)):
            break
        is_bounded = np.isfinite(distance)
    action = np.where(is_progress, expected_distance, np.inf).argmin(axis=1)
    return np.where(is_idle, idle_actions.argmax(axis=1), action), ~is_bounded & (
        mdp.actions_per_state > 0
    )


def _measure_progress(
    mdp: TabularMDP, candidates: BoolArray, is_goal: BoolArray
) -> tuple[BoolArray, FloatArray, FloatArray]:
    """Measure the distance to termination or a goal.

    Return which actions can reduce it, its expected value after each action, and its value in
    each state.
    """
    state_count, probability = len(is_goal), mdp.outcomes.probability
    heads = np.where(mdp.outcomes.terminated, state_count, mdp.outcomes.next_state)
    edges = np.nonzero((probability > 0) & candidates[:, :, None])
    distance = compute_distances(heads[edges], edges[0], np.append(is_goal, True))
    next_distance = np.minimum(distance, state_count + 1)[heads]
    is_progress = candidates & (
        (probability > 0) & (next_distance < distance[:state_count, None, None])
    ).any(axis=2)
    return is_progress, (probability * next_distance).sum(axis=2), distance[:state_count]


def find_best_policy(
    mdp: TabularMDP, V: FloatArray, gamma: float, epsilon: float
) -> tuple[FloatArray, bool]:
    """Return the ε-greedy policy for `V`, and whether it is known to achieve `V`."""
    Q = compute_backups(mdp, V, gamma)
    threshold = compute_row_max(Q, mdp.action_mask) - _compute_tolerance(mdp, V)
    best = mdp.action_mask & np.greater_equal(Q, threshold[:, None])
    if gamma < 1:
        return _build_policy(mdp, best, epsilon), True
    # At γ = 1 a zero-reward loop ties with progress. Keep the tied actions that make progress.
    is_progress, _, distance = _measure_progress(mdp, best, np.zeros(len(V), bool))
    can_terminate = np.isfinite(distance)
    is_proper = bool((can_terminate | (mdp.actions_per_state == 0)).all())
    if not is_proper:
        is_progress = np.where(
            can_terminate[:, None],
            is_progress,
            _measure_progress(mdp, best, can_terminate | (V == 0))[0],
        )
    best = np.where(is_progress.any(axis=1, keepdims=True), is_progress, best)
    return _build_policy(mdp, best, epsilon), is_proper
