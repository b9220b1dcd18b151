"""Find the function with which a script turns observations into states, and read its results.

The function is only observed and never called, since it could have side effects.
"""

import inspect
import re
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from types import CodeType, FrameType
from typing import Any

import numpy as np

from tdtui.study.recorder.recorder import Recorder
from tdtui.study.recorder.spaces import UNKNOWN_STATE, Space, StateKey, flatten_key
from tdtui.study.recorder.variables import is_script_file

TOOL_ID = 3
MAX_MISS_COUNT = 200  # calls without an observation, after which a function is not monitored
ENCODER_NAME = re.compile(r"(?i)discret|digit|quanti|bucket|bin|index|idx|encode|key|hash|to_")
CALLER_NAME = re.compile(ENCODER_NAME.pattern + "|state|obs|cell")  # of one that goes on encoding
POLICY_NAME = re.compile(r"(?i)action|(^|_)act($|_)|policy|greedy|choose|select|reward|valid|step")
POLICY_CALL = re.compile(r"(?i)rand|rng|argmax|sample|choice")


@cache
def _is_candidate(code: CodeType) -> bool:
    if not is_script_file(code.co_filename) or code.co_flags & inspect.CO_GENERATOR:
        return False
    if ENCODER_NAME.search(code.co_name):
        return not POLICY_NAME.search(code.co_name)
    return not (POLICY_NAME.search(code.co_name) or any(map(POLICY_CALL.search, code.co_names)))


def _is_state(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    return isinstance(value, tuple | list | str | int | np.integer) and not isinstance(value, bool)


class DiscretizerTracker:
    def __init__(self, recorder: Recorder, set_state: Callable[[int], None]) -> None:
        """`set_state` receives the state of the last observation."""
        self.is_paused = False
        self._recorder, self._set_state = recorder, set_state
        self._space: Space | None = None
        self._discretizers: dict[Space, CodeType] = {}
        # By the episode's observations: the rows that start from each, or else its state
        self._pending_rows: dict[StateKey, list[int]] = {}
        self._states: dict[StateKey, int] = {}
        self._last_key: StateKey = ()
        self._arguments: dict[CodeType, StateKey | None] = {}  # of each function's last call
        self._miss_counts: Counter[CodeType] = Counter()
        monitoring = sys.monitoring
        monitoring.use_tool_id(TOOL_ID, "tdtui discretizers")
        monitoring.register_callback(TOOL_ID, monitoring.events.PY_START, self._handle_start)
        monitoring.register_callback(TOOL_ID, monitoring.events.PY_RETURN, self._handle_return)

    def start_episode(self, space: Space) -> None:
        """Monitor calls until a table shows that the observations are the states."""
        is_open = not space.state_count and not self._recorder.has_writes(space)
        self._space = space if space.is_discretized or is_open else None
        self._pending_rows, self._states = {}, {}
        if self._space and not sys.monitoring.get_events(TOOL_ID):
            sys.monitoring.set_events(TOOL_ID, sys.monitoring.events.PY_START)

    def encode_observation(self, space: Space, observation: Any, row: int) -> int:
        """Return the state from which `row` starts, as far as it is known."""
        if space is not self._space:
            return UNKNOWN_STATE if space.is_discretized else space.encode_state(observation)
        key = self._last_key = flatten_key(observation)
        if key in self._states:
            return self._states[key]
        self._pending_rows.setdefault(key, []).append(row)
        return UNKNOWN_STATE if space.is_discretized else space.encode_state(key)

    def _find_observation(self, frame: FrameType) -> StateKey | None:
        """Return the observation among the arguments, which may also be its components."""
        code, namespace, size = frame.f_code, frame.f_locals, len(self._last_key)
        values = [namespace.get(name) for name in code.co_varnames[: code.co_argcount]]
        numbers = [each for each in values if isinstance(each, int | float | np.number)]
        for value in (*values, numbers[:size]):
            is_vector = isinstance(value, np.ndarray) and value.size == size
            if is_vector or (isinstance(value, tuple | list) and 0 < len(value) <= size):
                key = flatten_key(value)
                is_plain = all(isinstance(part, int | float | str) for part in key)
                if is_plain and (key in self._pending_rows or key in self._states):
                    return key
        return None

    def _handle_start(self, code: CodeType, offset: int) -> object:
        if not _is_candidate(code):
            return sys.monitoring.DISABLE
        space, key = self._space, None
        is_eligible = space and not self.is_paused and self._discretizers.get(space, code) is code
        if space and is_eligible and (space.is_continuous or ENCODER_NAME.search(code.co_name)):
            key = self._find_observation(sys._getframe(1))
        self._arguments[code] = key
        if code in self._discretizers.values():
            return None
        if key is not None:
            sys.monitoring.set_local_events(TOOL_ID, code, sys.monitoring.events.PY_RETURN)
        self._miss_counts[code] += 1
        return sys.monitoring.DISABLE if self._miss_counts[code] > MAX_MISS_COUNT else None

    def _handle_return(self, code: CodeType, offset: int, value: Any) -> None:
        space, key = self._space, self._arguments.pop(code, None)
        if space is None or key not in self._pending_rows or not _is_state(value):
            return
        if is_new := not space.is_discretized:
            caller = sys._getframe(2).f_code
            is_partial = self._arguments.get(caller) == key and CALLER_NAME.search(caller.co_name)
            if is_partial or self._recorder.has_writes(space):
                return
            self._discretizers[space] = code
            space.start_discretizing()
            self._set_state(UNKNOWN_STATE)
        state = self._states[key] = space.encode_state(value)
        if is_new:
            self._recorder.discard_states(space)
        for row in self._pending_rows.pop(key):
            self._recorder.replace_state(row, state)
        if key == self._last_key:
            self._set_state(state)
