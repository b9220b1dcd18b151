"""Off-policy Monte Carlo on screen."""

from dataclasses import replace

from tdtui.algorithms.off_policy_mc import MAX_RATIO, RULE, OffPolicyState, uses_action_frequencies
from tdtui.algorithms.text import listing, td
from tdtui.algorithms.text.details import describe_episode
from tdtui.core.agent import Agent
from tdtui.core.algorithm import Algorithm, Group
from tdtui.core.explanation import ExecutedLine, Explanation, Line, Term, create_text_lines
from tdtui.core.log import ActionSource
from tdtui.core.pseudocode import CodeLine, Phase, Pseudocode
from tdtui.environments.level import Level
from tdtui.formatting import format_number

MAX_RATIO_WIDTH = 42  # of the formula, in the Update pane at 80 columns


def _format_factor(algorithm: OffPolicyState, t: int) -> str:
    return f"{format_number(algorithm.pi[t], 4)}/{format_number(algorithm.b[t], 4)}"


def _format_ratio(algorithm: OffPolicyState) -> str:
    """Write out Π π/b over the actions after the updated one, with as many factors as fit."""
    times = range(algorithm.time + 1, algorithm.buffer.length)
    if not times:
        return "1: no action follows"
    factors = [_format_factor(algorithm, t) for t in times[: MAX_RATIO_WIDTH // 4]]
    for count in range(len(factors), 0, -1):
        omitted = [f"…{len(times) - count:,} more"] if count < len(times) else []
        product = " × ".join((*factors[:count], *omitted))
        text = f"{product} = {format_number(algorithm.ratio, 4)}"
        if len(text) <= MAX_RATIO_WIDTH:
            break
    return text


def _explain_move(level: Level, agent: Agent, algorithm: OffPolicyState) -> Explanation:
    buffer = algorithm.buffer
    b = format_number(algorithm.b[buffer.length - 1], 4)
    origin = "kept for the ratio"
    if uses_action_frequencies(agent):
        origin = "the action's frequency so far"
    elif agent.get_last_transition().action_source in (ActionSource.MANUAL, ActionSource.RECORDING):
        origin = "as if the behavior had drawn it"
    sentence = (
        "The returns are known: updates go backward."
        if buffer.is_complete
        else "No update until the episode's return is known."
    )
    explanation = td.explain_episode_move(level, agent)
    *acting, advance = explanation.executed
    return replace(
        explanation,
        lines=(*explanation.lines, *create_text_lines(f"b(a|s) = {b}, {origin}.", sentence)),
        executed=(*acting, ExecutedLine("probability", Phase.UPDATE, f"b = {b}"), advance),
        details=describe_episode(level, buffer),
    )


def _create_target_line(agent: Agent, algorithm: OffPolicyState) -> Line:
    buffer, t = algorithm.buffer, algorithm.time
    G, target = buffer.returns[t], Term(agent.get_last_update().target, "target")
    if agent.settings.ordinary:
        return Line("target", "W G", (Term(algorithm.ratio), "×", Term(G, "reward")), target)
    if t + 1 == buffer.length:
        return Line("target", "the return G", (), target)
    reward, gamma = buffer.transitions.reward[t], agent.settings.gamma
    line = td.create_target_line(reward, gamma, "", buffer.returns[t + 1], G)
    return replace(line, formula="G = r + γ G'")


def _list_notes(agent: Agent, algorithm: OffPolicyState, step_size: str) -> tuple[str, ...]:
    buffer, t, notes = algorithm.buffer, algorithm.time, [f"α = {step_size}"]
    if t > 0 and algorithm.next_ratio == 0 and not agent.settings.ordinary:
        notes[0] += "; next W is 0: stop"
        notes.append(f"No earlier move counts, since π/b = {_format_factor(algorithm, t)} here.")
    if algorithm.ratio == MAX_RATIO:
        notes.append(f"W is capped at {format_number(MAX_RATIO)}.")
    if not buffer.transitions.terminated[buffer.length - 1]:
        notes.append("Truncated: G ends with the target's expected Q.")
    return tuple(notes)


def explain_step(level: Level, agent: Agent, algorithm: OffPolicyState) -> Explanation:
    if not agent.has_just_updated():
        return _explain_move(level, agent, algorithm)
    buffer, t, update = algorithm.buffer, algorithm.time, agent.get_last_update()
    transition = update.transition
    pair = transition.state, transition.action
    W, C, alpha, next_ratio = (
        format_number(value, 4)
        for value in (
            algorithm.ratio,
            algorithm.denominators.C[pair],
            update.alpha,
            algorithm.next_ratio,
        )
    )
    if agent.settings.ordinary:
        C = str(int(algorithm.denominators.C[pair]))
    step_size = f"1/N = 1/{C}" if agent.settings.ordinary else f"W/C = {W}/{C} = {alpha}"
    target = _create_target_line(agent, algorithm)
    return Explanation(
        f"move {t + 1} of {buffer.length}: {td.describe_transition(level, transition)}",
        td.create_update_lines(update.estimate, target, update.alpha, update.new_value),
        _list_notes(agent, algorithm, step_size),
        written_pair=pair,
        details=describe_episode(level, buffer, t),
        bootstrap_line=Line("W = Ππ/b", _format_ratio(algorithm)),
        executed=(
            listing.report_visit(level, transition),
            listing.report_number("target", Phase.TARGET, buffer.returns[t], "target"),
            ExecutedLine("step_size", Phase.TARGET, f"α = {alpha}"),
            listing.report_number("update", Phase.UPDATE, update.new_value, "estimate"),
            ExecutedLine("ratio", Phase.UPDATE, f"W = {next_ratio}"),
        ),
    )


def get_pseudocode(agent: Agent) -> Pseudocode:
    step_size, target, ratio = "C(s,a) += W; α ← W/C(s,a)", "G", "W ← W·π(a|s)/b; stop if W = 0"
    if agent.settings.ordinary:
        step_size, target, ratio = "N(s,a) += 1; α ← 1/N(s,a)", "W·G", "W ← W·π(a|s)/b"
    return (
        *listing.create_loop(agent, CodeLine("probability", "store b = b(a|s)", 2)),
        CodeLine("visit", "W ← 1; for each (s,a), last first:"),
        listing.RETURN,
        CodeLine("step_size", step_size, 2),
        CodeLine("update", f"Q(s,a) ← (1-α)·Q(s,a) + α·{target}", 2),
        CodeLine("ratio", ratio, 2),
    )


ALGORITHM = Algorithm(
    name="off-policy-mc",
    title="Off-policy MC",
    summary="Learns a target policy's values from the behavior's returns, weighted by Π π/b.",
    group=Group.RETURNS,
    rule=RULE,
    get_pseudocode=get_pseudocode,
    explain_step=explain_step,
    details_title="Episode",
)
