"""Parse the text of a table of Q or V: a matrix, or a row for each state or state-action pair."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.environments.layout import EXIT_ACTION, Graph, Grid
from tdtui.environments.level import Level
from tdtui.environments.mdp import MAX_ENTRIES
from tdtui.environments.name_index import index_action_spellings, index_state_names
from tdtui.errors import BadInput, add_error_context, create_unknown_name_error, quote_value
from tdtui.fields import normalize_name, parse_decimal, reject_ambiguous_comma
from tdtui.files import MAX_HEADER_LINE

DELIMITER_SAMPLE_SIZE = 5  # lines, from the end
STATE_COLUMNS = ("state", "s")

type Row = list[str]


def parse_table_text(text: str, level: Level) -> FloatArray:
    """Return the numbers in `text`, ordered by the names that it gives. A missing one is nan."""
    rows = _split_rows(text)
    for index, row in enumerate(rows[:MAX_HEADER_LINE]):
        header = [cell.lower() for cell in row]
        if {"state", "action"} <= set(header):
            return _parse_pairs(header, rows[index + 1 :], level)
        if columns := _find_action_columns(row, level):
            return _parse_action_columns(header, columns, rows[index + 1 :], level)
        if {"state", "v"} <= set(header):
            return _parse_states(header, rows[index + 1 :], level)
    return _parse_matrix(rows, level)


def _split_rows(text: str) -> list[Row]:
    lines = [
        line
        for line in text.splitlines()
        if line.strip(" \t,;|[]") and not line.startswith(("#", "```"))
    ]
    sample = lines[-DELIMITER_SAMPLE_SIZE:]
    counts = Counter(next((each for each in ";\t|," if each in line), "") for line in sample[::-1])
    if delimiter := max(counts, key=counts.__getitem__, default=""):
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise BadInput(f"the table is not valid CSV: {error}") from None
    else:
        rows = [re.sub(r"[\[\]]", " ", line).split() for line in lines]
    rows = [[cell.strip(" []") for cell in row] for row in rows]
    for row in rows:
        while row and not row[-1]:
            row.pop()
        for cell in row:
            reject_ambiguous_comma(cell, delimiter)
    return list(filter(None, rows))


def _parse_number(cell: str) -> float | None:
    try:
        return parse_decimal(cell or "nan")
    except ValueError:
        return None


def _require_number(cell: str) -> float:
    if (number := _parse_number(cell)) is None:
        raise BadInput(f"{quote_value(cell)} is not a number")
    return number


def _find_index(cell: str, names: Mapping[str, int]) -> int | None:
    """Look `cell` up as it is, as a number such as 3.0, or as a cell such as (3, 0)."""
    if cell in names:
        return names[cell]
    name = normalize_name(cell).removeprefix("'")  # an export escapes formulas
    spellings = [name, name.lower(), name.replace(" ", "")]
    if (number := _parse_number(name)) is not None and number.is_integer():
        spellings.append(str(int(number)))
    return next((names[each] for each in spellings if each in names), None)


def _require_index(kind: str, cell: str, names: Mapping[str, int]) -> int:
    if (index := _find_index(cell, names)) is None:
        raise create_unknown_name_error(kind, cell, names)
    return index


def _select_cells(row: Row, columns: Iterable[int]) -> Row:
    return [row[column] if column < len(row) else "" for column in columns]


def _set_entry(table: FloatArray, index: int | tuple[int, int], cell: str) -> None:
    value = _require_number(cell)
    if not np.isnan(table[index]) and table[index] != value:
        raise BadInput(f"an earlier row gives {table[index]:g} for the same entry")
    table[index] = value


def _index_states(header: Row, level: Level) -> dict[str, int]:
    """Beside a column state_name, a state is its number even if another state has that name."""
    if "state_name" in header:
        return {str(state): state for state in range(level.shape[0])}
    return index_state_names(level)


def _index_actions(level: Level, state: int) -> dict[str, int]:
    names = index_action_spellings(level, state)
    if isinstance(level.layout, Grid) and level.layout.is_exit(state):
        return names | {EXIT_ACTION: 0}
    return {name: action for name, action in names.items() if action < level.shape[1]}


def _parse_pairs(header: Row, rows: list[Row], level: Level) -> FloatArray:
    if "q" not in header:
        raise BadInput("a table with the columns state and action also needs the column q")
    table, states = np.full(level.shape, np.nan), _index_states(header, level)
    numbers = {str(action): action for action in range(level.shape[1])}
    columns = list(map(header.index, ("state", "action", "q")))
    for number, row in enumerate(rows, 1):
        with add_error_context(f"table row {number}"):
            state_cell, action_cell, value = _select_cells(row, columns)
            state = _require_index("state", state_cell, states)
            actions = numbers if "action_name" in header else numbers | _index_actions(level, state)
            _set_entry(table, (state, _require_index("action", action_cell, actions)), value)
    return table


def _parse_states(header: Row, rows: list[Row], level: Level) -> FloatArray:
    V, states = np.full(level.shape[0], np.nan), _index_states(header, level)
    for number, row in enumerate(rows, 1):
        with add_error_context(f"table row {number}"):
            state_cell, value = _select_cells(row, (header.index("state"), header.index("v")))
            _set_entry(V, _require_index("state", state_cell, states), value)
    return V


def _find_action_columns(row: Row, level: Level) -> dict[int, str]:
    """Return the cells of `row` that name actions, by column, if they name all of a state's."""
    if all(_parse_number(cell) is not None for cell in row[1:]):
        return {}
    states = range(level.shape[0]) if isinstance(level.layout, Graph) else [0]
    names = {name: 0 for state in states for name in index_action_spellings(level, state)}
    columns = {
        column: cell
        for column, cell in enumerate(row)
        if _parse_number(cell) is None and _find_index(cell, names) is not None
    }
    if len(columns) > level.shape[1] and isinstance(level.layout, Grid):
        # A first s is the state and not south, and a last v is the value and not an arrow.
        for column, name in ((0, "s"), (len(row) - 1, "v")):
            if row[column].lower() == name:
                del columns[column]
    return columns if len(columns) >= level.shape[1] else {}


def _parse_action_columns(
    header: Row, columns: dict[int, str], rows: list[Row], level: Level
) -> FloatArray:
    """Parse a matrix whose header names the actions, in any order and among other columns."""
    width = max(map(len, rows), default=0)
    if width > len(header):  # R and a printed data frame leave the corner cell out
        if {len(row) for row in rows} != {len(header) + 1}:
            raise BadInput(f"a table row has {width} cells, but the header has {len(header)}")
        header, columns = ["", *header], {column + 1: name for column, name in columns.items()}
    others = [column for column in range(len(header)) if column not in columns]
    label_column = next((c for c in others if header[c] in STATE_COLUMNS), 0)
    states: Sequence[int] = range(len(rows))
    if label_column in others:
        labels = [_select_cells(row, [label_column])[0] for row in rows]
        states = _find_states(labels, header, level) or states
    table = np.full((max(level.shape[0], len(rows)), level.shape[1]), np.nan)
    for number, (state, row) in enumerate(zip(states, rows[: level.shape[0]], strict=False), 1):
        actions = _index_actions(level, state)
        with add_error_context(f"table row {number}"):
            for name, cell in zip(columns.values(), _select_cells(row, columns), strict=True):
                if (action := _find_index(name, actions)) is not None:
                    _set_entry(table, (state, action), cell)
    return table if isinstance(states, list) else table[: len(rows)]


def _find_states(labels: Row, header: Row, level: Level) -> list[int] | None:
    """Return the states that `labels` name, or None if no label names one."""
    names, states = _index_states(header, level), dict[int, str]()
    if all(_find_index(label, names) is None for label in labels):
        return None
    for number, label in enumerate(labels, 1):
        with add_error_context(f"table row {number}"):
            if (state := _require_index("state", label, names)) in states:
                raise BadInput(f"state {quote_value(label)} has a row already")
            states[state] = label
    return list(states)


def _parse_matrix(rows: list[Row], level: Level) -> FloatArray:
    """Titles, a header and a column of state labels are optional."""
    state_count, action_count = level.shape
    start = next((i for i, row in enumerate(rows) if _parse_number(row[-1]) is not None), None)
    if start is None:
        raise BadInput("the table has no row of numbers")
    rows = rows[start:]
    column_names = list(map(str, range(action_count))), ["0"]
    if len(rows) == state_count + 1 and [cell for cell in rows[0] if cell] in column_names:
        rows = rows[1:]  # as pandas names its columns
    width, labels, states, first = max(map(len, rows)), [row[0] for row in rows], None, 0
    if width == action_count + 1 or width == 2 != action_count:
        numbers = [number for label in labels if (number := _parse_number(label)) is not None]
        is_numbered = len(set(numbers) & set(range(state_count))) == len(labels)
        if is_numbered or not numbers:
            states, first = _find_states(labels, [], level), 1
    if (state_count if states else len(rows)) * width > 2 * MAX_ENTRIES:
        raise BadInput(f"the table is {len(rows):,}×{width:,}, over {MAX_ENTRIES:,} entries")
    table = np.full((state_count if states else len(rows), width - first), np.nan)
    for index, row in enumerate(rows):
        with add_error_context(f"table row {index + 1}"):
            values = list(map(_require_number, row[first:]))
        table[states[index] if states else index, : len(values)] = values
    return table
