"""Blackjack's values and policy as text, laid out as in Sutton and Barto's Figure 5.2."""

from collections.abc import Callable
from itertools import zip_longest

import numpy as np

from tdtui.arrays import FloatArray
from tdtui.cli.output import Printer
from tdtui.environments.blackjack import LAYOUT
from tdtui.environments.level import Level
from tdtui.rendering.feature_slice import create_slice, is_state_drawn

VALUE_WIDTH, ACTION_WIDTH, MAP_GAP = 7, 3, 4


def print_blackjack_maps(printer: Printer, level: Level, V: FloatArray, policy: FloatArray) -> None:
    """Print the policy last, so that it stays on a screen of 24 rows."""
    printer.print_line("Rows are the player's total, and columns the dealer's card.", "dim")
    for title, header, *rows in _format_maps(level, lambda state: f"{V[state]:z.3f}", VALUE_WIDTH):
        _print_map(printer, f"V, {title}", header, rows)
    left, right = _format_maps(level, lambda state: _format_action(policy[state]), ACTION_WIDTH)
    width = len(left[1]) + MAP_GAP
    title, header, *rows = (f"{a:{width}}{b}" for a, b in zip_longest(left, right, fillvalue=""))
    _print_map(printer, title, header, rows)
    printer.print_line("S sticks, H hits, and * is either. --json prints Q.", "dim")


def _print_map(printer: Printer, title: str, header: str, rows: list[str]) -> None:
    printer.console.print()
    for line, style in ((title, "bold"), (header, "bold cyan"), *((row, "") for row in rows)):
        printer.console.print(line, style=style, soft_wrap=True)  # print_line collapses spaces


def _format_action(probabilities: FloatArray) -> str:
    return LAYOUT.get_action_symbol(int(probabilities.argmax())) if np.ptp(probabilities) else "*"


def _format_maps(level: Level, format_state: Callable[[int], str], width: int) -> list[list[str]]:
    """Return each map's title, header and rows, with cells of `width` characters."""
    section, maps = create_slice(LAYOUT, 0), []
    for index, each in enumerate(section.maps):
        table = [["", *section.columns.labels]]
        for row, total in enumerate(section.rows.labels):
            first_state = section.get_state(index, row, 0)
            if is_state_drawn(level, first_state):
                columns = range(len(section.columns.labels))
                table.append(
                    [total, *(format_state(section.get_state(index, row, c)) for c in columns)]
                )
        lines = (
            f"{label:>2}" + "".join(f"{cell:>{width}}" for cell in cells) for label, *cells in table
        )
        maps.append([each.title, *lines])
    return maps
