"""Decide which candidates are value tables, and which episodes belong to each."""

import re
from dataclasses import dataclass

import numpy as np

from tdtui.arrays import FloatArray, IntArray
from tdtui.study.recorder.tables import Table

VALUE_NAME = re.compile(r"(?i)(^|[._\['])([qv]|values?)([^a-z]|[ab]$|tab|val|$)")
AUXILIARY_NAME = re.compile(r"(?i)count|visit|trace|elig|policy|sum|return|reward|model|old|prev")
COUNT_OR_TRACE_NAME = re.compile(r"(?i)[cenz](_?sa)?")
MIN_SCORE = -2


@dataclass(eq=False)
class Candidate:
    table: Table
    writes: FloatArray  # [write, (row, state, action, value, source_index)]
    episodes: set[int]
    score: float


def is_value_name(name: str) -> bool:
    return bool(VALUE_NAME.search(name.rpartition(".")[2])) and not is_auxiliary_name(name)


def is_auxiliary_name(name: str) -> bool:
    name = name.rpartition(".")[2]
    return bool(AUXILIARY_NAME.search(name) or COUNT_OR_TRACE_NAME.fullmatch(name))


def create_candidate(table: Table, rows: FloatArray) -> Candidate | None:
    if not len(writes := table.create_write_array()):
        return None
    index = writes[:, 0].astype(int)
    episodes = set(np.unique(rows[index, 6]).astype(int).tolist())
    return Candidate(table, writes, episodes, _compute_score(table, writes, rows[index]))


def _compute_score(table: Table, writes: FloatArray, rows: FloatArray) -> float:
    """Rank a table by how it changes, and then by its name. `rows` has the row of each write."""
    entry = writes[:, 1] * (writes[:, 2].max() + 1) + writes[:, 2]
    order = np.argsort(entry, kind="stable")
    values = writes[order, 3]
    is_repeat = np.diff(entry[order]) == 0
    changes = np.diff(values)[is_repeat]
    is_integer = bool((values == values.round()).all())
    is_count = is_integer and values.min() >= 1 and bool((changes >= 1).all())
    is_visited = writes[:, 1] == rows[:, 0]
    # A trace only decays away from the visited state, and returns to the same few values.
    is_decay = (np.diff(values) < 0)[is_repeat & ~is_visited[order][1:]]
    is_trace = values.min() >= 0 and len(is_decay) > 10 and is_decay.mean() > 0.95
    is_policy = values.min() >= 0 and values.max() <= 1 and len(np.unique(values)) <= 4
    name = table.name.rpartition(".")[2]
    score = 4.0 * bool(VALUE_NAME.search(name)) - 3 * bool(AUXILIARY_NAME.search(name))
    score -= 3 * is_count + 2 * is_trace + is_policy + 0.5 * is_integer
    return float(score - 1.5 * table.has_state_values)


def _is_pair(first: Candidate, second: Candidate) -> bool:
    """Double Q-learning writes one of its tables at each step."""
    return (
        first.table.space is second.table.space
        and abs(first.score - second.score) <= 1
        and first.table.has_state_values == second.table.has_state_values
        and not np.intersect1d(first.writes[:, 0], second.writes[:, 0]).size
    )


def has_name(table: Table, name: str) -> bool:
    return name == table.name or name.rpartition(".")[2] == table.name.rpartition(".")[2]


def select_agents(candidates: list[Candidate], table_name: str | None) -> list[list[Candidate]]:
    """Return each agent's tables. Of those written in the same episodes, the best one is chosen."""
    if table_name:
        names = [name.strip() for name in table_name.split(",")]
        exact = [each for each in candidates if each.table.name in names]
        candidates = exact or [
            each for each in candidates if any(has_name(each.table, name) for name in names)
        ]
    else:
        candidates = [each for each in candidates if each.score > MIN_SCORE]
    agents: list[list[Candidate]] = []
    for candidate in sorted(candidates, key=lambda each: (-each.score, -len(each.episodes))):
        rivals = (a for a in agents if any(each.episodes & candidate.episodes for each in a))
        if (agent := next(rivals, None)) is None:
            # A table that is written only outside training, such as a statistic, is no agent.
            is_trained = is_value_name(candidate.table.name) and len(candidate.episodes) > 1
            if table_name or is_trained or not agents or candidate.score >= agents[0][0].score - 1:
                agents.append([candidate])
        elif len(agent) == 1 and _is_pair(agent[0], candidate):
            agent.append(candidate)
            agent.sort(key=lambda each: each.table.name)
    return sorted(agents, key=lambda agent: min(each.writes[0, 0] for each in agent))


def assign_episodes(agents: list[list[Candidate]], first_rows: IntArray) -> IntArray:
    """Return the agent of each episode, or -1. `first_rows` has the first row of each episode."""
    owners = np.full(len(first_rows), -1)
    for index, agent in enumerate(agents):
        owners[list(set().union(*(each.episodes for each in agent)))] = index
    current = -1
    upcoming = 0  # the first agent that has not written yet
    for episode, owner in enumerate(owners.tolist()):
        if owner >= 0:
            current, upcoming = owner, max(upcoming, owner + 1)
        elif upcoming < len(agents) and agents[upcoming][0].table.first_row <= first_rows[episode]:
            owners[episode] = upcoming  # sparse rewards leave the first episodes without writes
        else:
            owners[episode] = current
    return owners
