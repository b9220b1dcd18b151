"""Saves the session's run periodically, and once more however the program ends."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic, thread_time

from tdtui.engine.critical_section import enter_critical_section
from tdtui.errors import BadInput
from tdtui.storage.run_format import RunSnapshot, capture_run
from tdtui.storage.run_store import RunSlot
from tdtui.ui.session import Session
lazy from tdtui.ui.session_trace import SessionTrace

SAVE_INTERVAL_SECONDS = 2.0
MAX_CPU_SHARE = 0.1  # a run of tens of megabytes is saved less often


class Autosaver:
    """Methods that save are critical sections, because the signal handler calls `close`."""

    def __init__(
        self, session: Session, origin: Path | None = None, trace: Path | None = None
    ) -> None:
        self.session = session
        self.error = ""  # why the last save failed; after `close`, also the trace's messages
        self._trace = SessionTrace(trace) if trace else None
        self._slot = RunSlot(origin)
        self._executor = ThreadPoolExecutor(1)
        self._last_write: Future[None] | None = None
        self._saved_version: object = None
        self._next_save_time = 0.0

    @property
    def path(self) -> Path | None:
        return self._slot.path

    @enter_critical_section()
    def save_if_changed(self) -> None:
        """Start a save, unless nothing has changed or the last save is still running."""
        is_idle = self._last_write is None or self._last_write.done()
        is_due = monotonic() >= self._next_save_time
        if is_idle and is_due and self._saved_version != self._get_version():
            self._start_write()

    @enter_critical_section()
    def save_now(self) -> None:
        self._start_write().result()

    def wait_for_write(self, timeout: float) -> None:
        """Wait up to `timeout` seconds for the latest save. May be called from any thread."""
        if self._last_write:
            wait([self._last_write], timeout)

    @enter_critical_section()
    def switch_session(self, session: Session, origin: Path | None = None) -> None:
        """Save the current session unless it was never used, and continue with `session`."""
        timeline, metadata = self.session.run.timeline, self.session.metadata
        is_used = bool(timeline.furthest_step or timeline.events or metadata.name or metadata.draft)
        is_used |= bool(metadata.scratchpad_draft)
        is_used |= metadata.scratchpad not in ("", session.metadata.scratchpad)
        if is_used:
            self._start_write()
        should_discard = not is_used and origin != self._slot.path
        self._executor.submit(self._slot.close, should_discard).result()
        self._add_run_to_trace()
        self.session, self._slot, self._saved_version = session, RunSlot(origin), None

    @enter_critical_section()
    def close(self) -> None:
        """Write the run, and then the trace, which can be recreated from the run."""
        self.save_now()
        self._slot.close()
        if self._trace:
            self._add_run_to_trace()
            self.error = " ".join([self.error, *self._trace.write_files()]).strip()

    def _get_version(self) -> object:
        timeline, metadata = self.session.run.timeline, self.session.metadata
        return timeline.step, timeline.furthest_step, timeline.revision, replace(metadata)

    def _start_write(self) -> Future[None]:
        self._saved_version = self._get_version()
        snapshot = capture_run(self.session.run, self.session.metadata)
        self._last_write = self._executor.submit(self._write_snapshot, self._slot, snapshot)
        return self._last_write

    def _write_snapshot(self, slot: RunSlot, snapshot: RunSnapshot) -> None:
        try:
            start_time = thread_time()
            slot.save(snapshot)
            self._next_save_time = monotonic() + (thread_time() - start_time) / MAX_CPU_SHARE
            self.error = ""
        except BadInput as error:
            self.error, self._saved_version = f"The run is not being saved: {error}", None
        if self._trace and slot.path and snapshot.steps:
            with suppress(BadInput):  # `close` reports a trace that cannot be written
                self._trace.mark_incomplete(slot.path)

    def _add_run_to_trace(self) -> None:
        if self._trace:
            self._trace.add_run(self.session.run, None if self.error else self._slot.path)
