"""The catalog of mistakes, shared by the checker and by predict mode.

Everything works on many updates at once. An array has a row for each update, and a column for
each candidate value; nan matches nothing.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tdtui.arrays import BoolArray, FloatArray, IntArray
from tdtui.core.rule import Bootstrap
from tdtui.core.updates import compute_td_target, interpolate_value
from tdtui.environments.transitions import NO_ACTION
from tdtui.solvers.policy_tables import (
    compute_epsilon_greedy,
    compute_row_expectation,
    compute_row_max,
)


@dataclass(frozen=True, kw_only=True)
class UpdateBatch:
    """The inputs of some updates. Those of Q(s,·) and Q(s',·) have a column for each action."""

    bootstrap: Bootstrap
    gamma: float
    action: IntArray
    reward: FloatArray
    terminated: BoolArray
    truncated: BoolArray
    estimate: FloatArray
    alpha: FloatArray
    epsilon: FloatArray
    taken_next_action: IntArray  # NO_ACTION where it is unknown
    logged_next_action: IntArray
    current_q: FloatArray  # Q(s,·)
    next_q: FloatArray  # Q(s',·)
    next_action_mask: BoolArray
    next_probabilities: FloatArray  # the target policy in s'
    previous_reward: FloatArray | None = None  # None if the updates are no sequence
    is_first_step: BoolArray | None = None

    def select_next_q(self, action: IntArray) -> FloatArray:
        """Return Q(s',`action`). Every action is a candidate where `action` is NO_ACTION."""
        is_candidate = (action == NO_ACTION) | (action == np.arange(self.next_q.shape[1]))
        return np.where(is_candidate & self.next_action_mask, self.next_q, np.nan)

    def compute_bootstrap_value(self, bootstrap: Bootstrap | None = None) -> FloatArray:
        match bootstrap or self.bootstrap:
            case "next":
                return self.select_next_q(self.taken_next_action)
            case "max":
                return compute_row_max(self.next_q, self.next_action_mask)[:, None]
            case "expectation":
                return compute_row_expectation(self.next_probabilities, self.next_q)[:, None]

    def compute_target(self, bootstrap_value: FloatArray | None = None) -> FloatArray:
        if bootstrap_value is None:
            bootstrap_value = self.compute_bootstrap_value()
        return compute_td_target(self.reward, self.gamma, bootstrap_value, self.terminated)

    def compute_new_value(self, target: FloatArray) -> FloatArray:
        return interpolate_value(self.estimate, target, self.alpha)


# Returns, for each variant of a mistake, the target that it amounts to.
type TargetFunction = Callable[[UpdateBatch], Iterable[FloatArray]]


@dataclass(frozen=True)
class Mistake:
    name: str
    description: str
    compute_targets: TargetFunction
    bootstraps: tuple[Bootstrap, ...] = ("next", "max", "expectation")  # to which it applies


def _create_bootstrap_target(bootstrap: Bootstrap) -> TargetFunction:
    return lambda batch: [batch.compute_target(batch.compute_bootstrap_value(bootstrap))]


def _ignore_termination(batch: UpdateBatch) -> Iterator[FloatArray]:
    yield replace(batch, terminated=np.zeros_like(batch.terminated)).compute_target()


def _merge_truncation_into_termination(batch: UpdateBatch) -> Iterator[FloatArray]:
    yield replace(batch, terminated=batch.terminated | batch.truncated).compute_target()


def _use_logged_next_action(batch: UpdateBatch) -> Iterator[FloatArray]:
    yield batch.compute_target(batch.select_next_q(batch.logged_next_action))


def _use_current_state(batch: UpdateBatch) -> Iterator[FloatArray]:
    batch = replace(batch, next_q=batch.current_q)
    yield batch.compute_target()
    if batch.bootstrap == "expectation":  # the weights may come from s too
        probabilities = compute_epsilon_greedy(batch.next_q, batch.next_action_mask, batch.epsilon)
        yield replace(batch, next_probabilities=probabilities).compute_target()


def _use_argmax(batch: UpdateBatch) -> Iterator[FloatArray]:
    next_q = np.where(batch.next_action_mask, batch.next_q, -np.inf)
    yield batch.compute_target(next_q.argmax(axis=1, keepdims=True).astype(float))


def _discount_estimate(batch: UpdateBatch) -> Iterator[FloatArray]:
    target, offset = batch.compute_target(), (1 - batch.gamma) * batch.estimate
    yield target + offset
    yield np.where(batch.terminated, target, target + offset)


def _subtract_bootstrap_value(batch: UpdateBatch) -> Iterator[FloatArray]:
    value = batch.compute_bootstrap_value()
    target = batch.reward + batch.gamma - value
    for each in (target, target + batch.estimate):  # also as the whole TD error
        yield np.where(batch.terminated, batch.reward, each)
        yield each
        yield each + value * batch.terminated


def _skip_update_at_timeout(batch: UpdateBatch) -> Iterator[FloatArray]:
    for is_skipped in (batch.truncated & ~batch.terminated, batch.truncated):
        yield np.where(is_skipped, batch.estimate, batch.compute_target())


def _skip_terminal_update(batch: UpdateBatch) -> Iterator[FloatArray]:
    for is_skipped in (batch.terminated, batch.terminated | batch.truncated):
        yield np.where(is_skipped, batch.estimate, batch.compute_target())


def _use_previous_reward(batch: UpdateBatch) -> Iterator[FloatArray]:
    if batch.previous_reward is None or batch.is_first_step is None:
        return
    yield replace(batch, reward=batch.previous_reward).compute_target()
    for first_reward in (np.zeros_like(batch.reward), batch.reward):
        reward = np.where(batch.is_first_step, first_reward, batch.previous_reward)
        yield replace(batch, reward=reward).compute_target()


def _use_wrong_weights(batch: UpdateBatch) -> Iterator[FloatArray]:
    epsilon, mask, highest = (
        batch.epsilon,
        batch.next_action_mask,
        batch.compute_bootstrap_value("max"),
    )
    action_count = mask.sum(axis=1, keepdims=True)
    tie_count = (mask & (batch.next_q == highest)).sum(axis=1, keepdims=True)
    total = (batch.next_q * mask).sum(axis=1, keepdims=True)
    greedy, weight = (1 - epsilon) * highest, epsilon / action_count
    for bootstrap_value in (
        tie_count * greedy + weight * total,  # every tied action gets all of 1 − ε
        greedy + epsilon * total,  # ε for each action, not ε/n
        greedy + weight * (total - highest),  # the best does not get its ε/n
        greedy + weight * (total - tie_count * highest),
        tie_count * greedy + weight * (total - tie_count * highest),
        greedy + epsilon / np.maximum(action_count - 1, 1) * (total - highest),  # ε to the others
        epsilon * highest + (1 - epsilon) / action_count * total,
        total / action_count,
    ):
        yield batch.compute_target(bootstrap_value)


CATALOG = (
    Mistake(
        "used-max",
        "That is the max of Q(s',·), which is Q-learning. SARSA uses the action taken next, and "
        "Expected SARSA the policy's average.",
        _create_bootstrap_target("max"),
        ("next", "expectation"),
    ),
    Mistake(
        "used-next-action",
        "That uses the action taken next, which is SARSA. Q-learning uses the max, and Expected "
        "SARSA the policy's average.",
        _create_bootstrap_target("next"),
        ("max", "expectation"),
    ),
    Mistake(
        "bootstrapped-terminal",
        "That looks ahead although the episode terminated. The target is then r alone.",
        _ignore_termination,
    ),
    Mistake(
        "truncation-as-terminal",
        "That treats the step limit as an ending. A truncated step still looks ahead.",
        _merge_truncation_into_termination,
    ),
    Mistake(
        "missing-gamma",
        "That leaves out γ: what lies ahead must be discounted.",
        lambda batch: [replace(batch, gamma=1.0).compute_target()],
    ),
    Mistake(
        "wrong-sign",
        "That moves away from the target. Q ← Q + α·(target − Q), or Q − α·(Q − target).",
        lambda batch: [2 * batch.estimate - batch.compute_target()],
    ),
    Mistake(
        "wrong-epsilon-weights",
        "Those weights are not ε-greedy's: every action gets ε/n, and the best share 1 − ε.",
        _use_wrong_weights,
        ("expectation",),
    ),
    Mistake(
        "used-expectation",
        "That averages over the policy, which is Expected SARSA.",
        _create_bootstrap_target("expectation"),
        ("next", "max"),
    ),
    Mistake(
        "added-target",
        "That adds α·target to Q. The old estimate must shrink: (1 − α)·Q + α·target.",
        lambda batch: [batch.estimate + batch.compute_target()],
    ),
    Mistake(
        "skipped-timeout",
        "That makes no update for the move at the step limit. It is updated like any other.",
        _skip_update_at_timeout,
    ),
    Mistake(
        "skipped-terminal",
        "That makes no update for the move that ends the episode. Its target is r alone.",
        _skip_terminal_update,
    ),
    Mistake(
        "missing-reward",
        "That leaves out the reward: the target is r plus what lies ahead.",
        lambda batch: [batch.compute_target() - batch.reward],
    ),
    Mistake(
        "discounted-estimate",
        "That discounts the old estimate too. Mind the brackets: r + γ·Q(s',…) − Q(s,a).",
        _discount_estimate,
    ),
    Mistake(
        "used-old-state",
        "That looks ahead in s, the state just left. It must look in s'.",
        _use_current_state,
    ),
    Mistake(
        "used-old-action",
        "That reads Q(s',a), with the action just taken in place of the next or the best one.",
        lambda batch: [batch.compute_target(batch.select_next_q(batch.action))],
    ),
    Mistake(
        "used-argmax",
        "That uses the best action's number (argmax) in place of a value.",
        _use_argmax,
    ),
    Mistake(
        "gamma-minus-value",
        "That computes r + γ − Q(s',…). γ multiplies the next value: r + γ·Q(s',…).",
        _subtract_bootstrap_value,
    ),
    Mistake(
        "subtracted-target",
        "That computes (1 − α)·Q − α·target. The target is added: (1 − α)·Q + α·target.",
        lambda batch: [-batch.compute_target()],
    ),
    Mistake(
        "used-previous-reward",
        "That uses the previous transition's reward. r is what step(a) returns with s'.",
        _use_previous_reward,
    ),
    Mistake(
        "redrew-next-action",
        "That uses another action than the one taken next. SARSA draws a' once, updates with it, "
        "and then takes it.",
        _use_logged_next_action,
        ("next",),
    ),
)

# Faults outside the update's arithmetic have no target, so predict mode does not offer them.
STATE_NOT_ADVANCED = Mistake(
    "state-not-advanced",
    "s is never set to s': each row starts where the episode did. End the loop with s = s'.",
    lambda _: [],
)
INVERTED_EPSILON = Mistake(
    "inverted-epsilon",
    "That explores with probability 1 − ε. Take a random action if random() < ε.",
    lambda _: [],
)


def iter_mistaken_targets(batch: UpdateBatch) -> Iterator[tuple[Mistake, FloatArray]]:
    """Yield each variant of each mistake that applies, the more specific first."""
    for mistake in CATALOG:
        if batch.bootstrap in mistake.bootstraps:
            for target in mistake.compute_targets(batch):
                yield mistake, target


def reword_for_v(text: str) -> str:
    """Return a message or a formula about a table of Q as it reads for a table of V."""
    text = re.sub(r"\bQ\((s'?),[^)]*\)", r"V(\1)", text)
    text = re.sub(r"\bQ\b(?!-learning)", "V", text)
    return text.replace("q_after", "v_after").replace("pair", "state")
