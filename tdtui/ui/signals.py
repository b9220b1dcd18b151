"""Shutdown on a hang-up or SIGTERM, and suspension on ctrl+z.

Textual runs no cleanup on a signal, and its event loop may be blocked by stalled output. So a
plain handler saves and exits without the event loop.
"""

import os
import select
import signal
import termios
import threading
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

from tdtui.engine.critical_section import is_in_critical_section
from tdtui.ui.autosave import Autosaver

SHUTDOWN_TIMEOUT_SECONDS = {signal.SIGHUP: 1.7, signal.SIGTERM: 20.0}
WRITE_TIMEOUT_SECONDS = 20.0  # added while the run is being written, as on an overloaded server
RESET_TIMEOUT_SECONDS = 0.2  # a write to a stalled terminal can block indefinitely
RETRY_SECONDS = 0.003
# Disables the mouse, paste, focus and keyboard modes; restores style, wrap, screen and cursor.
TERMINAL_RESET = (
    b"\x1b[?2026l\x1b[?1000l\x1b[?1003l\x1b[?1015l\x1b[?1006l\x1b[?1016l\x1b[?2004l\x1b[?1004l"
    b"\x1b[?2048l\x1b[<u\x1b[0m\x1b[?7h\x1b[?1049l\x1b[?25h"
)

_suspended = threading.Event()  # set while the shell owns the terminal


def suspend_process_group() -> None:
    """Stop as on a terminal's ctrl+z, and return once the job is in the foreground again."""
    # Textual's handler sends SIGSTOP, which would hang where no shell can resume the job, as under
    # `ssh -t host tdtui`. The default action discards SIGTSTP there.
    handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    _suspended.set()
    try:
        os.killpg(0, signal.SIGTSTP)  # includes a launcher such as uvx, which the shell waits on
        with suppress(termios.error):
            termios.tcdrain(0)  # after `bg`, SIGTTOU stops the job here until `fg`
    finally:
        _suspended.clear()
        signal.signal(signal.SIGTSTP, handler)


def install_shutdown_handlers(autosaver: Autosaver) -> None:
    """On a hang-up or SIGTERM, close `autosaver`, restore the terminal and exit."""
    terminal_modes, shutdown_lock = termios.tcgetattr(0), threading.Lock()

    def exit_process(signal_number: int) -> None:
        status = 128 + signal_number
        if not _suspended.is_set():  # otherwise the terminal is already restored
            with suppress(OSError, termios.error):
                terminal = os.dup(2)
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # no frame may follow the reset
                termios.tcsetattr(0, termios.TCSANOW, terminal_modes)
                _start_timer(RESET_TIMEOUT_SECONDS, os._exit, status)
                os.write(terminal, TERMINAL_RESET)
        os._exit(status)

    def exit_after_write(signal_number: int) -> None:
        autosaver.wait_for_write(WRITE_TIMEOUT_SECONDS)
        exit_process(signal_number)

    def handle_signal(signal_number: int, frame: FrameType | None) -> None:
        timeout = SHUTDOWN_TIMEOUT_SECONDS[signal.Signals(signal_number)]
        _start_timer(timeout, exit_after_write, signal_number)
        if is_in_critical_section():  # an incomplete step must not be saved
            _start_timer(RETRY_SECONDS, _send_signal_to_main_thread, signal_number)
        elif shutdown_lock.acquire(blocking=False):
            try:
                autosaver.close()
            finally:
                exit_process(signal_number)

    for signal_number in SHUTDOWN_TIMEOUT_SECONDS:
        signal.signal(signal_number, handle_signal)
    threading.Thread(target=_wait_for_hangup, daemon=True).start()


def _wait_for_hangup() -> None:
    """Detect a hang-up on the terminal itself, since a shell may not forward SIGHUP."""
    poller = select.poll()
    poller.register(0, select.POLLHUP)
    if poller.poll()[0][1] & select.POLLHUP:
        _send_signal_to_main_thread(signal.SIGHUP)


def _start_timer(delay: float, callback: Callable[[int], object], argument: int) -> None:
    timer = threading.Timer(delay, callback, [argument])
    timer.daemon = True
    timer.start()


def _send_signal_to_main_thread(signal_number: int) -> None:
    signal.pthread_kill(threading.main_thread().ident or 0, signal_number)
