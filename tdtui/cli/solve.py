"""`tdtui solve LEVEL`"""

import math

import click

from tdtui.cli import options
from tdtui.cli.completion import LEVEL
from tdtui.cli.json_output import print_json
from tdtui.cli.output import Printer
from tdtui.cli.policy_report import print_policy
from tdtui.core.settings import Settings
from tdtui.engine.configuration import read_setting_files, resolve_settings
from tdtui.engine.solving import solve
from tdtui.environments.level import Level
from tdtui.environments.policy_file import is_policy_text
from tdtui.errors import BadInput, add_error_context
from tdtui.formatting import format_number
from tdtui.solvers.solver import describe_policy


@click.command("solve")
@click.argument("level_name", type=LEVEL, metavar="LEVEL")
@click.option(
    "--policy",
    default="optimal",
    metavar="P",
    help="optimal, epsilon-greedy (the best such), greedy, random, or a policy file.",
)
@click.option("--gamma", metavar="N", help="The discount; the level's, unless given.")
@click.option("--epsilon", metavar="N", help="For --policy epsilon-greedy.")
@click.option("--max-steps", metavar="N", help="The values within N steps; no limit unless given.")
@options.env_option
@options.json_option
@options.ascii_option
def command(
    level_name: str,
    policy: str,
    env_args: tuple[str, ...],
    as_json: bool,
    ascii_only: bool,
    **flags: str | None,
) -> None:
    """Exact values: the optimal ones, or those of a policy."""
    level = options.open_level(level_name, env_args)
    if level.live and level.name == "Blackjack-v1":
        raise BadInput(
            "Blackjack-v1 has no transition table. For its sab=False game: tdtui solve blackjack"
        )
    settings = resolve_settings(level, options.collect_overrides(flags))
    policy = read_setting_files(level, {"target": policy})["target"]
    policy = policy if is_policy_text(policy) else policy.lower()
    max_steps = 0 if flags["max_steps"] is None else settings.max_steps
    with add_error_context(level_name):
        solution = solve(level, policy, settings.gamma, settings.epsilon, max_steps)
    note = ""
    if flags["max_steps"] is None and settings.max_steps:
        note = _describe_step_limit(level, policy, settings, solution.start_value)
    if flags["epsilon"] and policy != "epsilon-greedy":
        options.print_warning("--epsilon: no effect without --policy epsilon-greedy")
    if as_json:
        options.print_warning(note)
        print_json(
            {
                "level": level.name,
                "gamma": settings.gamma,
                "max_steps": max_steps or None,
                "q": solution.q,
                "v": solution.v,
                "policy": solution.policy,
                "start_value": solution.start_value,
            }
        )
        return
    title = f"{level.title}: {describe_policy(policy, settings.epsilon)}, at γ = {settings.gamma:g}"
    if max_steps:
        title += f", with {max_steps:,} {'step' if max_steps == 1 else 'steps'} left"
    printer = Printer(ascii_only)
    printer.print_line(title, "bold")
    print_policy(printer, level, solution.q, solution.v, solution.policy)
    printer.print_line(f"Start value: {format_number(solution.start_value, 10)}", "bold")
    if note:
        printer.print_line(note)


def _describe_step_limit(level: Level, policy: str, settings: Settings, start_value: float) -> str:
    """Return a note if the level's step limit would change `start_value`; else an empty string."""
    limited = solve(level, policy, settings.gamma, settings.epsilon, settings.max_steps)
    if math.isclose(limited.start_value, start_value, rel_tol=1e-9, abs_tol=1e-12):
        return ""
    return (
        f"This ignores the level's step limit. With --max-steps {settings.max_steps} "
        f"the start value is {format_number(limited.start_value, 10)}."
    )
