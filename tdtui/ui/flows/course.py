"""The course's numbered algorithms, each with a level and settings, ready to step."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tdtui.algorithms.registry import get_algorithm
from tdtui.core.agent import Agent
from tdtui.core.pseudocode import Pseudocode
from tdtui.core.settings import Settings
from tdtui.engine.run import Run
from tdtui.environments.levels import load_level
from tdtui.storage.trace import collect_transitions
from tdtui.ui.session import Session

BATCH_LEVEL, ONLINE_LEVEL = "four-by-three", "cliff"
BATCH_EPISODE_COUNT, BATCH_PASS_COUNT = 3, 20


@dataclass(frozen=True)
class CourseAlgorithm:
    title: str
    summary: str
    settings: Mapping[str, Any]
    uses_batch: bool = False

    @property
    def level_name(self) -> str:
        return BATCH_LEVEL if self.uses_batch else ONLINE_LEVEL

    def get_pseudocode(self, agent: Agent) -> Pseudocode:
        """Return the listing without making the run. `agent` is any agent."""
        settings = Settings(**self.settings)
        agent = replace(agent, settings=settings, selects_actions=not self.uses_batch)
        return get_algorithm(settings.algo).get_pseudocode(agent)

    def create_run(self) -> Run:
        level = load_level(self.level_name)
        if not self.uses_batch:
            return Run(level, **self.settings)
        # The optimal policy's episodes are short, so the goal's reward spreads in a few passes.
        source = Run(level, behavior="optimal", seed=1)
        while source.episodes < BATCH_EPISODE_COUNT:
            source.step()
        return Run(level, collect_transitions(source), passes=BATCH_PASS_COUNT, **self.settings)

    def create_session(self) -> Session:
        session = Session(self.create_run())
        session.shows_code = True
        session.show_message(f"Algorithm {self.title}. Press . to run its first line.")
        return session


COURSE_ALGORITHMS = (
    CourseAlgorithm(
        "1 SARSA, batch",
        "Learns the values of the policy that made the rows.",
        {"algo": "sarsa"},
        uses_batch=True,
    ),
    CourseAlgorithm(
        "2 Expected SARSA, batch",
        "Draws a' from the target policy, whatever made the rows.",
        {"algo": "expected-sarsa", "sampled": True, "target": "epsilon-greedy"},
        uses_batch=True,
    ),
    CourseAlgorithm(
        "3 Q-learning", "Updates first, and chooses the next action after.", {"algo": "q-learning"}
    ),
    CourseAlgorithm(
        "4 Q-learning, random",
        "Acts at random, and still learns the optimal values.",
        {"algo": "q-learning", "behavior": "random"},
    ),
    CourseAlgorithm(
        "5 SARSA, batch again",
        "The same as 1. Compare it with 6, which makes its own rows.",
        {"algo": "sarsa"},
        uses_batch=True,
    ),
    CourseAlgorithm(
        "6 SARSA, online", "Chooses a' before the update, and then takes it.", {"algo": "sarsa"}
    ),
    CourseAlgorithm(
        "7 Q-learning, replay",
        "Acts greedily, and updates one stored transition a move.",
        {"algo": "q-replay", "behavior": "greedy", "draws": 1},
    ),
)
