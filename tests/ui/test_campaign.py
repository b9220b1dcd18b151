"""The shipped campaign, played by keys. Typed answers are computed by hand in the comments."""

from itertools import groupby
from pathlib import Path

import pytest

from tdtui.study import progress
from tdtui.study.challenge import list_campaign_paths, read_challenge, start_challenge
from tests.driver import open_app

PATHS = {path.stem[3:]: path for path in list_campaign_paths()}
RELEASED_DIRECTORY = Path(__file__).parent.parent / "data" / "challenges-v1"
RELEASED_TITLES = {
    "The Bellman backup",
    "Carry the reward home",
    "TD against Monte Carlo",
    "α and γ",
    "SARSA from a batch",
    "A policy never followed",
    "Stuck",
    "Q* from random moves",
    "The cliff",
    "Remember and replay",
    "Too good to be true",
    "From a table to a network",
}
ONE_STEP_ORDER = ["while", "a ← ", "take a", "target ← ", "(1-α)", "s ← s'"]
SARSA_ORDER = ["a ← ε", "while", "take a", "a' ← ", "target ← ", "(1-α)", "s ← s'"]
# The answers, and then the keys that meet the goal. An answer is a string of keys, or a list of
# the texts of the options to select.
SOLUTIONS = {
    # From (0,1), up slips right to V = 8: 0.1·0.5·8. Right gets there directly: 0.8·0.5·8.
    "bellman": (["up*2 right*2 space right down space", "'0.4", "'3.2"], "f"),
    # 9·0.5⁴ = 0.5625, and 9·0.6⁴ = 1.17.
    "alpha-gamma": ([["0.56"], ["γ to 0.6"]], "@alpha ]*7 @gamma ]*4 f"),
    "by-hand": (
        [["Only the last"]],
        "up up right*3 up up right*2 left left right left down up down down up",
    ),
    # 14 + 0.25·(-1 + 0.5·6 - 14) = 11, and 6 + 0.25·(10 - 6) = 7.
    "td0": (["space right space", "'11", "'7", ONE_STEP_ORDER], ""),
    # The first walk leaves V(C) = 0.7, and the second ends on the right too: 0.7 + 0.4·(1 - 0.7).
    "td-and-mc": ([["Only the last"], "'0.82"], "@alpha [*5 f f"),
    # The first walk leaves V = 1, 2, 0, 0, 2, 4, 8. The targets are 0.5·8 and 8 + 0.5³·2.
    "n-step": (
        ["space right space right*3 space right space right space", "'4", "'8.25", ["Monte"]],
        "",
    ),
    # The targets are -1 + 0.9·4 and -1 + 0.9·(-2).
    "batch": ([["max Q"], "'2.6", "'-2.8", ["3.12"]], "@passes ]*5 f"),
    "stuck": ([SARSA_ORDER, ["Still to the 1"]], "@epsilon ]*11 f f"),
    # The targets are -1 + 0.5·(0.8·10 + 0.05·12) and -1 + 0.5·(0.8·12 + 0.05·20).
    "off-policy": (["'3.3", "'4.3", ["best ε-greedy"]], "@target ] f"),
    # The targets are -1 + 0.9·6 and -1 + 0.9·8.
    "random-moves": (["'4.4", "'6.2", ONE_STEP_ORDER], "f"),
    "cliff": ([["Along the edge"], ["Far worse"]], "a f"),
    "max-bias": ([["Left, the casino"], ["Q₂ of the bet that Q₁"]], "a*5 f f"),
    "replay": ([["really is"], ["max Q(s,"]], "@draws ]*6 e e"),
    "dyna": (
        [["Your way"]],
        "down*2 right*3 up right*5 up*3 e",
    ),
    "network": (
        ["space right space right space", ["frozen copy"]],
        "@replay ] @target_network ] f",
    ),
}


@pytest.fixture(autouse=True)
def disable_compilation(monkeypatch):
    """A compilation outlasts these runs."""
    monkeypatch.setattr("tdtui.ui.playback.COMPILE_THRESHOLD_SECONDS", float("inf"))


async def select_option(app, text):
    rows = (await app.read_text()).splitlines()
    cursor_index = max(index for index, row in enumerate(rows) if "► " in row)
    offset = next(offset for offset, row in enumerate(rows[cursor_index:]) if text in row)
    await app.press(f"down*{offset} enter", wait=False)


async def answer_questions(app, answers):
    for answer in answers:
        if isinstance(answer, list):
            await app.wait_for_text("↑↓ move")  # a fork may have to run first
            for text in answer:
                await select_option(app, text)
        else:
            await app.press(f"{answer} enter", wait=False)
        await app.wait_for_text("✓ Right")
        await app.press("enter", wait=False)


def test_campaign_keeps_released_titles_in_six_chapters():
    challenges = [read_challenge(path) for path in PATHS.values()]
    assert list(PATHS) == list(SOLUTIONS)
    assert {challenge.title for challenge in challenges} > RELEASED_TITLES
    assert len(list(groupby(challenge.chapter for challenge in challenges))) == 6
    kinds = {question.kind for challenge in challenges for question in challenge.questions}
    assert kinds == {"update", "cells", "choice", "order", "faulty-line"}


@pytest.mark.parametrize("name", SOLUTIONS)
async def test_solution_wins_three_stars(name):
    answers, goal_keys = SOLUTIONS[name]
    async with open_app(str(PATHS[name])) as app:
        await app.press("space")
        await answer_questions(app, answers)
        await app.paint_pending_frames()
        assert app.session.is_won == (not goal_keys)
        if name == "network":
            assert "× replay is off" in await app.read_text()
        await app.press(goal_keys)
        await app.wait_for_text("Won")
        assert progress.read_star_count(app.session.challenge) == 3


@pytest.mark.parametrize("name", SOLUTIONS)
async def test_idling_fast_forwarding_and_cycling_algorithm_do_not_win(name):
    async with open_app(str(PATHS[name])) as app:
        settings = app.run.settings
        for key in ("f", "a"):
            await app.press(key)
            await app.wait_for_text("Question 1")
            await app.press("escape", wait=False)
        assert app.session.answered_count == 0
        assert app.run.settings == settings
        assert not app.session.is_won
        assert not progress.is_won(app.session.challenge)


@pytest.mark.parametrize("name", ["alpha-gamma", "stuck", "off-policy", "replay"])
def test_initial_settings_do_not_meet_goal(name):
    challenge, (run, _) = read_challenge(PATHS[name]), start_challenge(PATHS[name], {})
    for _ in range(6):
        run.advance_to(run.create_stop_condition(episodes=1), may_compile=False)
        assert challenge.describe_shortfall(run, 0)


def test_another_algorithms_episodes_do_not_count():
    path = PATHS["max-bias"]
    run, _ = start_challenge(path, {"epsilon": 0.01})
    run.advance_to(run.create_stop_condition(episodes=300), may_compile=False)
    run.change(algo="double-q")
    assert "too early" in read_challenge(path).describe_shortfall(run, 0)


async def test_released_driving_challenge_is_won():
    async with open_app(str(RELEASED_DIRECTORY / "02-by-hand.toml")) as app:
        await app.press("enter " + "up up right*3 " * 4)
        assert not app.session.is_won
        await app.press("up")
        assert "Won" in await app.read_text()


async def test_released_challenge_is_won_through_dialog_shortcuts_and_counts_in_campaign():
    async with open_app(str(RELEASED_DIRECTORY / "01-bellman.toml")) as app:
        await app.wait_for_text("enter begins")
        await app.press("space")
        assert app.run.steps == 1
        await app.press("f")
        assert "Won" in await app.read_text()
        await app.press("m")
        assert "1 of 15 won" in await app.read_text()
