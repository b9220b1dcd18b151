"""Runs a tdtui command line under Textual's pilot. Access to internals is confined to this file."""

import asyncio
import inspect
import re
import shlex
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache
from unittest.mock import patch

from rich.cells import cell_len
from rich.style import Style

from tdtui.cli import play
from tdtui.cli.main import tdtui
from tdtui.storage.run_format import RunMetadata, capture_run
from tdtui.ui import launch
from tdtui.ui.base_app import FLOW_GROUP
from tdtui.ui.dialogs.jump import JumpDialog
from tdtui.ui.panes import Pane
from tdtui.ui.session import Session, TableMode
from tdtui.ui.widgets.canvas_widget import CanvasWidget

TIMEOUT = 90  # seconds; includes compiling an algorithm on a loaded machine
POLL_INTERVAL = 0.002
TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT = "╭┌┏╔+", "╮┐┓╗+", "╰└┗╚+"


@dataclass(frozen=True)
class Cell:
    """Colors are "#rrggbb", or None for the default. A wide character's second cell has ""."""

    character: str
    foreground: str | None
    background: str | None
    bold: bool
    underline: bool
    reverse: bool


class CellGrid(list):
    """Rows of cells, indexed as `grid[y][x]`."""

    @property
    def text(self):
        return "\n".join("".join(cell.character for cell in row) for row in self)

    def find_text(self, text):
        """The (x, y) of the first occurrence of `text`."""
        for y, row in enumerate(self):
            columns = [x for x, cell in enumerate(row) for _ in cell.character]
            if (index := "".join(cell.character for cell in row).find(text)) >= 0:
                return columns[index], y
        raise AssertionError(f"{text!r} is not on the screen:\n{self.text}")


def format_color(color, *, foreground):
    if color is None or color.is_default:
        return None
    return color.get_truecolor(foreground=foreground).hex


@lru_cache(maxsize=1 << 16)
def convert_character(character, style):
    attributes = (
        format_color(style.color, foreground=True),
        format_color(style.bgcolor, foreground=False),
        bool(style.bold),
        bool(style.underline),
        bool(style.reverse),
    )
    return Cell(character, *attributes), *[Cell("", *attributes)] * (cell_len(character) - 1)


def convert_strip(strip):
    cells = []
    for text, style, _ in strip:
        for character in text:
            cells += convert_character(character, style or Style.null())
    return cells


class AppDriver:
    """Sends input to the application and reads its screen."""

    def __init__(self, pilot):
        self._pilot, self._app = pilot, pilot.app

    @property
    def session(self):
        return self._app.session

    @property
    def run(self):
        return self.session.run

    @property
    def is_dark(self):
        return self._app.canvas_theme.is_dark

    @property
    def has_dialog(self):
        return len(self._app.screen_stack) > 1

    @property
    def has_progress_dialog(self):
        """Also true between two dialogs of a flow."""
        return isinstance(self._app.screen, JumpDialog) or not self._app.is_ready_for_input

    @property
    def exit_message(self):
        return self._app.exit_message

    @property
    def size(self):
        return tuple(self._app.size)

    @property
    def is_running(self):
        return not self._app._exit

    async def press(self, keys, *, wait=True):
        """`space*3` repeats a key, `'text` types, and `@alpha` tabs to a control.

        `wait` lets each fast-forward finish.
        """
        for word in keys.split():
            if word.startswith("@") and word[1:]:
                controls = self.session.list_controls()
                distance = controls.index(word[1:]) - controls.index(self.session.selected_setting)
                names = ["tab"] * (distance % len(controls))
            elif word.startswith("'") and word[1:]:
                names = word[1:]
            else:
                name, _, count = word.rpartition("*")
                names = [name] * int(count) if name and count.isdigit() else [word]
            for name in names:
                await self._app._press_keys([name])
                await self._process_messages()
                if wait:
                    await self.wait_until(lambda: self.session.playback.goal is None)
                    if self.session.challenge:  # it is judged when a frame is painted
                        await self.paint_pending_frames()

    async def click(self, text, x_offset=0):
        """Click the first occurrence of `text`, or `x_offset` cells to its right."""
        x, y = (await self.read_cells()).find_text(text)
        await self.click_at(x + x_offset, y)

    async def click_at(self, x, y):
        await self._pilot.click(offset=(x, y))
        await self._process_messages()

    async def resize(self, width, height):
        await self._pilot.resize_terminal(width, height)
        await self.wait_until(lambda: self._app._resize_event is None)
        await self._process_messages()

    async def wait_until(self, condition, timeout=TIMEOUT):
        """Poll `condition`, a function or coroutine function, until it is true."""
        try:
            async with asyncio.timeout(timeout):
                while not (await value if inspect.isawaitable(value := condition()) else value):
                    self._raise_if_crashed()
                    await asyncio.sleep(POLL_INTERVAL)
        except TimeoutError:
            raise AssertionError(
                f"timeout after {timeout} s:\n{self._capture_screen().text}"
            ) from None

    async def wait_for_text(self, text, timeout=TIMEOUT):
        """Returns the text of the screen once it contains `text`."""

        async def is_shown():
            return text in await self.read_text()

        await self.wait_until(is_shown, timeout)
        return self._capture_screen().text

    async def read_cells(self):
        """The screen, after the workers have finished and pending frames are painted."""
        await self.paint_pending_frames()
        while self._has_busy_worker() or self._has_pending_frame():  # a result can start a worker
            await self.wait_until(lambda: not self._has_busy_worker())
            await self.paint_pending_frames()
        return self._capture_screen()

    async def read_compared_curves(self):
        """The mean return by episode of each entry on the compare screen."""
        await self.read_cells()
        return [result.compute_mean("return") for result in self._app.screen.model.results]

    async def read_text(self):
        return (await self.read_cells()).text

    async def read_pane(self, title):
        """The cells inside the border whose title starts with `title`; `.text` is their text."""
        cells = await self.read_cells()
        for top, row in enumerate(cells):
            line = "".join(cell.character or " " for cell in row)
            for left in (x for x, character in enumerate(line) if character in TOP_LEFT):
                if not line[left + 1 :].lstrip("─━═- ").startswith(title):
                    continue
                corner_index = TOP_LEFT.index(line[left])
                right = line.index(TOP_RIGHT[corner_index], left + 1)
                bottom = next(
                    y
                    for y in range(top + 1, len(cells))
                    if cells[y][left].character == BOTTOM_LEFT[corner_index]
                )
                return CellGrid(row[left + 1 : right] for row in cells[top + 1 : bottom])
        raise AssertionError(f"no pane title starts with {title!r}:\n{cells.text}")

    async def read_heatmap(self):
        """The states' cells of the first table: no labels, no side panel, no terminal cells."""
        cells = await self.read_cells()
        widget = self._app.screen.dashboard._widgets[Pane.TABLE, 0]
        blank, (left, top) = Cell(" ", None, None, False, False, False), widget.region.offset
        grid = CellGrid([blank] * widget.size.width for _ in range(widget.size.height))
        for box, action in widget._canvas.click_regions:
            match = re.fullmatch(r"inspect_state\((\d+)\)", action)
            if match and self.run.level.actions_per_state[int(match[1])]:
                for y in range(box.y, min(box.y + box.height, len(grid) - 1)):
                    for x in range(box.x, min(box.x + box.width, len(grid[0]) - 1)):
                        grid[y][x] = cells[top + y][left + x]
        return grid

    async def open_run(self, run, view_index=0):
        (session := Session(run)).table_mode = TableMode(view_index)
        self._app.open_session(session)
        await self._process_messages()

    def list_click_actions(self):
        canvases = [
            widget._canvas for widget in self._app.screen.query(CanvasWidget) if widget.display
        ]
        return [action for canvas in canvases if canvas for _, action in canvas.click_regions]

    def save_run(self):
        """Save as quitting does, and return the path of the file."""
        self.session.playback.stop()
        self._app.autosaver.close()
        return self._app.autosaver.path

    def _has_busy_worker(self):
        """A flow lasts as long as its dialog, so it does not count."""
        return any(each.group != FLOW_GROUP and not each.is_finished for each in self._app.workers)

    def _has_pending_frame(self):
        """A worker that has just finished asks for one. Playback always has one."""
        screen = self._app.screen_stack[0]
        is_pending = screen.pacer._due_time is not None or screen.message_queue_size > 0
        return is_pending and self.is_running and not self.session.playback.is_active

    def _raise_if_crashed(self):
        if self._app._exception:
            raise self._app._exception

    def _capture_screen(self):
        return CellGrid(map(convert_strip, self._app.screen._compositor.render_strips()))

    async def _process_messages(self):
        """Drain every message queue, doing layout at once instead of on the frame timer."""
        idle_count = 0
        while idle_count < 2 and self.is_running:
            await self._wait_for_screen()
            if not self.is_running:
                break
            screen = self._app.screen
            nodes = [self._app, *screen.walk_children(with_self=True)]
            busy = screen._layout_required or any(node.message_queue_size for node in nodes)
            screen._on_timer_update()
            busy = (
                busy and not self.session.playback.is_active
            ) or not self._app.is_ready_for_input
            idle_count = 0 if busy else idle_count + 1
        self._raise_if_crashed()

    async def _wait_for_screen(self):
        """The pilot alone would wait for its whole timeout on a widget that is being removed."""
        screen = self._app.screen
        task = asyncio.create_task(self._pilot._wait_for_screen())
        while not task.done() and self._app.screen is screen and not self._app._exception:
            await asyncio.wait([task], timeout=POLL_INTERVAL)
        task.cancel()
        self._raise_if_crashed()

    async def paint_pending_frames(self):
        await self._process_messages()
        if self.is_running:
            self._app.screen_stack[0].pacer.flush_frame()
        await self._process_messages()
        for screen in self._app.screen_stack[:-1]:  # a dialog shows the screens below it
            await self._drain_background_screen(screen)

    async def _drain_background_screen(self, screen):
        nodes = screen.walk_children(with_self=True)
        for _ in range(2):  # layout, and then paint
            await self.wait_until(lambda: not any(node.message_queue_size for node in nodes))
            await asyncio.sleep(0)
            screen._on_timer_update()
        await self._process_messages()


def build_app(command_line):
    """Run the command up to the point where it would take over the terminal."""
    apps = []

    with (
        patch.multiple(play, require_terminal=lambda: None, is_utf8=lambda: True),
        patch.object(launch, "run_app", lambda app, mouse: apps.append(app)),
    ):
        tdtui.main(shlex.split(command_line), prog_name="tdtui", standalone_mode=False)
    return apps[0]


async def yield_to_event_loop(*_):
    await asyncio.sleep(0)


@asynccontextmanager
async def open_app(command_line="", size=(80, 24), *, effect_frame_count=0):
    """`command_line` is what follows `tdtui`. The run is saved on exit, as it is by the command."""
    app = build_app(command_line)
    # The pilot sleeps until the CPU is idle; AppDriver drains the message queues instead.
    with (
        patch("textual.app.wait_for_idle", yield_to_event_loop),
        patch("tdtui.ui.effects.FRAME_COUNT", effect_frame_count),  # 0 keeps screens deterministic
        patch("textual.pilot.wait_for_idle", yield_to_event_loop),
    ):
        async with app.run_test(size=size) as pilot:
            driver = AppDriver(pilot)
            await driver.wait_until(lambda: app.screen_stack[0].has_started)
            await driver._process_messages()
            yield driver
    app.autosaver.close()


def serialize_run(run):
    return capture_run(run, RunMetadata()).to_json()
