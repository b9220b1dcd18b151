"""Record the calls of `reset` and `step`, and compare the tables before each."""

import struct
import sys
from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np

from tdtui.study.recorder.selection import is_auxiliary_name, is_value_name
from tdtui.study.recorder.source_lines import SourceTracker
from tdtui.study.recorder.spaces import UNKNOWN_STATE, Space
from tdtui.study.recorder.tables import NUMBERS, ArrayTable, Table, create_table
from tdtui.study.recorder.variables import VariableScan

HYPERPARAMETER_NAMES = ("alpha", "gamma", "epsilon", "lambda")
# state, action, reward, next_state, terminated, truncated, episode, and the hyperparameters
COLUMN_COUNT = 7 + len(HYPERPARAMETER_NAMES)
STATE_COLUMN, NEXT_STATE_COLUMN, EPISODE_COLUMN = 0, 3, 6
CELL = struct.Struct("d")
pack_row = struct.Struct(f"{COLUMN_COUNT}d").pack
MAX_SCAN_INTERVAL = 100  # episodes between two scans of all variables
ABSENT_VARIABLE = {"": nan}, ""
IGNORED_NAMES = ("_", "info")


class Recorder:
    def __init__(self, table_name: str | None, max_rows: int, max_writes: int) -> None:
        self.max_rows, self.max_writes = max_rows, max_writes
        self.row_count = self.write_count = 0
        self.rows = bytearray()
        self._table_name = table_name
        self._scan: VariableScan | None = None
        self._scan_episode = 0
        self._creation_episodes: dict[str, int] = {}  # by the table's name
        self.masks: dict[int, bytes] = {}  # by row
        self.episode_spaces: list[Space] = []
        self.tables: list[Table] = []
        self._watched: dict[int, Table] = {}  # by the id of the script's object
        self.source_tracker = SourceTracker(self._watched)
        self._hyperparameters: list[tuple[Mapping[Any, Any], Any]] = []  # namespace, key
        self._states: list[int] = []  # of this episode
        self._actions: list[int] = []
        self._is_new_episode = True

    def collect_writes(self, is_end: bool) -> None:
        if not self._actions:
            return
        space, action = self.episode_spaces[-1], self._actions[-1]
        for table in tuple(self._watched.values()):
            is_rebound = table.namespace.get(table.variable) is not table.value
            if is_rebound and not is_end and isinstance(table, ArrayTable):
                self._rebind_table(table)
            if table.space is space:
                start = table.write_count
                table.collect_writes(self.row_count - 1, self._states, action, is_end)
                self.write_count += table.write_count - start

    def _rebind_table(self, table: Table) -> None:
        """`Q = Q + ...` within an episode updates a table. Between episodes it starts another."""
        value = table.namespace.get(table.variable)
        if id(value) in self._watched or type(value) is not np.ndarray:
            return
        if (value.shape, value.dtype) == (table.value.shape, table.value.dtype):
            del self._watched[id(table.value)]
            self._watched[id(value)], table.value = table, value

    def end_episode(self) -> None:
        if not self._is_new_episode:
            self.collect_writes(is_end=True)
        self._is_new_episode = True

    def prepare_step(self, space: Space, state: int) -> None:
        if not self._is_new_episode and space is self.episode_spaces[-1]:
            self.collect_writes(is_end=False)
            return
        self.end_episode()
        self._is_new_episode, self._states, self._actions = False, [state], []
        space.visited_pairs.clear()
        self.episode_spaces.append(space)
        self._refresh_variables(space)

    def has_writes(self, space: Space) -> bool:
        return any(table.write_count and table.space is space for table in self.tables)

    def discard_states(self, space: Space) -> None:
        """Mark the recorded states of `space` as unknown, and match the tables to its new keys."""
        rows = np.frombuffer(self.rows).reshape(-1, COLUMN_COUNT)
        is_in_space = np.array([each is space for each in self.episode_spaces], bool)
        is_discarded = is_in_space[rows[:, EPISODE_COLUMN].astype(int)]
        rows[np.ix_(is_discarded, (STATE_COLUMN, NEXT_STATE_COLUMN))] = UNKNOWN_STATE
        for key in [key for key, table in self._watched.items() if table.space is space]:
            self._release_table(key)
        self._scan = None
        if not self._is_new_episode:
            self._states = [UNKNOWN_STATE] * len(self._states)
            self._refresh_variables(space)

    def replace_state(self, row: int, state: int) -> None:
        """Set the state from which `row` starts, if that is in this episode."""
        time = row - self.row_count + len(self._actions)
        if self._is_new_episode or time < 0:
            return
        self._states[time] = state
        if time:
            offset = (row - 1) * COLUMN_COUNT + NEXT_STATE_COLUMN
            CELL.pack_into(self.rows, offset * CELL.size, state)
        if row < self.row_count:
            CELL.pack_into(self.rows, (row * COLUMN_COUNT + STATE_COLUMN) * CELL.size, state)
            self.episode_spaces[-1].visited_pairs.add((state, self._actions[time]))

    def _refresh_variables(self, space: Space) -> None:
        """Reuse the last scan while the frames and the tables' bindings are the same."""
        scan, frame, episode = self._scan, sys._getframe(1), len(self.episode_spaces)
        namespaces = None
        is_recent = episode - self._scan_episode < MAX_SCAN_INTERVAL
        if scan and is_recent and space is self.episode_spaces[-2]:
            namespaces = scan.match_frames(frame, self._watched)
        if scan is None or namespaces is None:
            self._scan = scan = VariableScan(frame)
            self._scan_episode, namespaces = episode, {}
            self._discover_tables(scan, space)
        for key, table in self._watched.items():
            _, namespace, table.variable, _ = scan.containers[key]
            table.namespace = namespaces.get(id(namespace), namespace)
            table.read_new_entries()
        self._hyperparameters = [
            (namespaces.get(id(each.namespace), each.namespace), each.key)
            if each
            else ABSENT_VARIABLE
            for each in map(scan.hyperparameters.get, HYPERPARAMETER_NAMES)
        ]

    def _discover_tables(self, scan: VariableScan, space: Space) -> None:
        for key, watched in list(self._watched.items()):
            if key not in scan.containers or not (watched.space is space or watched.write_count):
                self._release_table(key)
        for key, variable in sorted(
            scan.containers.items(), key=lambda item: is_auxiliary_name(item[1].name)
        ):
            if key in self._watched or self._is_ignored(variable.name):
                continue
            if table := create_table(variable.value, space):
                table.name, table.first_row = variable.name, self.row_count
                self._watched[key] = table
                self.tables.append(table)
                # Restarting is slow, so it is left out for a table that each episode creates.
                if self._creation_episodes.get(table.name, -1) < self._scan_episode - 1:
                    self.source_tracker.restart_monitoring()
                self._creation_episodes[table.name] = self._scan_episode

    def _is_ignored(self, name: str) -> bool:
        """Counts and traces are not recorded beside a table of values, unless --table is given."""
        if name in IGNORED_NAMES:
            return True
        if self._table_name or not is_auxiliary_name(name):
            return False
        return any(is_value_name(table.name) for table in self._watched.values())

    def _release_table(self, key: int) -> None:
        table = self._watched.pop(key)
        table.value, table.namespace = None, {}
        if not table.write_count:
            self.tables.remove(table)

    def add_transition(
        self, space: Space, state: int, action: int, next_state: int, outcome: tuple[Any, ...]
    ) -> None:
        _, reward, terminated, truncated, info = outcome
        episode = len(self.episode_spaces) - 1
        row = [state, action, reward, next_state, bool(terminated), bool(truncated), episode]
        values = [namespace.get(key) for namespace, key in self._hyperparameters]
        try:
            self.rows += pack_row(*row, *values)
        except struct.error:  # a variable was deleted or holds no number, or the reward is an array
            row[2] = np.asarray(reward).item()
            self.rows += pack_row(*row, *(x if isinstance(x, NUMBERS) else nan for x in values))
        mask = info.get("action_mask") if type(info) is dict else None
        if mask is not None and len(mask) == space.action_count:
            self.masks[self.row_count] = np.asarray(mask, bool).tobytes()
        self.row_count += 1
        self._states.append(next_state)
        self._actions.append(action)
        space.visited_pairs.add((state, action))
