"""What the compare screen and the editor share."""

from tdtui.rendering.bars import draw_bar
from tdtui.ui.base_app import BaseApp, get_app
from tdtui.ui.session import Session
from tdtui.ui.textual_compat import SinglePaintScreen
from tdtui.ui.widgets.canvas_widget import CanvasWidget


class ToolScreen(SinglePaintScreen[Session | None]):
    """Returns the session to open, if any. Its messages and errors are the current session's."""

    def __init__(self) -> None:
        super().__init__()
        self._title_bar = CanvasWidget(draw_bar, id="title-bar")
        self._status_bar = CanvasWidget(draw_bar, id="status-bar")

    @property
    def base_app(self) -> BaseApp:
        return get_app(self)

    def on_mount(self) -> None:
        self.base_app.session_changed.subscribe(self, lambda session: self.update_widgets())

    def update_widgets(self) -> None:
        """Give each widget its current view model."""
        raise NotImplementedError

    def show_message(self, text: str) -> None:
        self.base_app.session.show_message(text)
        self.update_widgets()
