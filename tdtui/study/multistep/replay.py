"""Replay a log under one variant of an algorithm. An unknown value is nan."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

from tdtui.arrays import FloatArray
from tdtui.core.updates import compute_td_target, interpolate_value

MAX_HYPOTHESES = 256  # for each state
MAX_BOOTSTRAP = "bootstrapping from the max, as n-step Q-learning"
EXPECTED_BOOTSTRAP = "bootstrapping from the ε-greedy expectation, as n-step Expected SARSA"

type Pair = tuple[int, int]
type StateTables = tuple[tuple[float, ...], tuple[float, ...]]  # Q1(s,·) and Q2(s,·)


class Row(NamedTuple):
    pair: Pair
    reward: float
    next_state: int
    next_action: int  # negative if unknown
    terminated: bool
    episode: int
    table: int  # negative if unknown
    alpha: float  # nan for a sample average
    q_after: float  # nan if a later update overwrote it unseen
    epsilon: float = math.nan


class Prediction(NamedTuple):
    row: int
    estimate: float
    target: float
    alpha: float
    value: float
    reward_sum: float  # the target is reward_sum + discount × a bootstrap value
    discount: float
    error_scale: float = 2.0  # in units of the rounding error of one q_after


@dataclass(frozen=True)
class Model:
    gamma: float
    lambda_: float
    initial_q: FloatArray  # [state, action]
    actions: dict[int, list[int]]  # by state
    options: frozenset[str]
    n_steps: int


class LazyTable[Key, Value](dict[Key, Value]):
    """A defaultdict whose default depends on the key."""

    def __init__(self, create_value: Callable[[Key], Value]) -> None:
        self.create_value = create_value

    def __missing__(self, key: Key) -> Value:
        value = self[key] = self.create_value(key)
        return value


def compute_returns(rows: list[Row], model: Model) -> list[float]:
    gamma = 1.0 if "missing-gamma" in model.options else model.gamma
    is_reversed, total, returns = "reversed-return" in model.options, 0.0, []
    for row in rows if is_reversed else reversed(rows):
        total = compute_td_target(row.reward, gamma, total, "reward-as-return" in model.options)
        returns.append(total)
    return returns if is_reversed else returns[::-1]


def replay_monte_carlo(rows: list[Row], model: Model) -> Iterator[Prediction]:
    Q = LazyTable[Pair, float](model.initial_q.item)
    counts, options, offset = Counter[Pair](), model.options, 0
    for _, group in groupby(rows, lambda row: row.episode):
        episode = list(group)
        returns, indices = compute_returns(episode, model), range(len(episode))
        visit_order = indices if "last-visit" in options else indices[::-1]
        first_visits = {episode[index].pair: index for index in visit_order}
        is_complete, predictions = episode[-1].terminated, []
        is_skipped = not is_complete and "skipping truncated episodes" in options
        for index in indices[::-1] if "backward" in options else indices:
            row, alpha = episode[index], 0.0
            if not is_skipped and ("every-visit" in options or first_visits[row.pair] == index):
                counts[row.pair] += 1
                is_average = "sample average" in options or math.isnan(row.alpha)
                alpha = 1 / counts[row.pair] if is_average else row.alpha
            # A truncated return may be completed by any estimate, so it is not checked.
            estimate, target = Q[row.pair], returns[index] if is_complete else math.nan
            value = target if alpha == 1 else interpolate_value(estimate, target, alpha)
            value = estimate if alpha == 0 and is_complete else value
            discount = model.gamma * (not row.terminated)
            operands = estimate, target, alpha, value, row.reward, discount
            predictions.append(Prediction(offset + index, *operands))
            Q[row.pair] = value if "logged at the episode's end" in options else row.q_after
        if "logged at the episode's end" in options:
            predictions = [p._replace(value=Q[rows[p.row].pair]) for p in predictions]
            Q.update({row.pair: row.q_after for row in episode})
        yield from sorted(predictions)
        offset += len(episode)


def _compute_bootstrap_value(Q: dict[Pair, float], row: Row, model: Model) -> float:
    if model.options.isdisjoint(("used-max", MAX_BOOTSTRAP, EXPECTED_BOOTSTRAP)):
        return Q[row.next_state, row.next_action]
    values = [Q[row.next_state, action] for action in model.actions[row.next_state]]
    epsilon = row.epsilon if EXPECTED_BOOTSTRAP in model.options else 0.0
    return (1 - epsilon) * max(values) + epsilon * sum(values) / len(values)


def replay_n_step(rows: list[Row], model: Model) -> Iterator[Prediction]:
    """Row τ holds the transition at time τ, and the value after the update for it."""
    Q = LazyTable[Pair, float](model.initial_q.item)
    counts, options, offset = Counter[Pair](), model.options, 0
    gamma = 1.0 if "missing-gamma" in options else model.gamma
    for _, group in groupby(rows, lambda row: row.episode):
        episode = list(group)
        for tau, row in enumerate(episode):
            window = episode[tau : tau + model.n_steps]
            last, is_short = window[-1], len(window) < model.n_steps
            reward_sum = sum(gamma**time * each.reward for time, each in enumerate(window))
            target, discount = reward_sum, 0.0
            if not last.terminated:
                # A return that a truncation cuts short may be completed in any way.
                is_known = last.next_action >= 0 and not is_short
                exponent = 1 if "bootstrap-discounted-once" in options else len(window)
                discount = gamma**exponent
                target += (
                    discount * _compute_bootstrap_value(Q, last, model) if is_known else math.nan
                )
            counts[row.pair] += 1
            alpha = 1 / counts[row.pair] if math.isnan(row.alpha) else row.alpha
            alpha = 0.0 if is_short and "skipped-last-updates" in options else alpha
            estimate = Q[row.pair]
            value = interpolate_value(estimate, target, alpha)
            is_visible = not math.isnan(row.q_after)
            Q[row.pair], value = (row.q_after, value) if is_visible else (value, math.nan)
            yield Prediction(offset + tau, estimate, target, alpha, value, reward_sum, discount)
        offset += len(episode)


def _find_bootstrap_values(
    tables: StateTables, table: int, actions: list[int], model: Model, rounding: float
) -> set[float]:
    """Return the value of each action that may have been selected, given ties and rounding."""
    evaluator = tables[table if "same-table" in model.options else 1 - table]
    selector = evaluator if "other-table-max" in model.options else tables[table]
    if math.isnan(sum(selector)):
        return {math.nan}
    minimum = max(selector[action] for action in actions) - 2 * rounding
    return {evaluator[action] for action in actions if selector[action] >= minimum}


def replay_double_q(rows: list[Row], model: Model, rounding: float) -> Iterator[Prediction]:
    """Keep, for each state, every assignment of its updates to tables that explains the rows."""
    action_count = model.initial_q.shape[1]

    def create_hypotheses(state: int) -> set[StateTables]:
        initial = tuple(model.initial_q[state].tolist())
        return {(initial, initial)}

    hypotheses = LazyTable(create_hypotheses)
    gamma = 1.0 if "missing-gamma" in model.options else model.gamma
    for index, row in enumerate(rows):
        (state, action), actions, candidates = row.pair, model.actions[row.next_state], []
        for table in (row.table,) if row.table >= 0 else (0, 1):
            bootstraps = (
                {0.0}
                if row.terminated
                else {
                    value
                    for tables in hypotheses[row.next_state]
                    for value in _find_bootstrap_values(tables, table, actions, model, rounding)
                }
            )
            for tables, bootstrap in product(hypotheses[state], bootstraps):
                estimate = tables[table][action]
                target = compute_td_target(row.reward, gamma, bootstrap, row.terminated)
                value = interpolate_value(estimate, target, row.alpha)
                error = abs(value - row.q_after)
                row_values = (*tables[table][:action], row.q_after, *tables[table][action + 1 :])
                updated = (tables[0], row_values) if table else (row_values, tables[1])
                operands = estimate, target, row.alpha, value, row.reward
                prediction = Prediction(index, *operands, gamma * (not row.terminated))
                candidates.append((0.0 if math.isnan(error) else error, prediction, updated))
        smallest, prediction, _ = min(candidates)
        limit = smallest + 2 * rounding + 1e-6 * (abs(row.q_after) + abs(row.reward))
        matches = {updated for error, _, updated in candidates if error <= limit}
        unknown = (math.nan,) * action_count
        hypotheses[state] = matches if len(matches) <= MAX_HYPOTHESES else {(unknown, unknown)}
        yield prediction


def replay_sarsa_lambda(rows: list[Row], model: Model) -> Iterator[Prediction]:
    """Simulate the whole table, because a log omits the updates of the other traced pairs."""
    Q = LazyTable[Pair, float](model.initial_q.item)
    traces: dict[Pair, float] = {}
    options, counts = model.options, Counter[Pair]()
    decay = 1.0 if "trace-missing-gamma" in options else model.gamma
    decay = 1.0 if "traces-not-decayed" in options else decay * model.lambda_
    for index, row in enumerate(rows):
        if index and row.episode != rows[index - 1].episode and "traces-not-reset" not in options:
            traces = {}
        if "clearing the state's other traces" in options:
            traces = {pair: z for pair, z in traces.items() if pair[0] != row.pair[0]}
        trace = traces[row.pair] = 1 + traces.get(row.pair, 0) * ("accumulating traces" in options)
        counts[row.pair] += 1
        estimate, alpha = Q[row.pair], 1 / counts[row.pair] if math.isnan(row.alpha) else row.alpha
        actions = [row.next_action] if row.next_action >= 0 else model.actions[row.next_state]
        bootstraps = [0.0] if row.terminated else [Q[row.next_state, a] for a in actions]
        targets = [compute_td_target(row.reward, model.gamma, q, False) for q in bootstraps]
        values = [interpolate_value(estimate, target, alpha * trace) for target in targets]
        errors = [abs(value - row.q_after) for value in values]
        _, target, value = min(zip(errors, targets, values, strict=True))
        for pair, z in traces.items():
            step_size = 1 / counts[pair] if math.isnan(row.alpha) else alpha
            Q[pair] += step_size * (target - estimate) * z
        traces = {pair: z * decay for pair, z in traces.items() if z * decay > 1e-12}
        discount = model.gamma * (not row.terminated)
        yield Prediction(index, estimate, target, alpha * trace, value, row.reward, discount)
