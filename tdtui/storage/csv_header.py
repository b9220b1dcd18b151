"""Find a CSV file's header, its delimiter, and the columns of a schema in it."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Literal

from tdtui.errors import BadInput, quote_value
from tdtui.files import MAX_HEADER_LINE

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t| "
is_comment = methodcaller("startswith", ("#", "```"))


@dataclass(frozen=True)
class Column:
    aliases: tuple[str, ...]
    parse: Callable[[str], Any]
    type_code: Literal["i", "d", "?"]  # int32, float64 or bool, to both struct and NumPy
    is_required: bool = False
    substitute: str = ""  # another column whose presence makes this one optional


@dataclass(frozen=True)
class Header:
    line_number: int
    delimiter: str
    cells: list[str]
    indices: dict[str, int]  # of the known columns, by name


def create_reader(lines: Iterable[str], delimiter: str, is_strict: bool = False) -> Reader:
    if delimiter == " ":
        lines = map(methodcaller("expandtabs", 1), lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=is_strict)


def _normalize_name(name: str) -> str:
    return re.sub(r"[\s_.#-]", "", name.lower().replace("’", "'").replace("′", "'"))


def _match_columns(keys: list[str], schema: Mapping[str, Column]) -> dict[str, int]:
    """Return the index in `keys` of each column that is there by its name or an alias."""
    indices = {}
    for name, column in schema.items():
        if matches := [key for key in (_normalize_name(name), *column.aliases) if key in keys]:
            indices[name] = keys.index(matches[0])
    return indices


def _split_line(line: str, delimiter: str) -> list[str]:
    return next(create_reader([line], delimiter), [])


def find_header(lines: Iterable[str], schema: Mapping[str, Column]) -> tuple[Header, str]:
    """Return the first line that names all required columns, and any row read past it."""
    required = [name for name, column in schema.items() if column.is_required]
    fewest_missing, commented_header = required, None
    for line_number, line in enumerate(islice(lines, MAX_HEADER_LINE), 1):
        header, missing = _parse_header(line, line_number, schema)
        fewest_missing = min(fewest_missing, missing, key=len)
        if header and not is_comment(line):
            return header, ""
        if header:
            commented_header = header
        elif commented_header and line.strip() and not is_comment(line):
            # np.savetxt writes its header as a comment, with no regard to the rows' delimiter.
            width = len(commented_header.cells)
            candidates = commented_header.delimiter + DELIMITERS
            delimiter = next(
                (each for each in candidates if len(_split_line(line, each)) >= width),
                commented_header.delimiter,
            )
            header = replace(commented_header, line_number=line_number - 1, delimiter=delimiter)
            return header, line
    if commented_header:
        return replace(commented_header, line_number=MAX_HEADER_LINE), ""
    raise BadInput(
        f"has no column {', '.join(fewest_missing)}. Its header must name {', '.join(required)}."
    )


def _parse_header(
    line: str, line_number: int, schema: Mapping[str, Column]
) -> tuple[Header | None, list[str]]:
    """Return `line` as a header under any of the delimiters, or else the columns that it lacks."""
    fewest_missing = required = [name for name, column in schema.items() if column.is_required]
    for delimiter in DELIMITERS:
        cells = _split_line(line.lstrip("#"), delimiter)
        keys = [_normalize_name(cell) for cell in cells]
        indices = _match_columns(keys, schema)
        if missing := [n for n in required if not indices.keys() & {n, schema[n].substitute}]:
            fewest_missing = min(fewest_missing, missing, key=len)
        elif duplicates := [cells[i] for i in indices.values() if keys.count(keys[i]) > 1]:
            name = quote_value(duplicates[0])
            raise BadInput(f"line {line_number}: column {name} is there twice")
        else:
            return Header(line_number, delimiter, cells, indices), []
    return None, fewest_missing
