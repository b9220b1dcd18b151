"""Someone else's updates: each step reads a recorded transition and applies its writes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.core.acting import step_environment
from tdtui.core.agent import Agent
from tdtui.core.state_values import StateValues
from tdtui.core.updates import record_update
from tdtui.environments.interface import Environment
from tdtui.jit.markers import kernel, struct
from tdtui.jit.state import stored


@struct
class CheckedRows:
    """One entry for each transition. Values are nan where they are unknown."""

    found: FloatArray = stored("found")
    expected: FloatArray = stored("expected")
    alpha: FloatArray = stored("alpha")
    epsilon: FloatArray = stored("epsilon")
    is_wrong: BoolArray = stored("is_wrong")
    source_index: IntArray = stored("source")  # into `Review.sources`, or -1
    write_stop: IntArray = stored("write_stop")  # the number of writes up to and with this row


@struct
class RecordedWrites:
    is_second_table: BoolArray = stored("is_second_table")
    state: IntArray = stored("state", bound="state")
    action: IntArray = stored("action", bound="action")
    value: FloatArray = stored("value")


class Operands(NamedTuple):
    """A right update that the table alone cannot show. Its target is reward_sum + discount × v."""

    estimate: float
    target: float
    alpha: float
    reward_sum: float
    discount: float  # 0 if there is no bootstrap value v
    found: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Review:
    """Recorded updates, and the checker's verdict on them."""

    rows: CheckedRows
    writes: RecordedWrites
    initial_q: FloatArray
    sources: tuple[str, ...]  # such as "agent.py:17"
    verdict: str  # as in CheckResult
    headline: str
    paragraphs: tuple[str, ...]
    operands: FloatArray | None = None  # [row, field of Operands], for a multistep algorithm

    def get_source(self, row: int) -> str:
        index = self.rows.source_index[row]
        return self.sources[index] if index >= 0 else ""

    def find_wrong_step(self, step: int) -> int | None:
        """Return the first wrong step after `step`, wrapping around, or None if there is none."""
        steps = np.flatnonzero(self.rows.is_wrong) + 1
        if not len(steps):
            return None
        return int(steps[np.searchsorted(steps, step, side="right") % len(steps)])


@struct
class ReviewState:
    rows: CheckedRows
    writes: RecordedWrites
    tables: FloatArray = stored("tables")  # Double Q-learning's two; otherwise empty
    # Empty unless V is learned. Column 0 of `agent.Q` mirrors it, for the log of updates.
    values: StateValues = stored("values")


def create_state(review: Review, agent: Agent, has_v_table: bool) -> ReviewState:
    table_count = 2 if agent.settings.algo == "double-q" else 0
    tables = np.repeat(review.initial_q[None], table_count, axis=0)
    V = review.initial_q[:, 0].copy() if has_v_table else np.zeros(0)
    values = StateValues(V=V, update_counts=np.zeros(len(V), np.int64))
    return ReviewState(rows=review.rows, writes=review.writes, tables=tables, values=values)


@kernel
def run_step(environment: Environment, agent: Agent, review: ReviewState) -> None:
    rows, writes, row = review.rows, review.writes, agent.counters.transitions
    transition = step_environment(environment, agent, 0)
    agent.alpha, agent.epsilon = rows.alpha[row], rows.epsilon[row]
    has_v_table = len(review.values.V) > 0
    column = 0 if has_v_table else int(transition.action)
    estimate, expected = agent.Q[transition.state, column], rows.expected[row]
    target = estimate + (expected - estimate) / agent.alpha if agent.alpha > 0 else estimate
    next_action = agent.episode.next_action
    record_update(agent, transition, estimate, target, rows.found[row], agent.alpha, next_action)
    for index in range(rows.write_stop[row - 1] if row > 0 else 0, rows.write_stop[row]):
        state, action, value = writes.state[index], writes.action[index], writes.value[index]
        if len(review.tables) > 0:
            review.tables[1 if writes.is_second_table[index] else 0, state, action] = value
            value = (review.tables[0, state, action] + review.tables[1, state, action]) / 2
        agent.Q[state, action] = value
        agent.update_counts[state, action] += 1
        if has_v_table:
            review.values.V[state] = value
            review.values.update_counts[state] += 1
