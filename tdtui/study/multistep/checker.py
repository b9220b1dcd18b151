"""Find the variant of a multistep algorithm that explains a log, or else its mistake."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from tdtui.algorithms.recorded_updates import Operands
from tdtui.algorithms.text.recorded_updates import create_operand_lines
from tdtui.core.settings import SAMPLE_AVERAGE, Settings
from tdtui.formatting import format_number
from tdtui.storage.transition_file import TransitionFile
from tdtui.study.check_result import CheckResult
from tdtui.study.initial_table import create_initial_table
from tdtui.study.multistep import replay
from tdtui.study.multistep.replay import Model, Prediction, Row

FLOAT32_TOLERANCE = 1e-5  # relative; errors accumulate over a simulated table
MIN_CHECKED_FRACTION = 0.5
# A prediction algorithm is its control algorithm with a single action.
CONTROL_ALGOS = {
    "mc-prediction": "monte-carlo",
    "n-step-td": "n-step-sarsa",
    "td-lambda": "sarsa-lambda",
}
VARIANTS: dict[str, tuple[tuple[str, ...], ...]] = {
    "monte-carlo": (
        ("first-visit", "every-visit"),
        ("step size α", "sample average"),
        ("forward", "backward"),
        ("logged after each update", "logged at the episode's end"),
        ("", "skipping truncated episodes"),
    ),
    "double-q": (("two tables",),),
    "n-step-sarsa": (("one row for each updated time step",),),
    "sarsa-lambda": (
        ("replacing traces", "accumulating traces", "clearing the state's other traces"),
    ),
}
MISSING_GAMMA = {"missing-gamma": "That leaves out γ: later rewards must be discounted."}
MISTAKES = {
    "monte-carlo": MISSING_GAMMA | {
        "reversed-return": "That sums the rewards before the step. G sums those after it.",
        "reward-as-return": "That uses the reward r alone in place of the return G.",
        "last-visit": "That updates a pair's last visit in the episode, not its first.",
    },
    "double-q": MISSING_GAMMA | {
        "same-table": "One table selects and evaluates a'. The other table must evaluate it.",
        "other-table-max": "That is the other table's max. The updated table must select a'.",
    },
    "n-step-sarsa": MISSING_GAMMA | {
        "bootstrap-discounted-once": "That discounts the estimate after n rewards by γ, not γ^n.",
        "skipped-last-updates": "The last n − 1 updates must be made after the episode ends.",
        "used-max": "That bootstraps from the max. n-step SARSA takes the next action's value.",
    },
    "sarsa-lambda": {
        "traces-not-reset": "The traces must be reset to 0 at the end of each episode.",
        "traces-not-decayed": "The traces must be multiplied by γλ after each step.",
        "trace-missing-gamma": "The traces decay by λ alone. They must decay by γλ.",
    },
}  # fmt: skip
UNDISCOUNTED_NOTE = "γ is 1. If the updates should discount, give --gamma."
UNDECIDED_MESSAGE = (
    "No known variant or mistake of {algo} can be confirmed from these rows. Give α, γ, λ or n, "
    "and the initial Q, and log complete episodes with next_action and table where they apply."
)
DEVIATION_MESSAGE = (
    "The first {row_count:,} updates are right for {algo}. The next one gives {found} in place of "
    "{expected}, which no known variant or mistake explains."
)
MIN_AGREEING_ROW_COUNT = 10  # with a nonzero change, for DEVIATION_MESSAGE


def _create_rows(file: TransitionFile, settings: Settings) -> list[Row]:
    columns, data = file.log_columns, file.table_transitions
    assert columns
    is_last = ~file.has_successor
    episodes, q_after = np.cumsum(is_last) - is_last, columns.q_after.copy()
    tables = np.full(len(q_after), -1) if columns.table is None else columns.table.copy()
    initial = math.nan if settings.alpha == SAMPLE_AVERAGE else float(settings.alpha)
    alpha = np.maximum(initial * settings.alpha_decay**episodes, min(initial, settings.alpha_min))
    if columns.alpha is not None:
        alpha = np.where(np.isnan(columns.alpha), alpha, columns.alpha)
    pairs = list(zip(data.state.tolist(), data.action.tolist(), strict=True))
    if (writes := columns.writes) and settings.algo == "double-q":
        tables[writes.row], q_after[writes.row] = writes.table, writes.value
    elif writes and CONTROL_ALGOS.get(settings.algo, settings.algo) == "monte-carlo":
        # A recording shows only each pair's value at the episode's end.
        keys = zip(episodes[writes.row], writes.state, writes.action, strict=True)
        final = dict(zip(keys, writes.value, strict=True))
        q_after[:] = [final.get((episodes[i], *pair), q_after[i]) for i, pair in enumerate(pairs)]
    arrays = data.reward, data.next_state, data.next_action, data.terminated, episodes, tables
    epsilon = np.full(len(pairs), settings.epsilon) if columns.epsilon is None else columns.epsilon
    lists = (array.tolist() for array in (*arrays, alpha, q_after, epsilon))
    return list(map(Row, pairs, *lists, strict=True))


class MultistepLog:
    def __init__(self, file: TransitionFile, settings: Settings) -> None:
        self.algo = CONTROL_ALGOS.get(settings.algo, settings.algo)
        self.rows = _create_rows(file, settings)
        values = np.array([row.q_after for row in self.rows])
        values = values[~np.isnan(values)]
        decimals = (d for d in range(2, 12) if np.allclose(values, values.round(d), 1e-15, 0))
        self.rounding = 0.5 * 10.0 ** -next(decimals, 16)
        self.scale = max(abs(row.reward) for row in self.rows)
        counts = file.level.actions_per_state
        actions = {r.next_state: list(range(counts[r.next_state])) or [0] for r in self.rows}
        if file.has_v_table:
            actions = {state: [0] for state in actions}
        initial = create_initial_table(file, settings)
        self._matching_counts: dict[tuple[str, ...], int] = {}
        self.model = Model(
            settings.gamma, settings.lambda_, initial, actions, frozenset(), settings.n_steps
        )

    def iter_predictions(self, options: tuple[str, ...]) -> Iterator[Prediction]:
        model = replace(self.model, options=frozenset(options))
        if self.algo == "double-q":
            return replay.replay_double_q(self.rows, model, self.rounding)
        if self.algo == "monte-carlo":
            return replay.replay_monte_carlo(self.rows, model)
        if self.algo == "n-step-sarsa":
            return replay.replay_n_step(self.rows, model)
        return replay.replay_sarsa_lambda(self.rows, model)

    def is_wrong(self, prediction: Prediction) -> bool:
        tolerance = prediction.error_scale * self.rounding
        tolerance += FLOAT32_TOLERANCE * (abs(prediction.value) + self.scale)
        error = abs(prediction.value - self.rows[prediction.row].q_after)
        return not math.isnan(prediction.value) and not error <= tolerance

    def count_matching_rows(self, options: tuple[str, ...]) -> int:
        """Return the number of rows before the first wrong one."""
        if options not in self._matching_counts:
            rows = (each.row for each in self.iter_predictions(options) if self.is_wrong(each))
            self._matching_counts[options] = next(rows, len(self.rows))
        return self._matching_counts[options]

    def describe_deviation(self, predictions: list[Prediction], algo: str) -> str:
        """Describe the first wrong prediction, if enough earlier ones confirm the algorithm."""
        first = next(filter(self.is_wrong, predictions), None)
        earlier = predictions[: first.row] if first else []
        changes = (abs(each.value - each.estimate) for each in earlier)
        if not first or sum(change > 0 for change in changes) < MIN_AGREEING_ROW_COUNT:
            return ""
        found, expected = (format_number(x, 6) for x in (self.rows[first.row].q_after, first.value))
        return DEVIATION_MESSAGE.format(
            row_count=first.row, algo=algo, found=found, expected=expected
        )


def _list_variants(algo: str, file: TransitionFile, given: frozenset[str]) -> list[tuple[str, ...]]:
    assert file.log_columns
    if algo != "n-step-sarsa" or not file.log_columns.writes:
        return list(product(*VARIANTS[algo]))
    if "algo" in given or file.has_v_table:
        return [()]
    return [(), (replay.MAX_BOOTSTRAP,), (replay.EXPECTED_BOOTSTRAP,)]


def check_multistep_log(
    file: TransitionFile, settings: Settings, given: frozenset[str] = frozenset()
) -> CheckResult:
    """The verdict is wrong only if a known mistake explains every row and no variant does."""
    log = MultistepLog(file, settings)
    algo = log.algo
    row_count, variants = len(log.rows), _list_variants(algo, file, given)
    complete = (each for each in variants if log.count_matching_rows(each) == row_count)
    variant, mistake = next(complete, None), None
    variant = max(variants, key=log.count_matching_rows) if variant is None else variant
    is_explained = log.count_matching_rows(variant) == row_count
    if not is_explained:
        for name, candidate in product(MISTAKES[algo], variants):
            if log.count_matching_rows((*candidate, name)) == row_count:
                mistake, variant = name, candidate
                break
    if not is_explained and "gamma" not in given and settings.gamma != 1:
        undiscounted = check_multistep_log(file, replace(settings, gamma=1.0), given | {"gamma"})
        if undiscounted.verdict == "correct":
            return replace(undiscounted, inferred=(*undiscounted.inferred, UNDISCOUNTED_NOTE))
    predictions = list(log.iter_predictions(variant))
    expected = np.array([each.value for each in predictions])
    is_wrong = np.array([bool(mistake) and log.is_wrong(each) for each in predictions])
    result = CheckResult(row_count, settings=settings, expected_values=expected, is_wrong=is_wrong)
    result = replace(result, inferred=file.notes)
    if not mistake and not (is_explained and np.isfinite(expected).mean() >= MIN_CHECKED_FRACTION):
        expected[:] = np.nan
        deviation = log.describe_deviation(predictions, settings.algo)
        message = UNDECIDED_MESSAGE.format(algo=settings.algo)
        inferred = tuple(filter(None, (deviation, *file.notes)))
        return replace(result, verdict="undecided", message=message, inferred=inferred)
    is_recorded = bool(file.log_columns and file.log_columns.writes)
    names = [name for name in variant if name and not (is_recorded and name.startswith("logged"))]
    notes = [f"The variant: {', '.join(names)}."] if names else []
    operands = [
        Operands(
            each.estimate, each.target, each.alpha, each.reward_sum, each.discount, row.q_after
        )
        for each, row in zip(predictions, log.rows, strict=True)
    ]
    every_visit, accumulating = "every-visit" in variant, "accumulating traces" in variant
    result = replace(
        result,
        settings=replace(settings, every_visit=every_visit, accumulating=accumulating),
        inferred=(*notes, *file.notes),
        operands=np.array(operands),
    )
    if not mistake:
        return result
    first = predictions[int(is_wrong.argmax())]
    return replace(
        result,
        verdict="wrong",
        row=first.row + 1,
        expected=first.value,
        found=log.rows[first.row].q_after,
        # In both, one table selects and evaluates; only a table column distinguishes them.
        mistake="same-table" if mistake == "other-table-max" else mistake,
        message=MISTAKES[algo][mistake],
        wrong_row_count=int(is_wrong.sum()),
        lines=create_operand_lines(algo, operands[first.row], first.value),
    )
