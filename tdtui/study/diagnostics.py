"""Reasons why a run is not learning, from its own state, the likeliest first."""

from collections.abc import Iterator

import numpy as np

from tdtui.arrays import BoolArray
from tdtui.core.agent import SAMPLE_AVERAGE_ALPHA
from tdtui.engine.estimates import compute_learned_policy, get_evaluation_model
from tdtui.engine.reference_values import ReferenceKey, compute_reference_values
from tdtui.engine.run import Run
from tdtui.environments.layout import Grid
from tdtui.environments.mdp import TabularMDP
from tdtui.formatting import format_number
from tdtui.solvers.evaluation import find_recurrent_states

MAX_LISTED = 4  # states or pairs named in one message
CONVERGENCE_TOLERANCE = 1e-3  # relative to the largest true value
NEGLIGIBLE_EPSILON = 0.005
NEGLIGIBLE_ALPHA = 1e-3
MAX_STOCHASTIC_ALPHA = 0.2


def diagnose_run(run: Run) -> list[str]:
    messages = [*list_immediate_findings(run), *list_solved_findings(run)]
    if run.steps == 0:
        return messages or ["Nothing has happened yet. Press space, p or f."]
    return messages or ["Nothing stands in its way."]


def list_immediate_findings(run: Run) -> list[str]:
    messages = [run.stop_reason] if run.stop_reason else []
    if mdp := run.level.mdp:
        messages += _diagnose_environment(run, mdp)
    if run.steps and run.learner.rule.takes_actions:
        messages += _diagnose_experience(run)
    return messages


def get_diagnosis_model(run: Run) -> TabularMDP | None:
    """Return the model that `list_solved_findings` solves, or None if it has nothing to find."""
    return get_evaluation_model(run.learner) if run.steps else None


def list_solved_findings(run: Run) -> list[str]:
    mdp = get_diagnosis_model(run)
    return [*_diagnose_values(run), *_diagnose_policy(run, mdp)] if mdp else []


def _diagnose_environment(run: Run, mdp: TabularMDP) -> Iterator[str]:
    outcomes, step_limit = mdp.outcomes, run.learner.agent.step_limit
    is_terminal = outcomes.terminated & (outcomes.probability > 0)
    if not is_terminal.any():
        grid = run.level.layout
        if isinstance(grid, Grid) and any(grid.tiles[c].ends for c in set("".join(grid.rows))):
            yield "The goal cannot be reached: no move leads to it."
        return
    is_goal = is_terminal & (outcomes.reward == outcomes.reward[is_terminal].max())
    distance = mdp.start_distances[is_goal.any(axis=(1, 2))].min() + 1
    if np.isinf(distance):
        yield "The goal cannot be reached: no way leads there from the start."
    elif distance > step_limit:
        yield (
            f"The goal cannot be reached within the step limit: it is {distance:.0f} moves away, "
            f"and episodes are cut at {step_limit}. Raise the step limit."
        )
    elif not mdp.expected_reward[mdp.reachable].any():
        yield "No move that can be made pays anything, so there is nothing to learn."


def _diagnose_values(run: Run) -> Iterator[str]:
    reference = compute_reference_values(ReferenceKey.from_learner(run.learner))
    label = reference.label
    if reference.solution is None:
        yield f"There is no truth to compare with: {label}"
    elif run.learner.rule.has_value_table:
        error = reference.compute_max_error(run.learner.value_table)
        if error <= CONVERGENCE_TOLERANCE * np.abs(reference.solution.v).max():
            yield f"It has converged, to {label}: the largest error is {format_number(error, 2)}."
        else:
            yield f"Its truth is {label}. The largest error is still {format_number(error, 3)}."


def _diagnose_policy(run: Run, mdp: TabularMDP) -> Iterator[str]:
    policy, value = compute_learned_policy(run.learner), run.policy_value()
    is_visited = np.isfinite(mdp.compute_start_distances(policy > 0))
    loop_states = np.flatnonzero(find_recurrent_states(mdp, policy) & is_visited)
    if len(loop_states) and mdp.outcomes.terminated.any():
        names = ", ".join(map(run.level.get_state_name, loop_states[:MAX_LISTED]))
        if run.learner.rule.has_v_table:
            yield f"The behavior loops at {names} and never ends. Choose another behavior."
        else:
            yield f"The greedy policy loops at {names} and never ends. Only exploring gets it out."
    optimal = compute_reference_values(ReferenceKey(run.level, "optimal", run.settings.gamma))
    if value is not None and optimal.solution:
        subject = "Its policy"
        if run.learner.rule.has_v_table:
            subject = "It evaluates the behavior and never improves it. That policy"
        yield (
            f"{subject} is worth {format_number(value)} from the start; "
            f"the best there is, {format_number(optimal.solution.start_value)}."
        )


def _diagnose_state_coverage(run: Run, is_reachable: BoolArray) -> Iterator[str]:
    states = np.flatnonzero(is_reachable & (run.learner.v_table.update_counts == 0)).tolist()
    if states:
        names = ", ".join(map(run.level.get_state_name, states[:MAX_LISTED]))
        ending = ", …" if len(states) > MAX_LISTED else "."
        count_text = f"{len(states):,} of {is_reachable.sum():,}"
        yield f"{count_text} states were never updated: {names}{ending}"


def _diagnose_experience(run: Run) -> Iterator[str]:
    level, mdp, agent, settings = run.level, run.level.mdp, run.learner.agent, run.settings
    used_settings, alpha, epsilon = run.used_settings, agent.alpha, agent.epsilon
    if not agent.log.has_reward:
        yield "No reward has been seen yet, so none can be passed back. Drive to one, or go on."
    if "epsilon" in used_settings and epsilon < NEGLIGIBLE_EPSILON:
        cause = "has decayed away" if epsilon < settings.epsilon else "is next to nothing"
        yield f"ε {cause} ({format_number(epsilon, 2)}): it no longer tries anything new."
    elif "behavior" in used_settings and settings.behavior == "greedy":
        yield "The behavior is greedy: it never tries what looks worse, even if that is wrong."
    if "alpha" in used_settings and alpha != SAMPLE_AVERAGE_ALPHA:
        if alpha > MAX_STOCHASTIC_ALPHA and mdp and mdp.is_stochastic:
            yield (
                f"α = {format_number(alpha)} is too large for a stochastic environment: each "
                "lucky or unlucky outcome throws the estimate about. Try 0.05, or let α decay."
            )
        elif alpha < min(NEGLIGIBLE_ALPHA, float(settings.alpha)):
            yield (
                f"α has decayed to {format_number(alpha, 2)}: the estimates hardly move any more."
            )
    is_reachable = level.action_mask & mdp.reachable[:, None] if mdp else level.action_mask
    if run.learner.rule.has_v_table:
        yield from _diagnose_state_coverage(run, is_reachable.any(axis=1))
    elif len(untried := np.argwhere(is_reachable & (agent.action_counts == 0))):
        names = ", ".join(level.get_pair_name(*pair) for pair in untried[:MAX_LISTED].tolist())
        ending = ", …" if len(untried) > MAX_LISTED else "."
        yield f"{len(untried):,} of {is_reachable.sum():,} pairs were never tried: {names}{ending}"
