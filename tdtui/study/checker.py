"""Find the first wrong update in a student's log, and the mistake behind it.

A log is wrong only if it is wrong under every ordinary reading of what it leaves open.
"""

from dataclasses import replace

import numpy as np

from tdtui.arrays import BoolArray, FloatArray
from tdtui.core.rule import Bootstrap
from tdtui.core.settings import SPECS, Settings
from tdtui.environments.transitions import NO_ACTION
from tdtui.errors import BadInput
from tdtui.storage.transition_file import TransitionFile
from tdtui.study import behavior_faults
from tdtui.study.check_result import CheckResult
from tdtui.study.diagnosis import Diagnosis, create_failure, diagnose_row, get_mistake
from tdtui.study.log import StudentLog
from tdtui.study.mistakes import INVERTED_EPSILON, STATE_NOT_ADVANCED, reword_for_v
from tdtui.study.readings import (
    create_uncertain_reading,
    iter_action_readings,
    iter_constant_readings,
    iter_readings,
)
from tdtui.study.setting_inference import (
    SAMPLE_ROW_COUNT,
    find_matching_settings,
    find_mistaken_constants,
    infer_script_settings,
)
lazy from tdtui.study.multistep.checker import check_multistep_log

ONE_STEP_ALGOS = ("sarsa", "q-learning", "expected-sarsa", "q-replay", "dyna-q", "td0")
MULTISTEP_ALGOS = (
    "monte-carlo", "double-q", "n-step-sarsa", "sarsa-lambda", "mc-prediction", "n-step-td",
    "td-lambda",
)  # fmt: skip
SUPPORTED_ALGOS = (*ONE_STEP_ALGOS, *MULTISTEP_ALGOS)
IMPOSSIBLE_TRANSITION = "impossible-transition"
RANDOM_TABLE_NOTE = "The table starts at random values: an entry is unknown until it is written."
MIN_DETERMINED_FRACTION = 0.1
MAX_SMALL_ERROR_RATIO = 10  # to the tolerance, for random values as small as the rounding
INCONCLUSIVE_MESSAGE = (
    "But it proves little: in no row would the max and the next action's value differ. "
    "Log more episodes, or start from another initial Q."
)


def require_supported_algo(algo: str) -> None:
    if algo not in SUPPORTED_ALGOS:
        names = ", ".join(SUPPORTED_ALGOS)
        raise BadInput(f"check knows the updates of {names}; not those of {algo}")


def check_log(
    file: TransitionFile, settings: Settings, given: frozenset[str] = frozenset()
) -> CheckResult:
    """`file` must have been read with `is_log`. Settings not in `given` may be inferred."""
    require_supported_algo(settings.algo)
    check = check_multistep_log if settings.algo in MULTISTEP_ALGOS else _check_one_step_log
    result = check(file, settings, given)
    return _convert_to_v_notation(result) if file.has_v_table else result


def _convert_to_v_notation(result: CheckResult) -> CheckResult:
    lines = tuple(
        replace(line, label=reword_for_v(line.label), formula=reword_for_v(line.formula))
        for line in result.lines
    )
    # That message quotes the level's own names.
    is_verbatim = result.mistake == IMPOSSIBLE_TRANSITION
    message = result.message if is_verbatim else reword_for_v(result.message)
    return replace(result, lines=lines, message=message)


def _check_one_step_log(
    file: TransitionFile, settings: Settings, given: frozenset[str]
) -> CheckResult:
    if settings.initial_q != Settings().initial_q:
        given |= {"initial_q"}
    log = StudentLog(file, settings)
    if log.columns.writes is not None and (values := infer_script_settings(log, given)):
        log = _apply_inferred_settings(log, values)
    is_stalled = behavior_faults.find_stalled_rows(log)  # first, for a lower peak of memory
    is_wrong, expected_values = _evaluate_rows(log)
    diagnosis, values = None, {}
    if is_wrong.any():
        reading, diagnosis, values = _select_reading(log, int(is_wrong.argmax()), given)
        if reading is not log:
            log = reading
            is_stalled = behavior_faults.find_stalled_rows(log)
            is_wrong, expected_values = _evaluate_rows(log)
    if is_stalled.any():  # such rows resemble shuffled rows, so the notes on episodes are omitted
        result = create_failure(
            log, is_stalled, STATE_NOT_ADVANCED.name, STATE_NOT_ADVANCED.description
        )
        result, episode_notes = replace(result, lines=()), tuple[str, ...]()
    else:
        result = _create_result(log, is_wrong, diagnosis, values, given)
        episode_notes = log.ends.notes
    if result.is_correct and log.settings.initial_q != settings.initial_q:
        values = {"initial_q": float(log.settings.initial_q)}
        result = replace(result, matching_settings=values)
        result = replace(result, message=result.message or _describe_matching_settings(values))
    return replace(
        result,
        settings=log.settings,
        inferred=(*file.notes, *episode_notes, *log.notes),
        expected_values=expected_values,
        is_wrong=_pad_mask(is_wrong if result.is_wrong is None else result.is_wrong, file),
    )


def _pad_mask(mask: BoolArray, file: TransitionFile) -> BoolArray:
    return np.pad(mask, (0, len(file.has_successor) - len(mask)))


def _apply_inferred_settings(log: StudentLog, values: dict[str, float]) -> StudentLog:
    text = " and ".join(f"{SPECS[name].label} is {value:g}" for name, value in values.items())
    return log.replace_settings(values).add_note(f"{text}.")


def _evaluate_rows(log: StudentLog) -> tuple[BoolArray, FloatArray]:
    """Return which rows are wrong, and the right q_after of each row of the file."""
    is_wrong, expected = np.zeros(log.row_count, bool), np.full(len(log.columns.q_after), np.nan)
    for chunk in log.iter_chunks():
        is_wrong[chunk.rows] = ~chunk.match_rule()
        values = chunk.batch.compute_new_value(chunk.batch.compute_target())
        nearest = np.nan_to_num(np.abs(values - chunk.q_after), nan=np.inf).argmin(axis=1)
        values = values[np.arange(len(values)), nearest]
        expected[chunk.rows] = np.where(chunk.is_determined, values, np.nan)
    return is_wrong, expected


def _select_reading(
    log: StudentLog, wrong_row: int, given: frozenset[str]
) -> tuple[StudentLog, Diagnosis | None, dict[str, float]]:
    """Return the best reading, its diagnosis if it is wrong, and settings that make it right."""
    failures = [(log, wrong_row)]
    for reading in iter_readings(log, wrong_row, given):
        if reading is not log and reading.is_row_right(wrong_row):
            if (row := reading.find_first_wrong_row()) is None:
                return reading, None, {}
            failures.append((reading, row))
    diagnoses = [diagnose_row(*each) for each in failures]
    best = min(diagnoses, key=lambda each: (each.unexplained_row_count, -each.row))
    is_explained = best.mistake is not None and not best.unexplained_row_count
    # A max over fewer actions can equal the value of any one action.
    if is_explained and best.mistake and best.mistake.name != "used-next-action":
        return best.log, best, {}
    # Settings are searched under the plainest reading and the one that fits most rows.
    for reading, row in () if is_explained else dict([failures[0], (best.log, best.row)]).items():
        if values := find_matching_settings(reading, row):
            if log.columns.writes is not None and not given & values.keys():
                return _apply_inferred_settings(reading, values), None, {}
            return reading, diagnose_row(reading, row), values
    if log.bootstrap != "next" and not log.level.mdp and log.next_action_mask is None:
        for reading, row in failures:
            uncertain = create_uncertain_reading(reading)
            if uncertain.is_row_right(row) and uncertain.find_first_wrong_row() is None:
                return uncertain, None, {}
    if is_explained:
        return best.log, best, {}
    if (
        "initial_q" not in given
        and log.columns.initial_q is None
        and _is_random_table_possible(best.log)
    ):
        unknown = log.replace_fields(initial_q=np.broadcast_to(np.nan, log.level.shape))
        diagnoses = []
        unknown = unknown.add_note(RANDOM_TABLE_NOTE)
        for reading in iter_action_readings(unknown):
            if (row := reading.find_first_wrong_row()) is None:
                return reading, None, {}
            diagnoses.append(diagnose_row(reading, row))
        # The log is wrong under any table, so a constant one only helps to name the mistake.
        if diagnosis := _diagnose_with_constant(log):
            return diagnosis.log, diagnosis, {}
        best = min(diagnoses, key=lambda each: (each.unexplained_row_count, -each.row))
        if not best.mistake:
            return best.log, best, find_matching_settings(best.log, best.row)
    return best.log, best, {}


def _diagnose_with_constant(log: StudentLog) -> Diagnosis | None:
    """Return a mistake that explains every row under a constant initial table, if any does."""
    for reading in iter_constant_readings(log, find_mistaken_constants(log)):
        if (row := reading.find_first_wrong_row()) is not None:
            diagnosis = diagnose_row(reading, row)
            if diagnosis.mistake and not diagnosis.unexplained_row_count:
                return diagnosis
    return None


def _is_random_table_possible(log: StudentLog) -> bool:
    """Return whether the first updates of the pairs leave a random initial table possible."""
    chunk = log.create_chunk(0, min(SAMPLE_ROW_COUNT, log.chunk_size), for_diagnosis=False)
    rows = log.transitions
    pairs = rows.state[chunk.rows].astype(np.int64) * log.level.shape[1] + rows.action[chunk.rows]
    first_rows = np.unique(pairs, return_index=True)[1]
    is_right = chunk.match_rule()[first_rows]
    if is_right.mean() < 0.5 or log.alpha[0] == 1:
        return True
    loose = replace(chunk, tolerance=chunk.tolerance * MAX_SMALL_ERROR_RATIO)
    is_near = loose.match_target(chunk.batch.compute_target())
    return bool(len(first_rows) > 2 and not is_right.all() and is_near.all())


def _describe_matching_settings(values: dict[str, float]) -> str:
    flags = " and ".join(f"--{name.replace('_', '-')} {value:g}" for name, value in values.items())
    return f"Every row is right with {flags}."


def _create_result(
    log: StudentLog,
    is_wrong: BoolArray,
    diagnosis: Diagnosis | None,
    matching_settings: dict[str, float],
    given: frozenset[str],
) -> CheckResult:
    is_impossible = behavior_faults.find_impossible_rows(log)
    if is_impossible.any() and not is_wrong[: is_impossible.argmax()].any():
        message = behavior_faults.describe_impossible_row(log, int(is_impossible.argmax()))
        return replace(create_failure(log, is_impossible, IMPOSSIBLE_TRANSITION, message), lines=())
    if matching_settings:
        result = create_failure(log, is_wrong, None, _describe_matching_settings(matching_settings))
        return replace(result, matching_settings=matching_settings)
    if diagnosis and diagnosis.mistake:
        return create_failure(log, is_wrong, diagnosis.mistake.name, diagnosis.mistake.description)
    if diagnosis:
        return create_failure(log, is_wrong, None, "No known mistake explains it.")
    logged_next_action = log.logged_next_action
    is_redrawn = (logged_next_action != NO_ACTION) & (logged_next_action != log.taken_next_action)
    if not log.columns.has_truncated_column:  # a reset may follow an unmarked timeout
        is_redrawn &= ~np.isin(log.transitions.next_state, log.transitions.state[:1])
    if log.bootstrap == "next" and is_redrawn.any():  # the values agree only by coincidence
        mistake = get_mistake("redrew-next-action")
        return create_failure(log, is_redrawn, mistake.name, mistake.description)
    is_exploring, count_text = behavior_faults.find_inverted_epsilon_rows(log, given)
    if is_exploring.any():
        message = f"{count_text} {INVERTED_EPSILON.description}"
        return replace(create_failure(log, is_exploring, INVERTED_EPSILON.name, message), lines=())
    if message := _describe_missing_evidence(log):
        return CheckResult(log.row_count, message=message, verdict="undecided")
    return CheckResult(log.row_count, message=INCONCLUSIVE_MESSAGE if _is_inconclusive(log) else "")


def _describe_missing_evidence(log: StudentLog) -> str:
    """Return what to add to a log with no wrong row that could hide a fault, or ""."""
    if log.has_uncertain_actions.any():
        return (
            "The updates are right only if some states lack some of the actions that they never "
            "take. Give --level, or log the actions of s' in a column next_action_mask."
        )
    if not log.ends.is_proven and not log.truncated.any():
        return (
            "The done column may hold timeouts, and those updates do not bootstrap. "
            "Log terminated and truncated as two columns, or give --level."
        )
    if log.has_unknown_entries:
        masks = (chunk.is_determined & ~chunk.batch.terminated[:, 0] for chunk in log.iter_chunks())
        count = sum(int(mask.sum()) for mask in masks)
        if count < MIN_DETERMINED_FRACTION * log.row_count:
            return (
                f"Only {count:,} of {log.row_count:,} rows bootstrap without the unknown initial "
                "table. Give it with --initial-q FILE, or log more episodes."
            )
    if log.settings.gamma == 1 or not log.q_rounding.any():
        return ""
    has_effect = False
    for chunk in log.iter_chunks():
        target = replace(chunk.batch, gamma=1.0).compute_target()
        if not chunk.match_target(target).all():
            return ""
        has_effect |= bool((np.abs(target - chunk.batch.compute_target()) > 0).any())
    if not has_effect:
        return ""
    return "At this rounding, every row also fits an update without γ. Log q_after with all digits."


def _is_inconclusive(log: StudentLog) -> bool:
    """Return whether the log would pass under another algorithm's target too."""
    if log.file.has_v_table:
        return False
    other: Bootstrap = "next" if log.bootstrap == "max" else "max"
    for chunk in log.iter_chunks():
        target = chunk.batch.compute_target(chunk.batch.compute_bootstrap_value(other))
        if not chunk.match_target(target).all():
            return False
    return True
