import hashlib
import json
import threading

import pytest

from tdtui import BadInput
from tdtui.rendering.campaign_map import CampaignView, MapNode, draw_campaign_map
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.theme import Theme
from tdtui.storage.run_store import get_data_directory
from tdtui.study import measures, progress
from tdtui.study.challenge import Condition, list_campaign_paths, read_challenge
from tdtui.study.scoring import count_stars
from tests.driver import open_app
from tests.helpers import write_file

CAMPAIGN = [read_challenge(path) for path in list_campaign_paths()]
# One episode of two moves and one more move give Q(S, right) = 0.5 · 0.9 · 0.5 = 0.225.
WINNING_KEYS = "right*3"


def write_challenge(header, goal="start_estimate.at_least = 0.2"):
    return write_file(
        "c.toml",
        f'title = "Corridor"\ntask = "Carry the reward to the start."\n{header}\n'
        'level = { map = "S.G", step_reward = 0 }\n'
        'settings = { algo = "q-learning", alpha = 0.5, gamma = 0.9 }\n'
        f"[goal]\n{goal}\n",
    )


async def read_banner(app):
    return (await app.read_text()).splitlines()[1]


@pytest.mark.parametrize(
    ("mistakes", "steps", "expected"),
    [(1, 30, 3), (2, 30, 2), (1, 31, 2), (3, 60, 2), (4, 1, 1), (0, 61, 1)],
)
def test_star_thresholds(mistakes, steps, expected):
    par = {"mistakes": 1, "steps": 30}
    assert count_stars(par, {"mistakes": mistakes, "steps": steps}) == expected


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("par = 3", "par must be a table"),
        ("par.step = 3", "par: .*Did you mean steps"),
        ("par.steps = 1.5", "par: steps must be an integer"),
        ("budget.steps = -1", "budget: steps must be from 0"),
        ("budget.mistakes = 1", "budget: .*mistakes"),
        ("budget.steps = 8", r"budget: steps \(8\) is below"),
        ("chapter = 1", "chapter must be a string"),
    ],
)
def test_rejects_invalid_scoring_keys(header, message):
    with pytest.raises(BadInput, match=message):
        read_challenge(write_challenge(header, "steps.at_least = 9"))


def test_rounding_does_not_cross_bound():
    text = Condition("start_estimate", minimum=0.5).describe_progress(0.49996)
    assert text == "start value 0.49996, needs ≥ 0.5"


async def test_retry_raises_stars_and_worse_win_keeps_them():
    challenge = read_challenge(path := write_challenge("par.steps = 3"))
    async with open_app(str(path)) as app:
        assert "Three stars: at most 3 steps." in await app.wait_for_text("enter begins")
        await app.press(f"enter left*4 {WINNING_KEYS}")
        assert "★ ☆ ☆  7 steps. The next star needs at most 6 steps." in await app.read_text()
        assert progress.read_star_count(challenge) == 1
        await app.press(f"r {WINNING_KEYS}")
        assert "★ ★ ★  3 steps: within par." in await app.read_text()
        await app.press(f"escape r left {WINNING_KEYS}")
        assert "needs at most 3 steps. Best: 3 stars." in await app.read_text()
        await app.press("escape")
        assert "★★☆ Won: Corridor" in await read_banner(app)
    assert progress.read_star_count(challenge) == 3


async def test_exceeded_budget_blocks_win_until_undo():
    async with open_app(str(write_challenge("budget.steps = 3"))) as app:
        await app.press("enter left right*2")
        assert "start value 0, needs ≥ 0.2 · 3 of 3 steps" in await read_banner(app)
        await app.press("right")
        assert app.run.q[0].max() == pytest.approx(0.225)
        assert "over budget: 4 of 3 steps" in await read_banner(app)
        assert not app.session.is_won
        await app.press(f"u*4 {WINNING_KEYS}")
        assert "Won: Corridor" in await app.read_text()


async def test_fast_forward_stops_at_goal_and_at_budget():
    # Q(S, right) is 0, 0.225, 0.45 and 0.61875 after one to four episodes.
    path = write_challenge("par.episodes = 3\nbudget.episodes = 4", "start_estimate.at_least = 0.4")
    async with open_app(f"{path} --behavior optimal") as app:
        await app.press("enter f")
        assert "★ ★ ★  3 episodes: within par." in await app.read_text()
        await app.press("escape r @alpha [*4 f")
        assert "4 of 4 episodes" in await read_banner(app)
        assert "Not yet: start value" in await app.read_text()


async def test_keys_between_frames_do_not_pass_goal(monkeypatch):
    async with open_app(str(write_challenge("budget.steps = 3"))) as app:
        await app.press("enter")
        monkeypatch.setattr("tdtui.ui.frame_pacer.FramePacer.flush_frame", lambda self: None)
        await app.press(f"{WINNING_KEYS} right")
        assert (app.session.is_won, app.run.steps) == (True, 3)


async def test_banner_evaluates_policy_in_worker(monkeypatch):
    threads, compute_start_value = set(), measures.compute_start_value

    def record_thread(*arguments):
        threads.add(threading.current_thread())
        return compute_start_value(*arguments)

    monkeypatch.setattr(measures, "compute_start_value", record_thread)
    path = write_challenge("", "policy_value.at_least = 2\nepisodes.at_least = 9")
    async with open_app(str(path)) as app:
        await app.press(f"enter {WINNING_KEYS}")
        assert "policy value 0.9, needs ≥ 2 · episodes 1, needs ≥ 9" in await read_banner(app)
    assert threads
    assert threading.main_thread() not in threads


async def test_banner_counts_questions_and_mistakes():
    question = (
        '{ kind = "choice", prompt = "Which?", options = '
        '[{ text = "A", diagnosis = "No." }, { text = "B", correct = true }] }'
    )
    async with open_app(str(write_challenge(f"questions = [{question}, {question}]", ""))) as app:
        await app.press("enter escape")
        assert "question 1 of 2" in await read_banner(app)
        await app.press("space enter escape")
        assert "question 1 of 2 · 1 mistake " in await read_banner(app)
        assert not app.session.is_won
        await app.press("space down enter enter down enter enter")
        assert "★ ★ ☆  1 mistake. The next star needs no mistakes." in await app.read_text()


async def test_version_1_win_is_one_star_and_map_opens_after_it():
    title, directory = CAMPAIGN[0].title, get_data_directory() / "progress"
    directory.mkdir(parents=True)
    path = directory / f"{hashlib.sha256(title.encode()).hexdigest()[:16]}.json"
    path.write_text(content := json.dumps({"version": 1, "title": title, "won": "2026-01-02"}))
    async with open_app("cliff") as app:
        await app.press("m")
        text = await app.read_text()
        for expected in (
            f"1 of {len(CAMPAIGN)} won",
            f"1 of {3 * len(CAMPAIGN)} ★",
            "★☆☆",
            "[ 02 ]",
        ):
            assert expected in text
    progress.record_win(CAMPAIGN[0], 2)
    assert progress.read_star_count(CAMPAIGN[0]) == 2
    assert path.read_text() == content


async def test_map_opens_challenge_by_keys_and_by_click():
    async with open_app("cliff --ascii") as app:
        await app.press("m left right down up")
        text = await app.read_text()
        assert text.isascii()
        assert all(challenge.chapter in text for challenge in CAMPAIGN)
        await app.press("end right left enter")
        assert app.session.challenge.title == CAMPAIGN[-2].title
        await app.press("escape m")
        await app.click("( 03 )")
        assert app.session.challenge.title == CAMPAIGN[2].title


@pytest.mark.parametrize("size", [(26, 8), (34, 22), (70, 34)])
def test_selected_node_is_visible_and_clickable(size):
    nodes = tuple(MapNode(f"Chapter {index // 5}", "A title", index % 4) for index in range(23))
    for index in range(len(nodes)):
        canvas, label = Canvas(*size, Theme()), f"[ {index + 1:02} ]"
        draw_campaign_map(canvas, CampaignView(nodes, index, 3))
        y, x = divmod(canvas.text.index(label), canvas.width + 1)
        assert canvas.find_action(x, y) == f"choose({index})"


def test_title_as_wide_as_its_node_is_not_clipped():
    canvas = Canvas(70, 34, Theme())
    draw_campaign_map(canvas, CampaignView((MapNode("", "Carry the reward home", 0),) * 4, 0, 3))
    assert canvas.text.count("Carry the reward") == 4
