"""Recognize a script that updates each pair a fixed number of steps later, as n-step SARSA does."""

import numpy as np

from tdtui.storage.log_columns import TableWrites
from tdtui.study.script_log import MAX_STRAY_FRACTION, ScriptLog

MAX_DELAY = 128
SAMPLE_WRITE_COUNT = 5000


def find_update_delay(log: ScriptLog) -> int | None:
    """Return the smallest positive delay that explains the writes within episodes, if any does."""
    writes, rows = log.writes, log.file.table_transitions
    sample = np.flatnonzero(log.file.has_successor[writes.row])[:SAMPLE_WRITE_COUNT]
    write_rows, state, action = writes.row[sample], writes.state[sample], writes.action[sample]
    if not len(sample):
        return None
    for delay in range(1, MAX_DELAY + 1):
        tau = (write_rows - delay).clip(0)
        is_match = (rows.state[tau] == state) & (rows.action[tau] == action)
        is_match &= log.episode[tau] == log.episode[write_rows]
        if is_match.mean() >= 1 - MAX_STRAY_FRACTION:
            return delay
    return None


def align_updates(log: ScriptLog, delay: int) -> ScriptLog:
    """Return `log` with the update for each time step in that step's row.

    An episode's last updates are seen together, so all but a pair's last one have a q_after of nan.
    """
    rows, writes = log.file.table_transitions, log.writes
    tau, (_, state_count, action_count) = np.arange(len(rows)), log.history.shape
    last_rows = np.searchsorted(log.episode, log.episode, side="right") - 1
    write_rows = np.minimum(tau + delay, last_rows)
    keys = (write_rows * state_count + rows.state) * action_count + rows.action
    visible = np.sort(len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1])
    values = log.history.get_values(np.array(0), rows.state, rows.action, write_rows + 1)[visible]
    q_after = np.full(len(rows), np.nan)
    q_after[visible] = values
    last_writes = np.searchsorted(writes.row, write_rows[visible], side="right") - 1
    aligned = TableWrites(
        row=visible,
        table=np.zeros_like(visible),
        state=rows.state[visible],
        action=rows.action[visible],
        value=values,
        source_index=writes.source_index[last_writes.clip(0)],
        sources=writes.sources,
    )
    return log.replace_columns(q_after=q_after, writes=aligned)
