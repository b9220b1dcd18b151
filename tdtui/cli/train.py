"""`tdtui train LEVEL`"""

from pathlib import Path
from typing import Any

import click

from tdtui.cli import options
from tdtui.cli.completion import LEVEL
from tdtui.cli.output import show_progress
from tdtui.cli.report import print_report
from tdtui.core.agent import HaltReason
from tdtui.engine.configuration import read_setting_files
from tdtui.engine.learner import Learner
from tdtui.engine.loop import StopCondition
from tdtui.engine.run import Run
from tdtui.environments.interface import NO_LIMIT
from tdtui.errors import BadInput
from tdtui.fields import validate_integer
from tdtui.files import is_stream
lazy from tdtui.cli.evaluation_report import print_evaluated_report
lazy from tdtui.engine.evaluation import MAX_EPISODES, Evaluation, Evaluator
lazy from tdtui.storage.table_file import write_q_matrix
lazy from tdtui.storage.trace import describe_omissions, has_trace_rows
lazy from tdtui.storage.trace_output import TraceOutput

PROGRESS_INTERVAL_SECONDS = 0.25


@click.command("train")
@click.argument("level_name", type=LEVEL, metavar="LEVEL")
@click.option("--steps", type=int, metavar="N", help="Stop after this many presses of space.")
@click.option("--episodes", type=int, metavar="N", help="Stop after this many episodes or sweeps.")
@click.option(
    "--eval-episodes",
    type=int,
    metavar="N",
    help="Then play this many episodes of the learned policy, with no learning.",
)
@options.trace_option
@options.save_q_option
@options.env_option
@options.json_option
@options.ascii_option
@options.add_setting_options(excluded=["passes"])
def command(
    level_name: str,
    steps: int | None,
    episodes: int | None,
    eval_episodes: int | None,
    trace: Path | None,
    q_path: Path | None,
    env_args: tuple[str, ...],
    as_json: bool,
    ascii_only: bool,
    **flags: Any,
) -> None:
    """Learn without a screen. A planner needs no length: it stops once converged."""
    level, overrides = options.open_level(level_name, env_args), options.collect_overrides(flags)
    run = Run(level, undoable=False, **read_setting_files(level, overrides))
    require_outputs(run, trace, q_path)
    if trace and not run.learner.rule.takes_actions:
        raise BadInput(f"{run.settings.algo} makes no moves, so it has no trace")
    if eval_episodes is not None:
        validate_integer("--eval-episodes", eval_episodes, 1, MAX_EPISODES)
    stop = run.create_stop_condition(steps, episodes)
    options.print_warning(level.warning)
    options.print_warning(options.describe_unused_settings(overrides, [run.settings]))
    train_run(run, stop, trace)
    if q_path:
        write_q_matrix(run, q_path)
    if eval_episodes is None:
        print_report(run, overrides, as_json, ascii_only)
        return
    evaluations = [_evaluate_learner(learner, eval_episodes) for learner in run.group.learners]
    print_evaluated_report(run, overrides, evaluations, as_json, ascii_only)


def _evaluate_learner(learner: Learner, episode_count: int) -> Evaluation:
    evaluator = Evaluator(learner, episode_count)
    with show_progress("Evaluating", episode_count) as set_progress:
        for finished_count in evaluator.play_episodes():
            set_progress(finished_count)
    return evaluator.compute_statistics()


def require_outputs(run: Run, trace: Path | None, q_path: Path | None) -> None:
    """Fail before the work if an output cannot be written."""
    options.require_writable(trace)
    if trace:
        run.timeline.require_replayable()
    if not q_path:
        return
    if q_path.suffix.lower() not in (".csv", ".npy") and not is_stream(q_path):
        raise BadInput(f"--save-q {q_path}: the name must end in .csv or .npy")
    if not run.learner.rule.has_value_table:
        raise BadInput(f"--save-q: {run.settings.algo} keeps no Q-table")
    if trace and trace.resolve() == q_path.resolve():
        raise BadInput(f"--save-q and --trace both name {q_path}")
    options.require_writable(q_path)


def train_run(run: Run, stop: StopCondition, trace: Path | None) -> None:
    if trace:
        _advance_with_trace(run, stop, TraceOutput(trace))
    else:
        _advance_with_progress(run, stop)
    if run.learner.agent.halt_reason == HaltReason.DIVERGED:
        options.print_warning(f"stopped at step {run.steps:,}: the values diverged")


def _advance_with_progress(run: Run, stop: StopCondition) -> None:
    limits = [stop.steps, stop.episodes, run.learner.environment.transition_limit]
    total = min(limits)
    with show_progress("Learning", total if total < NO_LIMIT else None) as set_progress:
        while not run.advance_to(stop, timeout=PROGRESS_INTERVAL_SECONDS):
            counts = [run.steps, run.episodes, run.counters.transitions]
            set_progress(counts[limits.index(total)])


def _advance_with_trace(run: Run, stop: StopCondition, output: TraceOutput) -> None:
    replaces_file = output.path.is_file()
    with output.restore_on_error():
        output.mark_incomplete("To write it, run the command again.")
        _advance_with_progress(run, stop)
        if replaces_file and not has_trace_rows(run):
            output.restore_previous()
            options.print_warning(f"{output.path} was not written: there are no updates to trace")
            return
        with show_progress("Writing the trace", None):
            output.write(run)
    for message in describe_omissions(run):
        options.print_warning(message)
