"""The command line that reproduces a run."""

import ast
import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tdtui.core.settings import SPECS, Settings
from tdtui.engine.configuration import get_default_settings
from tdtui.engine.events import SettingsChange
from tdtui.engine.group import LearnerGroup
from tdtui.engine.run import Run
from tdtui.engine.timeline import History
from tdtui.environments import gym_level
from tdtui.environments.gym_factory import KNOWN_IDS
from tdtui.environments.level import Level
from tdtui.environments.levels import list_builtin_levels, load_level, restore_level
from tdtui.environments.policy_file import is_policy_text
from tdtui.errors import BadInput

MAX_ARGUMENT_LENGTH = 100_000  # Linux takes 128 kB


def build_command_line(run: Run) -> str | None:
    """Return None if flags cannot express it: manual actions, later changes, an edited level."""
    settings = run.settings
    events = [event for event in run.timeline.events if event.step <= run.steps]
    if any(event.step > 0 or not isinstance(event, SettingsChange) for event in events):
        return None
    if run.transitions is not None or run.timeline.first_step > 0:
        return None
    if is_policy_text(settings.behavior) or is_policy_text(settings.target):
        return None
    if len(str(settings.initial_q)) > MAX_ARGUMENT_LENGTH:  # a table is given as its text
        return None
    try:
        level_arguments = _find_level_arguments(run.level)
    except BadInput:  # the file or module is gone, or no longer valid
        return None
    if not level_arguments or not _has_default_start(run, was_changed=bool(events)):
        return None
    # Restoring the level drops the settings that a challenge added to it.
    defaults = get_default_settings(restore_level(run.level.source), settings.algo)
    arguments = [*level_arguments, "--algo", settings.algo, *_list_flags(settings, defaults)]
    return shlex.join(["tdtui", "train", *arguments, "--steps", str(run.steps)])


def _list_flags(settings: Settings, defaults: Settings) -> list[str]:
    arguments = []
    for name in SPECS:
        value, flag = settings[name], name.replace("_", "-")
        # passes applies to recorded transitions, so train has no flag for it.
        if name in ("algo", "passes") or (value == defaults[name] and name != "seed"):
            continue
        if isinstance(value, bool):
            arguments.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            arguments += [f"--{flag}", str(value)]
    return arguments


def _has_default_start(run: Run, was_changed: bool) -> bool:
    """Return whether step 0 equals that of a new run. A change at step 0 can make it differ."""
    start, settings = run.timeline.checkpoints[0], run.settings.to_dict()
    replica = Run.from_history(History(None, [start], [], step=0, furthest_step=0))
    if start.level is not run.level:
        replica.change_level(run.level)
    if was_changed:
        replica.change(**settings)
    return _list_state_bytes(replica.group) == _list_state_bytes(Run(run.level, **settings).group)


def _list_state_bytes(group: LearnerGroup) -> list[dict[str, bytes]]:
    return [
        {key: np.asarray(value).tobytes() for key, value in snapshot.state.items()}
        for snapshot in group.take_checkpoint().snapshots
    ]


def _find_level_arguments(level: Level) -> list[str] | None:
    """Return the arguments that load `level` in a new process, verified by loading it again.

    `level.source` may come from someone else's saved run, so its name is only ever loaded if it is
    a built-in level or one of Gymnasium's own ids. `level.path` is what this user typed.
    """
    name, is_file = level.source.get("name"), Path(level.path).is_file()
    if level.live:
        return _list_live_arguments(level) if level.path or name in KNOWN_IDS else None
    if "table" in level.source and (level.path or name in KNOWN_IDS):
        return _find_gymnasium_arguments(level.path or str(name), level)
    if "toml" in level.source and (is_file or name in list_builtin_levels()):
        argument = level.path if is_file else str(name)
        overrides = level.source.get("overrides", {})
        reloaded = load_level(argument, **overrides)
        if reloaded.source["toml"] == level.source["toml"] and reloaded.layout == level.layout:
            literals = {key: json.dumps(value) for key, value in overrides.items()}
            path = f"./{argument}" if argument.startswith("-") else argument
            return [path, *_list_env_args(literals)]
    return None


def _list_env_args(literals: Mapping[str, str]) -> list[str]:
    return [each for key, text in literals.items() for each in ("--env-arg", f"{key}={text}")]


def _parse_literals(literals: Mapping[str, str]) -> dict[str, Any] | None:
    """Return None if a value is not a literal, such as an array."""
    try:
        return {key: ast.literal_eval(text) for key, text in literals.items()}
    except ValueError, SyntaxError, TypeError:
        return None


def _list_live_arguments(level: Level) -> list[str] | None:
    assert level.live
    if level.live.replay_limitation:
        return None
    source = level.source
    if _parse_literals(source["option_literals"]) is None:
        return None
    arguments = [level.path or source["name"], *_list_env_args(source["option_literals"])]
    return [*arguments, "--bins", str(source["bins"])] if source["bins"] else arguments


def _find_gymnasium_arguments(env_id: str, level: Level) -> list[str] | None:
    literals = gym_level.get_option_literals(level.source)
    literals.pop("render_mode", None)  # does not affect the table, and may open a window
    candidates = [literals]
    if level.source["kind"] == "FrozenLakeEnv":  # a generated lake is reproduced by its map
        candidates.append(literals | {"desc": repr(level.source["map"]).replace("'", '"')})
    for candidate in candidates:
        if (options := _parse_literals(candidate)) is None:
            continue
        source = gym_level.load_environment(env_id, options).source
        if all(source.get(key) == level.source[key] for key in ("table", "start", "max_steps")):
            return [env_id, *_list_env_args(candidate)]
    return None
