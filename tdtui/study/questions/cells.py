"""Which states' values will change?"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from tdtui.core.log import LOG_CAPACITY
from tdtui.engine.run import Run
from tdtui.environments.layout import Grid
from tdtui.errors import BadInput
from tdtui.formatting import format_number
from tdtui.study.questions.base import Verdict

MAX_LISTED_STATES = 40  # of a level without a map
MAX_LISTED_MOVES = 20
ROUNDING_TOLERANCE = 1e-12  # relative; (1 − α)·x + α·x need not be exactly x


@dataclass(frozen=True)
class CellsQuestion:
    lines: tuple[str, ...]
    answer: frozenset[int]  # the states that change
    outcome: Run  # a fork, after the steps in question
    start_step: int

    def check_answer(self, marked: Collection[int]) -> Verdict:
        """Diagnose one missed state and one surplus state, and leave the rest to be found."""
        missed, surplus = sorted(self.answer.difference(marked)), sorted({*marked} - self.answer)
        if not missed and not surplus:
            names = ", ".join(map(self.outcome.level.get_state_name, sorted(self.answer)))
            return Verdict(True, f"Changed: {names}." if names else "No value changed.")
        sentences = [
            *map(self._explain_unchanged, surplus[:1]),
            *map(self._explain_change, missed[:1]),
        ]
        if other_count := len(missed[1:]) + len(surplus[1:]):
            sentences.append(f"{other_count} more {'is' if other_count == 1 else 'are'} wrong.")
        return Verdict(False, " ".join(sentences))

    def _list_updates(self, state: int) -> list[tuple[float, float]]:
        """Return the estimate and the target of the logged updates of `state`."""
        log = self.outcome.learner.agent.get_recent_updates()
        rows = (log.step > self.start_step) & (log.transitions.state == state) & (log.alpha > 0)
        return list(zip(log.estimate[rows].tolist(), log.target[rows].tolist(), strict=True))

    def _explain_change(self, state: int) -> str:
        name = self.outcome.level.get_state_name(state)
        updates = self._list_updates(state)
        estimate, target = max(updates, key=lambda each: abs(each[0] - each[1]), default=(0, 0))
        if estimate != target:
            values = f"{format_number(estimate)} toward a target of {format_number(target)}"
            return f"You missed {name}: it moves from {values}."
        return f"You missed {name}: an update of another state changes it too."

    def _explain_unchanged(self, state: int) -> str:
        level, learner = self.outcome.level, self.outcome.learner
        prefix = f"{level.get_state_name(state)} stays"
        if not level.actions_per_state[state]:
            return f"{prefix}: no action is taken there, so it is never updated."
        if learner.agent.log.last_update_step[state] <= self.start_step:
            return f"{prefix}: no update of it is made in that time."
        updates = self._list_updates(state)
        if updates and all(estimate == target for estimate, target in updates):
            value = format_number(updates[-1][1])
            return f"{prefix}: when it is updated, its target is {value}, the same as its estimate."
        return f"{prefix}: its updates leave it where it began."


def require_markable(run: Run) -> None:
    layout, learner = run.level.layout, run.learner
    if not learner.rule.has_value_table:
        raise BadInput(f"{learner.algorithm.title} has no values that could change")
    is_map = isinstance(layout, Grid) and len(layout.layers) == 1
    if not is_map and (isinstance(layout, Grid) or run.level.shape[0] > MAX_LISTED_STATES):
        raise BadInput(
            f"cells needs one state for each cell, or at most {MAX_LISTED_STATES} states"
        )


def create_cells_question(run: Run, outcome: Run) -> CellsQuestion:
    before, after = run.learner.value_table, outcome.learner.value_table
    is_same = np.isclose(before, after, rtol=ROUNDING_TOLERANCE, atol=0)
    states = np.flatnonzero(~is_same.reshape(len(before), -1).all(axis=1))
    return CellsQuestion(
        _describe_moves(run, outcome), frozenset(states.tolist()), outcome, run.steps
    )


def _describe_moves(run: Run, outcome: Run) -> tuple[str, ...]:
    """The moves are random, so the student could not know them."""
    count, level = outcome.counters.transitions - run.counters.transitions, run.level
    if not run.learner.rule.takes_actions or not 0 < count <= LOG_CAPACITY:
        return ()
    table = outcome.learner.agent.get_recent_transitions(count).transitions
    if count > MAX_LISTED_MOVES:
        states = dict.fromkeys(table.state.tolist())
        last = table.read_row(count - 1)
        ending = "the end" if last.terminated else level.get_state_name(last.next_state)
        names = ", ".join(map(level.get_state_name, states))
        return (f"It will make {count} moves, from {names}. The last leads to {ending}.",)
    text, is_start = "It will go", True
    for row in range(count):
        state, _, _, next_state, terminated, truncated = table.read_row(row)
        if is_start:
            text += f"{', then' if row else ''} {level.get_state_name(state)}"
        is_unnamed = terminated and not isinstance(level.layout, Grid)
        text += f" → {'end' if is_unnamed else level.get_state_name(next_state)}"
        is_start = terminated or truncated
    return (f"{text}.",)
