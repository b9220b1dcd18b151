"""The footer of every screen. Textual's mounts a widget for each key, which delays the screen."""

from typing import NamedTuple

from tdtui.rendering.canvas import Canvas
from tdtui.ui.widgets.canvas_widget import CanvasWidget


class KeyHint(NamedTuple):
    key: str
    key_display: str
    description: str


def draw_footer(canvas: Canvas, hints: tuple[KeyHint, ...]) -> None:
    left = 0
    for key, key_display, description in hints:
        x = canvas.draw_text(left + 1, 0, key_display, "accent", bold=True)
        right = canvas.draw_text(x + 1, 0, description) + 1
        canvas.add_click_region(left, 0, right - left, 1, f"app.simulate_key({key!r})")
        left = right


class KeyFooter(CanvasWidget[tuple[KeyHint, ...]]):
    DEFAULT_CSS = "KeyFooter { dock: bottom; height: 1; }"

    def __init__(self) -> None:
        super().__init__(draw_footer)

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self._update_hints())
        self._update_hints()

    def _update_hints(self) -> None:
        """Show the first key of each action."""
        hints: dict[str, KeyHint] = {}
        for key, (_, binding, *_) in self.screen.active_bindings.items():
            if binding.show:
                hint = KeyHint(key, self.app.get_key_display(binding), binding.description)
                hints.setdefault(binding.action, hint)
        if (model := tuple(hints.values())) != self._model:
            self.set_model(model)
