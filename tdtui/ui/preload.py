"""Loads the dialogs after the first screen is up, so that no key waits for an import."""

import asyncio
from collections.abc import Iterator
from importlib import import_module

from textual.message_pump import MessagePump

lazy from tdtui.ui.flows.campaign import preload_campaign

START_DELAY_SECONDS = 0.3
STEP_DELAY_SECONDS = 0.01  # between steps, for keys to be handled
MODULES = (
    "flows.help", "dialogs.choice", "dialogs.text_input", "dialogs.message", "flows.level_preview",
    "flows.campaign", "flows.sessions", "flows.timeline", "flows.study", "flows.settings",
    "flows.tools", "tool_screens.editor",
)  # fmt: skip


def _iter_steps() -> Iterator[object]:
    for name in MODULES:
        yield import_module(f"tdtui.ui.{name}")
    yield from preload_campaign()


def start_preloading(node: MessagePump) -> None:
    steps, loop = _iter_steps(), asyncio.get_running_loop()

    def run_step() -> None:
        if next(steps, None) is not None:
            loop.call_later(STEP_DELAY_SECONDS, node.call_later, run_step)

    loop.call_later(START_DELAY_SECONDS, node.call_later, run_step)
