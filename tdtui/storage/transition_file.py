"""Transition files: recorded transitions for `fit`, and students' logs for `check`."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tdtui.arrays import BoolArray, IntArray
from tdtui.environments.level import Level
from tdtui.environments.transitions import NO_ACTION, TransitionTable
from tdtui.errors import BadInput, add_error_context
from tdtui.storage.cell_parsers import EMPTY_CELL
from tdtui.storage.csv_reader import CsvTable, read_table
from tdtui.storage.labels import MISSING_INDEX, LevelIndex, parse_indices
from tdtui.storage.log_columns import LogColumns
from tdtui.storage.transition_inference import infer_actions, infer_level
from tdtui.storage.transition_schema import TransitionSchema


@dataclass(frozen=True)
class TransitionFile:
    level: Level
    transitions: TransitionTable
    has_successor: BoolArray  # is the next row the next transition of the same episode?
    line_numbers: IntArray
    log_columns: LogColumns | None = None
    notes: tuple[str, ...] = ()  # what was inferred about the file, as sentences
    has_v_table: bool = False  # are its updates of V? Then `log_columns.q_after` holds V(s)

    @property
    def table_transitions(self) -> TransitionTable:
        """The transitions as they index the table. V is its column 0, whatever the action."""
        return clear_actions(self.transitions) if self.has_v_table else self.transitions


def clear_actions(transitions: TransitionTable) -> TransitionTable:
    action, next_action = map(np.zeros_like, (transitions.action, transitions.next_action))
    return replace(transitions, action=action, next_action=next_action)


def read_transitions(
    path: Path,
    level: Level | None = None,
    *,
    is_log: bool = False,
    has_v_table: bool | None = False,
) -> TransitionFile:
    """Read a transition file. With `is_log`, read the columns that `check` needs too.

    With `has_v_table`, the action column is optional. If it is None, a column v_after decides.
    """
    with add_error_context(path):
        schema = TransitionSchema(level)
        table = read_table(path, schema.create_columns(is_log, has_v_table))
        has_q_table = "action" in table.columns and ("q_after" in table.columns or not is_log)
        builder = _FileBuilder(table, schema, has_v_table or not has_q_table)
        return builder.build_file(path.name, is_log)


class _FileBuilder:
    def __init__(self, table: CsvTable, schema: TransitionSchema, has_v_table: bool) -> None:
        self.table, self.schema, self.has_v_table = table, schema, has_v_table
        self.notes: list[str] = []

    def build_file(self, name: str, is_log: bool) -> TransitionFile:
        table, level_index = self.table, self.schema.level_index
        columns, row_count = table.columns, len(table.line_numbers)
        if not (has_action := "action" in columns):
            columns.pop("next_action", None)
            columns["action"] = np.full(row_count, self.schema.actions.encode_required("0"), "i")
        if level_index:
            level = level_index.level
        else:
            level, self.notes = infer_level(name, table, self.schema)
        state, action, next_state = columns["state"], columns["action"], columns["next_state"]
        is_missing = next_state == MISSING_INDEX
        np.copyto(next_state, state, where=is_missing)
        is_dead_end = (level.actions_per_state == 0)[next_state] if level.mdp else is_missing
        terminated = self._get_terminated(is_missing | is_dead_end)
        table.reject_rows(is_missing & ~terminated, "next_state", EMPTY_CELL)
        logged_next_action = columns.get("next_action", np.full(row_count, NO_ACTION, np.int8))
        next_action = np.where(terminated, NO_ACTION, logged_next_action)
        if level_index:
            if has_action:
                action = self._resolve_actions(level_index, "action", state, action)
            else:
                action = infer_actions(level, state, next_state, columns["reward"])
            next_action = self._resolve_actions(level_index, "next_action", next_state, next_action)
            if not is_log:
                message = "the state has no actions, but terminated is false"
                table.reject_rows(is_dead_end & ~terminated, "next_state", message)

        if "terminated" in columns and "done" in columns:
            columns.setdefault("truncated", columns["done"] & ~terminated)
        truncated = columns.get("truncated", np.zeros(row_count, bool))
        has_successor = _find_successors(table, next_state, terminated | truncated)
        action, next_action = action.astype(np.uint8), next_action.astype(np.int8)
        is_inferred = (next_action == NO_ACTION) & has_successor
        np.copyto(next_action, np.roll(action, -1).view(np.int8), where=is_inferred)
        transitions = TransitionTable(
            state=state.view(np.uint32),
            action=action,
            reward=columns["reward"],
            next_state=next_state.view(np.uint32),
            terminated=terminated,
            truncated=~has_successor & ~terminated,  # wherever the record breaks off
            next_action=next_action,
        )
        log = self._create_log_columns(level, truncated, logged_next_action) if is_log else None
        notes = tuple(self.notes)
        return TransitionFile(
            level, transitions, has_successor, table.line_numbers, log, notes, self.has_v_table
        )

    def _get_terminated(self, is_final: BoolArray) -> BoolArray:
        columns = self.table.columns
        if (terminated := columns.get("terminated", columns.get("done"))) is not None:
            return terminated
        self.notes.append(
            "The file has no terminated column, so "
            + (
                "an episode terminates only where next_state is empty or terminal in the level."
                if is_final.any()
                else "no episode terminates."
            )
        )
        return is_final

    def _resolve_actions(
        self, level_index: LevelIndex, column: str, states: IntArray, ids: IntArray
    ) -> IntArray:
        """Return the actions for the ids of `level_index`, each validated for its state."""
        level, actions = level_index.level, level_index.resolve_actions(states, ids)
        is_invalid = (ids != NO_ACTION) & (actions >= level.actions_per_state[states])
        name = level.get_state_name(states[is_invalid.argmax()])
        self.table.reject_rows(
            is_invalid, column, f"{level.title} has no such action in state {name}"
        )
        return actions

    def _create_log_columns(
        self, level: Level, truncated: BoolArray, next_action: IntArray
    ) -> LogColumns:
        columns = self.table.columns
        has_masks = "next_action_mask" in columns and not self.has_v_table
        return LogColumns(
            q_after=columns["v_after" if self.has_v_table else "q_after"],
            truncated=truncated,
            has_next_action=next_action != NO_ACTION,
            alpha=columns.get("alpha"),
            epsilon=columns.get("epsilon"),
            episode=columns.get("episode"),
            end_column=(
                "terminated" if "terminated" in columns else "done" if "done" in columns else "none"
            ),
            has_truncated_column="truncated" in columns,
            is_replayed=columns.get("replayed"),
            table=self._index_q_tables() if "table" in columns else None,
            next_action_mask=self._expand_masks(level) if has_masks else None,
        )

    def _index_q_tables(self) -> IntArray:
        """Return 0 or 1 for each row, from any two labels such as A and B, or 1 and 2."""
        ids = self.table.columns["table"]
        labels, indices = self.schema.q_tables.sort_labels(ids[:0], ids)
        message = f"Double Q-learning has 2 tables, but the column has {len(labels):,} values"
        self.table.reject_rows(indices[ids] > 1, "table", message)
        return np.asarray(np.maximum(indices[ids], 0))

    def _expand_masks(self, level: Level) -> BoolArray:
        """Return [row, action]. An empty cell offers every action."""
        ids, action_count = self.table.columns["next_action_mask"], level.shape[1]
        if "actions" in level.source:
            numbers = parse_indices(level.source["actions"])
            if not numbers or numbers != list(range(1, action_count + 1)):
                raise BadInput("column action_mask needs numbered actions, or --level")
        masks = [mask or "1" * action_count for mask in self.schema.masks.labels]
        is_invalid = np.array([len(mask) != action_count for mask in masks])[ids]
        message = f"the mask must have {action_count} entries, one for each action"
        self.table.reject_rows(is_invalid, "action_mask", message)
        return np.asarray(np.array([list(mask) for mask in masks]) == "1").take(ids, axis=0)


def _find_successors(table: CsvTable, next_state: IntArray, is_done: BoolArray) -> BoolArray:
    """Return which rows are followed by the next transition of the same episode."""
    has_successor = ~is_done
    has_successor[:-1] &= next_state[:-1] == table.columns["state"][1:]
    has_successor[-1] = False
    if (replayed := table.columns.get("replayed")) is not None:
        has_successor[:-1] &= ~(replayed[:-1] | replayed[1:])
    if (episode := table.columns.get("episode")) is not None:
        has_successor[:-1] &= episode[:-1] == episode[1:]
    return has_successor
