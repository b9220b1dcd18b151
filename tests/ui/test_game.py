"""The coach, the score, effects, sliders, help and typed values."""

import pytest

from tdtui.ui import effects
from tdtui.ui.flows.help import KEY_GROUPS
from tdtui.ui.keymap import COMMANDS
from tests.driver import open_app


@pytest.mark.parametrize("key", ["space", "up"])
async def test_first_key_makes_nonzero_update(key):
    async with open_app() as app:
        await app.press(key)
        text = await app.read_text()
        assert "reward was -1, so its score Q went from 0 to -0.5" in text
        assert "SARSA" not in text
        await app.click("u undo")
        assert app.run.steps == 0


async def test_score_compares_discounted_returns_and_follows_undo():
    async with open_app("welcome") as app:
        await app.press("right*3")  # -1 - 0.9 - 0.81 * 10
        assert "you -10 (best -10)" in await app.read_text()
        await app.press("u up*2 right")  # -(1 + 0.9 + 0.81 + 0.729) + 0.6561 * 10
        text = await app.read_text()
        assert "you 3.122 (best 3.122)" in text
        assert "optimum 3.122" in text


async def test_fall_effect_starts_at_cliff_cell_and_stops(monkeypatch):
    frames, advance_effect = [], effects.advance_effect
    monkeypatch.setattr(
        "tdtui.ui.screens.playback_screen.advance_effect",
        lambda effect: frames.append(effect) or advance_effect(effect),
    )
    async with open_app("cliff", effect_frame_count=2) as app:
        await app.press("right")
        await app.wait_until(lambda: frames and app.session.effect is None)
        assert frames == [((3, 1), "-100", "error", 0), ((3, 1), "-100", "error", 1)]
        assert "×" in (await app.read_pane("World")).text


async def test_typed_value_is_explained_and_undone():
    async with open_app("cliff") as app:
        await app.press("k enter 'right space '-5 enter")
        assert sorted(app.run.q[36]) == [-5, 0, 0, 0]
        assert "right) = -5, was 0" in await app.read_text()
        await app.press("u enter '1 space '2 enter")
        assert "expected 1 or 4 numbers" in await app.read_text()
        assert not app.run.q.any()


async def test_slider_click_sets_value():
    async with open_app("cliff", (140, 40)) as app:
        await app.click("‹0.1›", 7)
        assert app.run.settings.epsilon == 0


async def test_help_explains_focused_pane():
    async with open_app("cliff") as app:
        await app.press("up ?")
        assert "dots are your trail" in await app.read_text()
        await app.press("tab")
        assert "The last step's arithmetic" in await app.read_text()


async def test_first_view_key_shows_bandits_true_means():
    async with open_app("bandit") as app:
        assert "v: true means" in await app.read_text()
        await app.press("v")
        assert "★ true mean" in await app.read_text()


async def test_fed_sarsa_twin_shows_both_updates_of_last_step():
    async with open_app("welcome --twin sarsa") as app:
        await app.press("right*2")
        text = await app.read_text()
        assert "(2,0) right → (2,1), a' right ╮" in text  # the title is whole
        assert "Also" not in text
        await app.press("right")
        text = await app.read_text()
        assert "SARSA: (2,2) right → end" in text
        assert "Also (2,1) right: 0 → -0.5" in text


def test_help_lists_every_command():
    names = {name for rows in KEY_GROUPS.values() for row in rows for name in row[0].split()}
    assert set(COMMANDS) - names == {"previous_control"}
