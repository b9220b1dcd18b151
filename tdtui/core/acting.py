"""Choosing actions, taking them, and going from one episode to the next."""

from tdtui.core.agent import Agent, PolicyKind, Stage, get_action_values
from tdtui.core.log import ActionSource, get_log_row
from tdtui.core.policies import compute_max, compute_probabilities, sample_argmax
from tdtui.environments.interface import Environment
from tdtui.environments.transitions import NO_ACTION, Transition
from tdtui.jit.markers import is_unlikely, kernel, to_index


@kernel
def needs_action(agent: Agent) -> bool:
    """Return whether the next action is the agent's to choose, and not chosen yet."""
    return agent.episode.stage == Stage.SELECT_ACTION and agent.selects_actions


@kernel
def commit_action(agent: Agent, action: int, source: ActionSource) -> None:
    """Make `action` the one that the next transition takes."""
    episode = agent.episode
    episode.next_action, episode.action_source, episode.stage = action, source, Stage.TAKE_ACTION


@kernel
def select_action(agent: Agent) -> int:
    """Return the action to take in the current state, drawn from the behavior policy.

    An action that is already chosen stands: the user's, a recorded one, or SARSA's a'. It is
    NO_ACTION where a recording has none.
    """
    if needs_action(agent):
        rng, state, kind = agent.rng, agent.episode.state, agent.behavior.kind
        q = get_action_values(agent, state)
        if is_unlikely(kind != PolicyKind.EPSILON_GREEDY):
            action = rng.sample_index(compute_probabilities(agent, agent.behavior, state))
            source = (
                ActionSource.GREEDY if q[action] == compute_max(q) else ActionSource.EXPLORATION
            )
            if kind == PolicyKind.RANDOM or kind == PolicyKind.TABLE:
                source = ActionSource.POLICY
        elif is_unlikely(rng.sample_uniform() < agent.epsilon):
            action, source = rng.sample_integer(len(q)), ActionSource.EXPLORATION
        else:
            action, source = sample_argmax(rng, q), ActionSource.GREEDY
        commit_action(agent, action, source)
    return agent.episode.next_action


@kernel
def step_environment(environment: Environment, agent: Agent, action: int) -> Transition:
    """Take `action`, and return the transition.

    If the user's last transition still waits for its update, return that one instead.
    """
    episode, counters = agent.episode, agent.counters
    has_action = episode.stage == Stage.RESUME_UPDATE
    if is_unlikely(has_action or episode.stage == Stage.AWAIT_NEXT_ACTION):
        episode.stage = Stage.TAKE_ACTION if has_action else Stage.SELECT_ACTION
        return agent.log.transitions.transitions.read_row(get_log_row(counters.transitions - 1))

    is_at_step_limit = episode.length + 1 >= agent.step_limit
    transition = environment.step(agent.rng, episode.state, to_index(action), is_at_step_limit)
    episode.stage, episode.next_action = Stage.SELECT_ACTION, environment.get_recorded_action()
    if not agent.selects_actions:
        episode.action_source = ActionSource.RECORDING
    if agent.log.is_enabled:
        _log_transition(agent, transition, environment.get_outcome_index())
    if is_unlikely(episode.length == 0):
        episode.first_action = transition.action
    agent.action_counts[transition.state, transition.action] += 1
    counters.transitions += 1
    episode.state = transition.next_state
    episode.length += 1
    episode.episode_return += transition.reward
    episode.is_done = transition.terminated or transition.truncated
    return transition


@kernel
def _log_transition(agent: Agent, transition: Transition, outcome_index: int) -> None:
    log, number = agent.log.transitions, agent.counters.transitions
    if is_unlikely(not agent.log.has_reward):
        agent.log.has_reward = bool(transition.reward != 0.0)
    if not is_unlikely(agent.log.writes_rows):
        return
    if agent.episode.length > 0:
        log.transitions.next_action[get_log_row(number - 1)] = transition.action
    row = get_log_row(number)
    log.transitions.write_row(row, transition)
    log.transitions.next_action[row] = agent.episode.next_action
    log.action_source[row] = agent.episode.action_source.value
    log.outcome_index[row] = outcome_index


@kernel
def set_learning(agent: Agent, has_pending_work: bool) -> None:
    """Say whether the next step learns without a new transition."""
    agent.episode.stage = Stage.LEARN if has_pending_work else Stage.SELECT_ACTION


@kernel
def is_learning(agent: Agent) -> bool:
    return agent.episode.stage == Stage.LEARN


@kernel
def start_episode(environment: Environment, agent: Agent) -> None:
    episode = agent.episode
    episode.state = environment.reset(agent.rng)
    episode.stage, episode.next_action = Stage.SELECT_ACTION, NO_ACTION
    episode.length, episode.episode_return, episode.is_done = 0, 0.0, False


@kernel
def finalize_episode(environment: Environment, agent: Agent) -> bool:
    """If the episode is done and learned from, log it, decay α and ε, and start the next.

    Return whether it was.
    """
    episode, settings, log = agent.episode, agent.settings, agent.log.episodes
    if is_unlikely(episode.is_done and not is_learning(agent)):
        row = to_index(agent.counters.episodes & (len(log.length) - 1))
        log.episode_return[row], log.length[row] = episode.episode_return, episode.length
        log.first_action[row] = episode.first_action
        agent.counters.episodes += 1
        agent.alpha = decay_value(agent.alpha, settings.alpha_decay, settings.alpha_min)
        agent.epsilon = decay_value(agent.epsilon, settings.epsilon_decay, settings.epsilon_min)
        start_episode(environment, agent)
        return True
    return False


@kernel
def decay_value(value: float, decay: float, minimum: float) -> float:
    return max(value * decay, minimum) if value > minimum else value
