"""The application: themes, terminal output and the first screen."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from textual.app import SuspendNotSupported
from textual.binding import Binding
from textual.filter import LineFilter, NoColor
from textual.screen import Screen
from textual.theme import Theme

from tdtui.engine import compilation
from tdtui.ui.ascii_filter import AsciiFilter
from tdtui.ui.autosave import Autosaver
from tdtui.ui.base_app import BaseApp
from tdtui.ui.preferences import Preferences
from tdtui.ui.screens.play import PlayScreen
from tdtui.ui.signals import suspend_process_group
from tdtui.ui.textual_compat import MinimalOutputApp

SUSPEND_KEY = "ctrl+z"
# Background, foreground, accent and error color of Textual's widgets, as in the canvas theme.
WIDGET_COLORS = {
    "dark": ("#121212", "#dadada", "#87d7ff", "#ff8787"),
    "light": ("#ffffff", "#1c1c1c", "#005faf", "#af0000"),
}


class CallbackHandler(logging.Handler):
    """Passes each log record's message to `callback`."""

    def __init__(self, callback: Callable[[str], object]) -> None:
        super().__init__()
        self._callback = callback

    def emit(self, record: logging.LogRecord) -> None:
        self._callback(record.getMessage())


class TdApp(BaseApp, MinimalOutputApp):
    CSS_PATH = "app.tcss"
    TITLE = "tdtui"
    BINDINGS = [
        Binding("ctrl+c", "quit", priority=True, show=False),
        Binding(SUSPEND_KEY, "suspend_process", priority=True, show=False),
    ]

    def __init__(
        self, autosaver: Autosaver, preferences: Preferences, ascii_only: bool = False
    ) -> None:
        super().__init__(autosaver, preferences, ascii_only)
        self.animation_level = "none"
        self._ascii_filter, self._no_color_filter = AsciiFilter(), NoColor()
        for name, (background, foreground, accent, error) in WIDGET_COLORS.items():
            surfaces: dict[str, Any] = dict.fromkeys(("background", "surface", "panel"), background)
            self.register_theme(
                Theme(
                    name,
                    accent,
                    error=error,
                    foreground=foreground,
                    dark=name == "dark",
                    **surfaces,
                )
            )
        self.apply_preferences()
        # call_later is thread-safe, and the compiler logs from a worker thread.
        self._log_handler = CallbackHandler(partial(self.call_later, self.show_error))

    def on_mount(self) -> None:
        compilation.logger.addHandler(self._log_handler)

    def on_unmount(self) -> None:
        compilation.logger.removeHandler(self._log_handler)

    def get_default_screen(self) -> Screen[None]:
        return PlayScreen()

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Replace Textual's filters, which would convert palette colors to approximate RGB."""
        filters: list[LineFilter] = [self._no_color_filter] if self.no_color else []
        return [*filters, self._ascii_filter] if self.canvas_theme.is_ascii else filters

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "suspend_process":  # a binding in the config takes precedence
            return all(
                SUSPEND_KEY not in keys.split(",") for keys in self.preferences.keys.values()
            )
        return True

    def action_suspend_process(self) -> None:
        """Save first, because a stopped job may be killed without ever resuming."""
        self.autosaver.save_now()
        with suppress(SuspendNotSupported), self.suspend():
            suspend_process_group()

    def action_command_palette(self) -> None:
        if isinstance(self.screen, PlayScreen):
            self.screen.action_run_flow("palette")
