"""Turn a checked log into a run that replays its updates."""

from dataclasses import replace

import numpy as np

from tdtui.algorithms.recorded_updates import CheckedRows, RecordedWrites, Review
from tdtui.algorithms.registry import get_algorithm
from tdtui.arrays import FloatArray
from tdtui.core.settings import SAMPLE_AVERAGE, Settings
from tdtui.core.state_values import compute_initial_v
from tdtui.engine.agent_factory import create_initial_q
from tdtui.engine.group import LearnerGroup
from tdtui.engine.learner import Recording
from tdtui.engine.run import Run
from tdtui.engine.timeline import Timeline
from tdtui.storage.log_columns import LogColumns, TableWrites
from tdtui.storage.run_format import RunMetadata
from tdtui.storage.transition_file import TransitionFile
from tdtui.study.check_result import CheckResult
from tdtui.study.occurrences import count_occurrences

MAX_SHOWN_MAGNITUDE = 1e30  # the heatmap needs finite values


def create_review_run(file: TransitionFile, result: CheckResult) -> tuple[Run, RunMetadata]:
    """Return a run that stands at the first wrong update, or at the end if there is none."""
    assert result.settings and file.log_columns
    settings = replace(result.settings, twin="none", passes=1)
    truncated = file.transitions.truncated.copy()
    truncated[-1] = file.log_columns.truncated[-1]  # the end of a log is no timeout
    transitions = replace(file.transitions, truncated=truncated)
    recording = Recording(transitions, review=_create_review(file, result, settings))
    run = Run.from_history(Timeline(LearnerGroup(file.level, settings, recording)).get_history())
    run.train()  # so that the timeline reaches every row
    if result.row:
        run.seek(result.row)
    return run, RunMetadata()


def _create_review(file: TransitionFile, result: CheckResult, settings: Settings) -> Review:
    columns, row_count = file.log_columns, len(file.transitions)
    assert columns
    writes = columns.writes or _convert_to_writes(file, columns)
    source_index = np.full(row_count, -1, np.int64)
    source_index[writes.row.clip(0)] = writes.source_index
    expected, is_wrong = np.full(row_count, np.nan), np.zeros(row_count, bool)
    if result.expected_values is not None:  # it ends where the values diverge
        expected[: len(result.expected_values)] = result.expected_values
    if result.is_wrong is not None:
        is_wrong[: len(result.is_wrong)] = result.is_wrong
    if result.row:
        is_wrong[result.row - 1] = True
        if result.expected is not None:
            expected[result.row - 1] = result.expected
    alpha, epsilon = _compute_schedules(file, columns, settings)
    initial_q = create_initial_q(file.level, settings)
    if file.has_v_table:
        initial_q[:] = compute_initial_v(file.level, initial_q)[:, None]
    if columns.initial_q is not None:
        initial_q = np.where(np.isnan(columns.initial_q), initial_q, columns.initial_q)
    return Review(
        rows=CheckedRows(
            found=np.where(np.isnan(columns.q_after) & ~is_wrong, 0.0, columns.q_after),
            expected=expected,
            alpha=alpha,
            epsilon=epsilon,
            is_wrong=is_wrong,
            source_index=source_index,
            write_stop=np.searchsorted(writes.row, np.arange(row_count), side="right"),
        ),
        writes=RecordedWrites(
            is_second_table=writes.table == 1,
            state=writes.state.astype(np.uint32),
            action=writes.action.astype(np.uint8),
            value=_clip_values(writes.value),
        ),
        initial_q=np.ascontiguousarray(_clip_values(initial_q) * file.level.action_mask),
        sources=writes.sources,
        operands=result.operands,
        verdict=result.verdict,
        headline=_create_headline(result, settings, alpha),
        paragraphs=tuple(filter(None, (result.message, *result.inferred, *file.notes))),
    )


def _clip_values(values: FloatArray) -> FloatArray:
    finite = np.nan_to_num(values.astype(float), nan=MAX_SHOWN_MAGNITUDE)
    return np.asarray(finite.clip(-MAX_SHOWN_MAGNITUDE, MAX_SHOWN_MAGNITUDE))


def _convert_to_writes(file: TransitionFile, columns: LogColumns) -> TableWrites:
    row_count = len(file.transitions)
    return TableWrites(
        row=np.arange(row_count),
        table=np.zeros(row_count, int) if columns.table is None else columns.table,
        state=file.transitions.state,
        action=file.table_transitions.action,
        value=columns.q_after,
        source_index=np.full(row_count, -1),
    )


def _compute_schedules(
    file: TransitionFile, columns: LogColumns, settings: Settings
) -> tuple[FloatArray, FloatArray]:
    """Return α and ε for each row: as logged, or else as `settings` give them."""
    rows = file.table_transitions
    is_done = rows.terminated | columns.truncated
    episodes = np.cumsum(is_done) - is_done

    def compute_schedule(name: str, logged: FloatArray | None) -> FloatArray:
        initial, decay, minimum = (settings[name + suffix] for suffix in ("", "_decay", "_min"))
        if initial == SAMPLE_AVERAGE:
            pairs = rows.state.astype(np.int64) * file.level.shape[1] + rows.action
            values = 1 / count_occurrences(pairs)
        else:
            values = np.maximum(initial * decay**episodes, min(initial, minimum))
        merged = values if logged is None else np.where(np.isnan(logged), values, logged)
        return merged.astype(float)

    return compute_schedule("alpha", columns.alpha), compute_schedule("epsilon", columns.epsilon)


def _create_headline(result: CheckResult, settings: Settings, alpha: FloatArray) -> str:
    if result.row:
        return f"Row {result.row:,}: {result.mistake or 'wrong update'}"
    step_size = f"α {alpha[0]:g}" if np.ptp(alpha) == 0 else "varying α"
    outcome = "all right" if result.verdict == "correct" else "undecided"
    return f"{get_algorithm(settings.algo).title}, {step_size}, γ {settings.gamma:g}: {outcome}"
