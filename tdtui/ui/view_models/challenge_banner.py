"""A challenge's banner: its questions, the measures that its goal names, its budget and par."""

from collections.abc import Iterator
from enum import IntEnum

from rich.cells import cell_len

from tdtui.rendering.ascii import to_ascii
from tdtui.rendering.bars import Bar
from tdtui.rendering.campaign_map import format_stars
from tdtui.study.challenge import Challenge
from tdtui.study.scoring import MAX_STARS, Counts, format_count, list_exceeded
from tdtui.ui.session import Session

SEPARATOR = " · "
BAR_PADDING = 3  # columns


class Priority(IntEnum):
    """A narrow banner omits the parts with the lowest priority first."""

    MET = 0
    TASK = 1
    PAR = 2
    UNMET_SETTING = 3
    UNMET_MEASURE = 4
    COUNTER = 5
    FIRST_UNMET = 6


type Part = tuple[Priority, str]


def _iter_goal_parts(session: Session, challenge: Challenge) -> Iterator[Part]:
    priority = Priority.FIRST_UNMET
    for condition in challenge.conditions:
        if condition.is_setting:
            if not condition.accepts_value(value := session.run.settings[condition.name]):
                yield Priority.UNMET_SETTING, f"× {condition.describe_failure(value)}"
            continue
        value = session.goal_monitor.read_measure(
            condition.name, session.streak, session.references
        )
        if value is None or not condition.accepts_value(value):
            yield priority, condition.describe_progress(value)
            priority = Priority.UNMET_MEASURE
        elif condition.is_count_limit:
            yield Priority.COUNTER, condition.describe_progress(value)
        else:
            yield Priority.MET, f"✓ {condition.describe_progress(value)}"


def _iter_count_parts(challenge: Challenge, counts: Counts) -> Iterator[Part]:
    for name, limit in challenge.budget.items():
        yield Priority.COUNTER, f"{counts[name]:,} of {format_count(name, limit)}"
    for name, limit in challenge.par.items():
        if name != "mistakes":
            count = "" if name in challenge.budget else f"{format_count(name, counts[name])}, "
            par = format_count(name, limit) if name in challenge.budget else f"{limit:,}"
            yield Priority.PAR, f"{count}par {par}"


def _join_fitting(parts: list[Part], width: int) -> str:
    while True:
        text = SEPARATOR.join(text for _, text in parts)
        if len(parts) <= 1 or max(cell_len(text), len(to_ascii(text))) <= width:
            return text
        parts.remove(min(reversed(parts), key=lambda part: part[0]))


def create_challenge_banner(session: Session, challenge: Challenge, width: int) -> Bar:
    if session.is_won:
        text = f"{format_stars(session.star_count, MAX_STARS)} Won: {challenge.title}"
        return Bar(text, "m: next challenge", "success", "background")
    counts = challenge.compute_counts(session.run, session.mistake_count)
    if list_exceeded(challenge.budget, counts):
        text = challenge.describe_overrun(session.run)
        return Bar(f"× {text}", "u: undo  r: reset", "error", "background")
    parts, key_hint = [(Priority.TASK, challenge.task.removesuffix("."))], "i: hint"
    if is_asking := session.answered_count < len(challenge.questions):
        text = f"question {session.answered_count + 1} of {len(challenge.questions)}"
        parts.append((Priority.COUNTER, text))
        key_hint = "space: answer"
    else:
        parts += [*_iter_goal_parts(session, challenge), *_iter_count_parts(challenge, counts)]
    if session.mistake_count:
        priority = Priority.COUNTER if is_asking else Priority.PAR
        parts.append((priority, format_count("mistakes", session.mistake_count)))
    text = _join_fitting(parts, width - len(key_hint) - BAR_PADDING)
    return Bar(text, key_hint, "reward", "background")
