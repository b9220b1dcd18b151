"""Policies typed as text: the map with arrows, `state: action` lines, or a map and then lines."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.environments.feature_space import FeatureSpace
from tdtui.environments.grid_level import split_map_rows
from tdtui.environments.layout import ARROWS, COMPASS, Grid
from tdtui.environments.level import Level
from tdtui.environments.mdp import get_rounding_tolerance
from tdtui.environments.name_index import index_action_names, index_state_names
from tdtui.environments.state_patterns import STATE_PATTERN, list_matching_states
from tdtui.errors import BadInput, add_error_context, create_unknown_name_error, quote_value
from tdtui.files import MEGABYTE
lazy from tdtui.environments.policy_csv import convert_csv_lines
lazy from tdtui.environments.q_table import parse_table

MOVE_SYMBOLS = dict(zip("^>v<", COMPASS.values(), strict=False)) | {
    arrow: move for move, arrow in ARROWS.items()
}
ANY_ACTION = "*"
GREEDY_HEADER = "#greedy for this Q-table:\n"
MAP_SYMBOLS = {*MOVE_SYMBOLS, ANY_ACTION, "V"}
COMMENT = re.compile(r"(^|\s)#(\s.*|$)")
# On a map only these forms begin a state line, because a row of arrows may begin with a digit.
GRID_STATE = re.compile(r"\s*(\(\s*\d+\s*,\s*\d+\s*\)|\d+(?=\s*:))\s*[:=]?")
WEIGHTED_ACTION = re.compile(r"(.*\S)\s+([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?:\s*(%)|/(\d+))?")


class Entry(NamedTuple):
    """One action of a state line."""

    state_text: str
    action_text: str
    action: int | None  # None for ANY_ACTION
    weight: float | None


def is_policy_text(value: object) -> bool:
    """Return whether a setting's value is the content of a policy file, and not a name."""
    return isinstance(value, str) and "\n" in value


def parse_policy(text: str, level: Level) -> FloatArray:
    """Return π(a|s), indexed [state, action]."""
    if text.startswith(GREEDY_HEADER):
        Q = np.where(level.action_mask, parse_table(text, level), -np.inf)
        is_best = level.action_mask & (Q.max(axis=1, keepdims=True) == Q)
        return np.asarray(is_best / np.maximum(is_best.sum(axis=1, keepdims=True), 1))
    if len(text.rstrip()) > MEGABYTE:
        raise BadInput("is larger than the limit of 1 MB")
    lines = convert_csv_lines(unicodedata.normalize("NFC", text).splitlines())
    grid = _get_flat_grid(level)
    map_end = _find_map_end(lines, grid) if grid else 0
    entries = _parse_state_lines(lines, map_end, level)
    weights = np.zeros(level.shape)
    if grid and map_end:
        weights = _parse_map(lines[:map_end], level, grid, set(entries))
    elif not entries:
        raise BadInput("the policy needs a line for each state, such as: state: action")
    for state, state_entries in entries.items():
        with add_error_context(f"policy for state {quote_value(state_entries[0].state_text)}"):
            weights[state] = _sum_weights(state_entries, level, state) * level.action_mask[state]
    if grid and grid.has_exits:
        weights[level.actions_per_state == 1] = np.eye(level.shape[1])[0]
    if len(missing := np.flatnonzero((level.actions_per_state > 0) & ~weights.any(axis=1))):
        name = level.get_state_name(missing[0])
        raise BadInput(f"the policy gives no action for state {missing[0]}, {name}")
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(weights / np.where(totals > 0, totals, 1))


def upgrade_policy(text: str, level: Level) -> str:
    """Rewrite a `behavior` or `target` of a version 1 run, in which a repeated action counted once.

    A policy's name, a map, and lines with no repeats are returned unchanged.
    """
    if "\n" not in text or _get_flat_grid(level):
        return text
    lines, is_changed = [], False
    for entries in _parse_state_lines(text.splitlines(), 0, level).values():
        distinct = {entry.action: entry.action_text for entry in entries}
        actions = [ANY_ACTION] if None in distinct else list(distinct.values())
        is_changed |= len(actions) < len(entries)
        lines.append(f"{entries[0].state_text}:{','.join(actions)}\n")
    return "".join(lines) if is_changed else text


def _get_flat_grid(level: Level) -> Grid | None:
    """Return the level's map, if each cell is one state."""
    layout = level.layout
    return layout if isinstance(layout, Grid) and len(layout.layers) == 1 else None


def _split_map_rows(lines: list[str]) -> list[str]:
    return split_map_rows(re.sub(r'[,;|"]', "", "\n".join(lines)))


def _find_map_end(lines: list[str], grid: Grid) -> int:
    """Return the index of the first line after the map; 0 if state lines replace the map."""
    has_state_lines = False
    for index in reversed(range(len(lines))):
        row = "".join(_split_map_rows([lines[index]]))
        if GRID_STATE.match(lines[index]):
            has_state_lines = True
        elif len(row) == grid.width and (
            set(row) <= MAP_SYMBOLS | grid.tiles.keys() or set(row) & (MAP_SYMBOLS - set("vV"))
        ):
            return index + 1 if has_state_lines else len(lines)
    has_arrows = any(set(row) <= MAP_SYMBOLS | grid.tiles.keys() for row in _split_map_rows(lines))
    return 0 if has_state_lines and not has_arrows else len(lines)


def _parse_map(lines: list[str], level: Level, grid: Grid, overridden: set[int]) -> FloatArray:
    rows = _split_map_rows(lines)
    while len(rows) > grid.height and not set(rows[0]) <= MAP_SYMBOLS | grid.tiles.keys():
        del rows[0]  # a title
    if len(rows) != grid.height:
        raise BadInput(f"the policy has {len(rows)} rows, but the map has {grid.height}")
    weights = np.zeros(level.shape)
    for row_index, row in enumerate(rows):
        if len(row) != grid.width:
            raise BadInput(
                f"policy row {row_index + 1} has {len(row)} cells; the map has {grid.width}"
            )
        for column, symbol in enumerate(row):
            if (
                not level.actions_per_state[state := grid.get_state(row_index, column)]
                or state in overridden
                or grid.is_exit(state)
            ):
                continue
            if symbol == ANY_ACTION:
                weights[state] = 1
            elif (move := MOVE_SYMBOLS.get(symbol.lower())) and move in grid.moves:
                weights[state, grid.moves.index(move)] = 1
            else:
                raise BadInput(
                    f"policy row {row_index + 1}, column {column + 1}: the agent can stand here, "
                    f"so {quote_value(symbol)} must be one of ^ > v <, or * for a random action"
                )
    return weights


def _parse_state_lines(lines: list[str], start: int, level: Level) -> dict[int, list[Entry]]:
    """Return the entries of `lines[start:]`, by state.

    Lines for the same state add up, but a pattern of features replaces the lines above it.
    """
    entries: dict[int, list[Entry]] = defaultdict(list)
    if start == len(lines):
        return entries
    states, grid = index_state_names(level), _get_flat_grid(level)
    for number, line in enumerate(lines[start:], start + 1):
        content = COMMENT.sub("", line)
        with add_error_context(f"policy line {number}"):
            if isinstance(space := level.layout, FeatureSpace) and (
                match := STATE_PATTERN.match(content)
            ):
                matches = list_matching_states(match[1], space)
                actions = [cell.strip() for cell in re.split(r"[,;\t]", content[match.end() :])]
                shared = list(_parse_entries(match[1], actions, level, matches[0]))
                if not shared:
                    raise BadInput(f"state {quote_value(match[1])} has no action")
                entries.update((s, shared.copy()) for s in matches if level.actions_per_state[s])
                continue
            if grid and (match := GRID_STATE.match(content)):
                cells = ["".join(match[1].split()), *re.split(r"[,;\t]", content[match.end() :])]
            elif start and content.strip():
                raise BadInput("a line after the map must look like (0,2): right 0.9, up 0.1")
            else:
                cells = re.split(r"->|→|[:,;=\t]", content)
            state_text, *actions = map(str.strip, cells)
            if not any(actions) or (state_text.lower() == "state" and state_text not in states):
                continue  # empty, a title or a header
            if (state := states.get(state_text, states.get(state_text.lower()))) is None:
                raise create_unknown_name_error("state", state_text, states)
            if grid and not level.actions_per_state[state] and start:
                raise BadInput(f"the agent never acts in state {state_text}")
            entries[state] += _parse_entries(state_text, actions, level, state)
    return entries


def _parse_entries(state_text: str, cells: list[str], level: Level, state: int) -> Iterator[Entry]:
    known_actions: dict[str, int | None] = {**index_action_names(level, state), ANY_ACTION: None}
    if grid := _get_flat_grid(level):
        known_actions |= {
            symbol: grid.moves.index(move)
            for symbol, move in MOVE_SYMBOLS.items()
            if move in grid.moves
        }
    for cell in filter(None, cells):
        name, weight = cell, None
        # An action's own name may end in a number.
        if not {cell, cell.lower()} & known_actions.keys() and (
            match := WEIGHTED_ACTION.fullmatch(cell)
        ):
            name, weight = match[1], _parse_weight(match)
        if (key := name if name in known_actions else name.lower()) not in known_actions:
            raise create_unknown_name_error("action", name, known_actions)
        yield Entry(state_text, name, known_actions[key], weight)


def _parse_weight(match: re.Match[str]) -> float:
    name, numerator, percent, denominator = match.groups()
    try:
        weight = float(numerator) / (100 if percent else float(denominator or 1))
    except ValueError, ZeroDivisionError:
        weight = np.nan
    if not 0 <= weight <= 1e12:
        text = match[0][len(name) :].strip()
        raise BadInput(
            f"the weight of {quote_value(name)} must be from 0 to 1e12, not {quote_value(text)}"
        )
    return weight


def _sum_weights(entries: list[Entry], level: Level, state: int) -> FloatArray:
    """Return each action's total weight.

    Integer weights are counts. Others are probabilities, and unweighted actions share the rest.
    """
    action_count = len(level.layout.get_action_names(state))
    explicit, implicit = np.zeros((2, level.shape[1]))
    for entry in entries:
        actions = range(action_count) if entry.action is None else [entry.action]
        if entry.weight is None:
            implicit[actions] += 1
        else:
            explicit[actions] += entry.weight / max(len(actions), 1)
    if all(entry.weight is None or entry.weight.is_integer() for entry in entries):
        return np.asarray(explicit + implicit)
    remainder = 1 - explicit.sum()
    if implicit.any() and remainder > 0:
        return np.asarray(explicit + remainder * implicit / implicit.sum())
    if abs(remainder) > get_rounding_tolerance(len(entries)):
        raise BadInput(f"the probabilities sum to {explicit.sum():g}, not 1")
    return np.asarray(explicit)
