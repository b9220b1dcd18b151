"""The child process: run the script as `__main__`, and write the recording when it stops."""

import importlib
import json
import os
import re
import runpy
import shutil
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

import gymnasium

from tdtui.study.recorder.hooks import EnvironmentHooks
from tdtui.study.recorder.recorder import Recorder
from tdtui.study.recorder.result_file import write_result

PROGRESS_INTERVAL = 0.2  # seconds
RETRY_INTERVAL = 0.001  # seconds
PACKAGE_DIRECTORY = str(Path(__file__).parent)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _format_traceback(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    pending = [summary]
    for each in pending:
        hidden = PACKAGE_DIRECTORY, "<frozen runpy>", runpy.__file__
        each.stack[:] = [frame for frame in each.stack if not frame.filename.startswith(hidden)]
        pending += filter(None, (each.__cause__, each.__context__))
    return "".join(summary.format())


class ScriptProcess:
    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request
        self._recorder = Recorder(
            *(request[key] for key in ("table_name", "max_transitions", "max_writes"))
        )
        self._directory = Path(request["output_directory"])
        self._process_id = os.getpid()

    def run_script(self) -> NoReturn:
        path = Path(self._request["path"])
        for number in STOP_SIGNALS:
            signal.signal(number, self._handle_signal)
        threading.Thread(target=self._report_progress, daemon=True).start()
        hooks = EnvironmentHooks(self._recorder, self._stop_at_limit)
        hooks.patch_class_statement()
        hooks.patch_module(gymnasium)
        if re.search(rb"(?m)^\s*import gym\b", path.read_bytes()):
            with suppress(ImportError):  # the script's own import reports it
                hooks.patch_module(importlib.import_module("gym"))
        sys.argv = [str(path), *self._request["arguments"]]
        sys.path.insert(0, str(path.resolve().parent))
        try:
            runpy.run_path(str(path), run_name="__main__")
        except SystemExit as error:
            self._finish_recording(traceback=f"SystemExit: {error.code}\n" if error.code else "")
        except BaseException as error:
            self._finish_recording(traceback=_format_traceback(error))
        self._finish_recording()

    def _report_progress(self) -> None:
        """Send the transition count until the parent is gone, and then end the process group."""
        connection = socket.socket(fileno=self._request["descriptor"])
        connection.set_inheritable(False)
        timer = threading.Event()
        try:
            while not timer.wait(PROGRESS_INTERVAL):
                connection.sendall(b"%d\n" % self._recorder.row_count)
        except OSError:
            shutil.rmtree(self._directory, ignore_errors=True)
            os.killpg(self._process_id, signal.SIGKILL)

    def _stop_at_limit(self) -> None:
        recorder = self._recorder
        limit = f"{recorder.max_writes:,} table writes"
        if recorder.row_count >= recorder.max_rows:
            limit = f"{recorder.max_rows:,} transitions"
        self._finish_recording(stop_reason=f"reached the limit of {limit}")

    def _handle_signal(self, number: int, frame: FrameType | None) -> None:
        # The recorder's data may be inconsistent inside its own functions, so retry shortly.
        while frame and frame.f_code.co_name != "run_script":
            filename = frame.f_code.co_filename
            if filename.startswith(PACKAGE_DIRECTORY) and not filename.endswith("hooks.py"):
                threading.Timer(RETRY_INTERVAL, os.kill, (os.getpid(), number)).start()
                return
            frame = frame.f_back
        self._finish_recording(stop_reason="interrupted")

    def _finish_recording(self, traceback: str = "", stop_reason: str = "") -> NoReturn:
        """Exit without an exception, which the script could catch."""
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        if os.getpid() == self._process_id:  # not a fork of the script
            self._recorder.end_episode()
            table_name = self._request["table_name"]
            write_result(self._directory, self._recorder, table_name, traceback, stop_reason)
        if stop_reason:
            os._exit(0)
        sys.exit(0)  # flushes the script's files and runs its atexit functions


if __name__ == "__main__":
    ScriptProcess(json.loads(sys.argv[1])).run_script()
