"""A dialog that offers a list of options, with an optional preview."""

from collections.abc import Callable, Mapping, Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.geometry import Size

from tdtui.errors import BadInput, sanitize_text
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.option_list import OptionListView, draw_option_list, list_option_rows
from tdtui.ui.base_app import get_app
from tdtui.ui.dialogs.base import Dialog
from tdtui.ui.widgets.canvas_widget import CanvasWidget

MIN_LIST_WIDTH, MAX_LIST_WIDTH = 32, 44  # beside a preview


class OptionListWidget(CanvasWidget[OptionListView]):
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        canvas = Canvas(width, 0, get_app(self).canvas_theme)
        row_count = len(list_option_rows(canvas, self._model)) if self._model else 0
        return min(row_count, viewport.height - 2)


class ChoiceDialog[T](Dialog[T]):
    """Returns the value of the chosen (label, value) option.

    `headings` maps the index of an option to the heading above it.
    """

    # With priority, each key is handled before the next is routed, so typing ahead works.
    BINDINGS = [
        Binding("q", "cancel", priority=True),
        Binding("enter", "accept", priority=True),
        Binding("up,k", "cycle_option(-1)", priority=True),
        Binding("down,j", "cycle_option(1)", priority=True),
        Binding("pageup", "move_page(-1)", priority=True),
        Binding("pagedown", "move_page(1)", priority=True),
        Binding("home", "select_option(0)", priority=True),
        Binding("end", "select_option(-1)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        options: Sequence[tuple[str, T]],
        draw_preview: Callable[[Canvas, T], None] | None = None,
        initial_index: int = 0,
        headings: Mapping[int, str] | None = None,
    ) -> None:
        super().__init__(title, "enter chooses, esc cancels")
        self._values, self._draw_preview = [value for _, value in options], draw_preview
        labels = tuple(label for label, _ in options)
        self._view = OptionListView(labels, headings or {}, initial_index)
        self._list = OptionListWidget(self._draw_view)
        self._list.set_model(self._view)

    def compose(self) -> ComposeResult:
        with self.create_box(Vertical(classes="wide" if self._draw_preview else "")):
            yield self._list

    def _draw_view(self, canvas: Canvas, view: OptionListView) -> None:
        if self._draw_preview:
            width = max(MIN_LIST_WIDTH, min(canvas.width * 2 // 5, MAX_LIST_WIDTH))
            preview = canvas.crop_to(width + 1, 0, canvas.width, canvas.height)
            try:
                self._draw_preview(preview, self._values[view.selected_index])
            except BadInput as error:
                preview.draw_paragraph(0, sanitize_text(str(error)), "error")
            canvas = canvas.crop_to(0, 0, width, canvas.height)
        draw_option_list(canvas, view)  # last: a preview clears the click regions

    def set_options(self, options: Sequence[tuple[str, T]]) -> None:
        """Replace the options, which may be empty, and select the first."""
        self._values = [value for _, value in options]
        self._view = OptionListView(tuple(label for label, _ in options), {}, 0)
        self._list.set_model(self._view)

    def action_select_option(self, index: int) -> None:
        self._view = self._view._replace(selected_index=index % max(len(self._values), 1))
        self._list.set_model(self._view)

    def action_cycle_option(self, offset: int) -> None:
        self.action_select_option(self._view.selected_index + offset)

    def _move_selection(self, offset: int) -> None:
        index = self._view.selected_index + offset
        self.action_select_option(max(0, min(index, len(self._values) - 1)))

    def action_move_page(self, direction: int) -> None:
        self._move_selection(direction * self._list.size.height)

    def on_mouse_scroll_up(self) -> None:
        self._move_selection(-1)

    def on_mouse_scroll_down(self) -> None:
        self._move_selection(1)

    def action_choose(self, index: int) -> None:
        if index < len(self._values):  # a click can arrive after set_options
            self.return_value(self._values[index])

    def action_accept(self) -> None:
        self.action_choose(self._view.selected_index)
