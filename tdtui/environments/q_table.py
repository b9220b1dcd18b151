"""Q-tables as text and in files: a matrix, the exported CSV, `.npy`, or the JSON of `train`."""

from functools import lru_cache
from pathlib import Path
from typing import Any
lazy import json
lazy import tokenize

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.environments.layout import Grid
from tdtui.environments.level import Level
from tdtui.environments.table_text import parse_table_text
from tdtui.errors import BadInput
from tdtui.fields import MAX_MAGNITUDE
from tdtui.files import read_text, register_input

MAX_MEGABYTES = 100


def format_table(table: Any) -> str:
    """Return an array or nested lists as CSV text that parses to the same bits."""
    try:
        values = np.array(table, float)
    except TypeError, ValueError, OverflowError:
        raise BadInput("a table must have rows of numbers, all of one length") from None
    if not values.size or not values.ndim:
        raise BadInput("a table must have at least one row")
    rows = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1).tolist()
    return "".join(",".join(map(repr, row)) + "\n" for row in rows)


@lru_cache(maxsize=4)
def parse_table(text: str, level: Level, accepts_vector: bool = False) -> FloatArray:
    """Return the table, with 0 for the actions that do not exist. Do not modify it.

    With `accepts_vector`, one value for each state stands for all of that state's actions.
    """
    return _fit_table(parse_table_text(text, level), level, accepts_vector)


def read_table(path: Path, level: Level, accepts_vector: bool = False) -> FloatArray:
    if path.suffix.lower() == ".npy":
        return _fit_table(_read_array(path), level, accepts_vector)
    text = read_text(path, MAX_MEGABYTES)
    if text.lstrip().startswith("{") or path.suffix.lower() == ".json":
        try:
            content = json.loads(text)
            if isinstance(content, dict):
                content = content["q" if "q" in content else "v"]
        except KeyError, RecursionError, ValueError:
            raise BadInput(
                'must be JSON with the table under "q" or "v", as train writes it'
            ) from None
        text = format_table(content)
    return parse_table(text, level, accepts_vector)


def _read_array(path: Path) -> FloatArray:
    try:
        register_input(path)
        array = np.lib.format.open_memmap(path, mode="r")  # the shape is not trusted yet
        if array.dtype.kind not in "fiub":
            raise ValueError
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}") from None
    except ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError:
        raise BadInput("must be an array of numbers from np.save; pickles are not read") from None
    return array


def _is_state_vector(table: FloatArray, level: Level) -> bool:
    """Return whether `table` has one value for each state: in a row, a column or the grid."""
    shapes: list[tuple[int, ...]] = [level.shape[:1]]
    if isinstance(grid := level.layout, Grid):
        shapes.append((grid.height, grid.width))
    return table.size == level.shape[0] and np.squeeze(table).shape in [*shapes, ()]


def _fit_table(table: FloatArray, level: Level, accepts_vector: bool = False) -> FloatArray:
    state_count, action_count = level.shape
    if accepts_vector and _is_state_vector(table, level):
        table = np.broadcast_to(np.reshape(table, (-1, 1)), level.shape)
    has_action_axis = table.ndim > 1 and table.shape[-1] == action_count
    if table.size != state_count * action_count or not (has_action_axis or action_count == 1):
        raise BadInput(
            f"the table is {'×'.join(map(str, table.shape)) or 'one number'}, but this level has "
            f"{state_count} states (rows) and {action_count} actions (columns)"
        )
    Q = np.where(level.action_mask, np.reshape(table, level.shape), 0).astype(float)
    for state, action in np.argwhere(~(np.abs(Q) <= MAX_MAGNITUDE))[:1].tolist():
        if np.isnan(Q[state, action]):
            name = level.get_pair_name(state, action)
            raise BadInput(f"the table has no number for state {state}, action {action}: {name}")
        raise BadInput(
            f"the table's value for state {state}, action {action} must be a number "
            f"from {-MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}"
        )
    return Q
