"""The dialog that says why a run is not learning."""

import asyncio

from textual.widgets import Static

from tdtui.engine.run import Run
from tdtui.study import diagnostics
from tdtui.ui.dialogs.message import MessageDialog
from tdtui.ui.workers import reduce_gil_latency

MAX_BLOCKING_STATES = 2000  # a larger level is solved in a thread, while the dialog is open


class DiagnosisDialog(MessageDialog):
    def __init__(self, run: Run) -> None:
        mdp = diagnostics.get_diagnosis_model(run)
        self._run_to_solve = run if mdp and mdp.shape[0] > MAX_BLOCKING_STATES else None
        if self._run_to_solve:
            paragraphs = [*diagnostics.list_immediate_findings(run), "Solving for the true values…"]
        else:
            paragraphs = diagnostics.diagnose_run(run)
        super().__init__("Why isn't it learning?", *paragraphs)

    def on_mount(self) -> None:
        if run := self._run_to_solve:
            self.call_after_refresh(lambda: self.run_worker(self._add_solved_findings(run.fork())))

    async def _add_solved_findings(self, run: Run) -> None:
        """`run` is a copy, because the thread goes on if the dialog closes."""
        list_findings = reduce_gil_latency()(diagnostics.list_solved_findings)
        findings = await asyncio.to_thread(list_findings, run)
        self.query(Static).last().update(self.create_text("\n\n".join(findings)))
