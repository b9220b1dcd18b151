"""Pass a recording between processes as arrays and JSON, without pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from tdtui.arrays import FloatArray, IntArray
from tdtui.environments.transitions import NO_ACTION, TransitionTable
from tdtui.storage.log_columns import TableWrites
from tdtui.study.recorder.recorder import (
    COLUMN_COUNT,
    EPISODE_COLUMN,
    HYPERPARAMETER_NAMES,
    NEXT_STATE_COLUMN,
    STATE_COLUMN,
    Recorder,
)
from tdtui.study.recorder.selection import (
    Candidate,
    assign_episodes,
    create_candidate,
    is_value_name,
    select_agents,
)
from tdtui.study.recorder.spaces import Space, format_key
from tdtui.study.script_recording import AgentRecording, ScriptRecording

RESULT_NAME = "recording.npz"


def write_result(
    directory: Path, recorder: Recorder, table_name: str | None, traceback: str, stop_reason: str
) -> None:
    rows = np.frombuffer(bytes(recorder.rows)).reshape(-1, COLUMN_COUNT)
    episodes = rows[:, EPISODE_COLUMN].astype(int)
    candidates = [each for table in recorder.tables if (each := create_candidate(table, rows))]
    agents = select_agents(candidates, table_name)
    first_rows = np.searchsorted(episodes, np.arange(len(recorder.episode_spaces)))
    owners = assign_episodes(agents, first_rows)
    arrays: dict[str, Any] = {}
    descriptions = []
    for index, agent in enumerate(agents):
        table = agent[0].table
        space = table.space
        is_selected = (owners == index) & [each is space for each in recorder.episode_spaces]
        indices = is_selected[episodes].nonzero()[0]
        agent_arrays = _create_arrays(recorder, agent, rows, indices)
        state_names = [] if space.state_count else _renumber_states(agent_arrays, space)
        arrays |= {f"{index}.{name}": values for name, values in agent_arrays.items()}
        descriptions.append(
            {
                "table_names": [each.table.name for each in agent],
                "env_id": space.env_id,
                "env_options": space.env_options,
                "has_done_flag": space.has_done_flag,
                "env_name": space.env_name,
                "is_continuous": space.has_continuous_states,
                "reward_source": recorder.source_tracker.find_reward_source(),
                "learns_state_values": table.has_state_values,
                "state_names": state_names,
                "action_names": list(map(format_key, space.action_indices)),
            }
        )
    header = {
        "agents": descriptions,
        "sources": recorder.source_tracker.format_sources(),
        "transition_count": len(rows),
        "traceback": traceback,
        "is_continuous": any(each.has_continuous_states for each in set(recorder.episode_spaces)),
        "stop_reason": stop_reason,
        "unchanged_tables": [
            each.name
            for each in recorder.tables
            if is_value_name(each.name) and not each.write_count
        ],
        "table_candidates": list(dict.fromkeys(each.table.name for each in candidates)),
    }
    partial_path = directory / "partial.npz"
    np.savez(partial_path, header=json.dumps(header), **arrays)
    partial_path.replace(directory / RESULT_NAME)


def _create_arrays(
    recorder: Recorder, agent: list[Candidate], rows: FloatArray, indices: IntArray
) -> dict[str, Any]:
    space = agent[0].table.space
    entries = [dict(each.table.iter_initial_values()) for each in agent]
    width = space.action_count or len(space.action_indices)
    if agent[0].table.has_state_values:
        width = 1
    elif not width:
        columns = (action for each in entries for _, action in each)
        width = max(*columns, *(int(each.writes[:, 2].max()) for each in agent), 0) + 1
        width = max(width, int(rows[indices, 1].max(initial=0)) + 1)
    initial_q = np.full((len(agent), space.state_count or len(space.keys), width), np.nan)
    parts = []
    for index, candidate in enumerate(agent):
        for (state, action), value in entries[index].items():
            if action < width:
                initial_q[index, state, action] = value
        parts.append(np.column_stack([candidate.writes, np.full(len(candidate.writes), index)]))
    writes = np.concatenate(parts)
    writes = writes[np.argsort(writes[:, 0], kind="stable")]
    writes[:, 0] = (np.searchsorted(indices, writes[:, 0], side="right") - 1).clip(0)
    arrays = {"rows": rows[indices], "writes": writes, "initial_q": initial_q}
    if recorder.masks and space.action_count:
        unmasked = b"\1" * space.action_count
        content = b"".join(recorder.masks.get(row, unmasked) for row in indices.tolist())
        arrays["mask"] = np.frombuffer(content, bool).reshape(-1, space.action_count)
    return arrays


def _renumber_states(arrays: dict[str, Any], space: Space) -> list[str]:
    """Keep only the states that occur in `arrays`, in sorted order, and return their names."""
    rows, writes = arrays["rows"], arrays["writes"]
    columns = rows[:, STATE_COLUMN], rows[:, NEXT_STATE_COLUMN], writes[:, 1]
    states = np.unique(np.concatenate(columns)).astype(int).tolist()
    states.sort(
        key=lambda state: [
            (0, part) if isinstance(part, int | float) else (1, str(part))
            for part in space.keys[state]
        ]
    )
    numbers = np.zeros(len(space.keys))
    numbers[states] = np.arange(len(states))
    for column in columns:
        column[:] = numbers[column.astype(int)]
    arrays["initial_q"] = arrays["initial_q"][:, states]
    return [format_key(space.keys[state]) for state in states]


def read_result(directory: Path) -> ScriptRecording:
    with np.load(directory / RESULT_NAME, allow_pickle=False) as arrays:
        header = json.loads(arrays["header"].item())
        sources = tuple(header.pop("sources"))
        header["agents"] = tuple(
            _read_agent(arrays, index, description, sources)
            for index, description in enumerate(header["agents"])
        )
    names = {key: tuple(header[key]) for key in ("table_candidates", "unchanged_tables")}
    return ScriptRecording(**header | names)


def _read_agent(
    arrays: Any, index: int, description: dict[str, Any], sources: tuple[str, ...]
) -> AgentRecording:
    rows, writes, initial_q = (arrays[f"{index}.{key}"] for key in ("rows", "writes", "initial_q"))
    transitions = TransitionTable.allocate(len(rows))
    names = ("state", "action", "reward", "next_state", "terminated", "truncated")
    for column, name in enumerate(names):
        getattr(transitions, name)[:] = rows[:, column]
    starts_episode = np.diff(rows[:, EPISODE_COLUMN], prepend=-1) != 0
    is_last = np.roll(starts_episode, -1)
    transitions.next_action[:] = np.where(is_last, NO_ACTION, np.roll(rows[:, 1], -1))
    row, state, action, source_index, table = writes[:, [0, 1, 2, 4, 5]].T.astype(int)
    for key in ("table_names", "state_names", "action_names"):
        description[key] = tuple(description[key])
    return AgentRecording(
        **description,
        shape=initial_q.shape[1:],
        transitions=transitions,
        starts_episode=starts_episode,
        next_action_mask=arrays.get(f"{index}.mask"),
        initial_q=initial_q,
        writes=TableWrites(
            row=row,
            table=table,
            state=state,
            action=action,
            value=writes[:, 3].copy(),
            source_index=source_index,
            sources=sources,
        ),
        hyperparameters={
            name: values.copy()
            for name, values in zip(HYPERPARAMETER_NAMES, rows[:, 7:].T, strict=True)
            if not np.isnan(values).all()
        },
    )
