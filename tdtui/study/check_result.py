"""The verdict on a log."""

from dataclasses import dataclass, field
from typing import Literal

from tdtui.arrays import BoolArray, FloatArray
from tdtui.core.explanation import Line
from tdtui.core.settings import Settings


@dataclass(frozen=True)
class CheckResult:
    row_count: int
    row: int | None = None  # the first wrong one, counted from 1
    expected: float | None = None
    found: float | None = None
    mistake: str | None = None
    message: str = ""
    wrong_row_count: int = 0
    matching_settings: dict[str, float] = field(default_factory=dict)  # that make all rows right
    lines: tuple[Line, ...] = ()  # the arithmetic of the expected value
    verdict: Literal["correct", "wrong", "undecided"] = "correct"
    inferred: tuple[str, ...] = ()  # what the log left open and how it was read, as sentences
    settings: Settings | None = None  # as given, or else as inferred
    expected_values: FloatArray | None = None  # the right q_after of each row; nan if unknown
    is_wrong: BoolArray | None = None  # by row
    operands: FloatArray | None = None  # [row, field of Operands], for a multistep algorithm

    @property
    def is_correct(self) -> bool:
        return self.row is None
