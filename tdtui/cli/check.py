"""`tdtui check F.csv …`"""

from pathlib import Path
from typing import Any

import click

from tdtui.algorithms.registry import get_algorithm
from tdtui.cli import options
from tdtui.cli.check_report import create_report, print_result
from tdtui.cli.completion import LEVEL
from tdtui.cli.json_output import print_json
from tdtui.cli.output import Printer
from tdtui.cli.transition_input import read_transition_input
from tdtui.core.settings import SPECS, parse_settings
from tdtui.engine.configuration import read_setting_files, resolve_log_settings
from tdtui.environments.interface import Capability
from tdtui.errors import BadInput, sanitize_text
from tdtui.formatting import format_number
from tdtui.storage.transition_file import TransitionFile
from tdtui.study.check_result import CheckResult
from tdtui.study.checker import SUPPORTED_ALGOS, check_log, require_supported_algo
lazy from tdtui.cli.play import show_run
lazy from tdtui.study.review import create_review_run

SUPPORTED_SETTINGS = (
    "algo", "behavior", "target", "alpha", "gamma", "epsilon", "temperature", "sampled",
    "initial_q", "alpha_decay", "alpha_min", "epsilon_decay", "epsilon_min", "max_steps", "seed",
    "lambda", "accumulating", "every_visit", "n_steps",
)  # fmt: skip


@click.command("check")
@click.argument("paths", metavar="FILES...", nargs=-1, required=True, type=options.FILE)
@click.option(
    "--level",
    "level_name",
    type=LEVEL,
    metavar="LEVEL",
    help="Also flags transitions that cannot happen there.",
)
@click.option("--show", "opens_screen", is_flag=True, help="Open the first wrong step on screen.")
@options.env_option
@options.json_option
@options.ascii_option
@options.add_setting_options(SPECS.keys() - SUPPORTED_SETTINGS, SUPPORTED_ALGOS)
def command(
    paths: tuple[Path, ...],
    level_name: str | None,
    opens_screen: bool,
    env_args: tuple[str, ...],
    as_json: bool,
    ascii_only: bool,
    **flags: Any,
) -> int:
    """Find the first wrong update in your own log. Exits with 1 if there is one."""
    level = options.open_optional_level(level_name, env_args)
    overrides, printer = options.collect_overrides(flags), Printer(ascii_only)
    if "algo" in overrides:
        require_supported_algo(
            get_algorithm(parse_settings({"algo": overrides["algo"]})["algo"]).name
        )
    reports: list[dict[str, Any]] = []
    for path in paths:
        try:
            file, values = read_transition_input(path, level, overrides, is_log=True)
            settings = resolve_log_settings(file.level, read_setting_files(file.level, values))
            result = check_log(file, settings, frozenset(overrides))
        except BadInput as error:
            if len(paths) == 1:
                raise
            options.print_warning(str(error))  # the other files are still checked
            reports.append({"file": str(path), "ok": False, "error": sanitize_text(str(error))})
            continue
        if not reports:
            warning = options.describe_unused_settings(
                [name for name in overrides if name != "epsilon"],  # ε also tests the actions
                [settings],
                Capability.TRANSITIONS,
            )
            options.print_warning(warning)
        if opens_screen and not result.is_correct:
            _show_wrong_row(file, result, ascii_only)
        reports.append(create_report(path, result))
        if not as_json:
            print_result(printer, path, file, result)
    correct_count = sum(report["ok"] for report in reports)
    is_correct = correct_count == len(paths)
    if as_json:
        print_json(reports[0] if len(paths) == 1 else {"ok": is_correct, "files": reports})
    elif len(paths) > 1:
        printer.print_line(f"{correct_count} of {len(paths)} files are right.", "bold")
    if any("error" in report for report in reports):
        return 2
    return 0 if is_correct else 1


def _show_wrong_row(file: TransitionFile, result: CheckResult, ascii_only: bool) -> None:
    assert result.row and result.found is not None
    run, metadata = create_review_run(file, result)
    message = f"Row {result.row:,}: yours is {format_number(result.found, 7)}. {result.message}"
    show_run(run, metadata, message=message, ascii_only=ascii_only)
