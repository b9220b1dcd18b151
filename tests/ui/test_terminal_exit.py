"""The real program quits, is suspended or loses its line, and its run is saved."""

import shlex
import signal
import termios
import time

import psutil

from tdtui import Run, load_level
from tdtui.storage import run_store
from tdtui.storage.run_format import load_run
from tests.helpers import get_run_state, read_csv
from tests.terminal import TDTUI, Terminal, build_command

# Each save outlasts the shutdown timeout, as on an overloaded server.
SLOW_SAVES = """
import signal, time
from tdtui.storage.run_store import RunSlot
from tdtui.ui import signals
signals.SHUTDOWN_TIMEOUT_SECONDS[signal.SIGHUP] = 0.5
original_save = RunSlot.save
RunSlot.save = lambda *args: (time.sleep(0.8), original_save(*args))
"""


def list_saved_steps():
    return [run_store.read_listing(path).steps for path in run_store.list_saved_paths()]


def test_run_resumes_at_same_step_after_any_exit():
    """Each process continues the run of the one before."""
    step = 0
    for ending in ("SIGKILL", "quit", "hang-up", "slow hang-up", "SIGHUP", "SIGTERM"):
        command = build_command(SLOW_SAVES) if ending == "slow hang-up" else TDTUI
        arguments = ["--trace", f"{ending}.csv"] if step else ["cliff"]
        with Terminal(*command, *arguments) as terminal:
            terminal.expect(f"step {step} ")
            if step:
                terminal.send("u")
                terminal.expect(f"step {(step := step - 1)} ")
            terminal.send(" " * 7)
            terminal.expect(f"step {(step := step + 7)} ")
            if ending == "SIGKILL":
                terminal.wait_until(lambda: list_saved_steps() == [7])
            end_process(terminal, ending)
        assert list_saved_steps() == [step], ending
        if ending not in ("SIGKILL", "slow hang-up"):
            assert len(read_csv(f"{ending}.csv")) == step


def end_process(terminal, ending):
    if ending.endswith("hang-up"):
        terminal.hang_up()
        terminal.process.wait(20)
        return
    if ending == "quit":
        terminal.send("q")
    else:
        terminal.process.send_signal(signal.Signals[ending])
    assert terminal.wait_for_exit() is not None
    if ending in ("quit", "SIGTERM"):
        assert termios.tcgetattr(terminal.slave_fd)[3] & termios.ECHO
        assert terminal.output.rfind(b"\x1b[?1049l") > terminal.output.rfind(b"\x1b[?1049h")


def test_hangup_with_stalled_output_saves_complete_run():
    with Terminal(*TDTUI, "lake", size=(200, 60)) as terminal:
        terminal.expect("step 0")
        terminal.send("+" * 9 + "p")
        terminal.expect("playing")
        time.sleep(3)  # reading nothing, so that its output backs up
        terminal.hang_up()
        terminal.process.wait(20)
    saved, _ = load_run(run_store.list_saved_paths()[0])
    expected = Run(load_level("lake"))
    expected.train(steps=saved.steps)
    assert saved.steps > 0
    assert get_run_state(saved) == get_run_state(expected)


def test_ctrl_z_saves_and_suspends_the_job_and_fg_resumes_it():
    with Terminal("bash", "--norc", "-i", PS1="prompt> ") as terminal:
        terminal.expect("prompt>")
        # The subshell stands for a launcher such as uvx, which must stop too.
        terminal.send(f"({shlex.join(TDTUI)} cliff; true)\n")
        terminal.expect("step 0")
        game = psutil.Process(terminal.process.pid).children(recursive=True)[-1]
        try:
            terminal.send("   \x1a")
            terminal.expect("Stopped", 10)
            terminal.wait_until(lambda: game.status() == psutil.STATUS_STOPPED)
            assert list_saved_steps() == [3]
            assert terminal.output.rfind(b"\x1b[?1049l") > terminal.output.rfind(b"\x1b[?1049h")
            terminal.send("bg; wait; clear; echo resumable $((6 * 7))\n")
            terminal.expect("resumable 42", 10)
            terminal.send("fg\n")
            terminal.expect("step 3", 10)
            terminal.send(" ")
            terminal.expect("step 4", 10)
            terminal.send("\x1a")
            terminal.wait_until(lambda: game.status() == psutil.STATUS_STOPPED)
            terminal.send("kill %1\n")
            terminal.wait_until(lambda: not is_alive(game), 10)
        finally:
            if is_alive(game):
                game.kill()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


SIGNAL_IN_FIFTH_STEP = """
import itertools, signal, sys
step_counter = itertools.count(1)
def signal_after_update(frame, event, _):
    code = frame.f_code
    if event == "return" and code.co_name.endswith("step") and "q_learning" in code.co_filename:
        if next(step_counter) == 5:
            signal.raise_signal(signal.SIGTERM)
from textual.app import App
original_run = App.run
def run_with_profiler(*args, **kwargs):
    sys.setprofile(signal_after_update)
    return original_run(*args, **kwargs)
App.run = run_with_profiler
"""


def test_a_signal_in_mid_step_saves_a_complete_step():
    """The signal arrives after the table is updated and before the step is counted."""
    command = build_command(SIGNAL_IN_FIFTH_STEP)
    with Terminal(*command, "cliff", "--algo", "q-learning") as terminal:
        terminal.expect("step 0")
        terminal.send(" " * 5)
        assert terminal.wait_for_exit() == 128 + signal.SIGTERM
    saved, _ = load_run(run_store.list_saved_paths()[0])
    expected = Run(load_level("cliff"), algo="q-learning")
    expected.train(steps=5)
    assert saved.steps == 5
    assert get_run_state(saved) == get_run_state(expected)
