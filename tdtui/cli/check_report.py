"""The result of a check, as JSON and as text."""

from pathlib import Path
from typing import Any

from tdtui.algorithms.registry import ALGORITHMS
from tdtui.cli.output import Printer, format_named_index
from tdtui.core.explanation import Line, Term
from tdtui.core.settings import SPECS, Settings, format_setting
from tdtui.rendering.arithmetic import draw_lines
from tdtui.storage.transition_file import TransitionFile
from tdtui.study.check_result import CheckResult

ARITHMETIC_WIDTH = 78


def create_report(path: Path, result: CheckResult) -> dict[str, Any]:
    return {
        "file": str(path),
        "ok": result.is_correct,
        "rows": result.row_count,
        "row": result.row,
        "expected": result.expected,
        "found": result.found,
        "mistake": result.mistake,
        "why": result.message,
        "wrong_rows": result.wrong_row_count,
        "fits": result.matching_settings,
        "verdict": result.verdict,
        "inferred": list(result.inferred),
    }


def print_result(
    printer: Printer, label: Path | str, file: TransitionFile, result: CheckResult
) -> None:
    assert result.settings
    summary, message = _describe_settings(file, result.settings), result.message
    if result.row is None or result.found is None:
        if result.verdict == "undecided":
            printer.print_line(f"? {label}: the log cannot tell ({summary}).", "yellow")
        else:
            heading = f"all {result.row_count:,} updates are right"
            printer.print_line(f"✓ {label}: {heading} ({summary}).", "green")
        if message:
            printer.print_line(message, "yellow")
        _print_inferences(printer, result)
        return
    location = f"row {result.row:,} (line {file.line_numbers[result.row - 1]:,})"
    heading = f"{location} is the first of {result.wrong_row_count:,} wrong"
    printer.print_line(f"× {label}: {heading} ({summary}).", "red")
    printer.print_line(_describe_row(file, result.row - 1))
    if result.lines:
        lines = (
            *result.lines,
            Line(
                "yours",
                "v_after" if file.has_v_table else "q_after",
                (),
                Term(result.found, "reward"),
            ),
        )
        canvas = printer.create_canvas(len(lines), ARITHMETIC_WIDTH)
        draw_lines(canvas, lines)
        printer.console.print(canvas, end="")
    printer.print_line(f"{result.mistake}: {message}" if result.mistake else message)
    _print_inferences(printer, result)
    printer.console.print()


def _print_inferences(printer: Printer, result: CheckResult) -> None:
    for sentence in result.inferred:
        printer.print_line(f"Inferred: {sentence}")


def _describe_settings(file: TransitionFile, settings: Settings) -> str:
    assert file.log_columns
    columns = {"alpha": file.log_columns.alpha, "gamma": None}
    if ALGORITHMS[settings.algo].rule.bootstrap == "expectation":
        columns["epsilon"] = file.log_columns.epsilon
    parts = [settings.algo]
    for name, column in columns.items():
        value = format_setting(settings[name]) if column is None else "from the file"
        parts.append(f"{SPECS[name].label} {value}")
    return ", ".join(parts)


def _describe_row(file: TransitionFile, row: int) -> str:
    """Describe a row by its numbers, as the log has them, and by the level's names."""
    level, (state, action, _, next_state, *_) = file.level, file.transitions.read_row(row)
    parts = [
        ("s", state, level.get_state_name(state)),
        ("a", action, level.get_action_name(state, action)),
        ("s'", next_state, level.get_state_name(next_state)),
    ]
    if file.has_v_table:
        del parts[1]
    elif file.has_successor[row]:
        next_action = int(file.transitions.action[row + 1])
        parts.append(("next taken", next_action, level.get_action_name(next_state, next_action)))
    if file.log_columns and file.log_columns.writes and "states" in level.source:
        # The recorder numbered these states, so only their names occur in the script.
        return ", ".join(f"{key} = {name}" for key, _, name in parts)
    return ", ".join(f"{key} = {format_named_index(index, name)}" for key, index, name in parts)
