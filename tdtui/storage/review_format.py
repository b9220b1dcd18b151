"""A Review as the `review` object of a saved run's recording, and back."""

from typing import Any

import numpy as np

from tdtui.algorithms.recorded_updates import CheckedRows, Operands, RecordedWrites, Review
from tdtui.environments.level import Level
from tdtui.errors import sanitize_text
from tdtui.fields import validate_integer
from tdtui.jit.state import iter_stored_fields
from tdtui.storage.encoding import MAX_ARRAY_BYTES, JsonObject, decode_value, encode_value
from tdtui.storage.validation import validate_struct

MAX_WRITES = MAX_ARRAY_BYTES // 2


def _encode_columns(table: object) -> JsonObject:
    return {each.key: encode_value(each.value) for each in iter_stored_fields(table)}


def serialize_review(review: Review) -> JsonObject:
    return {
        "rows": _encode_columns(review.rows),
        "writes": _encode_columns(review.writes),
        "initial_q": encode_value(review.initial_q),
        "sources": list(review.sources),
        "verdict": review.verdict,
        "headline": review.headline,
        "paragraphs": list(review.paragraphs),
    } | ({} if review.operands is None else {"operands": encode_value(review.operands)})


def _decode_columns(table: object, columns: JsonObject, prefix: str, level: Level) -> None:
    for each in iter_stored_fields(table):
        each.value[:] = decode_value(prefix + each.key, columns[each.key], each.value)
    validate_struct(table, prefix, level)


def _decode_texts(values: Any) -> tuple[str, ...]:
    return tuple(sanitize_text(str(value)) for value in values)


def deserialize_review(data: JsonObject, row_count: int, level: Level) -> Review:
    """Raise ValueError if an index is out of range."""
    write_count = data["writes"]["value"]["shape"][0]
    write_count = validate_integer("write count", write_count, 0, MAX_WRITES)
    rows = CheckedRows(
        found=np.zeros(row_count),
        expected=np.zeros(row_count),
        alpha=np.zeros(row_count),
        epsilon=np.zeros(row_count),
        is_wrong=np.zeros(row_count, bool),
        source_index=np.zeros(row_count, np.int64),
        write_stop=np.zeros(row_count, np.int64),
    )
    writes = RecordedWrites(
        is_second_table=np.zeros(write_count, bool),
        state=np.zeros(write_count, np.uint32),
        action=np.zeros(write_count, np.uint8),
        value=np.zeros(write_count),
    )
    _decode_columns(rows, data["rows"], "review.rows.", level)
    _decode_columns(writes, data["writes"], "review.writes.", level)
    sources = _decode_texts(data["sources"])
    if rows.write_stop.min() < 0 or rows.write_stop.max() > write_count:
        raise ValueError(f"review.rows.write_stop must be from 0 to {write_count}")
    if rows.source_index.max() >= len(sources):
        raise ValueError(f"review.rows.source must be below {len(sources)}")
    operands = None
    if "operands" in data:
        template = np.zeros((row_count, len(Operands._fields)))
        operands = decode_value("review.operands", data["operands"], template)
    return Review(
        operands=operands,
        rows=rows,
        writes=writes,
        initial_q=decode_value("review.initial_q", data["initial_q"], np.zeros(level.shape)),
        sources=sources,
        verdict=str(data["verdict"]),
        headline=sanitize_text(data["headline"]),
        paragraphs=_decode_texts(data["paragraphs"]),
    )
