"""The values, returns, graphs and scales on the play screen, and its behavior at any size."""

import re

import pytest

from tdtui import load_level, solve
from tests.driver import open_app
from tests.helpers import write_file


async def read_numbers(app, title):
    await app.read_pane(title)
    text = (await app.read_heatmap()).text
    return [float(number) for number in re.findall(r"-?\d*\.?\d+", text)]


async def test_state_values_are_those_of_evaluated_policy():
    # Sutton and Barto, figure 4.1.
    expected = [-14, -20, -22, -14, -18, -20, -20, -20, -20, -18, -14, -22, -20, -14]
    async with open_app("corners --algo policy-evaluation") as app:
        await app.press("F")
        await app.press("v")
        assert await read_numbers(app, "V and policy") == pytest.approx(expected, abs=0.01)
        assert not re.search("[←↑↓→]", (await app.read_heatmap()).text)


async def test_true_state_values_are_those_of_evaluated_policy():
    async with open_app("cliff --algo policy-evaluation --target random --gamma 0.5") as app:
        await app.press("v*3")
        level = load_level("cliff")
        expected = solve(level, gamma=0.5, policy="random").v[:37]
        assert await read_numbers(app, "True values") == pytest.approx(expected, abs=0.51)


async def test_state_values_and_arrows_follow_policy_file():
    rows = ["→" * 11 + "↓"] * 3 + ["↑" + "." * 11]
    write_file("policy.txt", "\n".join(rows) + "\n")
    options = "--algo expected-sarsa --behavior policy.txt --target policy.txt"
    async with open_app(f"cliff {options}") as app:
        while app.run.episodes < 80:
            app.run.step()
        await app.press("v")
        assert (await read_numbers(app, "V and policy"))[-13:] == [*range(-12, 0), -13]
        arrows = re.findall("[←↑↓→]", (await app.read_heatmap()).text)
        assert "".join(arrows) == "".join(rows).rstrip(".")


async def test_state_values_are_listed_for_level_without_map():
    transitions = ", ".join(
        f'{{ from = "A", action = "{name}", ends = true, reward = {reward} }}'
        for name, reward in (("low", 1), ("high", 4))
    )
    write_file("choice.toml", f'title = "Choice"\nstart = "A"\ntransitions = [{transitions}]\n')
    async with open_app("choice.toml --algo policy-evaluation") as app:
        await app.press("e v v")
        assert await read_numbers(app, "V and policy") == [2.5]


@pytest.mark.parametrize("algo", ["sarsa", "q-learning", "monte-carlo", "dyna-q"])
async def test_one_return_is_displayed_at_goal(algo):
    async with open_app(f"first-steps --algo {algo}", size=(100, 30)) as app:
        await app.press("up up right right right")
        assert re.findall(r"[Rr]eturn (-?[\d.]+)", await app.read_text()) == ["1", "1"]
        await app.press("up")
        assert re.findall(r"[Rr]eturn (-?[\d.]+)", await app.read_text()) == ["0"]


async def read_error_graph(app):
    text = await app.wait_for_text(" step ─")
    graph = await app.read_pane("Largest error")
    return graph, re.search("Largest error[^╮]*", text)[0]


async def test_error_graph_is_independent_of_how_run_was_played():
    command = "corners --algo value-iteration --gamma 0.9"
    async with open_app(command) as app:
        await app.press("g g")
        for count in (1, 2, 10, 3, 40):
            app.run.train(steps=count - 1)
            await app.press("space")
            await app.read_text()
        expected = await read_error_graph(app)
        await app.press("space*3 e")
        assert await read_error_graph(app) != expected
        await app.press("t enter '56 enter")
        assert await read_error_graph(app) == expected
    async with open_app(command) as app:
        await app.press("e g g")
        assert await read_error_graph(app) == expected
        path = app.save_run()
    async with open_app(f"open {path}") as app:
        await app.press("g g")
        assert await read_error_graph(app) == expected


async def test_error_graph_drops_undone_steps():
    write_file("corridor.toml", 'title = "Corridor"\nmap = "SG"\n')
    command, keys = "corridor.toml --algo q-learning --alpha 1", "left up down right left up down"
    async with open_app(command) as app:
        await app.press(f"g g {keys}")
        expected = await read_error_graph(app)
    async with open_app(command) as app:
        await app.press("g g right left up down left*3")
        assert await read_error_graph(app) != expected
        await app.press(f"u*7 {keys}")
        assert await read_error_graph(app) == expected


async def test_prediction_stays_hidden_on_resize():
    async with open_app("corners --alpha 0.37") as app:
        await app.press("P space")
        for size in ((140, 40), (100, 50), (80, 24)):
            await app.resize(*size)
            assert not re.search(r"-0?\.37", await app.read_text())
        await app.press("'-1 enter")
        assert re.search(r"new Q .*= +-0\.37", await app.read_text())
        assert app.run.steps == 1


async def test_twins_share_one_color_scale():
    async with open_app(
        "cliff --algo monte-carlo --max-steps 100 --twin q-learning", size=(140, 40)
    ) as app:
        for _ in range(300):
            app.run.step()
        for view in ("Q-table", "V and policy"):
            await app.press("escape" if view == "Q-table" else "v")
            limits = re.findall(rf"{view} ─+ (-[-\d. ]+) ╮", await app.read_text())
            assert len(limits) == 2
            assert limits[0] == limits[1]


@pytest.mark.parametrize("size", [(12, 24), (6, 24), (80, 2), (1, 1)])
async def test_every_screen_opens_at_small_size(size):
    async with open_app("cliff", size=size) as app:
        await app.press("up right")
        for key in ("o", "t", "?", "N", "d", "h", ":"):
            await app.press(f"{key} pagedown pageup")
            await app.read_text()
            await app.press("escape")
        await app.resize(80, 24)
        assert "step 2 " in await app.read_text()
