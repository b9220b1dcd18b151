"""The inputs of an update whose target holds several rewards."""

from dataclasses import dataclass, replace

from tdtui.algorithms.text.n_step import list_target_times
from tdtui.core.episode_buffer import EpisodeBuffer
from tdtui.core.n_step_window import TARGET_CAPACITY, NStepWindow
from tdtui.engine.learner import Learner
from tdtui.environments.transitions import Transition

MAX_LISTED_REWARDS = 6


@dataclass(frozen=True)
class ReturnInputs:
    """The target is `ratio` times the discounted sum of `rewards` and then `bootstrap_value`."""

    rewards: list[float]
    last: Transition  # that of the last reward
    bootstrap_name: str
    bootstrap_value: float  # 0 if `last` terminated
    ratio: float = 1.0


def read_window_inputs(learner: Learner) -> ReturnInputs:
    """Return the inputs of an n-step algorithm's last update."""
    window: NStepWindow = learner.algorithm_state.window
    level, times = learner.level, list_target_times(window)
    transitions = list(map(window.get_transition, times))
    last = transitions[-1]
    name = f"V({level.get_state_name(last.next_state)})"
    if not (learner.rule.has_v_table or last.terminated):
        name = f"Q({level.get_pair_name(last.next_state, window.get_action(times.stop))})"
    value = window.bootstrap_values.item(times[0] % TARGET_CAPACITY)
    inputs = ReturnInputs([each.reward for each in transitions], last, name, value)
    if len(transitions) <= MAX_LISTED_REWARDS:
        return inputs
    for reward in reversed(inputs.rewards[1:]):
        value = reward + learner.settings.gamma * value
    return _create_short_inputs(transitions[0], value)


def read_episode_inputs(learner: Learner) -> ReturnInputs:
    """Return the inputs of a Monte Carlo algorithm's last update."""
    state, gamma = learner.algorithm_state, learner.settings.gamma
    buffer: EpisodeBuffer = state.buffer
    is_off_policy = learner.algorithm.name == "off-policy-mc"
    time = state.time if is_off_policy else buffer.learned_count - 1
    if buffer.length - time > MAX_LISTED_REWARDS:
        inputs = _create_short_inputs(
            buffer.transitions.read_row(time), buffer.returns.item(time + 1)
        )
    else:
        last = buffer.transitions.read_row(buffer.length - 1)
        remainder = buffer.returns.item(buffer.length - 1) - last.reward
        rewards = buffer.transitions.reward[time : buffer.length].tolist()
        name = f"the estimate of {learner.level.get_state_name(last.next_state)}"
        inputs = ReturnInputs(rewards, last, name, remainder / gamma if gamma else 0.0)
    is_scaled = is_off_policy and learner.settings.ordinary
    return replace(inputs, ratio=state.ratio) if is_scaled else inputs


def _create_short_inputs(first: Transition, next_return: float) -> ReturnInputs:
    return ReturnInputs([first.reward], first, "the return from there on, G'", next_return)
