"""The dialogs in which a student selects an answer: an option, an order, or cells."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from tdtui.environments.layout import Grid
from tdtui.study.questions.order import OrderQuestion
from tdtui.ui.base_app import get_app
from tdtui.ui.dialogs.base import Dialog
from tdtui.ui.session import CellSelection

MOVE_KEYS = {"up,k": (-1, 0), "down,j": (1, 0), "left,h": (0, -1), "right,l": (0, 1)}


class QuestionText(NamedTuple):
    title: str
    prompt: str
    lines: Sequence[str] = ()
    diagnosis: str = ""  # of the last answer


class SelectionDialog[T](Dialog[T]):
    """A prompt, the rows that a subclass creates, and the last diagnosis."""

    # With priority, each key is handled before the next is routed, so typing ahead works.
    BINDINGS = [
        Binding("enter", "accept", priority=True),
        Binding("space", "select", priority=True),
        *(Binding(keys, f"move{move}", priority=True) for keys, move in MOVE_KEYS.items()),
    ]
    DEFAULT_CSS = "SelectionDialog #prompt { text-style: bold; }"

    def __init__(self, text: QuestionText, key_hint: str) -> None:
        super().__init__(text.title, f"{key_hint}, esc looks around", at_bottom=True)
        self._text, self._rows = text, Static()

    def compose(self) -> ComposeResult:
        with self.create_box(VerticalScroll()):
            yield Static(self.create_text(self._text.prompt), id="prompt")
            for line in self._text.lines:
                yield Static(self.create_text(line))
            yield self._rows
            if self._text.diagnosis:
                yield Static(self.create_span(f"× {self._text.diagnosis}", "error"))

    def on_mount(self) -> None:
        self.refresh_rows()

    def refresh_rows(self) -> None:
        self._rows.update(Text("\n").join(self.create_rows()))

    def create_rows(self) -> list[Text]:
        raise NotImplementedError

    def create_span(self, text: str, color: str = "text", is_current: bool = False) -> Text:
        colors = ("background", "accent") if is_current else (color, "background")
        span = self.create_text(text)
        span.stylize(get_app(self).canvas_theme.get_style(*colors, is_current))
        return span

    def create_option(self, label: str, is_current: bool, is_rejected: bool = False) -> Text:
        text = f"{'►' if is_current else ' '} {label} {'× ' * is_rejected}"
        return self.create_span(text, "muted" if is_rejected else "text", is_current)


class OptionDialog(SelectionDialog[int]):
    """Returns the index of an option. `rejected` holds the indices that were already wrong."""

    def __init__(self, text: QuestionText, labels: Sequence[str], rejected: Sequence[int]) -> None:
        super().__init__(text, "↑↓ move, enter answers")
        self._labels, self._rejected = labels, rejected
        self._index = rejected[-1] if rejected else 0  # the diagnosis is about that option

    def create_rows(self) -> list[Text]:
        options = (
            self.create_option(label, index == self._index, index in self._rejected)
            for index, label in enumerate(self._labels)
        )
        return [Text(), *options]

    def action_move(self, down: int, right: int) -> None:
        self._index = (self._index + down) % len(self._labels)
        self.refresh_rows()

    def action_accept(self) -> None:
        self.return_value(self._index)


class OrderDialog(SelectionDialog[list[str]]):
    """Returns the lines' texts once all are placed."""

    BINDINGS = [Binding("backspace,u", "remove_line", priority=True)]

    def __init__(self, text: QuestionText, question: OrderQuestion) -> None:
        super().__init__(text, "↑↓ move, enter places, u takes back")
        self._indents = {line.text: line.indent for line in question.code}
        self._remaining, self._index = list(question.labels), 0
        self._placed: list[str] = []

    def create_rows(self) -> list[Text]:
        placed = (
            self.create_span(f"{number:>2} {' ' * self._indents[text]}{text}", "target")
            for number, text in enumerate(self._placed, 1)
        )
        heading = self.create_span(f"Which is line {len(self._placed) + 1}?", "muted")
        options = (
            self.create_option(text, index == self._index)
            for index, text in enumerate(self._remaining)
        )
        return [*placed, heading, *options]

    def action_move(self, down: int, right: int) -> None:
        self._index = (self._index + down) % max(len(self._remaining), 1)
        self.refresh_rows()

    def action_select(self) -> None:
        if self._remaining:
            self._placed.append(self._remaining.pop(self._index))
            self._index = 0
        if self._remaining:
            self.refresh_rows()
        else:
            self.return_value(self._placed)

    def action_accept(self) -> None:
        self.action_select()

    def action_remove_line(self) -> None:
        if self._placed:
            self._remaining.insert(self._index, self._placed.pop())
            self.refresh_rows()


class CellsDialog(SelectionDialog[Collection[int]]):
    """Edits the session's `selection`, which the map shows, and returns the marked states."""

    def __init__(self, text: QuestionText) -> None:
        super().__init__(text, "←↑↓→ move, space marks, enter answers")

    @property
    def _selection(self) -> CellSelection:
        selection = get_app(self).session.selection
        assert selection
        return selection

    def _set_selection(self, cursor: int, marked: frozenset[int]) -> None:
        app = get_app(self)
        app.session.selection = CellSelection(cursor, marked)
        app.session_changed.publish(app.session)
        self.refresh_rows()

    def create_rows(self) -> list[Text]:
        level, (cursor, marked) = get_app(self).session.run.level, self._selection
        if isinstance(level.layout, Grid):
            names = ", ".join(map(level.get_state_name, sorted(marked))) or "none"
            status = f"► on the map is at {level.get_state_name(cursor)}. Marked ✓: {names}"
            return [self.create_span(status, "target")]
        boxes = (
            self.create_span(
                f"{'►' if state == cursor else ' '}[{'✓' if state in marked else ' '}]"
                f"{level.get_state_name(state)}",
                "target" if state in marked else "text",
                state == cursor,
            )
            for state in range(level.shape[0])
        )
        return [Text(), Text(" ").join(boxes)]

    def action_move(self, down: int, right: int) -> None:
        level, (cursor, marked) = get_app(self).session.run.level, self._selection
        if isinstance(grid := level.layout, Grid):
            row, column = grid.get_cell(cursor)
            row = max(0, min(grid.height - 1, row + down))
            cursor = grid.get_state(row, max(0, min(grid.width - 1, column + right)))
        else:
            cursor = (cursor + down + right) % level.shape[0]
        self._set_selection(cursor, marked)

    def action_select(self) -> None:
        cursor, marked = self._selection
        self._set_selection(cursor, marked ^ {cursor})

    def action_accept(self) -> None:
        self.return_value(self._selection.marked)
