"""A student's log, turned into the inputs of each of its updates.

Each row is checked against the student's own table, as the earlier rows left it. So rounding
errors do not accumulate, and one wrong row does not make every later row wrong.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdtui.algorithms.registry import get_algorithm
from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.core.rule import Bootstrap
from tdtui.core.settings import SAMPLE_AVERAGE, Settings
from tdtui.environments.policy_file import is_policy_text
from tdtui.environments.transitions import NO_ACTION, select_rows
from tdtui.errors import BadInput
from tdtui.solvers.policy_tables import compute_epsilon_greedy, compute_softmax
from tdtui.solvers.solver import solve_policy
from tdtui.storage.transition_file import TransitionFile
from tdtui.study.episodes import EpisodeEnds, infer_episode_ends
from tdtui.study.initial_table import create_initial_table
from tdtui.study.logged_table import UNKNOWN_RADIUS, LoggedTable
from tdtui.study.mistakes import UpdateBatch
from tdtui.study.rounding import estimate_setting_rounding

CHUNK_ENTRIES = 1_000_000  # rows × actions
FLOAT32_TOLERANCE = 2.5e-7
DIVERGENCE_LIMIT = 1e30
UNKNOWN_THRESHOLD = 1e4  # a larger error comes from an unknown entry
FIRST_CHUNK_SIZE = 1024
SCAN_ENTRIES = 100_000  # rows × actions; few enough for the CPU cache


@dataclass(frozen=True)
class LogChunk:
    rows: slice
    batch: UpdateBatch
    q_after: FloatArray
    tolerance: FloatArray  # the largest effect that rounding can have on `q_after`
    rule_tolerance: FloatArray  # the same for the right rule, which may read fewer entries
    lower_bound: FloatArray  # a max over unknown entries is at least that over the known ones
    current_error: FloatArray  # of Q(s,·)
    may_be_truncated: BoolArray
    is_determined: BoolArray  # does the right value depend on known entries only?

    def match_rule(self) -> BoolArray:
        """Return which rows are right."""
        batch = self.batch
        errors = np.abs(batch.compute_new_value(batch.compute_target()) - self.q_after)
        is_right = ((errors <= self.rule_tolerance) & (self.q_after >= self.lower_bound)).any(
            axis=1
        )
        if self.may_be_truncated.any():
            continued = replace(batch, terminated=np.zeros_like(batch.terminated))
            is_right |= self.may_be_truncated & self.match_target(continued.compute_target())
        return np.asarray(is_right)

    def match_target(self, target: FloatArray) -> BoolArray:
        """Return which rows an update toward `target` explains."""
        errors = np.abs(self.batch.compute_new_value(target) - self.q_after)
        return np.asarray((errors <= self.tolerance).any(axis=1))


class StudentLog:
    """The rows up to the first whose q_after has diverged: no later row can be checked."""

    def __init__(self, file: TransitionFile, settings: Settings) -> None:
        assert file.log_columns
        bootstrap = "next" if file.has_v_table else get_algorithm(settings.algo).rule.bootstrap
        assert bootstrap
        is_sampled = settings.sampled and bootstrap == "expectation"
        self.bootstrap: Bootstrap = "next" if is_sampled else bootstrap
        self.level, self.settings, self.columns = file.level, settings, file.log_columns
        has_diverged = ~(np.abs(self.columns.q_after) < DIVERGENCE_LIMIT)
        self.row_count = int(has_diverged.argmax()) + 1 if has_diverged.any() else len(has_diverged)
        rows = slice(self.row_count)
        self.file, self.notes = file, tuple[str, ...]()
        self.transitions = transitions = select_rows(file.table_transitions, rows)
        q_after = self.columns.q_after[rows]
        if has_diverged.any():
            limit = DIVERGENCE_LIMIT
            q_after = np.nan_to_num(q_after.clip(-limit, limit), copy=False, nan=limit)
        ends = infer_episode_ends(file, settings.max_steps)  # before the index, for a lower peak
        self._table = LoggedTable(transitions, q_after, self.level.shape[1])
        self.q_rounding = self._table.rounding

        # A student's table has whole rows for the terminal states too.
        self.action_mask = self.level.action_mask | (self.level.actions_per_state == 0)[:, None]
        if file.has_v_table:  # TD(0) is SARSA with a single action
            self.action_mask[:, 1:] = False
        self.next_action_mask = self.columns.next_action_mask
        self.has_unseen_action = False
        self.initial_q = create_initial_table(file, settings)
        self.has_uncertain_actions = np.zeros(self.level.shape[0], bool)  # by state
        self._is_sampled = is_sampled
        self._set_ends(ends)

        policy, self._policy_table = settings.target_policy, None
        if policy == "optimal" or is_policy_text(policy):
            self._policy_table = solve_policy(self.level, policy, settings.gamma).policy
        elif policy == "ucb" and bootstrap == "expectation":
            raise BadInput("check cannot take an expectation under ucb; give a --target")

    def _set_ends(self, ends: EpisodeEnds) -> None:
        settings, file, rows = self.settings, self.file, slice(self.row_count)
        self.ends, self.truncated = ends, ends.truncated[rows]
        self.transitions = transitions = replace(self.transitions, terminated=ends.terminated[rows])
        self.is_episode_end = transitions.terminated | self.truncated
        if (episode := self.columns.episode) is not None:
            self.is_episode_end[:-1] |= episode[rows][1:] != episode[rows][:-1]
        if settings.alpha == SAMPLE_AVERAGE:
            alpha = 1 / self._table.count_updates()
        else:
            alpha = self._compute_decayed_values(
                float(settings.alpha), settings.alpha_decay, settings.alpha_min
            )
        epsilon = self._compute_decayed_values(
            settings.epsilon, settings.epsilon_decay, settings.epsilon_min
        )
        self.alpha, self._alpha_rounding = _merge_column(self.columns.alpha, alpha)
        self.epsilon, self._epsilon_rounding = _merge_column(self.columns.epsilon, epsilon)

        self.has_successor = np.append(file.has_successor[: self.row_count - 1], False)
        self.has_successor &= ~self.truncated & ends.is_ordered
        next_action, has_next_action = transitions.next_action, self.columns.has_next_action[rows]
        next_action = np.where(has_next_action | self.has_successor, next_action, NO_ACTION)
        self.taken_next_action = np.where(
            self.has_successor, np.roll(transitions.action, -1), next_action
        )
        self.logged_next_action = np.where(has_next_action, next_action, NO_ACTION)
        if file.has_v_table:
            self.taken_next_action = self.logged_next_action = transitions.action
        elif self._is_sampled:  # that a' is not taken, so any action is a candidate
            self.taken_next_action = self.logged_next_action = np.full(self.row_count, NO_ACTION)

    def _compute_decayed_values(self, initial: float, decay: float, minimum: float) -> FloatArray:
        """Return, for each row, the value of a setting that decays after each episode."""
        if decay == 1:
            return np.broadcast_to(float(initial), self.row_count)
        is_done, episode = self.is_episode_end, self.columns.episode
        if episode is None and self.columns.is_replayed is not None:
            is_done = is_done & ~self.columns.is_replayed[: self.row_count]
        elif episode is not None:
            is_done = np.append(np.diff(episode[: self.row_count]) != 0, False)
        episodes = np.cumsum(is_done) - is_done
        return np.asarray(np.maximum(initial * decay**episodes, min(initial, minimum)))

    @property
    def chunk_size(self) -> int:
        return CHUNK_ENTRIES // self.level.shape[1]

    @property
    def has_unknown_entries(self) -> bool:
        return bool(np.isnan(self.initial_q).any())

    def replace_fields(self, **fields: Any) -> StudentLog:
        """Return another reading of the same rows. It shares their index."""
        log = copy(self)
        vars(log).update(fields)
        return log

    def add_note(self, note: str) -> StudentLog:
        return self.replace_fields(notes=(*self.notes, note))

    def replace_ends(self, ends: EpisodeEnds) -> StudentLog:
        log = copy(self)
        log._set_ends(ends)
        return log

    def replace_settings(self, values: dict[str, float]) -> StudentLog:
        """Return the same log with `values` for all rows. Raise BadInput if one is invalid."""
        log = copy(self)
        log.settings = self.settings.replace_values(values)
        if "alpha" in values:
            log.alpha = np.broadcast_to(values["alpha"], self.row_count)
        if "epsilon" in values:
            log.epsilon = np.broadcast_to(values["epsilon"], self.row_count)
        if "initial_q" in values:
            log.initial_q = create_initial_table(self.file, log.settings)
        return log

    def is_row_right(self, row: int) -> bool:
        return bool(self.create_chunk(row, row + 1, for_diagnosis=False).match_rule()[0])

    def find_first_wrong_row(self) -> int | None:
        for chunk in self.iter_chunks():
            if not (is_right := chunk.match_rule()).all():
                return int(chunk.rows.start + is_right.argmin())
        return None

    def iter_chunks(self) -> Iterator[LogChunk]:
        """Yield chunks of growing size, so that an early exit is cheap."""
        max_size = max(SCAN_ENTRIES // self.level.shape[1], 1)
        start, size = 0, min(FIRST_CHUNK_SIZE, max_size)
        while start < self.row_count:
            yield self.create_chunk(start, start + size, for_diagnosis=False)
            start, size = start + size, min(size * 8, max_size)

    def create_chunk(self, start: int, stop: int, *, for_diagnosis: bool = True) -> LogChunk:
        """Without `for_diagnosis`, the inputs that only mistakes read are nan."""
        rows = np.arange(start, min(stop, self.row_count))[:, None]
        transitions, level = select_rows(self.transitions, rows), self.level
        action_count, alpha, gamma = level.shape[1], self.alpha[rows], self.settings.gamma
        states = transitions.state.astype(np.int64)
        next_states, actions = transitions.next_state.astype(np.int64), np.arange(action_count)
        estimate, estimate_rounding = self._table.get_pair_values(
            states * action_count + transitions.action, rows, self.initial_q
        )
        next_q, next_rounding = self._table.get_state_values(
            next_states[:, 0], rows[:, 0], self.initial_q
        )
        mask = np.asfortranarray(self.action_mask.take(next_states[:, 0], axis=0))
        if self.next_action_mask is not None:
            offered = self.next_action_mask[rows[:, 0]]
            mask = np.where(offered.any(axis=1, keepdims=True), offered, mask)
        if self.bootstrap == "next":  # an action that is taken exists
            mask = mask | (self.taken_next_action[rows] == actions)
        current_q = current_error = probabilities = np.broadcast_to(np.nan, next_q.shape)
        if for_diagnosis:
            current_q, current_error = self._table.get_state_values(
                states[:, 0], rows[:, 0], self.initial_q
            )
        if self.has_unseen_action:
            initial = self.initial_q[next_states, 0]
            next_q = np.hstack([next_q, np.nan_to_num(initial)])
            next_rounding = np.hstack([next_rounding, np.isnan(initial) * UNKNOWN_RADIUS])
            mask = np.hstack([mask, np.ones(rows.shape, bool)])
            current_q = np.hstack([current_q, np.zeros(rows.shape)])
            current_error = np.hstack([current_error, np.zeros(rows.shape)])
        epsilon = self.epsilon[rows]
        if for_diagnosis or self.bootstrap == "expectation":
            probabilities = self._compute_policy(next_states[:, 0], next_q, mask, epsilon)
        batch = UpdateBatch(
            bootstrap=self.bootstrap,
            gamma=gamma,
            action=transitions.action,
            reward=transitions.reward,
            terminated=transitions.terminated,
            truncated=self.truncated[rows],
            estimate=estimate,
            alpha=alpha,
            epsilon=epsilon,
            taken_next_action=self.taken_next_action[rows],
            logged_next_action=self.logged_next_action[rows],
            current_q=current_q,
            previous_reward=np.where(rows > 0, self.transitions.reward[rows - 1], 0),
            is_first_step=(rows == 0) | self.is_episode_end[rows - 1],
            next_q=next_q,
            next_action_mask=mask,
            next_probabilities=probabilities,
        )
        largest = np.abs(next_q).max(axis=1, keepdims=True)
        scale = np.abs(estimate) + np.abs(transitions.reward) + largest
        error = self.q_rounding[rows] + np.abs(1 - alpha) * estimate_rounding
        error += FLOAT32_TOLERANCE * scale
        if self._alpha_rounding[rows].any():
            td_errors = np.abs(batch.compute_target() - estimate)
            error += self._alpha_rounding[rows] * np.fmax.reduce(td_errors, axis=1, keepdims=True)
        if self.bootstrap == "expectation":
            error += self._epsilon_rounding[rows] * 2 * alpha * largest
        error *= 1 + 1e-9
        may_be_truncated = self.ends.may_be_truncated[rows]
        weight = alpha * gamma * (~transitions.terminated | may_be_truncated) * (1 + 1e-9)
        if (is_uncertain := self.has_uncertain_actions[next_states]).any():
            error += is_uncertain * weight * np.ptp(next_q, axis=1, keepdims=True)
        tolerance = error + weight * (next_rounding * mask).max(axis=1, keepdims=True)
        rule_tolerance, lower_bound = tolerance, np.array(-np.inf)
        if self.bootstrap == "next":
            rule_tolerance = error + weight * next_rounding
            used_errors = np.where(np.isnan(batch.compute_bootstrap_value()), 0, rule_tolerance)
        else:
            used_errors = tolerance
        if self.bootstrap == "max":
            lowest = np.where(mask, next_q - next_rounding, -np.inf).max(axis=1, keepdims=True)
            lower_bound = batch.compute_new_value(batch.compute_target(lowest)) - error
        is_determined = used_errors.max(axis=1) < UNKNOWN_THRESHOLD + 1e-2 * scale[:, 0]
        return LogChunk(
            slice(start, start + len(rows)),
            batch,
            self._table.q_after[rows],
            tolerance,
            rule_tolerance,
            lower_bound,
            current_error,
            may_be_truncated[:, 0],
            is_determined,
        )

    def _compute_policy(
        self, states: IntArray, Q: FloatArray, action_mask: BoolArray, epsilon: FloatArray
    ) -> FloatArray:
        """Return the target policy in `states`, whose action values are the rows of `Q`."""
        if self._policy_table is not None:
            return self._policy_table[states]
        policy = self.settings.target_policy
        if policy == "softmax":
            return compute_softmax(Q / self.settings.temperature, action_mask)
        fixed_epsilons = {"greedy": 0.0, "random": 1.0}
        return compute_epsilon_greedy(Q, action_mask, fixed_epsilons.get(policy, epsilon))


def _merge_column(column: FloatArray | None, defaults: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a setting for each row, and its rounding error. A constant column counts as exact."""
    if column is None:
        return defaults, np.broadcast_to(0.0, len(defaults))
    column = column[: len(defaults)]
    values = np.where(np.isnan(column), defaults, column)
    return values, estimate_setting_rounding(values)
