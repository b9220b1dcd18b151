"""Detect writes to a script's tables, without calling any method that could change them."""

from collections.abc import Iterable, Mapping
from itertools import islice
from math import nan, prod
from typing import Any

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.environments.mdp import MAX_ACTIONS
from tdtui.study.recorder.spaces import Space, flatten_key

NUMBERS = (float, int, np.floating, np.integer)
FULL_SCAN_COUNT = 200  # comparisons of a whole table, which show whether it has traces or planning
MAX_SMALL_ARRAY_BYTES = 2**15  # an array up to this size is compared whole at each step


class Table:
    """A candidate for the script's table, and its writes."""

    def __init__(self, value: Any, space: Space) -> None:
        self.value, self.space = value, space
        self.name = self.variable = ""
        self.namespace: Mapping[Any, Any] = {}
        self.first_row = 0
        self.has_state_values = False
        self.initial: dict[tuple[int, int], float] = {}
        self.source_index = -1  # the last line that assigned to it
        self.write_count = 0
        self._writes: list[float] = []  # row, state, action, value, source_index
        self._scan_counts = [0, 0]  # without and with a write to the last state
        self._has_distant_writes = False

    def _is_full_scan_due(self, has_changed: bool) -> bool:
        """Count a scan, and return whether writes away from the last state are possible."""
        self._scan_counts[has_changed] += 1
        return self._has_distant_writes or self._scan_counts[has_changed] < FULL_SCAN_COUNT

    def add_write(self, row: int, state: int, action: int, value: float) -> None:
        self._writes += row, state, action, value, self.source_index
        self.write_count += 1

    def create_write_array(self) -> FloatArray:
        """Return [write, (row, state, action, value, source_index)], ordered by row."""
        return np.array(self._writes, float).reshape(-1, 5)

    def collect_writes(self, row: int, states: list[int], action: int, is_end: bool) -> None:
        """Record changes. `states` is the episode so far, and `action` its last action."""
        raise NotImplementedError

    def read_new_entries(self) -> None:
        """Take the entries created since the last episode as initial values."""

    def iter_initial_values(self) -> Iterable[tuple[tuple[int, int], float]]:
        return self.initial.items()


class ArrayTable(Table):
    """An array, whose leading axes are the state."""

    def __init__(self, value: Any, space: Space, has_state_values: bool) -> None:
        super().__init__(value, space)
        self.has_state_values = has_state_values
        self._initial = np.array(value, order="C")
        self._width = 1 if has_state_values else self._initial.shape[-1]
        self._state_shape = self._initial.shape if has_state_values else self._initial.shape[:-1]
        self._bytes = bytearray(self._initial.tobytes())
        self._snapshot = np.frombuffer(self._bytes, self._initial.dtype)
        self._snapshot_bits = self._snapshot.view(f"u{self._snapshot.itemsize}")  # nan equals nan
        self._batches: list[tuple[int, int, Any, Any]] = []  # row, source_index, indices, values
        self._is_multistep = False
        self._offsets: dict[int, int | None] = {}  # by state

    def _find_state(self, index: int) -> int | None:
        if self.space.state_count:
            return index if index < self.space.state_count else None
        return self.space.find_state(flatten_key(np.unravel_index(index, self._state_shape)))

    def collect_writes(self, row: int, states: list[int], action: int, is_end: bool) -> None:
        value, snapshot, has_changed = self.value, self._snapshot, False
        if value.size != snapshot.size:
            return
        state, column = states[-2], action % self._width
        # Most updates change only the last pair, which avoids an elementwise comparison.
        if not self._is_multistep and (offset := self._find_offset(state)) is not None:
            index = offset * self._width + column
            if has_changed := _has_changed(snapshot.item(index), number := value.item(index)):
                snapshot[index] = number
                self.add_write(row, state, column, number)
        is_large = len(self._bytes) > MAX_SMALL_ARRAY_BYTES
        if is_large and not is_end and not self._is_full_scan_due(has_changed):
            return
        if self._bytes == (content := value.tobytes()) or len(content) != len(self._bytes):
            return
        self._has_distant_writes |= not is_end
        bits = self._snapshot_bits
        indices = (np.frombuffer(content, bits.dtype) != bits).nonzero()[0]
        self._bytes[:] = content
        self._batches.append((row, self.source_index, indices, snapshot[indices]))
        self.write_count += len(indices)
        self._is_multistep = len(indices) > 1

    def create_write_array(self) -> FloatArray:
        writes = super().create_write_array()
        if not self._batches:
            return writes
        rows, sources, indices, values = zip(*self._batches, strict=True)
        counts = [len(each) for each in indices]
        offsets, actions = np.divmod(np.concatenate(indices), self._width)
        unique_offsets, inverse = np.unique(offsets, return_inverse=True)
        states = np.array([self._find_state(each) for each in unique_offsets.tolist()], float)
        columns = np.repeat(rows, counts), states[inverse], actions, np.concatenate(values)
        writes = np.concatenate([writes, np.column_stack([*columns, np.repeat(sources, counts)])])
        writes = writes[~np.isnan(writes[:, 1])]
        return writes[np.argsort(writes[:, 0], kind="stable")]

    def iter_initial_values(self) -> Iterable[tuple[tuple[int, int], float]]:
        rows, space = self._initial.reshape(-1, self._width), self.space
        for state in range(space.state_count or len(space.keys)):
            if (offset := self._find_offset(state)) is not None:
                for action, number in enumerate(rows[offset].tolist()):
                    yield (state, action), number

    def _find_offset(self, state: int) -> int | None:
        """Return the flat index of `state` in the leading axes, or None if it is outside them."""
        if self.space.state_count:
            return state
        if state not in self._offsets:
            try:
                offset = int(np.ravel_multi_index(self.space.keys[state], self._state_shape))
            except ValueError, TypeError:
                offset = None
            self._offsets[state] = offset
        return self._offsets[state]


class ContainerTable(Table):
    """A list or dict of rows or state values, or a dict keyed by (state, action)."""

    def __init__(self, value: Any, space: Space) -> None:
        super().__init__(value, space)
        self._entries: dict[Any, tuple[int, int | None] | None] = {}  # by the script's key
        self._keys_by_state: dict[int, list[Any]] = {}
        self._snapshot: dict[Any, Any] = {}
        self._default = _get_default(value)
        self._get_item = (dict.get if isinstance(value, dict) else _get_list_item).__get__(value)
        self.read_new_entries()

    def read_new_entries(self, row: int = -1) -> None:
        if len(self.value) != (old_count := len(self._entries)):
            self._index_keys()
            self._compare_keys(row, islice(reversed(self._entries), len(self._entries) - old_count))

    def _index_keys(self) -> None:
        value, space = self.value, self.space
        keys: Iterable[Any] = range(len(value))
        if isinstance(value, dict):  # new keys are last, unless some were deleted
            new_count = len(value) - len(self._entries)
            keys = list(islice(reversed(value), new_count))[::-1] if new_count > 0 else list(value)
        for key in keys:
            if key in self._entries:
                continue
            parts = flatten_key(key)
            entry: tuple[int, int | None] | None = None
            if (state := space.find_state(parts)) is not None:
                entry = state, None
            elif (action := space.find_action(parts[space.part_count :])) is not None:
                state = space.find_state(parts[: space.part_count])
                entry = None if state is None else (state, action)
            self._entries[key] = entry
            if entry:
                self._keys_by_state.setdefault(entry[0], []).append(key)

    def collect_writes(self, row: int, states: list[int], action: int, is_end: bool) -> None:
        start, keys_by_state = self.write_count, self._keys_by_state
        if len(self.value) != len(self._entries):
            self.read_new_entries(row)
        if not keys_by_state:
            return
        if is_end or not self._collect_single_write(row, states[-2], action):
            for state in dict.fromkeys(states) if is_end else (states[-2],):
                self._compare_keys(row, keys_by_state.get(state, ()))
        if self._is_full_scan_due(self.write_count > start):
            start = self.write_count
            self._compare_keys(row, self._entries)
            self._has_distant_writes |= self.write_count > start

    def _collect_single_write(self, row: int, state: int, action: int) -> bool:
        """Handle the common case, in which an array row changes at `action` at most."""
        keys = self._keys_by_state.get(state, ())
        if len(keys) != 1 or type(item := self._get_item(keys[0])) is not np.ndarray:
            return False
        previous = self._snapshot.get(keys[0])
        if type(previous) is not list or item.shape != (len(previous),) or action >= len(previous):
            return False
        values, old = item.tolist(), previous[action]
        if (number := values[action]) != old and number == number:
            previous[action] = number
            self.add_write(row, state, action, number)
        return bool(values == previous)

    def _compare_keys(self, row: int, keys: Iterable[Any]) -> None:
        snapshot, get_item = self._snapshot, self._get_item
        for key in keys:
            item, previous = get_item(key), snapshot.get(key)
            if type(item) is np.ndarray:
                item = item.tolist()
            try:
                if item == previous:
                    continue
            except ValueError:  # it contains arrays, so it is not a row of numbers
                continue
            if not (entry := self._entries[key]):
                continue
            if type(item) is type(previous) is list and entry[1] is None:
                if len(item) == len(previous) and self.space.is_row_length(len(item)):
                    for action, old in enumerate(previous):
                        if (number := item[action]) != old and _has_changed(old, number):
                            self.add_write(row, entry[0], action, number)
                            previous[action] = number
                    continue
            elif entry[1] is not None and previous is not None and _has_changed(previous, item):
                self.add_write(row, entry[0], entry[1], item)
                snapshot[key] = item
                continue
            if isinstance(item, (list, dict, *NUMBERS)):
                snapshot[key] = item.copy() if isinstance(item, list | dict) else item
                self._record_item(row, entry, item, previous)

    def _record_item(
        self, row: int, entry: tuple[int, int | None], item: Any, previous: Any
    ) -> None:
        state, pair_action = entry
        if pair_action is None and isinstance(item, NUMBERS):
            self.has_state_values = True
        before = _get_row(previous, pair_action)
        for label, number in _get_row(item, pair_action).items():
            is_index = isinstance(item, NUMBERS)
            action = label if is_index else self.space.find_action(label)
            if not isinstance(number, NUMBERS) or action is None:
                continue
            if (old := before.get(label)) is None:
                # An entry may be created and updated between two comparisons.
                is_update = row >= 0 and self._is_visited(state, action)
                old = self._infer_default(item, label) if is_update else number
                self.initial.setdefault((state, action), float(old))
            if _has_changed(old, number):
                self.add_write(row, state, action, float(number))

    def _is_visited(self, state: int, action: int) -> bool:
        actions = range(self.space.action_count or MAX_ACTIONS)
        pairs = ((state, each) for each in (actions if self.has_state_values else [action]))
        return not self.space.visited_pairs.isdisjoint(pairs)

    def _infer_default(self, item: Any, label: Any) -> float:
        """Return the initial value of an entry that was never seen before its update, or nan."""
        if self._default is not None:
            return self._default
        row = _get_row(item, None)
        others = [n for a, n in row.items() if a != label and isinstance(n, NUMBERS)]
        is_constant = len(row) > 1 and len(set(others)) == 1 and (len(others) > 1 or not others[0])
        return float(others[0]) if is_constant else nan


def _get_list_item(items: list[Any], index: int) -> Any:
    return items[index] if index < len(items) else None


def _has_changed(old: Any, new: Any) -> bool:
    return isinstance(new, NUMBERS) and bool(new != old) and (new == new or old == old)


def _get_row(item: Any, pair_action: int | None) -> dict[Any, Any]:
    if isinstance(item, list):
        return dict(enumerate(item)) if pair_action is None else {}
    if isinstance(item, dict):
        return item if pair_action is None else {}
    return {} if item is None else {pair_action or 0: item}


def _get_default(value: Any) -> float | None:
    """Return 0 if that is a defaultdict's default. Calling its factory could draw numbers."""
    factory = getattr(value, "default_factory", None)
    if factory in (float, int):
        return 0.0
    if (code := getattr(factory, "__code__", None)) is None:
        return None
    numbers = {each for each in code.co_consts if isinstance(each, float)}
    is_zero = "zeros" in code.co_names and not numbers if code.co_names else numbers == {0.0}
    is_random = any("rand" in name or "rng" in name for name in (*code.co_names, *code.co_freevars))
    return 0.0 if is_zero and not is_random else None


def create_table(value: Any, space: Space) -> Table | None:
    """Return a watcher for `value`, if its shape fits `space`."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "fi" or not value.ndim or value.itemsize > 8:
            return None
        has_actions = value.ndim > 1 and space.is_row_length(value.shape[-1])
        if space.state_count:
            sizes = space.state_count, space.state_count + 1  # some add a terminal state
            is_q, is_v = has_actions and prod(value.shape[:-1]) in sizes, value.size in sizes
        else:
            part_count = space.part_count
            is_q, is_v = has_actions and value.ndim == part_count + 1, value.ndim == part_count
        if is_q and space.is_discretized:
            space.index_shape = value.shape[:-1]
        return ArrayTable(value, space, not is_q) if is_q or is_v else None
    if isinstance(value, list):
        has_rows = bool(value) and isinstance(value[0], list) and space.part_count == 1
        is_match = len(value) == space.state_count if space.state_count else has_rows
        return ContainerTable(value, space) if is_match else None
    has_text_keys = isinstance(value, dict) and isinstance(next(iter(value), None), str)
    is_match = isinstance(value, dict) and not (has_text_keys and space.state_count)
    return ContainerTable(value, space) if is_match else None
