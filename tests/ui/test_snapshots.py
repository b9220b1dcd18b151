"""The text and styles of every screen. After an intended change, regenerate and read the diff:

UPDATE_SNAPSHOTS=1 pytest tests/ui/test_snapshots.py
"""

import os
import textwrap
from collections import Counter, defaultdict
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pytest

from tests.driver import open_app

SNAPSHOT_DIRECTORY = Path(__file__).parent.parent / "snapshots"
CLIFF = "cliff --algo q-learning"
# name: (command line, keys, text that marks the screen as ready)
SCREENS = {
    "play-first-start": ("", "", "Welcome"),
    "play-cliff": (CLIFF, "e*3 space*5", "Update"),
    "play-line": ("cliff", "e*3 . . .", "target ←"),
    "play-twin-line": ("cliff --twin q-learning", "e*3 . .", "target ←"),
    "play-chain": ("random-walk", "e*9 space", "Update"),
    "course": (CLIFF, "C", "batch"),
    "play-driven": ("cliff", "up right right", "Update"),
    "play-error-view": ("four-by-three", "e*5 V g", "Estimate - truth"),
    "play-inspector": ("windy-king", "e l l", "Q-table"),
    "play-graph-level": ("max-bias --algo double-q", "space*20", "Update"),
    "play-bandit": ("bandit", "space*20", "pulls"),
    "play-planner": ("corners --algo value-iteration", "e space*6", "sweep 2"),
    "play-twin": ("first-steps --twin q-learning", "e*4 space*2", "Q-learning"),
    "play-replay-buffer": ("maze --algo q-replay", "space*9", "Q-table"),
    "play-gymnasium": ("FrozenLake-v1", "e space", "Q-table"),
    "play-light-ascii": (f"{CLIFF} --ascii", "T space*9", "Update"),
    "help": (CLIFF, "?", "esc closes"),
    "levels": (CLIFF, "o", "maze"),
    "algorithms": (CLIFF, "A", "Dyna-Q"),
    "setting": (CLIFF, "tab enter", "Step size"),
    "campaign": (CLIFF, "m", "0 of 15 won"),
    "briefing": (CLIFF, "m enter", "hint"),
    "victory": (
        CLIFF,
        "m enter space up*2 right*2 space right down space enter*2 '0.4 enter*2 '3.2 enter*2 f",
        "Won",
    ),
    "timeline": (CLIFF, "e*2 t", "Timeline"),
    "why": (CLIFF, "e w", "never tried"),
    "predict": (CLIFF, "space*3 P space", "Predict"),
    "export": (CLIFF, "space x", "Export"),
    "editor": (CLIFF, "d", "Cliff"),
    "compare": (CLIFF, "c", "100 of 100 seeds"),
    "palette": (CLIFF, ":", "Search for a command"),
}


def describe_foreground(cell):
    """None for a blank cell, whose foreground is not visible."""
    if cell.character == " " and not cell.underline and not cell.reverse:
        return None
    flags = [flag for flag in ("bold", "underline", "reverse") if getattr(cell, flag)]
    return " ".join(["foreground", cell.foreground or "default", *flags])


def format_snapshot(cells):
    """The text, then each style with its spans as `row:first-last`, counted from 0."""
    background = Counter(cell.background for row in cells for cell in row).most_common(1)[0][0]
    spans = defaultdict(list)
    for y, row in enumerate(cells):
        backgrounds = [(x, f"background {cell.background}") for x, cell in enumerate(row)]
        foregrounds = [(x, s) for x, cell in enumerate(row) if (s := describe_foreground(cell))]
        for style, group in groupby(backgrounds + foregrounds, itemgetter(1)):
            first, *rest = (x for x, _ in group)
            spans[style].append(f"{y}:{first}-{rest[-1]}" if rest else f"{y}:{first}")
    spans[f"background {background}"] = ["elsewhere"]
    lines = [*(line.rstrip() for line in cells.text.splitlines()), ""]
    for style, positions in sorted(spans.items()):
        lines += textwrap.wrap(" ".join([f"{style}:", *positions]), 140, subsequent_indent="    ")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("size", ["80x24", "140x40"])
@pytest.mark.parametrize("name", SCREENS)
async def test_the_screen_matches_its_snapshot(name, size):
    command_line, keys, ready_text = SCREENS[name]
    async with open_app(command_line, tuple(map(int, size.split("x")))) as app:
        for key in keys.split():
            await app.read_cells()  # a dialog keeps the last painted frame behind it
            await app.press(key)
        await app.wait_for_text(ready_text)
        actual = format_snapshot(await app.read_cells())
    path = SNAPSHOT_DIRECTORY / f"{name}-{size}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(actual)
    assert actual == path.read_text(), "if intended, run again with UPDATE_SNAPSHOTS=1"
