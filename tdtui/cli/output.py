"""Print results as text, tables and maps."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
lazy from rich.progress import Progress

from tdtui.arrays import FloatArray
from tdtui.cli.terminal import is_utf8
from tdtui.environments.layout import Grid
from tdtui.environments.level import Level
from tdtui.errors import sanitize_text
from tdtui.formatting import format_number
from tdtui.rendering.numbers import format_compact
from tdtui.rendering.theme import Theme, get_color_depth
lazy from tdtui.rendering.canvas import Canvas

MAX_TABLE_ROWS = 100
MAX_ACTION_COLUMNS = 6
MAX_MAP_COLUMNS = 24
TABLE_DIGITS = 7


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Leave the exit status to `main`. Rich would exit with 1."""
        raise BrokenPipeError


class Printer:
    def __init__(self, ascii_only: bool = False) -> None:
        self.console = _Console(markup=False, highlight=False, emoji=False)
        depth = get_color_depth(self.console.color_system, self.console.no_color)
        self.theme = Theme(depth, is_ascii=ascii_only or not is_utf8(), fills_background=False)

    def _create_text(self, text: object, style: str = "") -> Text:
        return Text(self.theme.convert_text(sanitize_text(str(text))), style)

    def print_line(self, text: str, style: str = "") -> None:
        self.console.print(self._create_text(text, style), soft_wrap=not self.console.is_terminal)

    def create_canvas(self, height: int, max_width: int = 120) -> Canvas:
        return Canvas(min(self.console.width, max_width), height, self.theme)

    def print_table(
        self, header: Sequence[str], rows: Sequence[Sequence[object]], text_columns: int = 1
    ) -> None:
        """Align the first `text_columns` to the left, and the others to the right."""
        table = Table(box=box.ASCII2 if self.theme.is_ascii else box.SIMPLE_HEAD, pad_edge=False)
        for index, name in enumerate(header):
            table.add_column(
                self._create_text(name),
                justify="left" if index < text_columns else "right",
                overflow="fold",
            )
        for row in rows:
            table.add_row(*map(self._create_text, row))
        self.console.print(table)

    def print_action_table(self, level: Level, table: FloatArray, name: str) -> None:
        if (row_count := np.count_nonzero(level.actions_per_state)) > MAX_TABLE_ROWS:
            self.print_line(f"{name} has {row_count:,} rows; --json prints them all.", "dim")
            return
        states = np.flatnonzero(level.actions_per_state).tolist()
        action_names = {level.layout.get_action_names(state) for state in states}
        if len(action_names) == 1 and level.shape[1] <= MAX_ACTION_COLUMNS:
            header = ["state", *(f"{name} {action}" for action in action_names.pop())]
            action_count = len(header) - 1
            rows = [
                [
                    format_named_index(state, level.get_state_name(state)),
                    *(format_number(value, TABLE_DIGITS) for value in table[state, :action_count]),
                ]
                for state in states
            ]
            self.print_table(header, rows)
        else:
            rows = [
                [
                    level.get_state_name(state),
                    level.get_action_name(state, action),
                    format_number(table[state, action], TABLE_DIGITS),
                ]
                for state, action in np.argwhere(level.action_mask).tolist()
            ]
            self.print_table(["state", "action", name], rows, text_columns=2)

    def print_map(self, level: Level, V: FloatArray | None, policy: FloatArray | None) -> None:
        """Print each cell's most probable actions above its value, if `level` is a small grid."""
        grid = level.layout
        if not isinstance(grid, Grid) or len(grid.layers) > 1 or grid.width > MAX_MAP_COLUMNS:
            return
        width = max(3, min(9, self.console.width // grid.width - 1))
        self.console.print()
        for row, letters in enumerate(grid.rows):
            symbols, numbers = list(letters), [""] * grid.width
            for column in range(grid.width):
                if level.actions_per_state[state := grid.get_state(row, column)]:
                    if policy is not None:
                        symbols[column] = _format_best_actions(grid, state, policy[state])[:width]
                    numbers[column] = "" if V is None else format_compact(float(V[state]), width)
            lines = [(symbols, "bold cyan"), (numbers, "")]
            if policy is None:
                lines = [([n or letter for n, letter in zip(numbers, letters, strict=True)], "")]
            for cells, style in lines:
                line = " ".join(f"{self.theme.convert_text(cell):^{width}}" for cell in cells)
                self.console.print(Text(line.rstrip(), style))


def format_named_index(index: int, name: str) -> str:
    return name if name == str(index) else f"{index} {name}"


def _format_best_actions(grid: Grid, state: int, probabilities: FloatArray) -> str:
    actions = np.flatnonzero(probabilities == probabilities.max()).tolist()
    symbols = (grid.get_action_symbol(action, state) for action in actions)
    return "*" if len(actions) == len(grid.moves) else "".join(symbols)


@contextmanager
def show_progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar on stderr, if that is a terminal. Yield the function that updates it."""
    if not sys.stderr.isatty():
        yield lambda completed: None
        return
    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(description, total=total)
        yield lambda completed: bar.update(task, completed=completed)
