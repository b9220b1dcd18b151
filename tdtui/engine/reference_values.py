"""The true values that an algorithm's estimates are measured against."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tdtui.algorithms.registry import ALGORITHMS
from tdtui.arrays import BoolArray, FloatArray
from tdtui.core.settings import Settings
from tdtui.engine.agent_factory import create_initial_q
from tdtui.engine.learner import Learner
from tdtui.environments.level import Level
from tdtui.errors import BadInput
from tdtui.solvers import policy_tables
lazy from tdtui.solvers.evaluation import Solution, evaluate_policy
lazy from tdtui.solvers.solver import describe_policy, solve_finite, solve_softmax

UNKNOWN_POLICY, CHANGING_POLICY = "unknown", "changing"
_NO_VALUES_REASONS = {
    UNKNOWN_POLICY: "the policy that made the file is not known",
    CHANGING_POLICY: "the policy that makes the moves keeps changing",
}
_Q_DEPENDENT_POLICIES = ("epsilon-greedy", "greedy", "softmax", "ucb")


class ReferenceKey(NamedTuple):
    """All that the true values depend on."""

    level: Level
    policy: str
    gamma: float
    parameter: float = 0.0  # ε or τ
    measures_states: bool = False  # V is compared, and not Q
    fixed_q: bytes = b""  # the constant Q-table that `policy` reads, if any

    @classmethod
    def from_settings(
        cls, level: Level, settings: Settings, Q: FloatArray | None = None
    ) -> ReferenceKey:
        """`Q` is the agent's table, by default the initial one. Learning V leaves it constant."""
        rule = ALGORITHMS[settings.algo].rule
        policies = {"behavior": settings.behavior, "target": settings.target_policy}
        policy = policies.get(rule.reference_policy, "optimal")
        parameters = {
            "softmax": settings.temperature,
            "epsilon-greedy": get_final_epsilon(settings),
        }
        fixed_q = b""
        if rule.has_v_table and policy in _Q_DEPENDENT_POLICIES:
            fixed_q = (create_initial_q(level, settings) if Q is None else Q).tobytes()
        parameter = parameters.get(policy, 0.0)
        return cls(level, policy, settings.gamma, parameter, rule.has_v_table, fixed_q)

    @classmethod
    def from_learner(cls, learner: Learner) -> ReferenceKey:
        if learner.has_unknown_behavior and learner.rule.reference_policy == "behavior":
            is_file = learner.recording is not None and learner.recording.has_unknown_policy
            policy = UNKNOWN_POLICY if is_file else CHANGING_POLICY
            return cls(learner.level, policy, learner.settings.gamma)
        return cls.from_settings(learner.level, learner.settings, learner.agent.Q)


@dataclass(frozen=True)
class ReferenceValues:
    label: str  # or why there are none
    solution: Solution | None = None
    is_measured: BoolArray | None = None  # the reachable pairs, or states, whose value is finite

    def compute_errors(self, table: FloatArray) -> FloatArray:
        """Return estimate − true value for `table`, Q or V, and 0 where it is not measured."""
        assert self.solution and self.is_measured is not None
        true_values = self.solution.v if self.is_measured.ndim == 1 else self.solution.q
        return np.subtract(table, true_values, out=np.zeros(table.shape), where=self.is_measured)

    def compute_rms_error(self, table: FloatArray) -> float:
        return float(self.compute_rms_errors(table[None])[0])

    def compute_rms_errors(self, tables: FloatArray) -> FloatArray:
        """Return the error of each table in a stack."""
        errors = self.compute_errors(tables)[:, self.is_measured]
        return np.asarray(np.sqrt(np.square(errors).mean(axis=1)))

    def compute_max_error(self, table: FloatArray) -> float:
        return float(np.abs(self.compute_errors(table)).max())


def get_final_epsilon(settings: Settings) -> float:
    """Return the limit of ε under its decay."""
    has_decay = settings.epsilon_decay < 1
    return min(settings.epsilon, settings.epsilon_min) if has_decay else settings.epsilon


@lru_cache(maxsize=12)
def compute_reference_values(key: ReferenceKey) -> ReferenceValues:
    level, policy, gamma, parameter, measures_states, fixed_q = key
    if policy in _NO_VALUES_REASONS:
        return ReferenceValues(_NO_VALUES_REASONS[policy])
    try:
        mdp = level.require_mdp()
        if fixed_q:
            solution = _evaluate_fixed_policy(key)
        elif policy == "softmax":
            solution = solve_softmax(mdp, gamma, parameter)
        else:
            solution = solve_finite(level, policy, gamma, parameter)
    except BadInput as error:
        return ReferenceValues(str(error))
    if measures_states:
        is_measured = mdp.action_mask.any(axis=1) & mdp.reachable & np.isfinite(solution.v)
        return ReferenceValues(_describe_state_values(key), solution, is_measured)
    is_measured = mdp.action_mask & mdp.reachable[:, None] & np.isfinite(solution.q)
    return ReferenceValues(describe_policy(policy, parameter), solution, is_measured)


def _evaluate_fixed_policy(key: ReferenceKey) -> Solution:
    """UCB's bonus vanishes as the counts grow, so its limit is the greedy policy."""
    Q, mask = np.frombuffer(key.fixed_q).reshape(key.level.shape), key.level.action_mask
    if key.policy == "softmax":
        policy = policy_tables.compute_softmax(Q / key.parameter, mask)
    else:
        policy = policy_tables.compute_epsilon_greedy(Q, mask, key.parameter)
    solution = evaluate_policy(key.level.require_mdp(), policy, key.gamma)
    if not np.isfinite(solution.start_value):
        raise BadInput(
            "the values are unbounded: at γ = 1 the behavior can continue forever. "
            "Use a gamma below 1."
        )
    return solution


def _describe_state_values(key: ReferenceKey) -> str:
    if key.level.shape[1] == 1:
        return "the exact V"
    labels = {"random": "the random policy's V", "optimal": "the optimal V*"}
    return labels.get(key.policy, "the behavior's V")


def require_finite_values(level: Level, settings: Settings) -> None:
    """Raise if a planner with `settings` would sweep without end."""
    if settings.gamma < 1:
        return
    policy = ReferenceKey.from_settings(level, settings).policy
    is_unbounded = ~np.isfinite(solve_finite(level, policy, 1.0, settings.epsilon).v)
    if is_unbounded.any():
        name = level.get_state_name(int(is_unbounded.argmax()))
        raise BadInput(
            f"the sweeps would never converge: at γ = 1 the value of {name} is unbounded. "
            "Use a gamma below 1."
        )


def compute_action_regrets(level: Level) -> FloatArray:
    """Return the expected reward that each arm of a bandit gives up against the best."""
    rewards = level.require_mdp().expected_reward[0]
    return np.asarray(rewards.max() - rewards)
