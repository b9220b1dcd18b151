"""What a student's script did, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tdtui.arrays import BoolArray, FloatArray
from tdtui.environments.transitions import TransitionTable
from tdtui.storage.log_columns import TableWrites

UNKNOWN_STATE_NAME = "unknown"  # of an observation that the script did not discretize


@dataclass(frozen=True, kw_only=True)
class AgentRecording:
    """The transitions made while one table, or Double Q-learning's pair, was being learned.

    States are the environment's own numbers if its space is Discrete. Otherwise `state_names`
    has their labels.
    """

    table_names: tuple[str, ...]  # the variables, such as "Q" or "agent.q_values"
    env_id: str  # empty if it is not registered
    env_options: Mapping[str, Any]  # the JSON values among `gymnasium.make`'s keywords
    env_name: str  # the id, or else the name of its class
    shape: tuple[int, int]  # a table of state values has one column, whatever the actions
    learns_state_values: bool
    state_names: tuple[str, ...]  # empty for a Discrete space
    action_names: tuple[str, ...]  # empty if the actions are integers
    is_continuous: bool  # are the states observations with fractions?
    has_done_flag: bool  # does `step` return one flag for both termination and truncation?
    transitions: TransitionTable  # evaluation episodes included; next_action is the one taken
    starts_episode: BoolArray  # was `reset` called just before this row?
    next_action_mask: BoolArray | None  # [row, action], from info["action_mask"]
    initial_q: FloatArray  # [table, state, action]; nan where a dict's initial value is unknown
    writes: TableWrites
    reward_source: str = ""  # where the script computes a reward of its own, such as "agent.py:12"
    # The script's variables that look like α, γ, ε and λ, by our names for them; [row]
    hyperparameters: Mapping[str, FloatArray] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ScriptRecording:
    agents: tuple[AgentRecording, ...]  # in order; empty if no table was found
    transition_count: int
    traceback: str = ""  # the script's own, if it raised
    is_continuous: bool = False  # as in AgentRecording, for any environment
    stop_reason: str = ""  # why it was stopped before its end, if it was
    unchanged_tables: tuple[str, ...] = ()  # named like a value table, but never written
    table_candidates: tuple[str, ...] = ()  # for the message when none, or several, could be it
