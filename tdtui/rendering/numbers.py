"""Numbers in few columns, and round limits for scales."""

import math
from functools import lru_cache

from tdtui.formatting import format_number


@lru_cache(maxsize=8192)
def format_compact(value: float, width: int, max_width: int = 0) -> str:
    """Return the most exact text for `value` that fits in `width` columns.

    A value that would read as zero may take up to `max_width`.
    """
    if value == 0:
        return "0"
    candidates = []
    for decimal_count in range(min(width - 1, 4), -1, -1):
        text = f"{value:.{decimal_count}f}"
        text = text.rstrip("0").rstrip(".") if "." in text else text
        if float(text) != 0:
            candidates += [text, text.replace("0.", ".", 1)] if abs(value) < 1 else [text]
    if 1000 <= abs(value) < 1e6:
        candidates.append(f"{value / 1000:.0f}k")
    sign = "-" if value < 0 else "+"
    candidates.append(format_number(value, 1))
    if abs(value) < 1 and min(map(len, candidates)) > width:
        if width < max_width:
            return format_compact(value, width + 1, max_width)
        candidates.append(f"{sign}0")
    return next((text for text in candidates if len(text) <= width), sign * width)


def round_up(magnitude: float, mantissas: tuple[float, ...] = (1, 1.5, 2, 3, 5, 7, 10)) -> float:
    """Return a round number of at least `magnitude`. A scale with such limits seldom changes."""
    if not 1e-300 < magnitude < 1e300:
        return 1.0
    unit = 10.0 ** math.floor(math.log10(magnitude))
    return next(each for each in mantissas if magnitude <= each * unit * 1.000001) * unit
