"""Turn the recording of a script's agent into the log that the checker reads."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.environments.level import Level
from tdtui.environments.levels import create_level_without_model, load_level
from tdtui.environments.transitions import NO_ACTION, TransitionTable, select_rows
from tdtui.errors import BadInput
from tdtui.storage.log_columns import LogColumns, TableWrites
from tdtui.storage.transition_file import TransitionFile, clear_actions
from tdtui.study.script_recording import AgentRecording

MAX_STRAY_FRACTION = 0.02  # of writes to other pairs, such as those that initialize a row


class TableHistory:
    """The value of any entry of an agent's tables, before any row."""

    def __init__(self, initial_q: FloatArray, writes: TableWrites, row_count: int) -> None:
        self.shape, self._stride = initial_q.shape, row_count + 1
        self._initial_q = initial_q
        keys = self._encode_entries(writes.table, writes.state, writes.action) + writes.row
        order = np.argsort(keys, kind="stable")
        # The sentinel precedes every key, so each search has a result.
        self._keys = np.append(-1, keys[order])
        self._values = np.append(np.nan, writes.value[order])

    def _encode_entries(self, table: IntArray, state: IntArray, action: IntArray) -> IntArray:
        return np.asarray(np.ravel_multi_index((table, state, action), self.shape) * self._stride)

    def get_values(
        self, table: IntArray, state: IntArray, action: IntArray, row: IntArray
    ) -> FloatArray:
        """Return the values before `row`. The arguments are broadcast."""
        first_key = self._encode_entries(table, state, action)
        index = np.searchsorted(self._keys, first_key + row) - 1
        is_written = self._keys[index] >= first_key
        return np.where(is_written, self._values[index], self._initial_q[table, state, action])


@dataclass(frozen=True, kw_only=True)
class ScriptLog:
    """An agent's training episodes. All arrays are indexed by the rows of `file`."""

    file: TransitionFile
    history: TableHistory
    table_count: int
    table: IntArray  # the table that each row writes
    episode: IntArray
    hyperparameters: Mapping[str, FloatArray]

    @property
    def columns(self) -> LogColumns:
        assert self.file.log_columns
        return self.file.log_columns

    @property
    def writes(self) -> TableWrites:
        assert self.columns.writes
        return self.columns.writes

    def match_writes(self, states: IntArray) -> BoolArray:
        """Return which writes go to their row's action, in that row's entry of `states`."""
        writes, actions = self.writes, self.file.table_transitions.action
        return np.asarray(
            (writes.state == states[writes.row]) & (writes.action == actions[writes.row])
        )

    def replace_columns(self, **columns: Any) -> ScriptLog:
        return replace(self, file=replace(self.file, log_columns=replace(self.columns, **columns)))

    def compute_final_q(self) -> FloatArray:
        """Return the table at the end; the mean of the two for Double Q-learning."""
        table, state, action = list(np.indices((self.table_count, *self.history.shape[1:])))
        values = self.history.get_values(table, state, action, np.array(len(self.episode)))
        return np.nan_to_num(values.mean(axis=0))

    def find_source(self, row: int) -> str | None:
        """Return the location of `row`'s update, or the most frequent one if it wrote nothing."""
        writes, rows = self.writes, self.file.table_transitions
        is_known = writes.source_index >= 0
        is_pair = (writes.state == rows.state[row]) & (writes.action == rows.action[row])
        is_in_episode = (writes.row >= row) & (self.episode[writes.row] == self.episode[row])
        if (is_match := is_known & is_pair & is_in_episode).any():
            first_row = writes.row[is_match.argmax()]
            indices = writes.source_index[is_match & (writes.row == first_row)]
            return writes.sources[int(indices[-1])]
        if not is_known.any():
            return None
        return writes.sources[np.bincount(writes.source_index[is_known]).argmax()]


def _fill_unknown_entries(initial_q: FloatArray) -> FloatArray:
    """Give a dict's absent entries the value of all present ones, or else 0."""
    values = np.unique(initial_q[~np.isnan(initial_q)])
    return np.where(np.isnan(initial_q), values[0] if len(values) == 1 else 0.0, initial_q)


def create_script_log(
    agent: AgentRecording, *, keeps_unknown_entries: bool = False, keeps_idle_episodes: bool = False
) -> ScriptLog:
    """`agent` must have at least one transition.

    With `keeps_idle_episodes`, only the episodes after the last write can be evaluation.
    """
    filled_q = _fill_unknown_entries(agent.initial_q)
    initial_q = agent.initial_q if keeps_unknown_entries else filled_q
    rows, writes = agent.transitions, agent.writes
    episode = np.cumsum(agent.starts_episode) - agent.starts_episode[0]
    is_kept = _find_training_rows(replace(agent, initial_q=filled_q), episode)
    if keeps_idle_episodes:
        is_kept = is_kept | (episode <= episode[writes.row[-1]])
    notes = []
    if dropped_count := len(np.unique(episode[~is_kept])):
        notes.append(f"Episodes without updates are taken as evaluation: {dropped_count:,}.")
    writes = replace(writes, row=(np.cumsum(is_kept) - 1)[writes.row])
    rows, episode = select_rows(rows, is_kept), np.unique(episode[is_kept], return_inverse=True)[1]
    row_count = len(rows)

    has_successor = np.append(episode[1:] == episode[:-1], False)
    has_successor &= ~rows.terminated & (rows.next_state == np.roll(rows.state, -1))
    is_cut = ~has_successor & ~rows.terminated
    # A script's own step limit truncates an episode as the environment's does.
    truncated = rows.truncated | (is_cut & (episode < episode[-1]))
    next_action = np.where(has_successor, np.roll(rows.action, -1).astype(int), NO_ACTION)
    rows = replace(rows, truncated=is_cut, next_action=next_action.astype(rows.next_action.dtype))

    table_count = len(agent.initial_q)
    history, table = TableHistory(initial_q, writes, row_count), np.zeros(row_count, int)
    table[writes.row] = writes.table
    action = np.zeros_like(rows.action) if agent.learns_state_values else rows.action
    mask = None if agent.learns_state_values else agent.next_action_mask
    q_after = history.get_values(table, rows.state, action, np.arange(row_count) + 1)
    columns = LogColumns(
        q_after=np.where(np.isnan(q_after), filled_q[table, rows.state, action], q_after),
        truncated=truncated,
        has_next_action=np.zeros(row_count, bool),
        episode=episode,
        has_truncated_column=True,
        table=table if table_count > 1 else None,
        next_action_mask=None if mask is None else mask[is_kept],
        initial_q=initial_q[0],
        writes=writes,
    )
    level, line_numbers = _select_level(agent, rows), np.flatnonzero(is_kept) + 1
    return ScriptLog(
        file=TransitionFile(
            level,
            rows,
            has_successor,
            line_numbers,
            columns,
            tuple(notes),
            agent.learns_state_values,
        ),
        history=history,
        table_count=table_count,
        table=table,
        episode=episode,
        hyperparameters={name: values[is_kept] for name, values in agent.hyperparameters.items()},
    )


def relabel_timeouts(agent: AgentRecording) -> AgentRecording | None:
    """Read the terminations at the longest episodes' last step as timeouts, if they can be."""
    rows, index = agent.transitions, np.arange(len(agent.transitions))
    times = index - np.maximum.accumulate(index * agent.starts_episode)
    is_timeout = rows.terminated & (times == times.max()) & np.isin(rows.next_state, rows.state)
    if not agent.has_done_flag or not is_timeout.any():
        return None
    terminated, truncated = rows.terminated & ~is_timeout, rows.truncated | is_timeout
    return replace(agent, transitions=replace(rows, terminated=terminated, truncated=truncated))


def _find_training_rows(agent: AgentRecording, episode: IntArray) -> BoolArray:
    """Leave out each episode that changes nothing, although an update before its end was due.

    An episode in which only the last update is due stays, since a skipped terminal update looks
    the same. It is left out only if the script does write at the end of other episodes.
    """
    rows, writes, row_count = agent.transitions, agent.writes, len(episode)
    if not len(writes.row):
        return np.ones(row_count, bool)
    if agent.learns_state_values:
        rows = clear_actions(rows)
    history, index = TableHistory(agent.initial_q, writes, row_count), np.arange(row_count)
    table = np.array(0)
    estimate = history.get_values(table, rows.state, rows.action, index)
    next_value = history.get_values(table, rows.next_state, np.roll(rows.action, -1), index)
    is_end = np.append(agent.starts_episode[1:], True) | rows.terminated | rows.truncated
    is_nonzero = (estimate != 0) | (rows.reward != 0) | ((next_value != 0) & ~is_end)
    writes_at_end = np.where(
        rows.terminated, rows.terminated[writes.row].any(), is_end[writes.row].any()
    )
    is_due = is_nonzero & (~is_end | writes_at_end)
    has_writes = np.bincount(episode[writes.row], minlength=episode[-1] + 1) > 0
    is_evaluation = ~has_writes & (np.bincount(episode, is_due) > 0)
    return np.asarray(~is_evaluation[episode])


def _select_level(agent: AgentRecording, rows: TransitionTable) -> Level:
    """Return the Gymnasium level if its model holds all `rows`, or else a level without a model."""
    # "module:Id" would import the user's code into this process.
    if agent.env_id and ":" not in agent.env_id and not agent.state_names:
        options = {key: value for key, value in agent.env_options.items() if key != "render_mode"}
        with suppress(BadInput):
            level = load_level(agent.env_id, **options)
            shape = (level.shape[0], 1) if agent.learns_state_values else level.shape
            if shape == agent.shape and _is_in_model(level, rows):
                return level
    return create_unmodeled_level(agent, rows)


def create_unmodeled_level(agent: AgentRecording, rows: TransitionTable) -> Level:
    state_count, action_count = agent.shape
    action_count = max(action_count, int(rows.action.max()) + 1, len(agent.action_names))
    labels = agent.state_names, agent.action_names
    return create_level_without_model(agent.env_name, state_count, action_count, *labels)


def _is_in_model(level: Level, rows: TransitionTable) -> bool:
    outcomes, index = level.require_mdp().outcomes, (rows.state, rows.action)
    is_match = outcomes.probability[index] > 0
    is_match &= outcomes.next_state[index] == rows.next_state[:, None]
    is_match &= outcomes.terminated[index] == rows.terminated[:, None]
    is_match &= np.isclose(outcomes.reward[index], rows.reward[:, None], rtol=1e-6, atol=1e-7)
    return bool(is_match.any(axis=1).all())
