"""Intercept `reset` and `step` at the outermost wrapper of each environment."""

import builtins
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from types import ModuleType
from typing import Any
from weakref import finalize

import numpy as np

from tdtui.study.recorder.discretizers import DiscretizerTracker
from tdtui.study.recorder.recorder import Recorder
from tdtui.study.recorder.spaces import Space
from tdtui.study.recorder.tables import NUMBERS
from tdtui.study.recorder.variables import is_script_file


@dataclass
class EnvironmentState:
    options: dict[str, Any]
    space: Space | None = None
    state: int | None = None


def _select_json_values(options: dict[str, Any]) -> dict[str, Any]:
    selected = {}
    for key, value in options.items():
        with suppress(TypeError, ValueError):
            selected[key] = json.loads(json.dumps(value))
    return selected


def _is_environment_class(kind: Any) -> bool:
    """Return whether `kind` has `reset`, and a `step` that takes one argument."""
    step, reset = (inspect.getattr_static(kind, name, None) for name in ("step", "reset"))
    if not (isinstance(kind, type) and inspect.isfunction(step) and inspect.isfunction(reset)):
        return False
    step, base_names = inspect.unwrap(step), {base.__name__ for base in kind.__mro__}
    if "Env" in base_names:
        return "Wrapper" not in base_names
    required_count = step.__code__.co_argcount - len(step.__defaults__ or ())
    return required_count == 2 and is_script_file(step.__code__.co_filename)


def _convert_step_result(result: Any) -> tuple[Any, Any, Any, Any, Any] | None:
    """Return observation, reward, terminated, truncated and info, or None for any other result."""
    if not isinstance(result, tuple | list) or not 3 <= len(result) <= 5:
        return None
    observation, reward, is_done, *rest = result
    if isinstance(observation, NUMBERS) and isinstance(reward, tuple | list):
        observation, reward = reward, observation
    if isinstance(reward, np.ndarray) and reward.size == 1:
        reward = reward.item()
    if not isinstance(reward, NUMBERS) or not isinstance(is_done, int | np.bool_):
        return None
    if len(rest) == 2:
        return observation, reward, is_done, rest[0], rest[1]
    info = rest[0] if rest else None  # the API of gym before 0.26
    truncated = info.get("TimeLimit.truncated") if isinstance(info, dict) else info is True
    return observation, reward, is_done and not truncated, truncated, info


class EnvironmentHooks:
    """Classes are patched, not instances, so that copying or pickling an environment works."""

    def __init__(self, recorder: Recorder, stop_at_limit: Callable[[], None]) -> None:
        self._recorder, self._stop_at_limit = recorder, stop_at_limit
        self._environments: dict[int, EnvironmentState] = {}
        self._spaces: dict[str, Space] = {}
        self._patched_classes: set[type] = set()
        self._detected_classes: set[type] = set()  # whose instances need not come from `make`
        self._current = EnvironmentState({})
        self._tracker = DiscretizerTracker(recorder, self._set_state)

    def _set_state(self, state: int) -> None:
        self._current.state = state

    def patch_class_statement(self) -> None:
        """Detect the environment classes that are defined from now on."""
        build_class = builtins.__build_class__

        def build_and_patch_class(*arguments: Any, **options: Any) -> Any:
            if _is_environment_class(kind := build_class(*arguments, **options)):
                self._detected_classes.add(kind)
                self._patch_class(kind)
            return kind

        builtins.__build_class__ = build_and_patch_class

    def patch_module(self, module: ModuleType) -> None:
        make, initialize = module.make, module.Wrapper.__init__

        @wraps(make)
        def make_environment(*arguments: Any, **options: Any) -> Any:
            env = make(*arguments, **options)
            options.pop("id", None)
            for each in (env, getattr(env, "env", env), env.unwrapped):
                self._register_environment(each, _select_json_values(options))
            return env

        @wraps(initialize)
        def initialize_wrapper(wrapper: Any, env: Any, *arguments: Any, **options: Any) -> None:
            initialize(wrapper, env, *arguments, **options)
            # The wrappers inside `make` are not patched, since each would slow down a step.
            if (inner := self._environments.get(id(env))) or not getattr(env, "spec", None):
                self._register_environment(wrapper, inner.options if inner else {})

        vars(module)["make"], module.Wrapper.__init__ = make_environment, initialize_wrapper

    def _register_environment(self, env: Any, options: dict[str, Any]) -> EnvironmentState:
        current = self._environments[id(env)] = EnvironmentState(options)
        with suppress(TypeError):  # a class with __slots__ has no weak references
            finalize(env, self._environments.pop, id(env), None)
        self._patch_class(type(env))
        return current

    def _patch_class(self, kind: Any) -> None:
        if kind not in self._patched_classes:
            self._patched_classes.add(kind)
            kind.step = self._wrap_method(kind.step, self._record_step)
            kind.reset = self._wrap_method(kind.reset, self._record_reset)

    def _wrap_method(self, method: Callable[..., Any], record: Callable[..., Any]) -> Any:
        tracker = self._tracker

        @wraps(method)
        def call_method(env: Any, *arguments: Any, **options: Any) -> Any:
            if tracker.is_paused:  # inside an outer wrapper's call
                return method(env, *arguments, **options)
            if not (current := self._environments.get(id(env))):
                if type(env) not in self._detected_classes:
                    return method(env, *arguments, **options)
                current = self._register_environment(env, {})
            return record(method, env, current, arguments, options)

        return call_method

    def _find_space(self, env: Any, options: dict[str, Any]) -> Space | None:
        actions = getattr(env, "action_space", None)
        if type(actions).__name__ == "Box":
            return None
        observations, inner = (
            getattr(env, "observation_space", None),
            getattr(env, "unwrapped", env),
        )
        is_discrete = type(observations).__name__ == "Discrete"
        has_offset = getattr(observations, "start", 0)
        state_count = int(getattr(observations, "n", 0)) if is_discrete and not has_offset else 0
        env_id = getattr(getattr(inner, "spec", None), "id", "")
        name, action_count = env_id or type(inner).__name__, int(getattr(actions, "n", 0))
        space = Space(env_id, name, options, state_count, action_count)
        # Wrappers of one environment may give it observations of different types.
        return self._spaces.setdefault(f"{space!r} {type(observations)}", space)

    def _record_reset(
        self, method: Any, env: Any, current: EnvironmentState, arguments: Any, options: Any
    ) -> Any:
        self._tracker.is_paused = True
        try:
            result = method(env, *arguments, **options)
        finally:
            self._tracker.is_paused = False
        if result is None:  # an agent with the same method names
            return result
        self._recorder.end_episode()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        if space := current.space or self._find_space(env, current.options):
            self._tracker.start_episode(space)
            self._current, current.space, row = current, space, self._recorder.row_count
            observation = result[0] if has_info else result
            current.state = self._tracker.encode_observation(space, observation, row)
        return result

    def _record_step(
        self, method: Any, env: Any, current: EnvironmentState, arguments: Any, options: Any
    ) -> Any:
        space, state, recorder = current.space, current.state, self._recorder
        if space is None or state is None:
            return method(env, *arguments, **options)
        if recorder.row_count >= recorder.max_rows or recorder.write_count >= recorder.max_writes:
            self._stop_at_limit()
        action = arguments[0] if arguments else next(iter(options.values()))
        action = int(action) if space.action_count else space.encode_action(action)
        recorder.prepare_step(space, state)
        tracker = self._tracker
        tracker.is_paused = True
        try:
            result = outcome = method(env, *arguments, **options)
        finally:
            tracker.is_paused = False
        if type(result) is not tuple or len(result) != 5:
            if (outcome := _convert_step_result(result)) is None:  # it is no environment
                self._detected_classes.discard(type(env))
                del self._environments[id(env)]
                return result
            space.has_done_flag = len(result) < 5
        if space.state_count:
            current.state = int(outcome[0])
        else:
            current.state = tracker.encode_observation(space, outcome[0], recorder.row_count + 1)
        self._current = current
        recorder.add_transition(space, state, action, current.state, outcome)
        return result
