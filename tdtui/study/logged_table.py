"""A student's table before any row of a log, as the rows above it wrote it."""

import numpy as np

from tdtui.arrays import FloatArray, IntArray
from tdtui.environments.transitions import TransitionTable
from tdtui.study.rounding import estimate_rounding

UNKNOWN_RADIUS = 1e12  # an unknown entry is 0 ± this
MIN_SORTED_QUERY_COUNT = 1025


class LoggedTable:
    """A pair is state × `action_count` + action. Values come with their rounding errors."""

    def __init__(
        self, transitions: TransitionTable, q_after: FloatArray, action_count: int
    ) -> None:
        self.q_after, self.rounding = q_after, estimate_rounding(q_after)
        self._action_count = action_count
        # Rows sorted by pair and then by time, built in place to save memory.
        self._keys = transitions.state.astype(np.int64)
        self._keys *= action_count
        self._keys += transitions.action
        self._keys *= len(q_after)
        self._keys += np.arange(len(q_after), dtype=np.uint32)
        self._keys.sort()

    def count_updates(self) -> FloatArray:
        """Return, for each row, the number of updates of its pair up to and including it."""
        keys, row_count = self._keys, len(self._keys)
        first_indices = np.searchsorted(keys, keys // row_count * row_count)
        counts = np.empty(row_count)
        counts[keys % row_count] = np.arange(row_count) - first_indices + 1
        return counts

    def get_pair_values(
        self, pairs: IntArray, rows: IntArray, initial_q: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the values of `pairs` before `rows`."""
        offsets = pairs * len(self._keys)
        written_rows = self._keys[np.searchsorted(self._keys, offsets + rows) - 1] - offsets
        is_initial = (written_rows < 0) | (written_rows >= rows)
        written_rows[is_initial] = 0
        values, errors = self.q_after[written_rows], self.rounding[written_rows]
        if is_initial.any():
            initial = initial_q[np.divmod(pairs[is_initial], self._action_count)]
            values[is_initial] = np.where(np.isnan(initial), 0, initial)
            errors[is_initial] = np.isnan(initial) * UNKNOWN_RADIUS
        return values, errors

    def get_state_values(
        self, states: IntArray, rows: IntArray, initial_q: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return Q(`states`,·) before `rows`.

        Sorted queries hit the CPU cache, and column-major results reduce faster over actions.
        """
        actions = np.arange(self._action_count)
        if len(rows) < MIN_SORTED_QUERY_COUNT:
            pairs = states[:, None] * len(actions) + actions
            return self.get_pair_values(pairs, rows[:, None], initial_q)
        order = np.sort(states * len(rows) + np.arange(len(rows))) % len(rows)
        pairs = states[order] * len(actions) + actions[:, None]
        values, errors = self.get_pair_values(pairs, rows[order], initial_q)
        inverse = np.empty_like(order)
        inverse[order] = np.arange(len(order))
        return values.take(inverse, axis=1).T, errors.take(inverse, axis=1).T
