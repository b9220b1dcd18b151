"""How close a correct script's final table is to the true values."""

from dataclasses import dataclass

import numpy as np

from tdtui.solvers.policy_tables import compute_epsilon_greedy
from tdtui.solvers.solver import describe_policy, evaluate_table, solve_policy
from tdtui.study.multistep.replay import MAX_BOOTSTRAP
from tdtui.study.script_recording import AgentRecording
from tdtui.study.script_review import AgentReview

OFF_POLICY_ALGOS = ("q-learning", "double-q")


@dataclass(frozen=True)
class Accuracy:
    reference: str  # the name of the true values
    rms_error: float  # over the visited pairs
    policy_value: float  # of the greedy policy at the start, with no step limit
    optimal_value: float


def measure_accuracy(review: AgentReview) -> Accuracy | None:
    """Return None unless the updates are correct and the level has a model.

    A table of state values gives None too, since the policy that it evaluates is unknown.
    """
    level, settings, rows = review.file.level, review.result.settings, review.file.transitions
    if review.result.verdict != "correct" or level.mdp is None or settings is None:
        return None
    if review.file.has_v_table:
        return None
    Q, optimal = review.log.compute_final_q(), solve_policy(level, "optimal", settings.gamma)
    has_max_target = any(MAX_BOOTSTRAP in each for each in review.result.inferred)
    is_off_policy = settings.algo in OFF_POLICY_ALGOS or has_max_target
    epsilon = 0.0 if is_off_policy else _get_final_epsilon(review.agent)
    reference = (
        solve_policy(level, "epsilon-greedy", settings.gamma, epsilon) if epsilon else optimal
    )
    is_visited = np.zeros(level.shape, bool)
    is_visited[rows.state, rows.action] = True
    greedy = compute_epsilon_greedy(Q, level.action_mask, 0.0)
    return Accuracy(
        reference=describe_policy("epsilon-greedy", epsilon),
        rms_error=float(np.sqrt(np.mean((Q - reference.q)[is_visited] ** 2))),
        policy_value=evaluate_table(level.mdp, greedy, settings.gamma, 0).start_value,
        optimal_value=optimal.start_value,
    )


def _get_final_epsilon(agent: AgentRecording) -> float:
    """Return 0 if the script has no variable for ε."""
    column = agent.hyperparameters.get("epsilon")
    return float(column[-1]) if column is not None and 0 <= column[-1] <= 1 else 0.0
