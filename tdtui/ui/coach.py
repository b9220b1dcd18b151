"""The first level's lessons: one term a step, with the numbers of the last update."""

from typing import NamedTuple

from tdtui.environments.levels import FIRST_LEVEL
from tdtui.ui.panes import Pane
from tdtui.ui.session import Session


class Lesson(NamedTuple):
    text: str
    pane: Pane | None = None  # the pane that it explains


# By step. Each fits 78 columns, also with its Greek letters spelled out.
LESSONS = (
    Lesson("You are @. Reach G, avoid H. Move with an arrow, or let space choose.", Pane.WORLD),
    Lesson(
        "That move's reward was {reward}, so its score Q went from {old} to {new}. Go on.",
        Pane.TABLE,
    ),
    Lesson(
        "Q aims at a target, here {target}: the reward {reward} plus the value ahead.", Pane.UPDATE
    ),
    Lesson("The step size α = {alpha} moved Q that share of the way: {old} to {new}.", Pane.UPDATE),
    Lesson("The discount γ = {gamma} shrinks the value ahead: sooner is better.", Pane.UPDATE),
    Lesson("Q was {old} and its target {target}. Their difference is the TD error.", Pane.GRAPH),
    Lesson(
        "Space takes the best Q, but explores at random with chance ε = {epsilon}.", Pane.CONTROLS
    ),
    Lesson("Press . to run the next step one line of the algorithm at a time."),
)
FINAL_EPISODE_COUNT = 4


def get_lesson(session: Session) -> Lesson | None:
    run, agent = session.run, session.run.learner.agent
    is_tabular_td = run.settings.algo in ("q-learning", "sarsa", "expected-sarsa")
    if run.level.name != FIRST_LEVEL or run.transitions is not None or not is_tabular_td:
        return None
    if (update_count := run.counters.updates) == 0:
        return LESSONS[0]
    if update_count < len(LESSONS):
        update, lesson = agent.get_last_update(), LESSONS[update_count]
        values = {
            "reward": update.transition.reward,
            "old": update.estimate,
            "new": update.new_value,
            "target": update.target,
            "alpha": update.alpha,
            "gamma": run.settings.gamma,
            "epsilon": update.epsilon,
        }
        text = lesson.text.format_map({name: f"{value:.4g}" for name, value in values.items()})
        return lesson._replace(text=text)
    if run.episodes < FINAL_EPISODE_COUNT:
        return Lesson("Drive to G, or press p to play, and watch its value spread back.")
    return Lesson("That is TD learning. Next: m for the campaign, o for other levels.")
