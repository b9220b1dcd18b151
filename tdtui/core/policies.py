"""Policies over one state's action values."""

import math

from tdtui.arrays import BoolArray, FloatArray
from tdtui.core.agent import Agent, Policy, PolicyKind, get_action_values, get_probability_buffer
from tdtui.jit.markers import is_unlikely, kernel
from tdtui.rng import Rng
from tdtui.solvers import policy_tables


@kernel
def compute_max(q: FloatArray) -> float:
    highest: float = q[0]
    for action in range(1, len(q)):
        value = q[action]
        highest = value if value > highest else highest
    return highest


@kernel
def count_ties(q: FloatArray, value: float) -> int:
    count = 0
    for action in range(len(q)):
        count += 1 if q[action] == value else 0
    return count


@kernel
def sample_argmax(rng: Rng, q: FloatArray) -> int:
    """Return an action with the highest value. Ties break at random."""
    best, highest, has_tie = 0, q[0], False
    for action in range(1, len(q)):
        # A branch, which the processor predicts; a conditional move would wait for each value.
        value = q[action]
        if is_unlikely(value >= highest):
            best, highest, has_tie = action, value, value == highest
    if is_unlikely(has_tie):
        skip_count = rng.sample_integer(count_ties(q, highest))
        for action in range(len(q)):
            if q[action] == highest:
                if skip_count == 0:
                    return action
                skip_count -= 1
    return best


@kernel
def compute_expectation(probabilities: FloatArray, q: FloatArray) -> float:
    """Return Σ π(a|s)·Q(s,a)."""
    total = 0.0
    for action in range(len(q)):
        total += probabilities[action] * q[action]
    return total


@kernel
def fill_epsilon_greedy(q: FloatArray, epsilon: float, probabilities: FloatArray) -> None:
    """Give each action ε/n, and share 1 − ε among the best. `probabilities` may be `q` itself."""
    highest = compute_max(q)
    base, bonus = epsilon / len(q), (1.0 - epsilon) / (count_ties(q, highest) or 1)
    for action in range(len(q)):
        probabilities[action] = base + bonus if q[action] == highest else base


@kernel
def fill_softmax(preferences: FloatArray, temperature: float, probabilities: FloatArray) -> None:
    highest, total = compute_max(preferences), 0.0
    for action in range(len(preferences)):
        probabilities[action] = math.exp((preferences[action] - highest) / temperature)
        total += probabilities[action]
    for action in range(len(preferences)):
        probabilities[action] /= total


@kernel
def fill_ucb_bonus(agent: Agent, state: int, bonus: FloatArray) -> None:
    """Set c·√(ln t / N) for the t-th choice in `state`. An untried action gets infinity."""
    choice_number = 1
    for action in range(len(bonus)):
        choice_number += agent.action_counts[state, action]
    logarithm = math.log(choice_number)
    for action in range(len(bonus)):
        count = agent.action_counts[state, action]
        bonus[action] = agent.settings.ucb_c * math.sqrt(logarithm / count) if count else math.inf


@kernel
def fill_probabilities(
    agent: Agent, policy: Policy, state: int, q: FloatArray, epsilon: float, out: FloatArray
) -> None:
    """Set `out` to π(·|s), where `q` is Q(s,·)."""
    if policy.kind == PolicyKind.TABLE:
        for action in range(len(q)):
            out[action] = policy.table[state, action]
    elif is_unlikely(policy.kind == PolicyKind.SOFTMAX):
        fill_softmax(q, agent.settings.temperature, out)
    elif is_unlikely(policy.kind == PolicyKind.UCB):
        fill_ucb_bonus(agent, state, out)
        for action in range(len(q)):
            out[action] += q[action]
        fill_epsilon_greedy(out, 0.0, out)
    elif policy.kind == PolicyKind.EPSILON_GREEDY:
        fill_epsilon_greedy(q, epsilon, out)
    else:
        fill_epsilon_greedy(q, 1.0 if policy.kind == PolicyKind.RANDOM else 0.0, out)


@kernel
def compute_probabilities(agent: Agent, policy: Policy, state: int) -> FloatArray:
    """Return π(·|s) in the agent's scratch space, which the next call overwrites."""
    out = get_probability_buffer(agent, state)
    fill_probabilities(agent, policy, state, get_action_values(agent, state), agent.epsilon, out)
    return out


def compute_policy_table(
    agent: Agent, policy: Policy, Q: FloatArray, action_mask: BoolArray
) -> FloatArray:
    """Return π for all states at once. UCB, which depends on the counts, is taken as greedy."""
    if policy.kind == PolicyKind.TABLE:
        return policy.table
    if policy.kind == PolicyKind.SOFTMAX:
        return policy_tables.compute_softmax(Q / agent.settings.temperature, action_mask)
    epsilons = {PolicyKind.EPSILON_GREEDY: agent.epsilon, PolicyKind.RANDOM: 1.0}
    return policy_tables.compute_epsilon_greedy(Q, action_mask, epsilons.get(policy.kind, 0.0))
