"""Runs the application on the terminal until the process exits."""

import asyncio
import os
from pathlib import Path

from tdtui.engine.run import Run
from tdtui.errors import sanitize_text
from tdtui.storage.run_format import RunMetadata
from tdtui.ui.app import TdApp
from tdtui.ui.autosave import Autosaver
from tdtui.ui.preferences import Preferences
from tdtui.ui.session import Session
from tdtui.ui.signals import install_shutdown_handlers
from tdtui.ui.textual_compat import patch_input
lazy from tdtui.study.practice.quiz import Quiz
lazy from tdtui.ui.practice_app import PracticeApp


def launch_app(
    run: Run,
    metadata: RunMetadata | None = None,
    *,
    message: str = "",
    is_error: bool = False,
    origin: Path | None = None,
    trace: Path | None = None,
    ascii_only: bool = False,
    mouse: bool | None = None,
) -> None:
    """Show `run`, which was loaded from `origin`. `mouse=None` uses the preference."""
    preferences = Preferences.load()
    session = Session(run, metadata)
    if message:
        session.show_message(message, "error" if is_error else "text")
    app = TdApp(Autosaver(session, origin, trace), preferences, ascii_only)
    run_app(app, mouse=preferences.mouse if mouse is None else mouse)


def launch_practice(quiz: Quiz, *, ascii_only: bool = False) -> None:
    preferences = Preferences.load()
    run_app(PracticeApp(quiz, preferences, ascii_only), mouse=preferences.mouse)


def run_app(app: TdApp, *, mouse: bool) -> None:
    patch_input()
    install_shutdown_handlers(app.autosaver)
    try:
        # With a loop of its own, Textual would wait for the thread workers before it returns.
        app.run(mouse=mouse, loop=asyncio.new_event_loop())
    finally:
        app.autosaver.close()
    for message in (app.exit_message, app.autosaver.error):
        if message:
            print(app.canvas_theme.convert_text(sanitize_text(message)), flush=True)
    # A normal exit would wait for a solver or compiler thread, or crash while one is running.
    os._exit(app.return_code or 0)
