"""The loop around an algorithm's step. Like the step, it runs interpreted or compiled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from tdtui.core.acting import finalize_episode, is_learning
from tdtui.core.agent import Agent, HaltReason
from tdtui.engine.table_samples import TableSamples
from tdtui.environments.interface import NO_LIMIT, Environment
from tdtui.jit.markers import is_unlikely, kernel, struct


@dataclass(frozen=True, slots=True)
class StopCondition:
    """Counter values at which to stop, whichever is reached first."""

    steps: int = NO_LIMIT
    episodes: int = NO_LIMIT
    phases: int = NO_LIMIT
    transitions: int = NO_LIMIT  # the learning steps that follow the last one are still made

    @kernel
    def is_reached(self, agent: Agent) -> bool:
        counters = agent.counters
        return is_unlikely(
            counters.steps >= self.steps
            or counters.episodes >= self.episodes
            or counters.phases >= self.phases
            or (counters.transitions >= self.transitions and not is_learning(agent))
        )


@struct
class LoopArguments:
    environment: Environment
    agent: Agent
    algorithm_state: object
    stop: StopCondition
    samples: TableSamples


type StepFunction = Callable[[Any, Agent, Any], None]
type Loop = Callable[[LoopArguments], None]


@kernel
def is_common_case(agent: Agent) -> bool:
    """Return whether every state has four actions, which the agent selects."""
    # The widths are always equal. Testing each makes it a constant for the compiler.
    has_four_columns = (
        agent.Q.shape[1] == 4
        and agent.update_counts.shape[1] == 4
        and agent.action_counts.shape[1] == 4
        and agent.log.updates.next_q.shape[1] == 4
        and len(agent.probability_buffer) == 4
    )
    return has_four_columns and not agent.is_ragged and agent.selects_actions


@cache
def create_loop(run_step: StepFunction, assumes_common_case: bool = False) -> Loop:
    """With `assumes_common_case`, the compiler unrolls the loops over actions.

    That loop takes no samples, which leaves it more registers.
    """

    @kernel
    def run_loop(arguments: LoopArguments) -> None:
        environment, agent, stop = arguments.environment, arguments.agent, arguments.stop
        if assumes_common_case and not is_common_case(agent):
            return  # never happens; it tells the compiler what holds below
        while agent.halt_reason == HaltReason.NONE and not stop.is_reached(agent):
            run_step(environment, agent, arguments.algorithm_state)
            if finalize_episode(environment, agent) and not assumes_common_case:
                arguments.samples.record_episode(agent.counters.episodes)
            agent.counters.steps += 1

    return run_loop
