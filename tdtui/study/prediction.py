"""Predict mode: the student computes an update before it is shown."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdtui.algorithms.registry import ALGORITHMS
from tdtui.algorithms.text.expected_sarsa import compute_target_probabilities
from tdtui.algorithms.text.td import get_next_q
from tdtui.arrays import FloatArray
from tdtui.core.algorithm import Algorithm
from tdtui.core.log import Update
from tdtui.core.rule import Bootstrap
from tdtui.engine.learner import Learner
from tdtui.engine.run import Run
from tdtui.environments.level import Level
from tdtui.environments.transitions import NO_ACTION, Transition
from tdtui.errors import BadInput, quote_value
from tdtui.fields import validate_number
from tdtui.formatting import format_number
from tdtui.study.mistakes import Mistake, UpdateBatch, iter_mistaken_targets, reword_for_v
from tdtui.study.return_inputs import ReturnInputs, read_episode_inputs, read_window_inputs

INPUT_DIGITS = 6  # significant digits of the numbers in a question
MAX_SKIPPED_STEPS = 500  # in one search for a question
STATE_VALUE_ALGOS = ("td0", "td-lambda")
N_STEP_ALGOS = ("n-step-td", "n-step-sarsa")
EPISODE_ALGOS = ("monte-carlo", "mc-prediction", "off-policy-mc")
# These add a constant to the target, so they differ from it even if every input is 0.
CONSTANT_MISTAKES = ("used-argmax", "gamma-minus-value")
# The mistakes whose descriptions also hold for a target of several rewards.
RETURN_MISTAKES = (
    "truncation-as-terminal", "missing-gamma", "wrong-sign", "added-target", "subtracted-target"
)  # fmt: skip
ACTION_MISTAKES = ("used-next-action", "used-expectation", "used-old-action", "used-argmax")


@dataclass(frozen=True)
class PredictionQuestion:
    lines: tuple[str, ...]  # the update's inputs
    batch: UpdateBatch
    symbol: str = "Q"  # of the table, Q or V
    # Only for a return: `batch` with its rewards summed without γ.
    undiscounted_batch: UpdateBatch | None = None
    accepts_target: bool = True  # False if the screen already shows the target

    @property
    def entry_name(self) -> str:
        return "V(s)" if self.symbol == "V" else "Q(s,a)"

    @property
    def prompt(self) -> str:
        subject = "the target, or the new" if self.accepts_target else "the new"
        return f"What is {subject} {self.entry_name}?"

    @property
    def is_trivial(self) -> bool:
        """Whether the update, and every mistaken variant of it, leaves the estimate unchanged."""
        batch = self.batch

        def is_unchanged(target: FloatArray) -> bool:
            change = np.abs(batch.compute_new_value(target) - batch.estimate)
            return not (change > 1e-12 * np.abs(batch.estimate)).any()

        return is_unchanged(batch.compute_target()) and all(
            is_unchanged(target)
            for mistake, target in self.iter_mistakes()
            if mistake.name not in CONSTANT_MISTAKES
        )

    def iter_mistakes(self) -> Iterator[tuple[Mistake, FloatArray]]:
        """Yield each variant of the mistakes that apply to this update, with its target."""
        for mistake, target in iter_mistaken_targets(self.batch):
            if self.symbol == "V" and mistake.name in ACTION_MISTAKES:
                continue
            if self.undiscounted_batch is None or mistake.name in RETURN_MISTAKES:
                yield mistake, target
            if self.undiscounted_batch and mistake.name == "missing-gamma":
                yield mistake, self.undiscounted_batch.compute_target()
                for variant in mistake.compute_targets(self.undiscounted_batch):
                    yield mistake, variant

    def check_answer(self, text: str) -> tuple[bool, str]:
        """Return whether `text` is the target or the new value, and a sentence of feedback."""
        try:
            answer = validate_number("the answer", float(text.replace(",", ".").replace("−", "-")))
        except ValueError:
            raise BadInput(f"{quote_value(text)} is not a number") from None
        target = self.batch.compute_target()
        new_value = self.batch.compute_new_value(target)
        solution = (
            f"The target is {format_number(np.nanmax(target))}, "
            f"so {self.symbol} becomes {format_number(np.nanmax(new_value))}."
        )
        if self._matches_target(answer, target):
            return True, solution
        if not self.accepts_target and _matches_value(answer, target):
            raise BadInput(f"That is the target. {self.prompt}")
        for mistake, mistaken_target in self.iter_mistakes():
            description = mistake.description
            if self.symbol == "V":
                description = reword_for_v(description)
            if self._matches_target(answer, mistaken_target):
                return False, f"{description} {solution}"
        return False, solution

    def _matches_target(self, answer: float, target: FloatArray) -> bool:
        new_value = self.batch.compute_new_value(target)
        return _matches_value(answer, new_value) or (
            self.accepts_target and _matches_value(answer, target)
        )


def _matches_value(answer: float, values: FloatArray) -> bool:
    """Three significant digits are enough, and so are two decimals above 0.1."""
    sizes = np.abs(values)
    tolerance = 0.005 * np.maximum(sizes / 5, np.minimum(1, sizes * 10)) + 1e-9
    return bool((np.abs(values - answer) <= tolerance).any())


@dataclass(frozen=True)
class QuestionSearch:
    question: PredictionQuestion | None
    step_count: int  # steps made, not counting the question's own
    trivial_count: int  # trivial updates among them

    def describe_skipped(self) -> str:
        """Return a sentence on the steps made; empty if there were none."""
        if not self.step_count:
            return ""
        count, noun = (
            (self.trivial_count, "update") if self.trivial_count else (self.step_count, "step")
        )
        reason = "where nothing could be got wrong" if self.trivial_count else "with no update"
        return f"Skipped {count:,} {noun}{'s' if count > 1 else ''} {reason}."


def advance_to_question(run: Run, max_steps: int = MAX_SKIPPED_STEPS) -> QuestionSearch:
    """Step `run` to just before its next non-trivial update, or by `max_steps` if there is none."""
    step_count = trivial_count = 0
    while step_count < max_steps and not run.stop_reason:
        run.step()
        if question := create_question(run.learner):
            if not question.is_trivial:
                run.undo()
                return QuestionSearch(question, step_count, trivial_count)
            trivial_count += 1
        step_count += 1
    return QuestionSearch(None, step_count, trivial_count)


def _is_predictable(algorithm: Algorithm[Any]) -> bool:
    names = *STATE_VALUE_ALGOS, *N_STEP_ALGOS, *EPISODE_ALGOS
    return bool(algorithm.rule.bootstrap) or algorithm.name in names


def require_predictable(learner: Learner) -> None:
    if not _is_predictable(learner.algorithm):
        titles = ", ".join(each.title for each in ALGORITHMS.values() if _is_predictable(each))
        raise BadInput(f"Predict mode is for {titles}.")


def create_question(learner: Learner) -> PredictionQuestion | None:
    """Return the question for the last step's update; None if this algorithm made none."""
    agent, level, bootstrap = learner.agent, learner.level, learner.rule.bootstrap
    has_stepped = learner.counters.steps > learner.counters.algorithm_start_step
    if not (_is_predictable(learner.algorithm) and has_stepped and agent.has_just_updated()):
        return None
    update = agent.get_last_update()
    if learner.algorithm.name in N_STEP_ALGOS:
        return _create_return_question(learner, update, read_window_inputs(learner))
    if learner.algorithm.name in EPISODE_ALGOS:
        question = _create_return_question(learner, update, read_episode_inputs(learner))
        return replace(question, accepts_target=False)  # the Episode pane lists the returns
    if learner.rule.has_v_table or bootstrap is None:
        return _create_state_question(learner, update)
    transition, next_action, next_q = (
        update.transition,
        update.next_action,
        get_next_q(level, update),
    )
    if bootstrap == "expectation" and agent.settings.sampled and not transition.terminated:
        bootstrap, next_action = "next", learner.algorithm_state.sampled_action
    lines = _describe_inputs(level, update, agent.settings.gamma)
    if len(next_q):
        probabilities = compute_target_probabilities(level, agent, update)
        if next_action != NO_ACTION:
            lines.append(f"a' = {level.get_action_name(transition.next_state, next_action)}")
        elif bootstrap == "expectation":
            lines.append("π'(·|s'): " + ", ".join(map(format_number, probabilities)))
    else:
        next_q, probabilities = np.zeros(1), np.ones(1)
    batch = create_batch(update, agent.settings.gamma, bootstrap, next_q, probabilities)
    batch = replace(batch, taken_next_action=np.array([[next_action]]))
    return PredictionQuestion(tuple(lines), batch)


def _create_state_question(learner: Learner, update: Update) -> PredictionQuestion:
    level, gamma, transition = learner.level, learner.settings.gamma, update.transition
    state, next_state = transition.state, transition.next_state
    # The update has already overwritten V(s') if s' is s.
    next_value = update.estimate if next_state == state else learner.v_table.V.item(next_state)
    lines = _describe_transition(level, update, gamma, level.get_state_name(state), "V(s)")
    if learner.algorithm.name == "td-lambda":
        next_value = learner.algorithm_state.next_value  # its trace may have moved V(s') too
        lines[-1] += f"   z(s) = {_format_input(update.weight)}, with this visit"
        update = update._replace(alpha=update.alpha * update.weight)
    if transition.terminated:
        next_value = 0.0
    else:
        lines.append(f"V(s') = {_format_input(next_value)}")
    batch = create_batch(update, gamma, "max", np.array([next_value]), np.ones(1))
    batch = replace(batch, current_q=batch.estimate)
    return PredictionQuestion(tuple(lines), batch, "V")


def _create_return_question(
    learner: Learner, update: Update, inputs: ReturnInputs
) -> PredictionQuestion:
    """State the return as a one-step target: the rewards' discounted sum, plus γⁿ·bootstrap."""
    level, gamma, symbol = learner.level, learner.settings.gamma, learner.rule.value_symbol
    first, last, rewards = update.transition, inputs.last, inputs.rewards

    def summarize_return(reward_discount: float) -> UpdateBatch:
        total = inputs.ratio * sum(reward_discount**i * reward for i, reward in enumerate(rewards))
        next_q = np.array([inputs.ratio * inputs.bootstrap_value])
        summed = update._replace(transition=last._replace(reward=total))
        return create_batch(summed, gamma ** len(rewards), "max", next_q, np.ones(1))

    origin, entry_name = level.get_pair_name(first.state, first.action), "Q(s,a)"
    if symbol == "V":
        origin, entry_name = level.get_state_name(first.state), "V(s)"
    arrow = "→" if len(rewards) == 1 else "→ … →"
    lines = [
        f"{origin} {arrow} {_get_destination_name(level, last)}, "
        f"r = {', '.join(map(_format_input, rewards))}{_describe_ending(last)}",
        f"{entry_name} = {_format_input(update.estimate)}   "
        f"{_describe_step_size(learner, update)}   γ = {_format_input(gamma)}",
    ]
    if not last.terminated:
        lines.append(f"{inputs.bootstrap_name} = {_format_input(inputs.bootstrap_value)}")
    return PredictionQuestion(tuple(lines), summarize_return(gamma), symbol, summarize_return(1.0))


def _describe_step_size(learner: Learner, update: Update) -> str:
    if learner.algorithm.name != "off-policy-mc":
        return f"α = {_format_input(update.alpha)}"
    state, transition = learner.algorithm_state, update.transition
    total = _format_input(state.denominators.C[transition.state, transition.action])
    name = "N" if learner.settings.ordinary else "C"
    return f"W = {_format_input(state.ratio)}   {name} = {total}, with this visit"


def create_batch(
    update: Update,
    gamma: float,
    bootstrap: Bootstrap,
    next_q: FloatArray,
    probabilities: FloatArray,
) -> UpdateBatch:
    transition = update.transition
    return UpdateBatch(
        bootstrap=bootstrap,
        gamma=gamma,
        action=np.array([[transition.action]]),
        reward=np.array([[transition.reward]]),
        terminated=np.array([[transition.terminated]]),
        truncated=np.array([[transition.truncated]]),
        estimate=np.array([[update.estimate]]),
        alpha=np.array([[update.alpha]]),
        epsilon=np.array([[update.epsilon]]),
        taken_next_action=np.array([[NO_ACTION]]),
        logged_next_action=np.array([[NO_ACTION]]),
        current_q=np.full((1, len(next_q)), np.nan),  # the question does not show it
        next_q=np.array([next_q]),
        next_action_mask=np.ones((1, len(next_q)), bool),
        next_probabilities=np.array([probabilities]),
    )


def _format_input(value: float) -> str:
    return format_number(value, INPUT_DIGITS)


def _get_destination_name(level: Level, transition: Transition) -> str:
    """In a level with no terminal state, the last transition's `next_state` is a placeholder."""
    is_placeholder = transition.terminated and level.actions_per_state[transition.next_state]
    return "end" if is_placeholder else level.get_state_name(transition.next_state)


def _describe_ending(transition: Transition) -> str:
    return (
        ", terminated" if transition.terminated else ", truncated" if transition.truncated else ""
    )


def _describe_transition(
    level: Level, update: Update, gamma: float, origin: str, entry_name: str
) -> list[str]:
    reward, destination = update.transition.reward, _get_destination_name(level, update.transition)
    ending = _describe_ending(update.transition)
    return [
        f"{origin} → {destination}, r = {_format_input(reward)}{ending}",
        f"{entry_name} = {_format_input(update.estimate)}   α = {_format_input(update.alpha)}   "
        f"γ = {_format_input(gamma)}",
    ]


def _describe_inputs(level: Level, update: Update, gamma: float) -> list[str]:
    state, action, _, next_state, *_ = update.transition
    lines = _describe_transition(level, update, gamma, level.get_pair_name(state, action), "Q(s,a)")
    entries = [
        f"{level.get_action_name(next_state, next_action)} {_format_input(value)}"
        for next_action, value in enumerate(get_next_q(level, update))
    ]
    return [*lines, "Q(s',·): " + ", ".join(entries)] if entries else lines
