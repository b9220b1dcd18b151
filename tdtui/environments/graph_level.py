"""Level files that hold a list of transitions."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.environments.layout import Graph
from tdtui.environments.mdp import Outcome, Outcomes, get_rounding_tolerance, pack_outcomes
from tdtui.errors import BadInput, add_error_context, create_unknown_name_error, quote_value
from tdtui.fields import FieldReader, normalize_name

KEYS = ("transitions", "states", "start")
TRANSITION_KEYS = ("from", "action", "to", "chance", "reward", "noise", "ends")


class Edge(NamedTuple):
    """One entry of `transitions`. Its outcome's `next_state` is not yet numbered."""

    state: str
    action: str
    next_state: str
    outcome: Outcome


def _parse_name(key: str, value: Any) -> str:
    if (
        isinstance(value, bool)
        or not isinstance(value, str | int)
        or not normalize_name(str(value))
    ):
        raise BadInput(f"{key} is missing" if value is None else f"{key} must be a name in quotes")
    return normalize_name(str(value))


def parse_dynamics(fields: FieldReader) -> tuple[Outcomes, FloatArray, Graph]:
    edges = []
    for number, entry in enumerate(fields.get_list("transitions"), 1):
        with add_error_context(f"transition {number}"):
            edges.append(_parse_edge(FieldReader(entry, TRANSITION_KEYS)))
    if not edges:
        raise BadInput("transitions is empty")

    declared_names = [_parse_name("states", name) for name in fields.get_list("states")]
    states = _index_states(edges, declared_names)
    nonterminal_names = {edge.state for edge in edges}
    if not declared_names:
        _require_known_successors(edges, [name for name in states if name in nonterminal_names])
    table = _group_outcomes(edges, states, nonterminal_names)
    start = _parse_start(fields.values.get("start", edges[0].state), states, nonterminal_names)
    if not declared_names:
        _require_predecessors(edges, states, start)
    outcomes = pack_outcomes([list(actions.values()) for actions in table])
    return outcomes, start, Graph(tuple(states), tuple(map(tuple, table)))


def _parse_edge(fields: FieldReader) -> Edge:
    state, terminated = _parse_name("from", fields.values.get("from")), fields.get_flag("ends")
    outcome = Outcome(
        probability=fields.get_number("chance", 1, 0, 1),
        next_state=0,
        reward=fields.get_number("reward", 0),
        terminated=terminated,
        noise=fields.get_number("noise", 0, 0),
    )
    next_state = _parse_name("to", fields.values.get("to", state if terminated else None))
    return Edge(state, _parse_name("action", fields.values.get("action")), next_state, outcome)


def _index_states(edges: list[Edge], declared_names: list[str]) -> dict[str, int]:
    used_names = [edge.state for edge in edges] + [edge.next_state for edge in edges]
    states = {name: index for index, name in enumerate(dict.fromkeys(declared_names or used_names))}
    if undeclared := next((name for name in used_names if name not in states), None):
        raise create_unknown_name_error("state", undeclared, states)
    return states


def _require_known_successors(edges: list[Edge], nonterminal_names: list[str]) -> None:
    """Reject a misspelled `to`, which would otherwise become a terminal state."""
    known_names = set(nonterminal_names)
    for edge in edges:
        if not edge.outcome.terminated and edge.next_state not in known_names:
            error = create_unknown_name_error("state", edge.next_state, nonterminal_names)
            raise BadInput(f"{error} If the episode ends there, add ends = true.")


def _require_predecessors(edges: list[Edge], states: dict[str, int], start: FloatArray) -> None:
    """Reject a misspelled `from`, which would otherwise become an unreachable state."""
    successors = {edge.next_state for edge in edges if edge.next_state != edge.state}
    for name, state in states.items():
        if not start[state] and name not in successors:
            raise BadInput(
                f"nothing leads to state {quote_value(name)}. Is it misspelled? "
                "If not, list every state in states = […]."
            )


def _group_outcomes(
    edges: list[Edge], states: dict[str, int], nonterminal_names: set[str]
) -> list[dict[str, list[Outcome]]]:
    """Return each state's outcomes by action, with actions in order of first use in the file."""
    action_names = dict.fromkeys(edge.action for edge in edges)
    action_order = {name: index for index, name in enumerate(action_names)}
    groups: dict[str, dict[str, list[Outcome]]] = {name: defaultdict(list) for name in states}
    for state, action, next_state, outcome in edges:
        terminated = outcome.terminated or next_state not in nonterminal_names
        numbered_outcome = outcome._replace(next_state=states[next_state], terminated=terminated)
        groups[state][action].append(numbered_outcome)
    return [
        {
            action: _normalize_outcomes(actions[action], state, action)
            for action in sorted(actions, key=action_order.__getitem__)
        }
        for state, actions in groups.items()
    ]


def _parse_start(value: Any, states: dict[str, int], nonterminal_names: set[str]) -> FloatArray:
    """Return the uniform distribution over `value`, which is a name or a list of names."""
    weights = np.zeros(len(states))
    for item in value if isinstance(value, list) and value else [value]:
        if (name := _parse_name("start", item)) not in nonterminal_names:
            choices = [state for state in states if state in nonterminal_names]
            raise create_unknown_name_error("start state", name, choices)
        weights[states[name]] = 1
    return np.asarray(weights / weights.sum())


def _normalize_outcomes(outcomes: list[Outcome], state: str, action: str) -> list[Outcome]:
    """Rescale rounded probabilities, such as three of 0.333, to sum to 1."""
    total = sum(outcome.probability for outcome in outcomes)
    if abs(total - 1) > get_rounding_tolerance(len(outcomes)):
        raise BadInput(
            f"the chances of action {quote_value(action)} in state {quote_value(state)} "
            f"sum to {total:g}, not 1"
        )
    if abs(total - 1) < 1e-12:
        return outcomes
    return [outcome._replace(probability=outcome.probability / total) for outcome in outcomes]
