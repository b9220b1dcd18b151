"""Infer what a transition file leaves out: its level, or its actions."""

import numpy as np

from tdtui.arrays import FloatArray, IntArray
from tdtui.environments.level import Level
from tdtui.environments.levels import create_level_without_model
from tdtui.environments.mdp import MAX_ACTIONS, MAX_ENTRIES
from tdtui.errors import quote_value
from tdtui.storage.csv_reader import CsvTable
from tdtui.storage.labels import MISSING_INDEX, LabelEncoder, parse_indices
from tdtui.storage.transition_schema import TransitionSchema


def infer_level(name: str, table: CsvTable, schema: TransitionSchema) -> tuple[Level, list[str]]:
    """Return the level that the labels imply, and notes on it.

    Its indices replace the labels' ids in `table`.
    """
    notes = []
    states = _index_columns(table, schema.states, "state")
    actions = _index_columns(table, schema.actions, "action")
    action_count, action_numbers = len(actions), parse_indices(actions)
    mask_width = max(map(len, schema.masks.labels), default=0)
    if action_numbers and action_numbers[-1] < mask_width:  # the mask lists the other actions
        _map_columns(table, "action", action_numbers)
        actions, action_count = [], mask_width
    elif action_numbers == list(range(action_count)):
        actions = []
    elif action_count <= MAX_ACTIONS:
        listing = ", ".join(each if action_numbers else quote_value(each) for each in actions)
        notes.append(f"The actions are those in the file: {listing}.")
    state_count, state_numbers = len(states), parse_indices(states)
    if state_numbers and (state_numbers[-1] + 1) * action_count <= MAX_ENTRIES:
        _map_columns(table, "state", state_numbers)
        states, state_count = [], state_numbers[-1] + 1
    else:
        example = next((each for each in states if not each.isdecimal()), states[-1])
        notes.append(
            f"The states are the file's {state_count:,} labels, such as {quote_value(example)}."
        )
    return create_level_without_model(name, state_count, action_count, states, actions), notes


def _index_columns(table: CsvTable, encoder: LabelEncoder, name: str) -> list[str]:
    """Replace the ids in column `name` and its next_ column with indices into the result."""
    ids = table.columns[name]
    labels, indices = encoder.sort_labels(ids, table.columns.get(f"next_{name}", ids))
    _map_columns(table, name, indices.tolist())
    return labels


def _map_columns(table: CsvTable, name: str, numbers: list[int]) -> None:
    lookup = np.array([*numbers, MISSING_INDEX], np.int32)  # MISSING_INDEX is -1
    for column in table.columns.keys() & {name, f"next_{name}"}:
        table.columns[column] = lookup[table.columns[column]]


def infer_actions(
    level: Level, state: IntArray, next_state: IntArray, reward: FloatArray
) -> IntArray:
    """Return the action under which each transition is most probable, or 0 without a model."""
    actions, highest = np.zeros(len(state), np.int32), np.zeros(len(state))
    if level.mdp is None:
        return actions
    outcomes = level.mdp.outcomes
    for action in range(level.shape[1]):
        index = state, action
        is_match = outcomes.next_state[index] == next_state[:, None]
        # A terminated row may leave its next state empty, which reads as the state itself.
        is_match |= outcomes.terminated[index] & (state == next_state)[:, None]
        is_match &= np.isclose(outcomes.reward[index], reward[:, None], 1e-5, 1e-6) | (
            outcomes.noise[index] > 0
        )
        probability = (outcomes.probability[index] * is_match).sum(axis=1)
        actions[probability > highest] = action
        highest = np.maximum(highest, probability)
    return actions
