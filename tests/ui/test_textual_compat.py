"""The private parts of Textual on which tdtui.ui.textual_compat depends."""

import inspect
import io
import re

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.drivers import linux_driver
from textual.strip import Strip

from tdtui.ui.textual_compat import KEYPAD_CHARACTERS, SpanUpdate, get_key_name, list_key_names
from tests.driver import open_app


def test_display_hook_has_overridden_signature():
    assert list(inspect.signature(App._display).parameters) == ["self", "screen", "renderable"]


async def test_dialog_is_painted_once_over_screen_below(monkeypatch):
    screens = []
    async with open_app("cliff") as app:
        before = (await app.read_text()).splitlines()
        monkeypatch.setattr(
            App, "_display", lambda _, screen, update: update and screens.append(screen)
        )
        await app.press("t")
        after = (await app.read_text()).splitlines()
        assert [type(screen).__name__ for screen in screens] == ["ChoiceDialog"]
        assert after[:5] + after[-5:] == before[:5] + before[-5:]


async def test_change_below_a_dialog_sends_only_its_lines(monkeypatch):
    updates = []
    async with open_app("cliff") as app:
        await app.press("t")
        await app.read_text()
        monkeypatch.setattr(App, "_display", lambda _, screen, update: updates.append(update))
        app.session.show_message("A message")
        app._app.session_changed.publish(app.session)
        assert "A message" in (await app.read_text()).splitlines()[23]
    assert {y for update in filter(None, updates) for y, _, _ in update.spans} == {23}


def test_span_update_sends_only_changed_span():
    strip = Strip([Segment("abcdefgh", Style(color="color(1)", bgcolor="color(2)"))])
    update = SpanUpdate([{0: strip}], [(0, 3, 5)], [[8]])
    output = update.render_segments(Console(file=io.StringIO(), color_system="256"))
    assert output.startswith("\x1b[1;4H")
    assert re.sub(r"\x1b\[[\d;]*[Hm]", "", output) == "de"


def test_driver_creates_decoder_through_patched_name():
    source = inspect.getsource(linux_driver.LinuxDriver.run_input_thread)
    assert 'getincrementaldecoder("utf-8")().decode' in source


def test_key_names_include_keypad_and_punctuation():
    assert get_key_name("?") == "question_mark"
    assert {*KEYPAD_CHARACTERS, "comma", "pageup", "f5"} <= list_key_names()
