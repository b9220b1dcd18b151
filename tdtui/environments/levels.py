"""Load a Level from a name, a path or a stored source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from tdtui.environments.layout import Graph, Grid, create_numbered_graph
from tdtui.environments.level import DEFAULT_MAX_STEPS, Level
from tdtui.environments.level_text import is_bare_map, override_keys, wrap_bare_map
from tdtui.environments.mdp import TabularMDP, check_table_size
from tdtui.errors import BadInput, add_error_context, create_unknown_name_error, sanitize_text
from tdtui.fields import FieldReader, normalize_key, validate_integer
from tdtui.files import parse_toml, read_text
lazy from tdtui.environments import blackjack, graph_level, grid_level, gym_level, live_level
lazy from tdtui.environments.gym_factory import KNOWN_IDS
lazy from tdtui.environments.observations import MAX_BINS

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
# Inside the package once installed; beside it in a checkout.
LEVEL_DIRECTORY = (
    _PACKAGE_DIRECTORY / "levels"
    if (_PACKAGE_DIRECTORY / "levels").is_dir()
    else _PACKAGE_DIRECTORY.parent / "levels"
)
FIRST_LEVEL = "welcome"
COMMON_KEYS = ("title", "about", "max_steps", "settings")
SOURCE_VERSION = 2
COMMON_SETTINGS = ("algo", "alpha", "gamma", "epsilon")


def list_builtin_levels() -> list[str]:
    names = [path.stem for path in LEVEL_DIRECTORY.glob("*.toml")]
    return sorted(names, key=lambda name: (name != FIRST_LEVEL, name))


def load_level(level: str | Path, *, bins: int | None = None, **options: Any) -> Level:
    """Load a built-in level by name, a level file by path, or a Gymnasium environment by id.

    `bins` is the number of bins for each dimension of a Box observation.
    """
    name = str(level)
    is_builtin = name.lower() in list_builtin_levels()
    if not is_builtin and gym_level.is_gymnasium_id(name):
        with add_error_context(name):
            bins = None if bins is None else validate_integer("bins", bins, 2, MAX_BINS)
            return gym_level.load_environment(name, options, bins)
    if bins is not None:
        raise BadInput(f"{name}: bins applies to a Gymnasium id with a Box observation")
    if is_builtin:
        with add_error_context(name):
            return _read_level(LEVEL_DIRECTORY / f"{name.lower()}.toml", options)
    path = Path(level)
    if not path.suffix and len(path.parts) <= 1:
        raise create_unknown_name_error("level", name, [*list_builtin_levels(), *KNOWN_IDS])
    with add_error_context(name):
        return replace(_read_level(path, options), path=name)


def _read_level(path: Path, options: Mapping[str, Any]) -> Level:
    """Read a level file or a bare map. `options` override its top-level keys."""
    text = read_text(path)
    if path.suffix.lower() != ".toml" and is_bare_map(text):
        text = wrap_bare_map(text, sanitize_text(path.stem))
    if not options:
        return parse_level(text, path.stem)
    parser = _select_parser(parse_toml(text))
    fixed_keys = "tiles", "transitions", "game"
    keys = [key for key in (*parser.KEYS, "max_steps") if key not in fixed_keys]
    level = parse_level(override_keys(text, options, keys), path.stem)
    return replace(level, source={**level.source, "overrides": dict(options)})


def _select_parser(table: Mapping[str, Any]) -> ModuleType:
    keys = set(map(normalize_key, table))
    return graph_level if "transitions" in keys else blackjack if "game" in keys else grid_level


def parse_level(text: str, name: str, version: int = SOURCE_VERSION) -> Level:
    table = parse_toml(text)
    parser = _select_parser(table)
    _validate_key_placement(table, {"title", "about", *parser.KEYS} - {"start"})
    fields = FieldReader(table, (*COMMON_KEYS, *parser.KEYS))
    outcomes, start, layout = (
        grid_level.parse_dynamics(fields, version)
        if parser is grid_level
        else parser.parse_dynamics(fields)
    )
    has_exits = isinstance(layout, Grid) and layout.has_exits  # nothing else depends on `version`
    mdp = TabularMDP(outcomes, start)
    return Level(
        name=sanitize_text(name),
        title=fields.get_text("title"),
        about=fields.get_text("about", ""),
        shape=mdp.shape,
        mdp=mdp,
        layout=layout,
        max_steps=fields.get_integer("max_steps", DEFAULT_MAX_STEPS, 0, 1e12),
        settings=fields.get_table("settings"),
        source={"name": name, "toml": text, **({"version": version} if has_exits else {})},
    )


def _validate_key_placement(table: dict[str, Any], top_keys: set[str]) -> None:
    """Reject keys in the wrong table. In TOML a key belongs to the last [table] above it."""
    if misplaced := [key for key in table if normalize_key(key) in COMMON_SETTINGS]:
        raise BadInput(f"{misplaced[0]} belongs under [settings]")
    tables = [value for value in table.values() if isinstance(value, dict)]
    nested_tables = [value for each in tables for value in each.values() if isinstance(value, dict)]
    for keys in (*tables, *nested_tables):
        if misplaced := [key for key in keys if normalize_key(key) in top_keys]:
            raise BadInput(f"{misplaced[0]} belongs above the first [table] of the file")


def create_level_without_model(
    name: str,
    state_count: int,
    action_count: int,
    state_labels: Sequence[str] = (),
    action_labels: Sequence[str] = (),
) -> Level:
    """Return the level of transitions that come without one. Labels default to the indices."""
    check_table_size(state_count, action_count, 1)
    states, actions = (list(map(sanitize_text, each)) for each in (state_labels, action_labels))
    if len(states) not in (0, state_count) or len(actions) not in (0, action_count):
        raise BadInput(f"the labels do not match {state_count:,} states × {action_count} actions")
    labels = {key: names for key, names in (("states", states), ("actions", actions)) if names}
    name = sanitize_text(name)
    return Level(
        name=name,
        title=name,
        shape=(state_count, action_count),
        layout=create_numbered_graph(state_count, action_count, states, actions),
        mdp=None,
        max_steps=0,
        source={"name": name, "shape": [state_count, action_count], **labels},
    )


def create_level_from_names(name: str, actions: Mapping[str, Sequence[str]]) -> Level:
    """Return a level without a model. `actions` has each state's own; a terminal state has none."""
    states = list(map(sanitize_text, actions))
    action_names = [tuple(map(sanitize_text, each)) for each in actions.values()]
    counts = tuple(map(len, action_names))
    level = create_level_without_model(name, len(states), max((1, *counts)))
    pairs = [[state, list(names)] for state, names in zip(states, action_names, strict=True)]
    source = {"name": level.name, "state_actions": pairs}
    return replace(level, layout=Graph(states, action_names), action_counts=counts, source=source)


def restore_level(source: Mapping[str, Any]) -> Level:
    if "state_actions" in source:
        return create_level_from_names(source["name"], dict(source["state_actions"]))
    if "toml" in source:
        level = parse_level(source["toml"], source["name"], source.get("version", 1))
        return replace(level, source=source)
    if "dimensions" in source:
        return live_level.build_level(source)
    if "shape" in source:
        state_count, action_count = source["shape"]
        labels = source.get("states", ()), source.get("actions", ())
        return create_level_without_model(source["name"], state_count, action_count, *labels)
    return gym_level.build_level(source)
