"""The ordinary readings of what a log leaves open: episode ends, action sets, the initial table."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
lazy import gymnasium

from tdtui.arrays import BoolArray
from tdtui.errors import BadInput
from tdtui.study.episodes import apply_step_limit, count_episode_steps
from tdtui.study.log import StudentLog
from tdtui.study.setting_inference import iter_initial_constants

STEP_LIMIT_MULTIPLE = 5  # a step limit that leaves no other trace must be a round number
MIN_HIDDEN_STEP_LIMIT = 10


def iter_readings(log: StudentLog, wrong_row: int, given: frozenset[str]) -> Iterator[StudentLog]:
    """Yield `log` and its other readings with a known initial table, the plainest first."""
    for with_ends in _iter_episode_readings(log, wrong_row):
        for reading in iter_action_readings(with_ends):
            yield reading
            constants = [reading]
            if "initial_q" not in given and log.columns.initial_q is None:
                for constant in iter_constant_readings(reading, iter_initial_constants(reading)):
                    constants.append(constant)
                    yield constant
            if log.columns.end_column == "none":
                yield from (_clear_terminal_states(each) for each in constants)


def iter_constant_readings(log: StudentLog, values: Iterable[float]) -> Iterator[StudentLog]:
    for value in values:
        with suppress(BadInput):  # out of range
            reading = log.replace_settings({"initial_q": value})
            yield reading.add_note(f"The table starts at {value:g}.")


def iter_action_readings(log: StudentLog) -> Iterator[StudentLog]:
    yield log
    if log.next_action_mask is not None:
        yield log.replace_fields(next_action_mask=None).add_note("The action mask is not used.")
        return
    masks: list[tuple[BoolArray, str]] = []
    if log.level.mdp and log.level.name.startswith("Taxi-v"):
        masks.append((_create_taxi_mask(log.level.name), "Only actions in action_mask count."))
    is_seen = _find_seen_pairs(log)
    is_seen_anywhere = np.broadcast_to(is_seen.any(axis=0), is_seen.shape)
    masks.append((is_seen_anywhere, "Only the actions that occur in the log exist."))
    is_seen_or_unvisited = np.where(is_seen.any(axis=1, keepdims=True), is_seen, is_seen_anywhere)
    masks.append((is_seen_or_unvisited, "A state has only the actions that are taken in it."))
    previous = log.action_mask
    for mask, note in masks:
        mask = mask & log.action_mask
        mask = np.where(mask.any(axis=1, keepdims=True), mask, log.action_mask)
        if not np.array_equal(mask, previous):
            yield log.replace_fields(action_mask=mask).add_note(note)
        previous = mask
    if log.bootstrap != "next" and not log.level.mdp:
        note = "A state may have an action that is never taken."
        yield log.replace_fields(has_unseen_action=True).add_note(note)


def create_uncertain_reading(log: StudentLog) -> StudentLog:
    """Return the reading in which each action that a state never takes may or may not exist."""
    is_seen = _find_seen_pairs(log)
    return log.replace_fields(has_uncertain_actions=~is_seen.all(axis=1))


def _find_seen_pairs(log: StudentLog) -> BoolArray:
    is_seen = np.zeros(log.level.shape, bool)
    is_seen[log.transitions.state, log.transitions.action] = True
    return is_seen


def _iter_episode_readings(log: StudentLog, wrong_row: int) -> Iterator[StudentLog]:
    yield log
    if not log.ends.is_proven:
        ends = replace(
            log.ends,
            terminated=log.file.transitions.terminated,
            truncated=log.columns.truncated,
            notes=(),
        )
        yield log.replace_ends(ends)
    if not log.columns.has_truncated_column and not log.truncated.any():
        limit = int(count_episode_steps(log.file)[wrong_row])
        is_round = limit >= MIN_HIDDEN_STEP_LIMIT and limit % STEP_LIMIT_MULTIPLE == 0
        if is_round and (limited := apply_step_limit(log.file, log.ends, limit)):
            yield log.replace_ends(limited)


def _clear_terminal_states(log: StudentLog) -> StudentLog:
    table = np.zeros(log.level.shape)
    table[log.transitions.state] = log.initial_q[log.transitions.state]
    return log.replace_fields(initial_q=table).add_note("States that are never left hold 0.")


def _create_taxi_mask(env_id: str) -> BoolArray:
    env = gymnasium.make(env_id)
    state_count = env.get_wrapper_attr("observation_space").n
    compute_mask = env.get_wrapper_attr("action_mask")
    return np.array([compute_mask(state) for state in range(state_count)], bool)
