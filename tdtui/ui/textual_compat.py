"""The only uses of Textual's private API: minimal painting, and robust input decoding."""

import asyncio
import codecs
import re
from functools import lru_cache
from typing import Any

from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS, Console, RenderableType
from rich.control import Control
from rich.style import Style
from textual import events
from textual._compositor import ChopsUpdate
from textual._keyboard_protocol import FUNCTIONAL_KEYS
from textual.app import App
from textual.drivers import linux_driver
from textual.geometry import Region
from textual.keys import Keys, _character_to_key
from textual.screen import ModalScreen, Screen
from textual.strip import Strip
from textual.widget import Widget

RESET_STYLE = "\x1b[0m"
MAX_SETTLING_PASSES = 50  # of the message queue; a busy screen is painted after these
X10_MOUSE_REPORT = re.compile(rb"\x1b\[M(.{0,3})", re.DOTALL)
# The kitty keyboard protocol gives keypad keys their own names.
KEYPAD_CHARACTERS = {
    "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "decimal": ".", "equal": "=",
    "separator": ",",
}  # fmt: skip


class MinimalOutputApp(App[None]):
    """Minimizes the ANSI output of partial screen updates."""

    def __init__(self) -> None:
        super().__init__()
        # Each would add an unused widget to every screen.
        self._disable_tooltips = self._disable_notifications = True

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        if type(renderable) is ChopsUpdate:
            renderable = SpanUpdate(renderable.chops, renderable.spans, renderable.chop_ends)
        super()._display(screen, renderable)


class CoverableScreen[T](Screen[T]):
    """Below a dialog, it sends only the lines that changed. Textual would send the whole screen."""

    def _compositor_refresh(self) -> None:
        stack = self.app.screen_stack
        if stack[-2:-1] == [self] and isinstance(overlay := stack[-1], OverlayScreen):
            self._compositor._dirty_regions.clear()
            self._dirty_widgets.clear()
            overlay.refresh_changed_lines()
        else:
            super()._compositor_refresh()


class SinglePaintScreen[T](CoverableScreen[T]):
    """Paints once its layout has settled. Textual paints a new screen after each layout pass."""

    _is_settled = False

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        if not self._is_settled:
            event.refresh_styles = False  # mounting has just applied them
            self.call_later(self._paint_if_settled, MAX_SETTLING_PASSES)

    async def _paint_if_settled(self, pass_count: int) -> None:
        await asyncio.sleep(0)  # the widgets handle their messages
        self._check_refresh()
        nodes = self.walk_children(Widget, with_self=True)
        has_messages = any(node.message_queue_size for node in nodes)
        if (has_messages or self._layout_required) and pass_count:
            if not has_messages:
                self._on_timer_update()  # lays out now, and not at the next frame
            self.call_later(self._paint_if_settled, pass_count - 1)
            return
        self._is_settled = self._repaint_required = True
        self._on_timer_update()

    def _compositor_refresh(self) -> None:
        if self._is_settled:
            super()._compositor_refresh()


class OverlayScreen[T](SinglePaintScreen[T], ModalScreen[T]):
    """Reuses the lines of the screen below. Textual would render and restyle each segment."""

    _lines_below: list[Strip] | None = None

    def refresh_changed_lines(self) -> None:
        previous, self._lines_below = self._lines_below, self._render_lines_below()
        for y, line in enumerate(self._lines_below):
            if previous is None or previous[y : y + 1] != [line]:
                self.refresh(Region(0, y, line.cell_length, 1))

    def _render_lines_below(self) -> list[Strip]:
        stack = self.app.screen_stack
        return stack[stack.index(self) - 1]._compositor.render_strips()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._dirty_regions:
            self._dirty_regions.clear()
            self._lines_below = None
        stack, blank = self.app.screen_stack, Strip.blank(crop.width)
        if self not in stack or any(child.region.contains_region(crop) for child in self.children):
            return [blank] * crop.height
        if self._lines_below is None:
            self._lines_below = self._render_lines_below()
        lines = [
            line.crop_extend(crop.x, crop.right, None)
            for line in self._lines_below[crop.y : crop.bottom]
        ]
        return lines + [blank] * (crop.height - len(lines))


class SpanUpdate(ChopsUpdate):
    """Sends only the changed spans. ChopsUpdate sends each from its widget's left edge."""

    def render_segments(self, console: Console) -> str:
        parts, previous_style = [], Style()
        system = COLOR_SYSTEMS.get(console.color_system or "", ColorSystem.TRUECOLOR)
        for y, left, right in self.spans:
            for end, (x, strip) in zip(self.chop_ends[y], self.chops[y].items(), strict=False):
                if strip is not None and (start := max(x, left)) < min(end, right):
                    parts.append(Control.move_to(start, y).segment.text)
                    for text, style, _ in strip.crop(start - x, min(end, right) - x):
                        style = style or Style()
                        parts += [_encode_style_change(previous_style, style, system), text]
                        previous_style = style
        return "".join([*parts, RESET_STYLE])


@lru_cache(maxsize=4096)
def _encode_style_change(old: Style, new: Style, system: ColorSystem) -> str:
    """Return the escape sequence from `old` to `new`, which often sets one color only."""
    prefix = RESET_STYLE
    if new.color and new.bgcolor and old.without_color == new.without_color:
        prefix = ""
        new = Style.from_color(
            new.color if new.color != old.color else None,
            new.bgcolor if new.bgcolor != old.bgcolor else None,
        )
    return prefix + new.render(" ", color_system=system).partition(" ")[0]


class InputDecoder:
    """Decodes terminal input as UTF-8. Drops invalid bytes, on which Textual's driver raises."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
        self._tail = b""  # the end of the previous read, as a report may span two reads

    def decode(self, data: bytes, final: bool = False) -> str:
        # An X10 report's payload is three raw bytes, not UTF-8. Textual discards the report only
        # if they decode to exactly three characters.
        masked = X10_MOUSE_REPORT.sub(lambda m: b"\x1b[M" + b" " * len(m[1]), self._tail + data)
        data, self._tail = masked[len(self._tail) :], masked[-5:]
        return self._decoder.decode(data, final)


def get_key_name(character: str) -> str:
    """Return Textual's name for the key that types `character`."""
    return _character_to_key(character)


def list_key_names() -> set[str]:
    """Return Textual's names for the function keys and the ASCII punctuation keys."""
    names = {key.value.rpartition("+")[2] for key in Keys} | set(FUNCTIONAL_KEYS.values())
    names |= {get_key_name(chr(code)) for code in range(32, 127)}
    return {name for name in names if len(name) > 1 and name.isidentifier()}


def patch_input() -> None:
    """Install InputDecoder, and map keypad keys to their equivalents on the main keyboard."""
    vars(linux_driver)["getincrementaldecoder"] = lambda encoding: InputDecoder
    for code, name in FUNCTIONAL_KEYS.items():
        if name in KEYPAD_CHARACTERS:
            FUNCTIONAL_KEYS[code] = get_key_name(KEYPAD_CHARACTERS[name])
