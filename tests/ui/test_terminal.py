"""The real program adapts to its terminal, and reports failures there."""

import json
import os
import re
import subprocess
import sys

import pytest
from rich.console import Console

from tdtui import Run, load_level
from tdtui.cli.terminal import normalize_environment
from tdtui.storage import run_store
from tdtui.storage.run_format import load_run
from tests.helpers import get_run_state
from tests.student_agents import write_student_log
from tests.terminal import TDTUI, Terminal, build_command


@pytest.mark.parametrize(
    ("locale", "expected"), [({"LC_ALL": "C"}, b"False"), ({"LANG": "C.UTF-8"}, b"True")]
)
def test_utf8_is_detected_from_locale(locale, expected):
    source = "from tdtui.cli.terminal import is_utf8; print(is_utf8())"
    with Terminal(sys.executable, "-c", source, **locale) as terminal:
        terminal.wait_for_exit()
        assert terminal.output.strip() == expected


def test_ascii_on_every_screen_and_a_latin_1_key():
    with Terminal(*TDTUI, "windy", LANG="C") as terminal:
        terminal.expect("step 0")
        terminal.send(b"\xe9  ")
        terminal.expect("step 2")
        screens = {
            "?": "Help",
            "o": "Levels",
            "m": "Campaign",
            "d": "Editor",
            ":": "Search",
            "c": "Compare",
        }
        for key, text in screens.items():
            terminal.send(key)
            terminal.expect(text)
            terminal.send("\x1b")
            while text in terminal.get_text():
                terminal.read(0.05)
        assert terminal.output.isascii()


def test_a_dumb_terminal_is_pointed_to_the_commands():
    with Terminal(*TDTUI, TERM="dumb") as terminal:
        assert terminal.wait_for_exit() == 2
        assert b"tdtui train" in terminal.output


def test_damaged_run_is_reported_and_stale_environment_variables_are_ignored():
    run_store.get_runs_directory().mkdir(parents=True)
    (path := run_store.get_runs_directory() / "bad.json").write_text("{")
    env = {"COLUMNS": "132", "LINES": "50", "NO_COLOR": "", "TERM": "alacritty"}
    with Terminal(*TDTUI, **env) as terminal:
        terminal.expect("damaged")
        terminal.read_until_idle()
        assert max(map(int, re.findall(rb"\x1b\[(\d+);\d+H", terminal.output))) <= 24
        assert "step 0" in terminal.get_text().splitlines()[0]
        assert b"48;2;" in terminal.output
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
    assert path.read_text() == "{"


def test_check_opens_the_faulty_step():
    write_student_log("log.csv", bug="used-max")
    flags = ("--alpha", "0.5", "--gamma", "0.9", "--initial-q", "1", "--level", "FrozenLake-v1")
    with Terminal(*TDTUI, "check", "log.csv", "--show", *flags) as terminal:
        terminal.expect("That is the max")
        terminal.expect("Q(s',a')")


def test_x10_mouse_reports_are_ignored_and_keypad_keys_work(home):
    # Columns and rows past 95 are bytes over 127. Some pairs of them are valid UTF-8.
    coordinates = [(130, 40), (40, 130), (130, 130), (200, 150), (230, 150), (40, 230), (0, 97)]
    reports = [b"\x1b[MC" + bytes(pair) for pair in coordinates]
    with Terminal(*TDTUI, "cliff") as terminal:
        terminal.expect("step 0")
        terminal.send(b"".join(report * 3 + b" " for report in reports))
        terminal.expect("step 7", 10)
        for keys, speed in [("\x1b[57413;;43u", "10/s"), ("\x1b[57412;129u" * 2, "2/s")]:
            terminal.send(keys)
            terminal.expect(speed, 10)
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
    expected = Run(load_level("cliff"))
    expected.train(steps=7)
    assert get_run_state(load_run(run_store.list_saved_paths()[0])[0]) == get_run_state(expected)
    assert not list(home.rglob("config.toml"))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        *((term, "truecolor") for term in ("xterm-ghostty", "xterm-direct", "foot-extra")),
        *((term, "truecolor") for term in ("alacritty", "xterm-kitty", "wezterm", "tmux-direct")),
        *((term, "256") for term in ("screen-256color-bce", "tmux-256color")),
        *((term, "standard") for term in ("xterm", "linux", "screen")),
    ],
)
def test_color_depth_is_detected_from_term(term, expected, monkeypatch):
    monkeypatch.setattr(os, "environ", {"TERM": term})
    normalize_environment()
    assert Console(force_terminal=True, _environ=os.environ).color_system == expected


def test_without_termios_the_screen_names_wsl_and_headless_commands_work():
    command = build_command("import sys; sys.modules.update(termios=None, fcntl=None)")
    with Terminal(*command, "cliff") as terminal:
        assert terminal.wait_for_exit() == 2
        assert terminal.output.count(b"\n") == 1
        assert b"use WSL" in terminal.output
    output = subprocess.check_output([*command, "solve", "cliff", "--json"])
    assert json.loads(output)["start_value"] == -13


@pytest.mark.parametrize("key", ["F", "c"])
def test_a_compile_failure_is_reported_on_screen(key):
    with Terminal(*TDTUI, "cliff", NUMBA_DISABLE_JIT="1") as terminal:
        terminal.expect("step 0")
        terminal.send(key)
        terminal.expect("Numba has failed", 30)
        terminal.wait_until(lambda: "compiling" not in terminal.get_text(), 10)
