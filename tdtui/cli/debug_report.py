"""The result of `debug`, as JSON and as text."""

import linecache
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tdtui.algorithms.recorded_updates import Operands
from tdtui.algorithms.registry import ALGORITHMS
from tdtui.cli.check_report import create_report, print_result
from tdtui.cli.output import Printer
from tdtui.core.settings import SPECS, format_setting
from tdtui.formatting import format_number
from tdtui.study.script_accuracy import measure_accuracy
from tdtui.study.script_candidates import N_STEP_ALGOS, TRACE_ALGOS
from tdtui.study.script_recording import ScriptRecording
from tdtui.study.script_review import AgentReview

UNCHECKED_MESSAGE = (
    "{count:,} updates are not checked, because a step limit cuts their return short or they read "
    "an entry whose initial value is unknown."
)


def create_debug_report(
    path: Path, recording: ScriptRecording, reviews: Sequence[AgentReview], shown: AgentReview
) -> dict[str, Any]:
    return _serialize_review(path, shown) | {
        "stopped": recording.stop_reason or None,
        "raised": bool(recording.traceback),
        "agents": [_serialize_review(path, review) for review in reviews],
    }


def _serialize_review(path: Path, review: AgentReview) -> dict[str, Any]:
    assert review.result.settings and review.file.log_columns
    values = {name: review.result.settings[name] for name in ("algo", "alpha", "gamma")}
    if (alpha := review.file.log_columns.alpha) is not None:
        values["alpha"] = float(f"{alpha[0]:.6g}")  # where a schedule starts
    accuracy = measure_accuracy(review)
    return {
        **create_report(path, review.result),
        **(values if review.is_identified else dict.fromkeys(values)),
        "table": ", ".join(review.agent.table_names),
        "updates": review.result.row_count if len(review.log.writes.row) else 0,
        "source": review.source,
        "rms_error": accuracy and accuracy.rms_error,
        "policy_value": accuracy and accuracy.policy_value,
    }


def describe_algorithm(review: AgentReview) -> str:
    """Return a description such as "Q-learning, α 0.1, γ 0.99"."""
    settings, columns = review.result.settings, review.file.log_columns
    assert settings and columns
    names = ["alpha", "gamma"]
    names += ["epsilon"] * (settings.algo == "expected-sarsa")
    names += ["lambda"] * (settings.algo in TRACE_ALGOS)
    names += ["n_steps"] * (settings.algo in N_STEP_ALGOS)
    parts = [ALGORITHMS[settings.algo].title]
    for name in names:
        text = format_setting(settings[name])
        if (column := getattr(columns, name, None)) is not None:
            text = f"from {column[0]:.4g} to {column[-1]:.4g}"
        parts.append(f"{SPECS[name].label} {text}")
    return ", ".join(parts)


def print_reviews(
    printer: Printer,
    path: Path,
    recording: ScriptRecording,
    reviews: Sequence[AgentReview],
    shown: AgentReview,
) -> None:
    """Print a line for each of the other `reviews`, and then `shown` in full."""
    if recording.stop_reason:
        count = recording.transition_count
        printer.print_line(f"Stopped after {count:,} transitions: {recording.stop_reason}")
    for index, review in enumerate(reviews, 1):
        if review is not shown:
            name = f" ({describe_algorithm(review)})" if review.is_identified else ""
            printer.print_line(f"Agent {index} of {len(reviews)}{name}: {review.result.verdict}.")
    index = next(index for index, review in enumerate(reviews, 1) if review is shown)
    label = f"{path}, agent {index} of {len(reviews)}" if len(reviews) > 1 else str(path)
    if shown.result.verdict == "wrong":
        _print_failure(printer, path, label, shown)
    else:
        _print_summary(printer, label, shown)


def _print_failure(printer: Printer, path: Path, label: str, review: AgentReview) -> None:
    file_name, _, line = (review.source or ":0").rpartition(":")
    file = replace(review.file, line_numbers=np.broadcast_to(int(line), len(review.log.episode)))
    print_result(printer, label, file, review.result)
    if review.source:
        text = linecache.getline(str((path.parent / file_name).resolve()), int(line)).strip()
        printer.print_line(f"{review.source}: {text}", "bold")


def _count_unchecked_rows(review: AgentReview) -> int:
    if (operands := review.result.operands) is None:
        return 0
    return int(np.isnan(operands[:, Operands._fields.index("target")]).sum())


def _print_summary(printer: Printer, label: str, review: AgentReview) -> None:
    result, table = review.result, " and ".join(review.agent.table_names)
    unchecked_count = _count_unchecked_rows(review)
    if result.verdict == "undecided":
        printer.print_line(f"? {label}: no verdict on the updates of {table}.", "yellow")
    else:
        count = result.row_count - unchecked_count
        heading = f"all {count:,} {'checked ' * bool(unchecked_count)}updates of {table} are right"
        printer.print_line(f"✓ {label}: {describe_algorithm(review)}; {heading}.", "green")
    if unchecked_count:
        printer.print_line(UNCHECKED_MESSAGE.format(count=unchecked_count), "yellow")
    if result.message:
        printer.print_line(result.message, "yellow")
    for sentence in result.inferred:
        printer.print_line(f"Inferred: {sentence}")
    if accuracy := measure_accuracy(review):
        error = format_number(accuracy.rms_error)
        printer.print_line(f"RMS error of the visited pairs against {accuracy.reference}: {error}")
        value = accuracy.policy_value
        text = format_number(value) if np.isfinite(value) else "not finite"
        optimum = format_number(accuracy.optimal_value)
        printer.print_line(f"Start value of its greedy policy: {text} (optimal: {optimum})")
