"""Policies saved from a spreadsheet or a data frame, with a header that names the columns."""

import csv
from contextlib import suppress

from tdtui.errors import BadInput, quote_value
from tdtui.files import MAX_HEADER_LINE

WEIGHT_COLUMNS = ("probability", "prob", "p", "weight")


def convert_csv_lines(lines: list[str]) -> list[str]:
    """Rewrite each row as `state: action weight`. Without such a header, return `lines`."""
    for index, line in enumerate(lines[:MAX_HEADER_LINE]):
        for delimiter in ",;\t":
            header = [cell.lower() for cell in _split_line(line, delimiter)]
            if {"state", "action"} <= set(header):
                rows = [_split_line(each, delimiter) for each in lines[index + 1 :]]
                return [""] * (index + 1) + _convert_rows(header, rows)
    return lines


def _split_line(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):  # a cell past the size limit
        reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]
    return [line]


def _convert_rows(header: list[str], rows: list[list[str]]) -> list[str]:
    weight_column = next((name for name in WEIGHT_COLUMNS if name in header), None)
    has_unknown_column = bool(set(header) - {"", "state", "action"})
    lines, states = [], set()
    for row in rows:
        cells = dict(zip(header, row, strict=False))
        state, action = cells.get("state", ""), cells.get("action", "")
        if state.startswith("(") and not state.endswith(")"):  # a tuple without quotes
            lines.append(",".join(row))
        elif header[:2] == ["state", "action"] and not has_unknown_column:
            # A row may list any number of actions.
            lines.append(f"{state}: {', '.join(row[1:])}" if row[1:] else state)
        elif not action:
            lines.append(state)
        elif weight_column:
            lines.append(f"{state}: {action} {cells.get(weight_column, '').replace(',', '.')}")
        elif has_unknown_column and state in states:  # that column may hold the weights
            raise BadInput(
                f"state {quote_value(state)} has several rows, so the column of their weights "
                "must be named probability"
            )
        else:
            lines.append(f"{state}: {action}")
            states.add(state)
    return lines
