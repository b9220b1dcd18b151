"""Number the states and actions of an environment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tdtui.environments.mdp import MAX_ACTIONS
from tdtui.study.script_recording import UNKNOWN_STATE_NAME

type StateKey = tuple[Any, ...]

UNKNOWN_STATE = 0  # of an observation that the script has not discretized
UNKNOWN_KEY = (UNKNOWN_STATE_NAME,)


def flatten_key(value: Any) -> StateKey:
    """Return the scalars of an observation or dict key, so that equal states have equal keys."""
    if isinstance(value, np.ndarray):
        return tuple(value.ravel().tolist())
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple | list):
        return tuple(part for item in value for part in flatten_key(item))
    return (value.item() if isinstance(value, np.generic) else value,)


def format_key(key: StateKey) -> str:
    return str(key[0]) if len(key) == 1 else f"({','.join(map(str, key))})"


@dataclass(eq=False)
class Space:
    """The states and actions that all instances of one environment share."""

    env_id: str  # empty if it is not registered
    env_name: str
    env_options: Mapping[str, Any]
    state_count: int  # 0 unless the observation space is Discrete
    action_count: int  # 0 unless the environment declares it
    part_count: int = 1  # of a state's key
    is_continuous: bool = False  # did the first observation hold a fraction?
    is_discretized: bool = False  # are the keys the results of a function of the script?
    has_done_flag: bool = False  # does `step` return one flag for termination and truncation?
    index_shape: tuple[int, ...] = ()  # of the array that discretized keys index
    keys: list[StateKey] = field(default_factory=list)
    indices: dict[StateKey, int] = field(default_factory=dict)
    action_indices: dict[StateKey, int] = field(default_factory=dict)  # unless they are integers
    visited_pairs: set[tuple[int, int]] = field(default_factory=set)  # in this episode

    @property
    def has_continuous_states(self) -> bool:
        return self.is_continuous and not self.is_discretized

    def encode_state(self, observation: Any) -> int:
        if self.state_count:
            return int(observation)
        if type(observation) is tuple and (index := self._find_index(observation)) is not None:
            return index
        key = flatten_key(observation)
        if len(key) == len(self.index_shape):  # a negative index counts from the end
            parts = zip(key, self.index_shape, strict=True)
            key = tuple(part % size if isinstance(part, int) else part for part, size in parts)
        if key not in self.indices:
            if not self.indices:
                self.part_count = len(key)
                self.is_continuous |= any(isinstance(part, float) and part % 1 for part in key)
            self.indices[key] = len(self.keys)
            self.keys.append(key)
        return self.indices[key]

    def _find_index(self, key: StateKey) -> int | None:
        try:
            return self.indices.get(key)
        except TypeError:  # it contains an array or a list
            return None

    def start_discretizing(self) -> None:
        """Discard the states so far, which were observations."""
        self.is_discretized, self.keys, self.indices = True, [UNKNOWN_KEY], {}
        self.visited_pairs.clear()

    def find_state(self, key: StateKey) -> int | None:
        """Return the state of a table's `key`, or None if it cannot be one."""
        if not self.state_count:
            is_state = bool(self.indices) and len(key) == self.part_count
            is_state = is_state and isinstance(key[0], str) == isinstance(self.keys[-1][0], str)
            return self.encode_state(key) if is_state else None
        if len(key) == 1 and isinstance(key[0], int) and 0 <= key[0] < self.state_count:
            return key[0]
        return None

    def encode_action(self, action: Any) -> int:
        """Return an integer action as it is, and number other labels in order of appearance."""
        key = flatten_key(action)
        if len(key) == 1 and key[0] in range(MAX_ACTIONS) and not self.action_indices:
            return int(key[0])
        return self.action_indices.setdefault(key, len(self.action_indices))

    def find_action(self, label: Any) -> int | None:
        """Return the action of a table's `label`, or None if it cannot be one."""
        key = flatten_key(label)
        if self.action_indices:
            sample = next(iter(self.action_indices))
            is_similar = list(map(type, key)) == list(map(type, sample))
            has_capacity = len(self.action_indices) < MAX_ACTIONS
            return self.encode_action(key) if is_similar and has_capacity else None
        is_index = len(key) == 1 and key[0] in range(self.action_count or MAX_ACTIONS)
        return int(key[0]) if is_index else None

    def is_row_length(self, length: int) -> bool:
        """Return whether a row of action values can have `length` entries."""
        if self.action_count:
            return length == self.action_count
        return 0 < length <= MAX_ACTIONS
