"""What the Update panes show."""

from collections.abc import Sequence
from dataclasses import replace

from tdtui.core.explanation import Explanation, Note, Term
from tdtui.engine.learner import Learner
from tdtui.environments.transitions import Transition
from tdtui.rendering.arithmetic import UpdateView
from tdtui.ui.coach import get_lesson
from tdtui.ui.session import Session


def _is_final(transition: Transition) -> bool:
    return transition.terminated or transition.truncated


def _describe_delayed_update(twin: Learner) -> tuple[Note, ...]:
    """A fed twin that needs a' is one transition behind, so it makes two steps as an episode ends.

    A pane for the first would rearrange the screen after every fast-forward.
    """
    agent, step = twin.agent, twin.counters.steps - 1
    is_delayed = twin.feeder and twin.rule.needs_next_action
    if not (is_delayed and step > twin.counters.algorithm_start_step):
        return ()
    update = agent.get_last_update(int(agent.has_just_updated()))
    is_same_episode = update.step == step and not _is_final(update.transition)
    if not (is_same_episode and _is_final(agent.get_last_transition().transition)):
        return ()
    pair_name = twin.level.get_pair_name(update.transition.state, update.transition.action)
    return (
        (f"Also {pair_name}: ", Term(update.estimate), " → ", Term(update.new_value)),
        ("Its target was ", Term(update.target), "."),
    )


def create_update_views(
    session: Session, explanations: Sequence[Explanation], uses_book_sign: bool
) -> list[UpdateView]:
    group, views = session.run.group, []
    # The coach teaches Q-learning, whose only note with numbers is about SARSA.
    is_coached = not group.twin and session.run.settings.algo == "q-learning"
    is_coached = is_coached and get_lesson(session) is not None
    for learner, last in zip(group.learners, explanations, strict=True):
        notes = tuple(note for note in last.notes if isinstance(note, str) or not is_coached)
        if not session.lines.partial_step:
            notes = (*_describe_delayed_update(learner), *notes)
        name = learner.algorithm.title if group.twin else ""
        shown = filter(None, (last.previous, replace(last, notes=notes)))
        views += [UpdateView(each, uses_book_sign, name) for each in shown]
    return views
