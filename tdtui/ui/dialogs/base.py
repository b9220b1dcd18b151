"""A bordered modal box that escape dismisses."""

from rich.text import Text
from textual.binding import Binding
from textual.widget import Widget

from tdtui.ui.base_app import get_app
from tdtui.ui.textual_compat import OverlayScreen


class Dialog[T](OverlayScreen[T | None]):
    """Returns None if it is canceled."""

    BINDINGS = [Binding("escape", "cancel", priority=True)]

    def __init__(self, title: str, key_hint: str, *, at_bottom: bool = False) -> None:
        super().__init__(classes="bottom" if at_bottom else None)
        self._title, self._key_hint = title, key_hint

    def create_text(self, text: str) -> Text:
        """Return `text` in the theme's character set, with no markup parsed."""
        return Text(get_app(self).canvas_theme.convert_text(text))

    def create_box(self, container: Widget) -> Widget:
        container.id = "box"
        container.border_title = self.create_text(self._title)
        container.border_subtitle = self.create_text(self._key_hint)
        return container

    def return_value(self, value: T | None) -> None:
        """Dismiss, unless an earlier message has already done so."""
        if self.is_active:
            self.dismiss(value)

    def action_cancel(self) -> None:
        self.return_value(None)
