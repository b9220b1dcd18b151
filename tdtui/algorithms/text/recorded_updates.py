"""Someone else's updates on screen, each beside the right one."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tdtui.algorithms.recorded_updates import Operands, Review, ReviewState, create_state, run_step
from tdtui.algorithms.text import expected_sarsa, listing, prediction, td
from tdtui.core.agent import Agent
from tdtui.core.algorithm import Algorithm
from tdtui.core.explanation import Explanation, Expression, Line, Note, Term
from tdtui.core.log import Update
from tdtui.core.policies import compute_expectation
from tdtui.core.rule import Bootstrap, Estimates, Rule
from tdtui.core.updates import compute_td_target, interpolate_value
from tdtui.environments.level import Level

TARGET_FORMULAS = {
    "monte-carlo": "r + γ G'",
    "mc-prediction": "r + γ G'",
    "double-q": "r + γ Q_other(s',a*)",
    "n-step-sarsa": "Σγⁱr + γⁿ Q(s',a')",
    "n-step-td": "Σγⁱr + γⁿ Q(s',a')",
    "sarsa-lambda": "r + γ Q(s',a')",
    "td-lambda": "r + γ Q(s',a')",
}


def create_operand_lines(algo: str, operands: Operands, new_value: float) -> tuple[Line, ...]:
    estimate, target, alpha, reward_sum, discount, _ = operands
    formula = "Σγⁱr" if algo.startswith("n-step") else "r alone"
    expression: Expression = (Term(reward_sum, "reward"),)
    if discount:
        bootstrap = Term((target - reward_sum) / discount, "bootstrap")
        formula = TARGET_FORMULAS[algo]
        expression += " + ", Term(discount), "×", bootstrap
    target_line = Line("target", formula, expression, Term(target, "target"))
    return td.create_update_lines(estimate, target_line, alpha, new_value)


def _explain_operands(
    level: Level, agent: Agent, operands: Operands, expected: float
) -> Explanation:
    algo, transition = agent.settings.algo, agent.get_last_update().transition
    value = interpolate_value(operands.estimate, operands.target, operands.alpha)
    notes: list[Note] = []
    if not math.isclose(value, expected, rel_tol=1e-6, abs_tol=1e-12):
        notes.append(("After all of this episode's visits: ", Term(expected, "estimate")))
    elif not operands.alpha:
        notes.append("Not the first visit in this episode, so no update.")
    elif algo.endswith("-lambda"):
        notes.append(("The step size is α × trace = ", Term(operands.alpha)))
    return Explanation(
        title=td.describe_transition(level, transition),
        lines=create_operand_lines(algo, operands, value),
        notes=tuple(notes),
        written_pair=(transition.state, transition.action),
    )


def _iter_bootstrap_values(
    level: Level, agent: Agent, update: Update, bootstrap: Bootstrap
) -> Iterator[tuple[str, float, list[int]]]:
    """Yield each formula that the right target may use, its value, and the actions it reads."""
    q = td.get_next_q(level, update)
    if agent.settings.algo == "td0":
        yield "V(s')", q[0] if len(q) else 0.0, [0]
    elif update.transition.terminated or not len(q):
        yield "Q(s',·)", 0.0, []
    elif bootstrap == "max":
        yield "max Q(s',·)", q.max(), td.list_best_actions(q)
    elif bootstrap == "expectation" and not agent.settings.sampled:
        probabilities = expected_sarsa.compute_target_probabilities(level, agent, update)
        actions = probabilities.nonzero()[0].tolist()
        yield "Σπ'Q(s',·)", compute_expectation(probabilities, q), actions
    else:  # a log need not give a'
        for action in sorted(range(len(q)), key=lambda each: each != update.next_action):
            yield "Q(s',a')", q[action], [action]


def _explain_expected(
    level: Level, agent: Agent, bootstrap: Bootstrap | None, expected: float, symbol: str
) -> Explanation:
    """Show the arithmetic only if it gives `expected`: the checker decides what is right."""
    update = agent.get_last_update()
    state, action, reward, _, terminated, _ = update.transition
    candidates = _iter_bootstrap_values(level, agent, update, bootstrap) if bootstrap else ()
    for formula, value, actions in candidates:
        target = compute_td_target(reward, agent.settings.gamma, value, terminated)
        new_value = interpolate_value(update.estimate, target, update.alpha)
        if math.isclose(new_value, expected, rel_tol=1e-6, abs_tol=1e-12):
            update = update._replace(target=target, new_value=expected)
            explanation = td.explain_td_update(level, agent, update, formula, value, actions)
            return prediction.convert_explanation(explanation) if symbol == "V" else explanation
    lines = [Line("reward", "r", (), Term(reward, "reward"))]
    if not math.isnan(expected):
        lines.append(Line(f"new {symbol}", "expected", (), Term(expected, "estimate")))
    title = td.describe_transition(level, update.transition)
    return Explanation(title, tuple(lines), written_pair=(state, 0 if symbol == "V" else action))


def explain_step(
    review: Review, bootstrap: Bootstrap | None, level: Level, agent: Agent, state: ReviewState
) -> Explanation:
    rows, row = review.rows, agent.counters.transitions - 1
    expected, has_v_table = float(rows.expected[row]), len(state.values.V) > 0
    operands = None if review.operands is None else Operands(*review.operands[row].tolist())
    found = operands.found if operands else float(rows.found[row])
    if operands and math.isfinite(operands.estimate + operands.target + expected):
        explanation = _explain_operands(level, agent, operands, expected)
        explanation = prediction.convert_explanation(explanation) if has_v_table else explanation
    else:
        symbol = "V" if has_v_table else "Q"
        explanation = _explain_expected(level, agent, bootstrap, expected, symbol)
    mark = "× wrong" if rows.is_wrong[row] else "not checked" if math.isnan(expected) else "✓"
    source = review.get_source(row)
    suffix = f" {mark}, {source}" if source else f" {mark}"
    note: Note = ("yours: ", Term(found, "estimate"), suffix)
    if math.isnan(found) and not rows.is_wrong[row]:
        note = "yours: checked with the episode's last visit"
    explanation = replace(explanation, notes=(note, *explanation.notes))
    return listing.add_loop_lines(level, agent, explanation)


def create_algorithm(review: Review, expected: Algorithm[Any]) -> Algorithm[ReviewState]:
    """Return an algorithm that replays `review`, with the title and pseudocode of `expected`."""
    has_v_table = expected.rule.has_v_table
    bootstrap = "next" if expected.name == "td0" else expected.rule.bootstrap
    return Algorithm(
        name="recorded-updates",
        title=expected.title,
        summary=expected.summary,
        rule=Rule(
            run_step=run_step,
            create_state=lambda level, environment, agent: create_state(review, agent, has_v_table),
            get_estimates=lambda level, agent, state: (
                Estimates(state_values=state.values.V) if has_v_table else Estimates(agent.Q)
            ),
            get_parameters=(lambda state: state.values) if has_v_table else None,
            learns="v-table" if has_v_table else "q-table",
            settings=expected.rule.settings,
            reference_policy=expected.rule.reference_policy,
        ),
        explain_step=partial(explain_step, review, bootstrap),
        get_pseudocode=expected.get_pseudocode,
    )
