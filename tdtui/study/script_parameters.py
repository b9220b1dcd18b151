"""Estimate α, γ, ε and λ from a script's one-step updates: change = α·(r + γ·bootstrap − Q)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.core.settings import SAMPLE_AVERAGE
from tdtui.study.occurrences import count_occurrences
from tdtui.study.script_log import ScriptLog

RELATIVE_TOLERANCE = 1e-6  # of an update's operands; float32 passes
MIN_RELATIVE_ERROR = 1e-3  # a smaller TD error gives no usable estimate of α
COMMON_GAMMAS = (1.0, 0.99, 0.95, 0.9)
ESTIMATE_DIGITS = 4

type Alpha = float | str | FloatArray  # a constant, "1/n", or a value for each row


@dataclass(frozen=True)
class ParameterFit:
    alpha: Alpha
    gamma: float
    mismatch_count: int


def find_mode(values: FloatArray) -> float | None:
    """Return the median of the finite values that agree most often to ESTIMATE_DIGITS decimals."""
    if not len(values := values[np.isfinite(values)]):
        return None
    _, inverse, counts = np.unique(
        values.round(ESTIMATE_DIGITS), return_inverse=True, return_counts=True
    )
    return float(f"{np.median(values[inverse == counts.argmax()]):.6g}")


class OneStepUpdates:
    """The operands of each row's update under `algo`. An unknown bootstrap value is nan."""

    def __init__(self, log: ScriptLog, algo: str, epsilon: float | FloatArray = 0.0) -> None:
        self.log, rows = log, log.file.table_transitions
        index = np.arange(len(rows))
        self.estimate = log.history.get_values(log.table, rows.state, rows.action, index)
        self.change, self.reward = log.columns.q_after - self.estimate, rows.reward
        next_q = self._get_next_q(log.table)
        if algo == "q-learning" or log.file.has_v_table:  # V(s') is the max of one column
            bootstrap = next_q.max(axis=1)
        elif algo == "double-q":
            bootstrap = self._get_next_q(1 - log.table)[index, next_q.argmax(axis=1)]
        elif algo == "expected-sarsa":
            bootstrap = (1 - epsilon) * next_q.max(axis=1) + epsilon * next_q.mean(axis=1)
        else:
            bootstrap = np.where(log.file.has_successor, next_q[index, rows.next_action], np.nan)
        self.bootstrap = np.where(rows.terminated, 0.0, bootstrap)
        self._scale = np.abs(self.estimate) + np.abs(self.reward) + np.abs(self.bootstrap)

    def _get_next_q(self, table: IntArray) -> FloatArray:
        file, rows = self.log.file, np.arange(len(table))[:, None]
        next_state, actions = (
            file.transitions.next_state[:, None],
            np.arange(self.log.history.shape[2]),
        )
        return self.log.history.get_values(table[:, None], next_state, actions, rows)

    def compute_errors(self, gamma: float) -> FloatArray:
        return np.asarray(self.reward + gamma * self.bootstrap - self.estimate)

    def expand_alpha(self, alpha: Alpha) -> FloatArray:
        """Return α for each row."""
        if isinstance(alpha, str):
            return 1 / self._count_visits()
        return np.broadcast_to(alpha, len(self.change))

    def find_mismatches(self, alpha: Alpha, gamma: float) -> BoolArray:
        residuals = self.change - self.expand_alpha(alpha) * self.compute_errors(gamma)
        return np.asarray(np.abs(residuals) > RELATIVE_TOLERANCE * self._scale)

    def fit_parameters(self, alpha: Alpha | None, gamma: float | None) -> ParameterFit | None:
        """Return the simplest values with the fewest mismatches. None stands for an unknown."""
        best = None
        for each_gamma in dict.fromkeys(self._iter_gammas() if gamma is None else [gamma]):
            for each_alpha in self._iter_alphas(each_gamma) if alpha is None else [alpha]:
                count = int(self.find_mismatches(each_alpha, each_gamma).sum())
                if best is None or count < best.mismatch_count:
                    best = ParameterFit(each_alpha, each_gamma, count)
                if not count:
                    return best
        return best

    def _count_visits(self) -> IntArray:
        rows, (_, state_count, action_count) = (
            self.log.file.table_transitions,
            self.log.history.shape,
        )
        pairs = (self.log.table * state_count + rows.state) * action_count + rows.action
        return count_occurrences(pairs)

    def _iter_gammas(self) -> Iterator[float]:
        if (hint := get_constant_hint(self.log, "gamma")) is not None:
            yield hint
        # Two updates with the same α determine γ: neighbors in time, or in visit count.
        for order in (np.arange(len(self.change)), np.argsort(self._count_visits(), kind="stable")):
            order = order[self.change[order] != 0]
            change, bootstrap = self.change[order], self.bootstrap[order]
            offset = (self.reward - self.estimate)[order]
            gammas = (change[1:] * offset[:-1] - change[:-1] * offset[1:]) / (
                change[:-1] * bootstrap[1:] - change[1:] * bootstrap[:-1]
            )
            if (gamma := find_mode(gammas[(gammas > 1e-3) & (gammas < 1.0001)])) is not None:
                yield from (round(gamma, ESTIMATE_DIGITS), min(gamma, 1.0))
        yield from COMMON_GAMMAS

    def _iter_alphas(self, gamma: float) -> Iterator[Alpha]:
        if (hint := get_hint(self.log, "alpha")) is not None:
            yield hint
        errors = self.compute_errors(gamma)
        is_usable = (np.abs(errors) > MIN_RELATIVE_ERROR * self._scale) & (self.change != 0)
        implied = np.where(is_usable, self.change / errors, np.nan)
        if (alpha := find_mode(implied)) is not None and 0 < alpha <= 1:
            yield alpha
        yield SAMPLE_AVERAGE
        # A schedule is accepted only if it explains every row, so it cannot absorb a mistake.
        for clock in (self.log.episode, self._count_visits(), np.arange(len(errors))):
            schedule = _fit_decay(clock, implied)
            if schedule is not None and not self.find_mismatches(schedule, gamma).any():
                yield schedule

    def estimate_lambda(self, gamma: float) -> float | None:
        """The previous pair's trace is γλ times the current one's, if neither was revisited."""
        rows, index = self.log.file.table_transitions, np.arange(1, len(self.change))
        pair = np.array(0), rows.state[:-1], rows.action[:-1]
        before, after = (self.log.history.get_values(*pair, index + step) for step in (0, 1))
        ratios = ((after - before) / self.change[1:] / gamma)[self.log.file.has_successor[:-1]]
        return find_mode(ratios[(ratios > 0) & (ratios < 1 + RELATIVE_TOLERANCE)])


def estimate_epsilon(log: ScriptLog) -> float | None:
    """Fit Expected SARSA with a constant α: change = α·(r − Q) + αγ(1−ε)·max + αγε·mean."""
    greedy, uniform = (OneStepUpdates(log, "expected-sarsa", epsilon) for epsilon in (0.0, 1.0))
    terms = np.column_stack([greedy.reward - greedy.estimate, greedy.bootstrap, uniform.bootstrap])
    if not (np.isfinite(terms).all() and np.isfinite(greedy.change).all()):
        return None
    _, greedy_weight, uniform_weight = np.linalg.lstsq(terms, greedy.change)[0]
    epsilon = round(float(uniform_weight / (greedy_weight + uniform_weight)), ESTIMATE_DIGITS)
    return epsilon if 0 < epsilon <= 1 else None


def _fit_decay(clock: IntArray, implied: FloatArray) -> FloatArray | None:
    """Return α for each row, if the `implied` values are a non-increasing function of `clock`."""
    is_known = np.isfinite(implied)
    times, first_rows = np.unique(clock[is_known], return_index=True)
    values = implied[is_known][first_rows]
    if len(times) < 3 or not ((values > 0) & (values < 1 + RELATIVE_TOLERANCE)).all():
        return None
    if (values[1:] > values[:-1] * (1 + MIN_RELATIVE_ERROR)).any():
        return None
    return np.asarray(np.interp(clock, times, values.clip(max=1)))


def get_hint(log: ScriptLog, name: str) -> float | FloatArray | None:
    """Return the script's variable for `name`: a number if it is constant, or else a column."""
    if (column := log.hyperparameters.get(name)) is None:
        return None
    values = column[~np.isnan(column)]
    if not len(values) or values.min() < 0 or values.max() > 1:
        return None
    if np.ptp(values) > 0:
        return np.where(np.isnan(column), values[0], column)
    return None if name == "alpha" and values[0] == 0 else float(values[0])


def get_constant_hint(log: ScriptLog, name: str) -> float | None:
    hint = get_hint(log, name)
    return hint if isinstance(hint, float) else None
