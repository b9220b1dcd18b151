"""The algorithms and settings that a script may implement."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tdtui.engine.configuration import resolve_settings
from tdtui.study.script_log import MAX_STRAY_FRACTION, ScriptLog
from tdtui.study.script_parameters import (
    OneStepUpdates,
    estimate_epsilon,
    get_constant_hint,
    get_hint,
)

ONE_STEP_Q_ALGOS = ("q-learning", "sarsa", "expected-sarsa")
ONE_STEP_ALGOS = (*ONE_STEP_Q_ALGOS, "td0")
MONTE_CARLO_ALGOS = ("monte-carlo", "mc-prediction")
N_STEP_ALGOS = ("n-step-sarsa", "n-step-td")
TRACE_ALGOS = ("sarsa-lambda", "td-lambda")
SCRIPT_ALGOS = (*ONE_STEP_ALGOS, *MONTE_CARLO_ALGOS, "double-q", *N_STEP_ALGOS, *TRACE_ALGOS)
MAX_INITIAL_VALUE = 1e3


def has_one_step_writes(log: ScriptLog) -> bool:
    """Return whether the writes go to the pair of the last transition."""
    return bool(log.match_writes(log.file.transitions.state).mean() >= 1 - MAX_STRAY_FRACTION)


def list_algos(log: ScriptLog, is_one_step: bool) -> list[str]:
    """Return the algorithms whose writes have the shape of `log`'s, the most common first."""
    has_traces = log.file.has_successor[log.writes.row].any()
    if log.file.has_v_table:
        return ["td0" if is_one_step else "td-lambda" if has_traces else "mc-prediction"]
    if log.table_count > 1:
        return ["double-q"]
    if is_one_step:
        return list(ONE_STEP_Q_ALGOS)
    return ["sarsa-lambda" if has_traces else "monte-carlo"]


def iter_candidates(
    log: ScriptLog, algo: str, overrides: Mapping[str, Any]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield settings for `algo`, each with the number of rows that it is known to mismatch."""
    hints = {"alpha": get_hint(log, "alpha"), "gamma": get_constant_hint(log, "gamma")}
    if algo in ("expected-sarsa", "n-step-sarsa"):
        epsilon_hint = get_hint(log, "epsilon")
        is_estimated = epsilon_hint is None and algo == "expected-sarsa"
        hints["epsilon"] = estimate_epsilon(log) if is_estimated else epsilon_hint
    if algo in TRACE_ALGOS:
        hints["lambda"] = get_constant_hint(log, "lambda")
    declared: dict[str, Any] = {name: hint for name, hint in hints.items() if hint is not None}
    if algo not in ONE_STEP_ALGOS and (initial_q := log.columns.initial_q) is not None:
        # The multistep checker takes one initial value for all entries.
        is_constant = np.ptp(initial_q) == 0 and abs(initial_q.flat[0]) <= MAX_INITIAL_VALUE
        declared["initial_q"] = float(initial_q.flat[0]) if is_constant else "random"
    declared |= {**overrides, "algo": algo}
    row_count = len(log.episode)
    if algo in N_STEP_ALGOS:
        yield row_count, declared
        return
    if algo in MONTE_CARLO_ALGOS or (algo == "double-q" and log.table_count == 1):
        yield row_count, declared
        # The checker infers what it is not given.
        if declared.keys() - {*overrides, "algo", "initial_q"}:
            yield row_count, {**overrides, "algo": algo}
        return
    given = resolve_settings(log.file.level, overrides)
    alpha, gamma = (given[name] if name in overrides else None for name in ("alpha", "gamma"))
    epsilon = given.epsilon if "epsilon" in overrides else declared.get("epsilon", given.epsilon)
    updates = OneStepUpdates(log, algo, epsilon)
    if fit := updates.fit_parameters(alpha, gamma):
        fitted = declared | {"alpha": fit.alpha, "gamma": fit.gamma}
        if algo in TRACE_ALGOS and "lambda" not in declared:
            fitted["lambda"] = min(updates.estimate_lambda(fit.gamma) or given.lambda_, 1.0)
        yield fit.mismatch_count, fitted | dict(overrides)
        if all(np.array_equal(fitted[name], declared.get(name, [])) for name in ("alpha", "gamma")):
            return
    yield row_count, declared
