"""What the real program sends to its terminal, and how much."""

import statistics
import time

import pytest

from tdtui.storage import run_store
from tests.terminal import TDTUI, Terminal, build_command


@pytest.mark.parametrize("env", [{}, {"TERM": "xterm"}, {"NO_COLOR": "1"}])
def test_partial_updates_equal_full_repaint_and_respect_no_color_and_no_mouse(env):
    def read_cells(terminal):
        terminal.expect("step 60")
        terminal.expect("off by up to")
        terminal.read_until_idle()
        terminal.get_text()
        return [[terminal.screen.buffer[y][x] for x in range(80)] for y in range(24)]

    with Terminal(*TDTUI, "four-by-three", "--no-mouse", **env) as terminal:
        for step in range(0, 60, 20):
            terminal.expect(f"step {step}")
            terminal.send(" " * 20)
        patched = read_cells(terminal)
        terminal.send("?")
        terminal.expect("Help")
        terminal.send("q")
        assert read_cells(terminal) == patched
        assert b"?1000h" not in terminal.output
        if "NO_COLOR" in env:
            terminal.expect(".:+*#")
            assert not any(code in terminal.output for code in (b"38;5", b"48;5", b"38;2"))


def test_step_byte_budget_and_ctrl_z_without_job_control_and_buffered_keys():
    with Terminal(*TDTUI, "cliff") as terminal:
        terminal.expect("step 0")
        assert_step_byte_budget(terminal)

        terminal.send("\x1a")  # no shell could resume the job, so it must not stop
        terminal.wait_until(lambda: terminal.output.count(b"\x1b[?1049h") == 2, 10)
        terminal.send(" ")
        terminal.expect("step 12", 10)

        terminal.send(" " * 9 + "t\r4\r")  # keys reach the dialog that is opening
        terminal.expect("step 4", 20)
        terminal.send(":undo\r:zzz\r\x1b[A\x7f\x7f\x7fundo\r")
        terminal.expect("step 2 ", 20)
        terminal.send("Nquiz run\r")  # on the play screen, q would quit
        terminal.wait_until(
            lambda: (
                [run_store.read_listing(path).name for path in run_store.list_saved_paths()]
                == ["quiz run"]
            ),
            20,
        )


def assert_step_byte_budget(terminal):
    terminal.read_until_idle()
    byte_counts = []
    for step in range(1, 12):
        start = len(terminal.output)
        terminal.send(" ")
        terminal.expect(f"step {step}")
        terminal.read_until_idle(0.1)
        byte_counts.append(len(terminal.output) - start)
    assert statistics.median(byte_counts) < 1600


CLOCK_SLOWDOWN = 10
SLOW_CLOCKS = f"""
import time
for name in ("monotonic", "perf_counter"):
    setattr(time, name, lambda clock=getattr(time, name): clock() / {CLOCK_SLOWDOWN})
from tdtui.ui import playback
playback.COMPILE_THRESHOLD_SECONDS = float("inf")
"""


def test_top_speed_stays_within_its_bandwidth_budget():
    """The program's clocks are slowed, so that pacing limits the output and the CPU does not.

    The budget is an upper bound, so a slow machine cannot exceed it.
    """
    arguments = ("cliff", "--behavior", "random", "--alpha", "1", "--gamma", "0.9")
    env = {"COLORTERM": "truecolor"}
    with Terminal(*build_command(SLOW_CLOCKS), *arguments, size=(140, 40), **env) as terminal:
        terminal.expect("step 0")
        terminal.send("+" * 9 + "p")
        terminal.expect("playing")
        start_time, start = time.perf_counter(), len(terminal.output)
        terminal.wait_until(lambda: time.perf_counter() > start_time + 5)
        elapsed = (time.perf_counter() - start_time) / CLOCK_SLOWDOWN
    assert 0 < len(terminal.output) - start < 60_000 * elapsed + 20_000  # plus a frame in flight
