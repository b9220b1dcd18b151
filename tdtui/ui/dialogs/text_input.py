"""A dialog that reads one line of text."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Input, Static

from tdtui.errors import BadInput, sanitize_text
from tdtui.ui.dialogs.base import Dialog

MAX_LENGTH = 1000


class TextInputDialog[T](Dialog[T]):
    """Returns `parse(text)`. While that raises BadInput, it stays open and shows the error."""

    def __init__(
        self,
        title: str,
        prompt: str,
        parse: Callable[[str], T],
        initial_text: str = "",
        *,
        key_hint: str = "enter accepts, esc cancels",
        at_bottom: bool = False,
    ) -> None:
        super().__init__(title, key_hint, at_bottom=at_bottom)
        self._prompt, self._parse, self._initial_text = prompt, parse, initial_text

    def compose(self) -> ComposeResult:
        with self.create_box(Vertical()):
            yield Static(self.create_text(self._prompt))
            field = Input(self._initial_text, max_length=MAX_LENGTH)
            field.cursor_blink = False  # an idle screen sends nothing
            yield field
            yield Static(id="error")

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))  # at once, for keys that were typed ahead

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if not self.is_active:
            return
        try:
            self.return_value(self._parse(sanitize_text(event.value)))
        except BadInput as error:
            self.query_one("#error", Static).update(self.create_text(sanitize_text(str(error))))
