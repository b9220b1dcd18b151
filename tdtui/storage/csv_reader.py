"""Read CSV files, as scripts and spreadsheets write them, into columns."""

import csv
import io
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.errors import BadInput, sanitize_text
from tdtui.fields import MAX_MAGNITUDE, reject_ambiguous_comma
from tdtui.files import open_input
from tdtui.storage.csv_header import Column, Header, create_reader, find_header, is_comment

MAX_ROWS = 5_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_HEADER_LENGTH = 100_000  # below the csv module's limit for one cell
MAX_CACHED_CELLS = 100_000
CHUNK_SIZE = 20_000  # characters; few enough for their cells to fit the CPU cache
INCOMPLETE_MARKER = "# Incomplete trace:"


@dataclass(frozen=True)
class CsvTable:
    columns: dict[str, NDArray[Any]]
    line_numbers: IntArray  # of each data row; recorded while reading, as a pipe cannot be reread

    def reject_rows(self, is_invalid: BoolArray, column: str, message: str) -> None:
        if is_invalid.any():
            raise _create_cell_error(int(self.line_numbers[is_invalid.argmax()]), column, message)


@dataclass(frozen=True)
class _Chunk:
    line_numbers: IntArray  # on which each row ends
    columns: Sequence[Sequence[str]]  # empty if the rows differ in length or one is a comment
    rows: list[list[str]] | None = None  # None if the text was split straight into columns


class _CellCache(dict[str, Any]):
    """Most cells repeat, so each distinct text is parsed once."""

    def __init__(self, parse: Callable[[str], Any], delimiter: str) -> None:
        self.parse, self.delimiter = parse, delimiter

    def __missing__(self, text: str) -> Any:
        reject_ambiguous_comma(cell := text.strip(), self.delimiter)
        value = self[text] = self.parse(cell)
        return value


class _TableBuilder:
    """Appends to one buffer for each column, so that no column is ever in memory twice."""

    def __init__(self, header: Header, schema: Mapping[str, Column]) -> None:
        self.header, self.schema = header, schema
        self.caches = {
            name: _CellCache(schema[name].parse, header.delimiter) for name in header.indices
        }
        self.buffers: dict[str, bytearray] = defaultdict(bytearray)
        self.line_numbers, self.row_count = bytearray(), 0

    def append_chunk(self, chunk: _Chunk) -> None:
        line_numbers = chunk.line_numbers
        try:
            columns = self._convert_columns(chunk.columns)
        except ValueError:  # the chunk has blank, short or invalid rows
            rows = chunk.rows or list(map(list, zip(*chunk.columns, strict=True)))
            is_data = [self._is_data_row(cells) for cells in rows]
            line_numbers = line_numbers[is_data]
            rows = list(map(self._validate_row, compress(rows, is_data), line_numbers, strict=True))
            columns = self._convert_columns(list(zip(*rows, strict=True))) if rows else {}
        for name, content in columns.items():
            self.buffers[name] += content
        self.line_numbers += line_numbers.tobytes()
        self.row_count += len(line_numbers)

    def build_table(self) -> CsvTable:
        columns = {
            name: np.frombuffer(buffer, self.schema[name].type_code)
            for name, buffer in self.buffers.items()
        }
        return CsvTable(columns, np.frombuffer(self.line_numbers, np.uint32))

    def _convert_columns(self, columns: Sequence[Sequence[str]]) -> dict[str, bytes]:
        """Raise ValueError unless all rows are valid data rows of the header's length."""
        if len(columns) != len(self.header.cells):
            raise ValueError
        return {
            name: self._convert_cells(name, columns[index])
            for name, index in self.header.indices.items()
        }

    def _convert_cells(self, name: str, cells: Sequence[str]) -> bytes:
        cache, type_code = self.caches[name], self.schema[name].type_code
        if type_code == "d" and (numbers := _parse_plain_numbers(cells)) is not None:
            return numbers.tobytes()
        if len(cache) > MAX_CACHED_CELLS:
            cache.clear()
        values = itemgetter(*cells)(cache) if len(cells) > 1 else [cache[cells[0]]]
        return struct.pack(f"{len(cells)}{type_code}", *values)

    def _is_data_row(self, cells: list[str]) -> bool:
        is_blank = not any(map(str.strip, cells))
        return not (is_blank or cells == self.header.cells or is_comment(cells[0]))

    def _validate_row(self, cells: list[str], line_number: int) -> list[str]:
        """Return `cells`, padded or cut to the header's length."""
        width = len(self.header.cells)
        if len(cells) > width:
            cells = _join_bracketed_cells(cells, self.header.delimiter)
        if any(map(str.strip, cells[width:])):
            raise BadInput(
                f"line {line_number}: has {len(cells)} cells, but the header has {width}"
            )
        cells = (cells + [""] * width)[:width]
        for name, index in self.header.indices.items():
            try:
                self.caches[name][cells[index]]
            except BadInput as error:
                column = sanitize_text(self.header.cells[index])
                raise _create_cell_error(line_number, column, error) from None
        return cells


def _join_bracketed_cells(cells: list[str], delimiter: str) -> list[str]:
    """Rejoin a value such as (3, 0) that was printed without quotes, and so split into cells."""
    joined: list[str] = []
    depth = 0
    for cell in cells:
        if depth > 0:
            joined[-1] += delimiter + cell
        else:
            joined.append(cell)
        depth += sum(map(cell.count, "([{")) - sum(map(cell.count, ")]}"))
    return cells if depth else joined


def _create_cell_error(line_number: int, column: str, message: object) -> BadInput:
    return BadInput(f"line {line_number}, column {column}: {message}")


def read_table(path: Path, schema: Mapping[str, Column]) -> CsvTable:
    """Read those columns of `schema` that the file has."""
    with open_input(path) as file:
        header, first_line = find_header(_iter_header_lines(file), schema)
        builder = _TableBuilder(header, schema)
        for chunk in _iter_chunks(file, header, first_line):
            builder.append_chunk(chunk)
            if builder.row_count > MAX_ROWS:
                raise BadInput(f"has more rows than the limit of {MAX_ROWS:,}")
    if not builder.row_count:
        raise BadInput("has a header but no rows")
    return builder.build_table()


def _iter_header_lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_HEADER_LENGTH):
        if line.startswith(INCOMPLETE_MARKER):
            raise BadInput(sanitize_text(line.removeprefix("# ")))
        yield line


def _iter_chunks(file: TextIO, header: Header, first_line: str) -> Iterator[_Chunk]:
    """Yield the rows after `header`. `first_line` is what has been read of them already."""
    previous_line, text = header.line_number, first_line
    while text := text + file.read(CHUNK_SIZE) + file.readline(MAX_LINE_LENGTH):
        text = text.removesuffix("\n") + "\n"
        line_count = text.count("\n")
        if len(text) - text.rfind("\n", 0, -1) > MAX_LINE_LENGTH:
            limit = f"the limit of {MAX_LINE_LENGTH:,} characters"
            raise BadInput(f"line {previous_line + line_count}: is longer than {limit}")
        if columns := _split_plain_text(text, line_count, header):
            line_numbers = previous_line + np.arange(1, line_count + 1, dtype=np.uint32)
            chunk = _Chunk(line_numbers, columns)
        else:  # a quoted cell may continue beyond `text`
            lines = chain(io.StringIO(text), file)
            chunk = _parse_rows(lines, line_count, header.delimiter, previous_line)
        yield chunk
        previous_line, text = int(chunk.line_numbers[-1]), ""


def _split_plain_text(text: str, line_count: int, header: Header) -> list[list[str]] | None:
    """Return the columns of `text`, or None if it has quotes, comments or irregular lines.

    This takes a third of the time of csv.reader, which creates a list for each row.
    """
    delimiter, width = header.delimiter, len(header.cells)
    if delimiter == " " or any(each in text for each in '"#`'):
        return None
    cells = text.replace("\n", f"{delimiter}\n{delimiter}").split(delimiter)[:-1]
    if cells[width :: width + 1] != ["\n"] * line_count:
        return None
    return [cells[index :: width + 1] for index in range(width)]


def _parse_rows(lines: Iterator[str], row_count: int, delimiter: str, previous_line: int) -> _Chunk:
    """Parse up to `row_count` rows from `lines`, which follow line number `previous_line`."""
    reader, rows, line_numbers = create_reader(lines, delimiter, is_strict=True), [], []
    try:
        for cells in islice(reader, row_count):
            rows.append(cells)
            line_numbers.append(previous_line + reader.line_num)
    except csv.Error as error:
        line_number = max(line_numbers, default=previous_line) + 1
        raise BadInput(f"line {line_number}: {error}. Is a quote unclosed?") from None
    columns = list(zip(*rows, strict=True)) if len(set(map(len, rows))) == 1 else []
    has_comment = columns and any(map(is_comment, columns[0]))
    return _Chunk(np.array(line_numbers, np.uint32), [] if has_comment else columns, rows)


def _parse_plain_numbers(cells: Sequence[str]) -> FloatArray | None:
    """Return None unless every cell is a number within range in Python's own syntax."""
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None
    return values if np.abs(values).max() <= MAX_MAGNITUDE else None
