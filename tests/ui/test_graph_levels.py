"""The World pane and the table of levels that are not grids."""

import asyncio
import re
from dataclasses import replace

import numpy as np
import pytest

from tdtui.environments.levels import load_level
from tdtui.environments.transitions import Transition
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.graph_world import draw_graph_world
from tdtui.rendering.theme import Theme
from tests.driver import open_app


def render_world(level, position, transition=None, size=(44, 6), is_ascii=False):
    canvas = Canvas(*size, Theme(is_ascii=is_ascii))
    draw_graph_world(canvas, level, position, transition)
    return canvas.text


def write_level(directory, start, transitions):
    path = directory / "level.toml"
    rows = ",\n".join(f"{{ {each} }}" for each in transitions)
    path.write_text(f'title = "Test"\nstart = "{start}"\ntransitions = [\n{rows}\n]\n')
    return str(path)


@pytest.fixture
def long_chain_path(tmp_path):
    destinations = {0: "ends = true, reward = -1", 20: "ends = true, reward = 1"}
    transitions = [
        f'from = "{state}", action = "walk", chance = 0.5, '
        + destinations.get(neighbor, f'to = "{neighbor}"')
        for state in range(1, 20)
        for neighbor in (state - 1, state + 1)
    ]
    return write_level(tmp_path, 10, transitions)


def test_chain_shows_nodes_exits_and_last_transition():
    text = render_world(load_level("random-walk"), 3, Transition(2, 0, 0, 3, False, False), (44, 3))
    top, middle, bottom = text.splitlines()
    assert middle.strip() == "│end│←──│A│←─→│B│←─→│C│──→│D│←─→│E│──→│end│"
    assert top.index("@") == middle.index("D")
    assert re.findall(r"[-+]?\d", bottom) == ["0", "+1"]


def test_long_chain_always_shows_agent_and_exits(long_chain_path):
    level = load_level(long_chain_path)
    for state in range(19):
        top, middle, bottom = render_world(level, state, size=(44, 3)).splitlines()
        assert str(state + 1) in middle[top.index("@") - 1 :][:3]
        assert re.findall(r"[-+]?\d", bottom) == ["-1", "+1"]


def test_graph_merges_identical_actions_and_marks_last_transition():
    text = render_world(load_level("max-bias"), 0, Transition(1, 7, 0.4, 1, True, False))
    assert re.search(r"0 left ─+ r 0 ─→\(B\)", text)
    assert re.search(r"1 right ─+ r 0 ─→\[end\]", text)
    assert re.search(r"0-9 b0-b9 ━+ r -0.1±1 ━►\[end\]", text)


def test_large_graph_shows_agent_and_successors(tmp_path):
    transitions = [
        f'from = "n{state}", action = "hop", chance = {probability}, reward = {offset}, '
        f'to = "n{(state + offset) % 40}"'
        for state in range(40)
        for probability, offset in ((0.25, 2), (0.75, 5))
    ]
    text = render_world(load_level(write_level(tmp_path, "n0", transitions)), 30)
    assert re.search(r"n30 │. 0 hop ─+ 25% r \+2 ─→\(n32\)", text)
    assert re.search(r"75% r \+5 ─→\(n35\)", text)


async def test_ending_marks_no_listed_state_as_next():
    async with open_app("max-bias") as app:
        await app.press("0 3")
        text = (await app.read_pane("Q-table")).text
        assert re.search(r"s +B", text) and "s'" not in text


def test_bandit_shows_only_sampled_reward():
    level = load_level("bandit")
    assert re.findall(r"[\d.]+", render_world(level, 0)) == list("0123456789")
    assert "arm 4 paid r +0.25" in render_world(level, 0, Transition(0, 4, 0.25, 0, True, False))


def test_level_without_model_shows_last_transition():
    level = replace(load_level("max-bias"), mdp=None)
    text = render_world(level, 1, Transition(0, 0, -2, 1, False, False))
    assert re.search(r"left.*\n│ A │━+►│ B │.*\n.*r -2", text)


@pytest.mark.parametrize("name", ["random-walk", "max-bias", "bandit"])
def test_world_stays_ascii_and_inside_canvas(name):
    level, generator = load_level(name), np.random.default_rng(0)
    for width, height in generator.integers(1, (70, 14), (60, 2)).tolist():
        position = int(generator.integers(level.shape[0]))
        text = render_world(level, position, size=(width, height), is_ascii=True)
        assert text.isascii() and "?" not in text
        assert [len(line) for line in text.split("\n")] == [width] * height


def read_table(command_line, keys="space"):
    async def read_pane():
        async with open_app(command_line) as app:
            await app.press(keys)
            return (await app.read_pane(f"{app.run.learner.rule.value_symbol}-table")).text

    return asyncio.run(read_pane())


def test_random_walk_plots_true_values_at_80x24():
    rows = read_table("random-walk").splitlines()
    assert len(rows) >= 7
    assert "".join(rows[:-3]).count("•") == 5
    assert rows[-1].split()[2:] == ["0.1667", "0.3333", "0.5", "0.6667", "0.8333"]


def test_long_chain_plots_every_state_at_80x24(long_chain_path):
    rows = read_table(f"{long_chain_path} --gamma 1").splitlines()
    assert "".join(rows[:-2]).count("•") == 19
    assert re.search(r"s = 10: 0 .*s' = (9: 0 \(true -0.1\)|11: 0 \(true 0.1\))", rows[-1])


@pytest.mark.parametrize("name", ["random-walk", "max-bias"])
def test_table_marks_agent_once_before_first_step(name):
    assert read_table(name, keys="").count("@") == 1
