"""The command palette.

Textual's searches in a worker and closes without checking that it is still open, so keys that
arrive together can crash it. This one handles each key before the next is routed.
"""

from collections.abc import Sequence
from string import ascii_letters, digits
from typing import NamedTuple

from textual.binding import Binding
from textual.fuzzy import Matcher

from tdtui.ui.dialogs.choice import ChoiceDialog

PLACEHOLDER = "Search for a command"


class PaletteEntry(NamedTuple):
    title: str  # the text that is searched
    label: str
    action: str


class PaletteDialog(ChoiceDialog[str]):
    """Returns the action of the chosen entry."""

    BINDINGS = [
        *(Binding(key, f"append_text('{key}')", priority=True) for key in ascii_letters + digits),
        Binding("space,minus,underscore", "append_text(' ')", priority=True),
        Binding("backspace", "delete_character", priority=True),
    ]

    def __init__(self, entries: Sequence[PaletteEntry]) -> None:
        super().__init__(PLACEHOLDER, [(entry.label, entry.action) for entry in entries])
        self._entries, self._query_text = entries, ""

    def action_append_text(self, text: str) -> None:
        self._filter_entries(self._query_text + text)

    def action_delete_character(self) -> None:
        self._filter_entries(self._query_text[:-1])

    def _filter_entries(self, query: str) -> None:
        matches = list(self._entries)
        if query.strip():
            matcher = Matcher(query.strip())
            scores = {entry: matcher.match(entry.title) for entry in matches}
            matches = sorted(filter(scores.get, matches), key=scores.__getitem__, reverse=True)
        self._query_text = query
        self.set_options([(entry.label, entry.action) for entry in matches])
        title = f"{'Search' if matches else 'No match'}: {query}" if query else PLACEHOLDER
        self.query_one("#box").border_title = self.create_text(title)
