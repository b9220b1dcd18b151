"""A Level: an environment's dynamics, with its names, layout and recommended settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.environments.interface import Environment
from tdtui.environments.layout import Graph, Grid
from tdtui.environments.mdp import TabularMDP
from tdtui.environments.tabular import TabularEnvironment
from tdtui.errors import BadInput
lazy from tdtui.environments.live import LiveEnvironment

if TYPE_CHECKING:  # a dataclass would resolve a lazy import
    from tdtui.environments.live import LiveSpec

DEFAULT_MAX_STEPS = 10_000
NO_TABLE = "it has no transition table"


@dataclass(frozen=True, eq=False, kw_only=True)
class Level:
    name: str
    title: str
    shape: tuple[int, int]  # states and actions
    layout: Grid | Graph
    mdp: TabularMDP | None  # None if it is live, or only recorded transitions are known
    live: LiveSpec | None = None  # set if a Gymnasium environment is stepped in place of a table
    action_counts: tuple[int, ...] = ()  # by state, if they differ and there is no `mdp`
    max_steps: int = DEFAULT_MAX_STEPS  # 0 is no limit
    about: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    source: Mapping[str, Any] = field(default_factory=dict)  # JSON that rebuilds this level
    path: str = ""  # the user's level file or `module:` id; never saved with a run

    @cached_property
    def action_mask(self) -> BoolArray:
        """[state, action]: does the action exist? A state's actions are its first columns."""
        if self.action_counts:
            return np.arange(self.shape[1]) < np.array(self.action_counts)[:, None]
        return self.mdp.action_mask if self.mdp else np.broadcast_to(True, self.shape)

    @cached_property
    def actions_per_state(self) -> IntArray:
        return np.asarray(self.action_mask.sum(axis=1, dtype=np.uint32))

    @cached_property
    def uniform_policy(self) -> FloatArray:
        if self.mdp:
            return self.mdp.uniform_policy
        if self.action_counts:
            return np.asarray(self.action_mask / np.maximum(self.actions_per_state, 1)[:, None])
        return np.broadcast_to(1 / self.shape[1], self.shape)

    @cached_property
    def start_distribution(self) -> FloatArray:
        if self.mdp:
            return self.mdp.start_distribution
        return np.broadcast_to(1 / self.shape[0], self.shape[0])

    @property
    def is_bandit(self) -> bool:
        return self.mdp is not None and self.mdp.is_bandit

    @property
    def warning(self) -> str:
        """What the user should know on opening it; empty if there is nothing."""
        if not self.live:
            return ""
        notice = f"{self.name} is stepped live, with no true values: {self.live.reason}."
        parts = "" if self.live.reason == NO_TABLE else notice, self.live.replay_limitation
        return " ".join(filter(None, parts))

    def require_mdp(self) -> TabularMDP:
        if self.live:
            raise BadInput(
                f"exact values require a model, and {self.name} is stepped live: {self.live.reason}"
            )
        if self.mdp is None:
            raise BadInput("exact values require a level; recorded transitions are not a model")
        return self.mdp

    def create_environment(self) -> Environment:
        if self.live:
            return LiveEnvironment(self.live)
        return TabularEnvironment.from_mdp(self.require_mdp())

    def get_state_name(self, state: int) -> str:
        return self.layout.get_state_name(int(state))

    def get_action_name(self, state: int, action: int) -> str:
        names = self.layout.get_action_names(int(state))
        return names[action] if action < len(names) else str(action)

    def get_pair_name(self, state: int, action: int) -> str:
        return f"{self.get_state_name(state)} {self.get_action_name(state, action)}"
