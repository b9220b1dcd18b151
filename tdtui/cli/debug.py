"""`tdtui debug SCRIPT`"""

from pathlib import Path
from typing import Any

import click

from tdtui.algorithms.registry import get_algorithm
from tdtui.cli import options
from tdtui.cli.debug_report import create_debug_report, print_reviews
from tdtui.cli.json_output import print_json
from tdtui.cli.output import Printer, show_progress
from tdtui.cli.play import show_run
from tdtui.cli.terminal import require_terminal
from tdtui.core.settings import SPECS, parse_settings
from tdtui.errors import BadInput, sanitize_text
from tdtui.study import script_messages
from tdtui.study.script_candidates import SCRIPT_ALGOS
from tdtui.study.script_recording import ScriptRecording
from tdtui.study.script_review import AgentReview, review_agent
lazy from tdtui.study.recorder.launcher import record_script
lazy from tdtui.study.review import create_review_run

SUPPORTED_SETTINGS = (
    "algo", "behavior", "target", "alpha", "gamma", "epsilon", "temperature", "sampled", "lambda",
    "accumulating", "every_visit", "alpha_decay", "alpha_min", "epsilon_decay", "epsilon_min",
    "initial_q", "max_steps", "seed", "n_steps",
)  # fmt: skip


@click.command("debug")
@click.argument("path", metavar="SCRIPT", type=options.FILE)
@click.argument("script_arguments", metavar="[-- SCRIPT_ARGS]", nargs=-1)
@click.option("--table", "table_name", metavar="NAME", help="The variable that holds the table.")
@click.option(
    "--steps",
    "max_transitions",
    type=click.IntRange(min=1),
    metavar="N",
    help="Stop the script after N transitions.",
)
@options.json_option
@options.ascii_option
@options.add_setting_options(SPECS.keys() - SUPPORTED_SETTINGS, SCRIPT_ALGOS)
def command(
    path: Path,
    script_arguments: tuple[str, ...],
    table_name: str | None,
    max_transitions: int | None,
    as_json: bool,
    ascii_only: bool,
    **flags: Any,
) -> int:
    """Run your own Python script, unmodified, and check its updates. Exits with 1 if one is wrong.

    The algorithm, alpha and gamma are inferred unless you give them.
    """
    overrides = options.collect_overrides(flags)
    _validate_overrides(overrides)
    with show_progress(f"Running {sanitize_text(path.name)}", max_transitions) as set_progress:
        recording = record_script(
            path,
            script_arguments,
            table_name=table_name,
            max_transitions=max_transitions,
            on_progress=set_progress,
        )
    for line in recording.traceback.splitlines():
        click.echo(sanitize_text(line), err=True)
    reviews = [review_agent(each, overrides) for each in recording.agents if len(each.transitions)]
    if not reviews:
        raise BadInput(f"{path}: {_describe_missing_table(recording, table_name)}")
    shown = next((each for each in reviews if each.result.verdict == "wrong"), reviews[-1])
    if as_json:
        print_json(create_debug_report(path, recording, reviews, shown))
    else:
        if _has_terminal():
            _show_review(shown, ascii_only)
        print_reviews(Printer(ascii_only), path, recording, reviews, shown)
    if recording.traceback:
        raise BadInput(f"{path} raised an exception; the result covers its updates until then")
    return int(shown.result.verdict == "wrong")


def _validate_overrides(overrides: dict[str, Any]) -> None:
    """Reject a bad flag before the script runs. A file is read later, against the level."""
    files = ("behavior", "target", "initial_q")
    parse_settings({name: value for name, value in overrides.items() if name not in files})
    if "algo" in overrides:
        overrides["algo"] = parse_settings({"algo": overrides["algo"]})["algo"]
        if overrides["algo"] not in SCRIPT_ALGOS:
            algo = get_algorithm(overrides["algo"]).name
            names = ", ".join(SCRIPT_ALGOS)
            raise BadInput(f"debug knows the updates of {names}; not those of {algo}")


def _describe_missing_table(recording: ScriptRecording, table_name: str | None) -> str:
    if recording.traceback:
        return "it raised an exception before any update"
    if not recording.transition_count:
        return (
            "no table was found, because it never stepped an environment. An environment needs a "
            "reset() that returns the state, and a step(action) that returns the next state, the "
            "reward and done. For any other kind, write a log and use tdtui check."
        )
    if recording.unchanged_tables and not recording.table_candidates:
        return script_messages.UNCHANGED_TABLE.format(table=recording.unchanged_tables[0])
    if recording.is_continuous:
        return f"no table was found. {script_messages.CONTINUOUS_STATES}"
    message = f"no table named {table_name} was found" if table_name else "no table was found"
    candidates = ", ".join(recording.table_candidates)
    if candidates:
        return f"{message}. Name its variable with --table: {candidates}"
    return (
        f"{message}. It must be a NumPy array, a list of rows or a dict, indexed by the states "
        "that the environment returns. For any other kind, write a log and use tdtui check."
    )


def _has_terminal() -> bool:
    try:
        require_terminal()
    except BadInput:
        return False
    return True


def _show_review(review: AgentReview, ascii_only: bool) -> None:
    if review.is_identified:
        run, metadata = create_review_run(review.file, review.result)
        show_run(run, metadata, ascii_only=ascii_only)
