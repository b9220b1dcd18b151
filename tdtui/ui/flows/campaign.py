"""Flows for the campaign: its map, a challenge's briefing, and its victory."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rich.text import Text

from tdtui.errors import BadInput
from tdtui.rendering.campaign_map import CampaignView, MapNode, draw_stars, format_stars
from tdtui.rendering.canvas import Canvas
from tdtui.study import progress
from tdtui.study.challenge import (
    Challenge,
    list_campaign_paths,
    load_challenge_level,
    read_challenge,
    start_challenge,
)
from tdtui.study.scoring import MAX_STARS, describe_limits, describe_result
from tdtui.ui.base_app import BaseApp
from tdtui.ui.dialogs.campaign import CampaignDialog
from tdtui.ui.dialogs.message import MessageDialog
from tdtui.ui.flows.level_preview import draw_level_preview
from tdtui.ui.session import Session

_load_cached_level = cache(load_challenge_level)
_read_cached_challenge = cache(read_challenge)


@cache
def _read_campaign() -> dict[Path, Challenge]:
    return {path: _read_cached_challenge(path) for path in list_campaign_paths()}


def preload_campaign() -> Iterator[object]:
    """Fill the caches that the map reads, one file for each item."""
    paths = list_campaign_paths()
    yield from map(_read_cached_challenge, paths)
    yield _load_cached_level(paths[0])  # imports what any level needs


def describe_goal(challenge: Challenge) -> str:
    budget = f"Budget: {describe_limits(challenge.budget)}. " if challenge.budget else ""
    return f"Goal: {challenge.task}\n{budget}Three stars: {describe_limits(challenge.par)}."


def _draw_challenge(canvas: Canvas, path: Path, star_count: int) -> None:
    challenge = _read_campaign()[path]
    footer = canvas.wrap_text(f"Three stars: {describe_limits(challenge.par)}.")
    top = canvas.height - len(footer)
    preview = canvas.crop_to(0, 0, canvas.width, top)
    title = canvas.truncate_text(challenge.title, canvas.width - MAX_STARS - 1)
    draw_level_preview(preview, _load_cached_level(path), title, challenge.task)
    draw_stars(canvas, canvas.width - MAX_STARS, 0, star_count, MAX_STARS)
    for y, line in enumerate(footer, top):
        canvas.draw_text(0, y, line, "muted")


def _find_next_index(nodes: tuple[MapNode, ...], current: Challenge | None) -> int:
    """Return the first challenge from `current` on that is not won, or else that lacks a star."""
    titles = [node.title for node in nodes]
    start = titles.index(current.title) if current and current.title in titles else 0
    indices: list[int] = [*range(start, len(nodes)), *range(start)]
    indices.sort(key=lambda i: (nodes[i].star_count > 0, nodes[i].star_count == MAX_STARS))
    return indices[0]


async def choose_challenge(app: BaseApp) -> None:
    paths = list(campaign := _read_campaign())
    nodes = tuple(
        MapNode(each.chapter, each.title, progress.read_star_count(each))
        for each in campaign.values()
    )
    dialog = CampaignDialog(
        CampaignView(nodes, _find_next_index(nodes, app.session.challenge), MAX_STARS),
        lambda canvas, index: _draw_challenge(canvas, paths[index], nodes[index].star_count),
    )
    if (index := await app.show_dialog(dialog)) is not None:
        app.open_session(Session(*start_challenge(paths[index], {})))
        await show_briefing(app)


async def show_briefing(app: BaseApp) -> None:
    if not (challenge := app.session.challenge):
        return
    dialog = MessageDialog(
        challenge.title,
        challenge.story,
        describe_goal(challenge),
        key_hint="enter begins; later, i gives a hint and o free play",
        is_shortcut=lambda key: key != "q",
        at_bottom=True,
    )
    if (key := await app.show_dialog(dialog)) and key != "enter":
        app.simulate_key(key)


async def show_victory(app: BaseApp) -> None:
    session = app.session
    if not (challenge := session.challenge):
        return
    counts = challenge.compute_counts(session.run, session.mistake_count)
    result = describe_result(challenge.par, counts)
    if (best_count := progress.read_star_count(challenge)) > session.star_count:
        result += f" Best: {best_count} stars."
    theme = app.canvas_theme
    stars = theme.convert_text(" ".join(format_stars(session.star_count, MAX_STARS)))
    heading = Text.assemble(
        (stars, theme.get_style("reward", bold=True)), "  ", theme.convert_text(result)
    )
    paragraphs = [challenge.closing or challenge.task]
    remaining = [each.key for each in _read_campaign().values() if not progress.is_won(each)]
    if remaining == [challenge.key]:
        paragraphs.append("★ That was the last one: the campaign is won. o opens the levels.")
    try:
        progress.record_win(challenge, session.star_count)
    except BadInput as error:
        app.show_error(f"This win is not saved: {error}")
    can_improve = session.star_count < MAX_STARS
    commands = ("campaign", "levels", "reset") if can_improve else ("campaign", "levels")
    retry_hint = f"{app.get_key('reset')}: try again, " if can_improve else ""
    dialog = MessageDialog(
        f"Won: {challenge.title}",
        heading,
        *paragraphs,
        key_hint=f"enter: the campaign, {retry_hint}esc: stay and look",
        # No other keys, or one that is still held down would dismiss it unread.
        is_shortcut=lambda key: key in map(app.get_key, commands),
        at_bottom=True,
    )
    if (key := await app.show_dialog(dialog)) == "enter":
        await choose_challenge(app)
    elif key:
        app.simulate_key(key)
