"""The result of `train` and `fit`, as text or JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.cli.json_output import print_json
from tdtui.cli.output import MAX_TABLE_ROWS, TABLE_DIGITS, Printer, format_named_index
from tdtui.cli.policy_report import print_policy
from tdtui.core.agent import HaltReason
from tdtui.engine.estimates import (
    compute_estimates,
    compute_learned_policy,
    compute_policy_value,
    get_equivalent_q,
)
from tdtui.engine.learner import Learner
from tdtui.engine.reference_values import ReferenceKey, compute_reference_values
from tdtui.engine.run import Run
from tdtui.environments.level import Level
from tdtui.environments.mdp import MAX_ACTIONS
from tdtui.environments.policy_file import is_policy_text
from tdtui.formatting import format_number
from tdtui.storage.labels import parse_indices

RECENT_EPISODE_COUNT = 100
_JSON_HALT_REASONS = {HaltReason.CONVERGED: "converged", HaltReason.DIVERGED: "blown-up"}


def print_report(run: Run, overrides: Mapping[str, Any], as_json: bool, ascii_only: bool) -> None:
    if as_json:
        print_json(create_report(run, overrides))
        return
    printer = Printer(ascii_only)
    for learner in run.group.learners:
        _print_learner(printer, learner)


def create_report(run: Run, overrides: Mapping[str, Any]) -> dict[str, Any]:
    report = {"level": run.level.name, **_serialize_learner(run.learner)}
    if run.group.twin:
        report["twin"] = _serialize_learner(run.group.twin)
    report["settings"] = {  # a policy file is reported by its path
        name: overrides.get(name, value) if is_policy_text(value) else value
        for name, value in run.settings.to_dict().items()
    }
    return report


def _serialize_learner(learner: Learner) -> dict[str, Any]:
    counters, estimates = learner.counters, compute_estimates(learner)
    tables = {
        "q": get_equivalent_q(learner),
        "v": estimates.state_values,
        "policy": None if learner.rule.learns == "plan" else compute_learned_policy(learner),
    }
    return {
        **_label_tables(
            learner.level, {key: each for key, each in tables.items() if each is not None}
        ),
        "steps": counters.steps,
        "episodes": counters.episodes,
        "moves": counters.transitions,
        "updates": counters.updates,
        "policy_value": compute_policy_value(learner),
        "stopped": _JSON_HALT_REASONS.get(learner.agent.halt_reason),
    }


def _label_tables(level: Level, tables: dict[str, FloatArray]) -> dict[str, Any]:
    """Add a transition file's labels. An action that is a number keeps that number as its index."""
    labels = {key: level.source[key] for key in ("states", "actions") if key in level.source}
    numbers = parse_indices(labels.get("actions", ()))
    if not numbers or max(numbers) >= MAX_ACTIONS:
        return {**tables, **labels}
    del labels["actions"]
    for key in tables.keys() - {"v"}:  # an action that does not exist is 0, as in a level
        table = np.zeros((level.shape[0], max(numbers) + 1))
        table[:, numbers] = tables[key]
        tables[key] = table
    return {**tables, **labels}


def _print_v_table(printer: Printer, learner: Learner) -> None:
    """Print V, beside the true values if they are known."""
    level, V = learner.level, learner.v_table.V
    reference = compute_reference_values(ReferenceKey.from_learner(learner))
    columns = {"V": V} | ({"true V": reference.solution.v} if reference.solution else {})
    printer.print_map(level, V, None)
    states = np.flatnonzero(level.actions_per_state).tolist()
    if len(states) > MAX_TABLE_ROWS:
        printer.print_line(f"V has {len(states):,} rows; --json prints them all.", "dim")
    else:
        rows = [
            [
                format_named_index(state, level.get_state_name(state)),
                *(format_number(column[state], TABLE_DIGITS) for column in columns.values()),
            ]
            for state in states
        ]
        printer.print_table(["state", *columns], rows)
    if reference.solution:
        error = format_number(reference.compute_rms_error(V), 4)
        printer.print_line(f"RMS error against {reference.label}: {error}", "bold")


def _print_learner(printer: Printer, learner: Learner) -> None:
    level, algorithm, counters = learner.level, learner.algorithm, learner.counters
    printer.print_line(
        f"{level.title}: {algorithm.title}, {counters.steps:,} steps, "
        f"{counters.episodes:,} {algorithm.episode_noun}s",
        "bold",
    )
    Q, V, policy = compute_estimates(learner)
    policy = None if learner.rule.learns == "plan" else policy
    if learner.rule.has_v_table:
        _print_v_table(printer, learner)
    elif policy is not None:
        print_policy(printer, level, Q, V, policy)
    if learner.agent.halt_reason == HaltReason.CONVERGED:
        printer.print_line("Converged.")
    elif counters.episodes and learner.rule.takes_actions:
        returns = learner.agent.get_recent_episodes(RECENT_EPISODE_COUNT).episode_return
        mean_return = format_number(returns.mean(), 6)
        printer.print_line(f"Mean return of the last {len(returns)} episodes: {mean_return}")
    if policy is not None and level.mdp and not learner.rule.has_v_table:
        if (value := compute_policy_value(learner)) is None:
            text = "not finite: it can loop for ever, or nearly so"
        else:
            text = format_number(value, 8)
        kind = "learned" if Q is None else "greedy"
        printer.print_line(f"Exact start value of the {kind} policy: {text}", "bold")
