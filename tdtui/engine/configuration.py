"""Which settings a run gets, which of them have an effect, and which combinations are invalid."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tdtui.algorithms.registry import ALGORITHMS, get_algorithm
from tdtui.core.algorithm import Algorithm
from tdtui.core.settings import SPECS, Settings, parse_settings
from tdtui.environments.interface import Capability
from tdtui.environments.level import Level
from tdtui.environments.policy_file import GREEDY_HEADER, parse_policy
from tdtui.errors import BadInput, add_error_context
from tdtui.files import read_text
lazy from tdtui.environments.q_table import MAX_MEGABYTES, format_table, read_table

# Numbers alone, or the header of an exported table.
_TABLE_LINE = re.compile(r'(?m)^[-−+\d \t.,;|"eE\[\]]{5,}$|state_name')
_UNIVERSAL_SETTINGS = ("algo", "gamma", "seed", "twin")
_POLICY_OF_SETTING = {
    "epsilon": "epsilon-greedy",
    "epsilon_decay": "epsilon-greedy",
    "epsilon_min": "epsilon-greedy",
    "temperature": "softmax",
    "ucb_c": "ucb",
}


def list_choices(name: str) -> tuple[Any, ...]:
    """Return the values that a setting's control cycles through."""
    if name in ("algo", "twin"):
        return tuple(ALGORITHMS) if name == "algo" else ("none", *ALGORITHMS)
    return (False, True) if isinstance(SPECS[name].default, bool) else SPECS[name].choices


def get_default_settings(level: Level, algo: str | None = None) -> Settings:
    """Return the defaults, overridden by the algorithm's, the level's, and the level's for it."""
    with add_error_context(f"{level.path or level.name}: [settings]"):
        tables = {k: parse_settings(v) for k, v in level.settings.items() if isinstance(v, dict)}
        common = parse_settings({k: v for k, v in level.settings.items() if k not in tables})
        default_algo = common.get("algo", SPECS["algo"].default)
        for name in (*tables, default_algo):
            get_algorithm(name)
    algorithm = get_algorithm(algo or default_algo)
    values = {"max_steps": level.max_steps, **algorithm.rule.defaults, **common}
    values |= tables.get(algorithm.name, {}) | {"algo": algorithm.name}
    return Settings().replace_values(values)


def resolve_settings(level: Level, overrides: Mapping[str, Any]) -> Settings:
    values = parse_settings(overrides)
    return get_default_settings(level, values.get("algo")).replace_values(values)


def resolve_log_settings(level: Level, overrides: Mapping[str, Any]) -> Settings:
    """Return the settings to check a log of Q under. A level's default that learns V is skipped."""
    settings = resolve_settings(level, overrides)
    if "algo" in overrides or not ALGORITHMS[settings.algo].rule.has_v_table:
        return settings
    return resolve_settings(level, {**overrides, "algo": SPECS["algo"].default})


def revise_settings(level: Level, settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """Change settings. A new algorithm brings its defaults for those that were at a default."""
    values = parse_settings(overrides)
    if "algo" in values:
        old, new = (get_default_settings(level, name) for name in (settings.algo, values["algo"]))
        names = [n for n in SPECS if settings[n] == old[n] and not SPECS[n].needs_restart]
        values = {name: new[name] for name in names} | values
    return settings.replace_values(values)


def read_setting_files(level: Level, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return typed settings with the content of each policy or table file in place of its path."""
    values = dict(overrides)
    for name in overrides.keys() & {"behavior", "target"}:
        path = Path(overrides[name])
        if path.suffix or len(path.parts) > 1:
            with add_error_context(path):
                values[name] = _read_policy_file(path, level)
    if isinstance(text := overrides.get("initial_q"), str) and _is_table_path(text):
        with add_error_context(text):
            values["initial_q"] = format_table(read_table(Path(text), level, accepts_vector=True))
    return values


def _is_table_path(text: str) -> bool:
    try:
        SPECS["initial_q"].parse_value("initial_q", text)
    except BadInput:
        return bool(re.search(r"\.[A-Za-z]{2,}$|/", text)) or os.path.isfile(text)  # noqa: PTH113
    return False


def _read_policy_file(path: Path, level: Level) -> str:
    """A file that is no policy may be a Q-table, which stands for its greedy policy."""
    if path.suffix.lower() not in (".npy", ".json"):
        text = read_text(path, MAX_MEGABYTES) + "\n"
        try:
            parse_policy(text, level)
        except BadInput:
            if not _TABLE_LINE.search(text[:10_000]):
                raise
        else:
            return text
    return GREEDY_HEADER + format_table(read_table(path, level))


def list_used_settings(settings: Settings, capabilities: Capability = Capability.ALL) -> list[str]:
    """Return the settings that have an effect in an environment with `capabilities`."""
    rules = [ALGORITHMS[name].rule for name in (settings.algo, settings.twin) if name != "none"]
    used = {*_UNIVERSAL_SETTINGS, *(name for rule in rules for name in rule.settings)}
    if Capability.CONTROL not in capabilities:
        used.add("passes")
        if not any(rule.reference_policy == "target" for rule in rules):
            used.discard("behavior")
    elif rules[0].takes_actions:
        used.add("max_steps")
    if len(rules) > 1:
        used.add("twin_experience")
    policies = {settings[name] for name in ("behavior", "target") if name in used}
    used -= {name for name, policy in _POLICY_OF_SETTING.items() if policy not in policies}
    used -= {f"{name}_min" for name in ("alpha", "epsilon") if settings[f"{name}_decay"] == 1}
    return [name for name in SPECS if name in used]


def validate_pairing(settings: Settings, capabilities: Capability) -> None:
    """Raise unless the algorithm and its twin can run in an environment with `capabilities`."""
    algorithm = get_algorithm(settings.algo)
    is_live = Capability.CONTROL in capabilities
    usage = "run in a live environment" if is_live else "learn from recorded transitions"
    _require_capabilities(algorithm, capabilities, usage)
    if settings.twin == "none":
        return
    twin = get_algorithm(settings.twin)
    if settings.twin_experience == "same" or Capability.CONTROL not in capabilities:
        _require_capabilities(twin, Capability.TRANSITIONS, "be fed another's moves")
        if not algorithm.rule.takes_actions:
            raise BadInput(f"{algorithm.title} makes no moves to feed a twin; give it its own")
    _require_capabilities(twin, capabilities, usage)


def _require_capabilities(algorithm: Algorithm[Any], available: Capability, usage: str) -> None:
    if missing := algorithm.rule.requires & ~available:
        needs_control = Capability.CONTROL in missing
        reason = "it must make its own" if needs_control else "it plans with the model"
        if Capability.CONTROL in available:
            reason += ", and this level has no transition table to trust"
        raise BadInput(f"{algorithm.title} cannot {usage}: {reason}")
