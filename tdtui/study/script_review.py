"""Infer which algorithm a script's agent implements, and check it against that algorithm."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdtui.algorithms.registry import get_algorithm
from tdtui.core.settings import SAMPLE_AVERAGE
from tdtui.engine.configuration import read_setting_files, resolve_settings
from tdtui.formatting import format_number
from tdtui.storage.transition_file import TransitionFile
from tdtui.study import script_messages as messages
from tdtui.study.check_result import CheckResult
from tdtui.study.checker import check_log
from tdtui.study.script_candidates import (
    MONTE_CARLO_ALGOS,
    N_STEP_ALGOS,
    ONE_STEP_ALGOS,
    has_one_step_writes,
    iter_candidates,
    list_algos,
)
from tdtui.study.script_delay import align_updates, find_update_delay
from tdtui.study.script_log import (
    ScriptLog,
    create_script_log,
    create_unmodeled_level,
    relabel_timeouts,
)
from tdtui.study.script_parameters import (
    OneStepUpdates,
    get_constant_hint,
    get_hint,
)
from tdtui.study.script_recording import UNKNOWN_STATE_NAME, AgentRecording
from tdtui.study.script_rewards import iter_reward_fits

MIN_WRITE_COUNT = 10  # to name a mistake by the written entries alone


@dataclass(frozen=True)
class AgentReview:
    agent: AgentRecording
    log: ScriptLog
    file: TransitionFile  # the log's, with the inferred α and ε as columns where they vary
    result: CheckResult
    is_identified: bool = True  # is `result.settings` what the script implements, or attempts?

    @property
    def source(self) -> str | None:
        """The location of the first wrong update, such as "agent.py:17"."""
        return None if self.result.row is None else self.log.find_source(self.result.row - 1)


def review_agent(agent: AgentRecording, overrides: Mapping[str, Any]) -> AgentReview:
    """Check `agent`. The settings that `overrides` lacks are inferred."""
    log = create_script_log(agent)
    overrides = read_setting_files(log.file.level, overrides)
    if algo := overrides.get("algo"):
        rule = get_algorithm(algo).rule
        if rule.has_v_table != agent.learns_state_values:
            found = "state values" if agent.learns_state_values else "action values"
            message = (
                f"{algo} learns {rule.value_symbol}, but this table holds {found}. "
                "Leave out --algo, or name another table with --table."
            )
            return _create_undecided(agent, log, message)
    if not len(log.writes.row):
        table = " and ".join(agent.table_names)
        return _create_undecided(agent, log, messages.UNCHANGED_TABLE.format(table=table))
    is_one_step = has_one_step_writes(log)
    if _has_unknown_states(agent, log) or (agent.is_continuous and not _has_visited_writes(log)):
        return _create_undecided(agent, log, messages.CONTINUOUS_STATES)
    if not is_one_step and _has_next_state_writes(log):
        return _report_next_state_writes(agent, log, overrides)
    with np.errstate(all="ignore"):  # a wrong update can diverge
        if not is_one_step and log.table_count == 1 and (delay := find_update_delay(log)):
            return _check_n_step(agent, log, delay, overrides)
        if is_one_step and algo in N_STEP_ALGOS:
            overrides = {"n_steps": 1, **overrides}
        algos = [algo] if algo else list_algos(log, is_one_step)
        review = _select_reading(agent, log, algos, overrides)
        if review.result.verdict == "correct":
            return review
        if is_one_step:
            return _confirm_mismatch(review, algos, overrides)
    assert review.result.settings
    if review.result.mistake and review.result.settings.algo not in (*ONE_STEP_ALGOS, "double-q"):
        return review
    message = messages.MONTE_CARLO if algos[0] in MONTE_CARLO_ALGOS else messages.UNMODELED_WRITES
    has_single_writes = np.diff(log.writes.row).all() and algos[0] not in MONTE_CARLO_ALGOS
    if has_single_writes or not _has_visited_writes(log):
        message = messages.UNMATCHED_ENTRIES
    return _create_undecided(agent, log, message)


def _has_next_state_writes(log: ScriptLog) -> bool:
    """A table of state values is exempt, since it may hold the values of afterstates."""
    is_match = log.match_writes(log.file.transitions.next_state)
    return bool(is_match.all() and len(is_match) >= MIN_WRITE_COUNT and not log.file.has_v_table)


def _report_next_state_writes(
    agent: AgentRecording, log: ScriptLog, overrides: Mapping[str, Any]
) -> AgentReview:
    """Report the first write that misses Q(s,a), with the α and γ that the script declares."""
    hints = {name: get_constant_hint(log, name) for name in ("alpha", "gamma")}
    values = {"algo": "q-learning", **{k: v for k, v in hints.items() if v}, **overrides}
    rows = log.writes.row[~log.match_writes(log.file.transitions.state)]
    result = CheckResult(
        len(log.episode),
        row=int(rows[0]) + 1,
        found=float(log.columns.q_after[rows[0]]),
        mistake="updated-next-state",
        message=messages.UPDATED_NEXT_STATE,
        wrong_row_count=len(rows),
        verdict="wrong",
        settings=resolve_settings(log.file.level, values),
        is_wrong=np.isin(np.arange(len(log.episode)), rows),
    )
    return AgentReview(agent, log, log.file, result)


def _has_unknown_states(agent: AgentRecording, log: ScriptLog) -> bool:
    """Return whether the table was written after a step from an observation without a state."""
    if UNKNOWN_STATE_NAME not in agent.state_names:
        return False
    states = log.file.transitions.state[log.writes.row]
    return bool((states == agent.state_names.index(UNKNOWN_STATE_NAME)).any())


def _has_visited_writes(log: ScriptLog) -> bool:
    """Return whether most writes go to states that the script acted in."""
    return bool(np.isin(log.writes.state, log.file.transitions.state).mean() > 0.5)


def _check_n_step(
    agent: AgentRecording, log: ScriptLog, delay: int, overrides: Mapping[str, Any]
) -> AgentReview:
    """The delay is n − 1, or n if the script updates only after the next transition."""
    algo, aligned = N_STEP_ALGOS[agent.learns_state_values], align_updates(log, delay)
    reviews = []
    for n_steps in [overrides["n_steps"]] if "n_steps" in overrides else [delay + 1, delay]:
        reviews.append(_select_review(agent, aligned, [algo], {**overrides, "n_steps": n_steps}))
        if reviews[-1].result.verdict != "undecided":
            return reviews[-1]
    message = messages.N_STEP.format(delay=delay, algo=get_algorithm(algo).title)
    if agent.reward_source:
        message = messages.SHAPED_REWARD.format(source=agent.reward_source)
    return _create_undecided(agent, log, message, reviews[0].result.inferred)


def _confirm_mismatch(
    review: AgentReview, algos: list[str], overrides: Mapping[str, Any]
) -> AgentReview:
    """Return `review` of one-step writes, unless what the recording omits could explain it."""
    agent, log, result = review.agent, review.log, review.result
    if result.verdict == "undecided":
        return review
    assert result.row
    is_in_row = log.writes.row == result.row - 1
    if is_in_row.any() and not log.match_writes(log.file.transitions.state)[is_in_row].any():
        return _create_undecided(agent, log, messages.UNMATCHED_ENTRIES)
    if result.mistake == "truncation-as-terminal" and log.columns.truncated[result.is_wrong].all():
        message = f"{result.message} {messages.ONLY_TIMEOUTS}"
        return replace(review, result=replace(result, message=message))
    if result.mistake:
        return review
    if shaped := _check_shaped_rewards(review, algos, overrides):
        return shaped
    if agent.reward_source:
        message = messages.SHAPED_REWARD.format(source=agent.reward_source)
        return _create_undecided(agent, log, message)
    has_alpha = "alpha" in overrides or get_hint(log, "alpha") is not None
    if 2 * result.wrong_row_count > result.row_count and not has_alpha:
        return _create_undecided(agent, log, messages.UNKNOWN_SETTINGS)
    if len(algos) > 1:
        result = replace(result, message=f"{result.message} {messages.GUESSED_ALGO}")
    return replace(review, result=result)


def _select_reading(
    agent: AgentRecording, log: ScriptLog, algos: list[str], overrides: Mapping[str, Any]
) -> AgentReview:
    """Review `log`, and if it is not correct, the other readings of what the recording omits."""
    review = _select_review(agent, log, algos, overrides)
    if review.result.verdict != "correct" and len(log.episode) < len(agent.transitions):
        # An update with no error writes nothing, but it still counts as a visit for α = 1/n.
        full_log = create_script_log(agent, keeps_idle_episodes=True)
        if (other := _select_review(agent, full_log, algos, overrides)).result.verdict == "correct":
            return other
    if review.result.verdict != "correct" and (relabeled := relabel_timeouts(agent)):
        other = _select_review(relabeled, create_script_log(relabeled), algos, overrides)
        if other.result.verdict == "correct":
            return other
    has_unknown_entries = "initial_q" not in overrides and np.isnan(agent.initial_q).any()
    if review.result.verdict == "correct" or not has_unknown_entries:
        return review
    open_log = create_script_log(agent, keeps_unknown_entries=True)
    other = _select_review(agent, open_log, algos, {**overrides, "initial_q": "random"})
    # Under an assumed initial value, the first wrong row could be one that is right.
    is_unconfirmed = other.result.verdict == "undecided" and review.result.mistake
    return review if is_unconfirmed else other


def _create_undecided(
    agent: AgentRecording, log: ScriptLog, message: str, inferred: tuple[str, ...] = ()
) -> AgentReview:
    result = CheckResult(len(log.episode), message=message, verdict="undecided", inferred=inferred)
    result = replace(result, settings=resolve_settings(log.file.level, {}))
    return AgentReview(agent, log, log.file, result, is_identified=False)


def _select_review(
    agent: AgentRecording, log: ScriptLog, algos: list[str], overrides: Mapping[str, Any]
) -> AgentReview:
    """Return a correct reading if there is one, or else that with the best explanation."""
    candidates = [each for algo in algos for each in iter_candidates(log, algo, overrides)]
    reviews = []
    for mismatch_count, values in sorted(candidates, key=lambda candidate: candidate[0]):
        review = _check_candidate(agent, log, values, is_algo_given="algo" in overrides)
        if review.result.verdict == "correct":
            return _check_discount(review, values, overrides)
        reviews.append((mismatch_count, review))
    return min(reviews, key=lambda each: (*_rank_result(each[1].result), each[0]))[1]


def _rank_result(result: CheckResult) -> tuple[bool, bool, int]:
    """A mistake such as used-max only names another algorithm, which is tried as itself."""
    is_unexplained = result.mistake in (None, "used-max", "used-next-action", "used-expectation")
    assert result.settings
    is_unexplained |= result.mistake == "used-argmax" and result.settings.algo != "q-learning"
    return result.verdict == "wrong", is_unexplained, result.wrong_row_count


def _check_candidate(
    agent: AgentRecording, log: ScriptLog, values: Mapping[str, Any], is_algo_given: bool = False
) -> AgentReview:
    """Check under `values`, of which α and ε may be columns."""
    columns: dict[str, Any] = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}
    constants = {name: value for name, value in values.items() if name not in columns}
    file, given = log.replace_columns(**columns).file, frozenset(values)
    given = given if is_algo_given else given - {"algo"}
    result = check_log(file, resolve_settings(file.level, constants), given)
    inferred = tuple(dict.fromkeys((*file.notes, *result.inferred)))
    if result.settings and any("sample average" in each for each in inferred):
        file = log.replace_columns(alpha=None).file
        result = replace(result, settings=result.settings.replace_values({"alpha": SAMPLE_AVERAGE}))
    return AgentReview(agent, log, file, replace(result, inferred=inferred))


def _check_discount(
    review: AgentReview, values: Mapping[str, Any], overrides: Mapping[str, Any]
) -> AgentReview:
    """Updates that fit only γ = 1 are wrong if the script declares another γ."""
    declared_gamma = get_constant_hint(review.log, "gamma")
    assert review.result.settings
    if "gamma" in overrides or review.result.settings.gamma != 1 or declared_gamma in (None, 1):
        return review
    discounted = _check_candidate(review.agent, review.log, {**values, "gamma": declared_gamma})
    return discounted if discounted.result.mistake == "missing-gamma" else review


def _check_shaped_rewards(
    review: AgentReview, algos: list[str], overrides: Mapping[str, Any]
) -> AgentReview | None:
    """Return the review under rewards of the script's own, if they make every update right."""
    log, settings, rows = review.log, review.result.settings, review.file.transitions
    assert settings and review.file.log_columns
    alpha_hint = get_hint(log, "alpha")
    alpha = settings.alpha if alpha_hint is None or "alpha" in overrides else alpha_hint
    gamma = get_constant_hint(log, "gamma")
    gamma = settings.gamma if gamma is None or "gamma" in overrides else gamma
    agent, epsilon = review.agent, get_hint(log, "epsilon")
    epsilon = settings.epsilon if epsilon is None or "epsilon" in overrides else epsilon
    for algo in algos:
        for fit in iter_reward_fits(OneStepUpdates(log, algo, epsilon), alpha, gamma):
            is_changed = ~np.isclose(fit.rewards, rows.reward)
            # A target of γ·(r + Q) is a mistake, although it equals one with the reward γ·r.
            is_discounted = np.allclose(fit.rewards, gamma * rows.reward)
            if (is_discounted and not agent.reward_source) or not is_changed.any():
                continue
            row = int(is_changed.argmax())
            used, reward = (format_number(each[row]) for each in (fit.rewards, rows.reward))
            example = messages.IMPLIED_REWARD.format(row=row + 1, used=used, reward=reward)
            file = replace(
                log.file,
                level=create_unmodeled_level(agent, rows),
                transitions=replace(rows, reward=fit.rewards),
                notes=(*log.file.notes, messages.SUBSTITUTED_REWARD.format(example=example)),
            )
            values = {"alpha": alpha, "gamma": gamma, **overrides, "algo": algo}
            values |= {"epsilon": epsilon} if algo == "expected-sarsa" else {}
            shaped = _check_candidate(agent, replace(log, file=file), values)
            if shaped.result.verdict != "correct":
                continue
            if fit.is_substitution or agent.reward_source:
                return shaped
            return _create_undecided(agent, log, messages.UNDECLARED_REWARD.format(example=example))
    return None
