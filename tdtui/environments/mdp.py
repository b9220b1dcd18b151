"""A finite Markov decision process held in arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.errors import BadInput
lazy from tdtui.matrices import compute_distances

MAX_ENTRIES = 10_000_000
MAX_ACTIONS = 100


class Outcome(NamedTuple):
    probability: float
    next_state: int
    reward: float
    terminated: bool
    noise: float = 0.0  # standard deviation of the reward


class Outcomes(NamedTuple):
    """The fields of Outcome, each indexed [state, action, outcome]."""

    probability: FloatArray
    next_state: IntArray
    reward: FloatArray
    terminated: BoolArray
    noise: FloatArray


@dataclass(frozen=True, eq=False)
class TabularMDP:
    outcomes: Outcomes
    start_distribution: FloatArray

    @property
    def shape(self) -> tuple[int, int]:
        state_count, action_count, _ = self.outcomes.probability.shape
        return state_count, action_count

    @cached_property
    def action_mask(self) -> BoolArray:
        """[state, action]: does the action exist? A state's actions are its first columns."""
        return np.asarray(self.outcomes.probability.any(axis=2))

    @cached_property
    def actions_per_state(self) -> IntArray:
        return np.asarray(self.action_mask.sum(axis=1, dtype=np.uint32))

    @cached_property
    def uniform_policy(self) -> FloatArray:
        return np.asarray(self.action_mask / np.maximum(self.actions_per_state, 1)[:, None])

    @cached_property
    def expected_reward(self) -> FloatArray:
        return np.asarray((self.outcomes.probability * self.outcomes.reward).sum(axis=2))

    @cached_property
    def continuation_probability(self) -> FloatArray:
        """Each outcome's probability, or 0 where it terminates the episode."""
        return np.where(self.outcomes.terminated, 0.0, self.outcomes.probability)

    @cached_property
    def start_distances(self) -> FloatArray:
        return self.compute_start_distances(self.action_mask)

    @cached_property
    def reachable(self) -> BoolArray:
        """The states in which an episode can come to act."""
        return np.isfinite(self.start_distances)

    @property
    def is_bandit(self) -> bool:
        return self.shape[0] == 1 and not self.continuation_probability.any()

    @cached_property
    def is_stochastic(self) -> bool:
        probability = self.outcomes.probability
        return bool(((probability > 0) & (probability < 1)).any() or self.outcomes.noise.any())

    def list_outcomes(self, state: int, action: int) -> list[Outcome]:
        """Return the outcomes whose probability is above 0."""
        columns = (column[state, action].tolist() for column in self.outcomes)
        return [Outcome(*fields) for fields in zip(*columns, strict=True) if fields[0] > 0]

    def compute_start_distances(self, action_mask: BoolArray) -> FloatArray:
        """Return the fewest transitions to each state by these actions; inf if unreachable."""
        edges = np.nonzero((self.continuation_probability > 0) & action_mask[:, :, None])
        heads = self.outcomes.next_state[edges]
        return compute_distances(edges[0], heads, self.start_distribution > 0)


def get_rounding_tolerance(term_count: int) -> float:
    """Return how far from 1 the sum of `term_count` probabilities with three decimals can be."""
    return 0.0005 * min(term_count, 20) + 1e-9


def check_table_size(state_count: int, action_count: int, outcome_count: int) -> None:
    if action_count > MAX_ACTIONS:
        raise BadInput(f"{action_count:,} actions exceed the limit of {MAX_ACTIONS}")
    if state_count * action_count * outcome_count > MAX_ENTRIES:
        raise BadInput(
            f"{state_count:,} states × {action_count} actions × {outcome_count:,} outcomes "
            f"exceed the limit of {MAX_ENTRIES:,} table entries"
        )


def allocate_outcomes(state_count: int, action_count: int, outcome_count: int) -> Outcomes:
    shape = state_count, action_count, outcome_count
    check_table_size(*shape)
    return Outcomes(
        probability=np.zeros(shape),
        next_state=np.zeros(shape, np.uint32),
        reward=np.zeros(shape),
        terminated=np.zeros(shape, bool),
        noise=np.zeros(shape),
    )


def pack_outcomes(table: Sequence[Sequence[Sequence[Outcome]]]) -> Outcomes:
    """Convert nested lists, table[state][action] = [Outcome, …], to arrays."""
    outcome_count = max(len(outcomes) for actions in table for outcomes in actions)
    packed = allocate_outcomes(len(table), max(map(len, table)), outcome_count)
    rows = [
        (state, action, index, *outcome)
        for state, actions in enumerate(table)
        for action, outcomes in enumerate(actions)
        for index, outcome in enumerate(outcomes)
    ]
    columns = np.array(rows).T
    for array, values in zip(packed, columns[3:], strict=True):
        array[tuple(columns[:3].astype(int))] = values
    return packed
