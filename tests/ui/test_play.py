from pathlib import Path

import pytest

from tdtui import load_level
from tdtui.engine import compilation
from tdtui.storage.trace import write_trace
from tdtui.ui import playback
from tdtui.ui.dialogs import jump
from tdtui.ui.flows import timeline
from tdtui.ui.preferences import get_config_path
from tests.driver import open_app
from tests.helpers import get_run_state, read_csv, write_file


async def test_forty_presses_give_the_trace_of_forty_steps(tdtui):
    async with open_app("four-by-three --seed 7") as app:
        await app.press("space*43 u*3")
        write_trace(app.run, Path("keys.csv"))
    tdtui("train four-by-three --seed 7 --steps 40 --trace train.csv")
    assert len(read_csv("keys.csv")) == 40
    assert Path("keys.csv").read_text() == Path("train.csv").read_text()


async def test_driving_shows_the_arithmetic():
    async with open_app("cliff") as app:
        await app.press("up")
        assert "The update waits" in await app.read_text()
        await app.press("right down space")
        text = await app.read_text()
        assert all(expected in text for expected in ("Fell!", "-100", "Q-learning's target", "-50"))
        other = "left" if app.run.learner.episode.next_action != 3 else "up"
        await app.press(other)
        assert "redone" in await app.read_text()


async def test_arrows_point_the_same_way_in_gymnasiums_numbering():
    async with open_app("FrozenLake-v1 --env-arg is_slippery=false") as app:
        await app.press("right right down 1")
        assert app.run.learner.episode.state == 10


async def test_autoplay_runs_pauses_and_is_undone():
    async with open_app("cliff") as app:
        start = get_run_state(app.run)
        await app.press("p + + +")
        await app.wait_until(lambda: app.run.steps >= 5)
        await app.press("p")
        steps = app.run.steps
        assert "paused" in await app.read_text()
        await app.press(f"u*{steps}")
        assert get_run_state(app.run) == start


async def test_unattended_autoplay_pauses(monkeypatch):
    monkeypatch.setattr(playback, "INACTIVITY_TIMEOUT_SECONDS", 0.1)
    async with open_app("cliff") as app:
        await app.press("p")
        assert "paused" in await app.wait_for_text("Paused: no key")


async def test_fast_forward_learns_cliff_path():
    async with open_app("cliff --algo q-learning") as app:
        await app.press("space e")
        assert app.run.episodes == 1
        await app.press("f f f")
        assert app.run.episodes == 301
        assert "greedy path 13" in await app.read_text()


async def test_controls_respond_to_keys_and_clicks():
    async with open_app("cliff") as app:
        await app.press("a tab ] enter '0.25 enter")
        assert (app.run.settings.algo, app.run.settings.alpha) == ("q-learning", 0.25)
        await app.click("‹0.1›", 4)
        assert app.run.settings.epsilon == 0.2
        await app.press("enter '7 enter")
        assert "epsilon must be from 0 to 1" in await app.read_text()


async def test_only_the_settings_in_use_are_shown():
    async with open_app("corners --algo cem", (140, 40)) as app:
        text = await app.read_text()
        assert "population" in text
        assert not any(expected in text for expected in ("α step size", "behavior", "TD error"))


async def test_views_cycle_and_click_inspects_cell():
    async with open_app("cliff") as app:
        for title in ("V and policy", "Visits", "best ε-greedy Q", "Estimate - truth"):
            await app.press("v")
            assert title in await app.read_text()
        await app.press("up right k")
        await app.click("▼", -2)
        text = await app.read_text()
        assert "(3,0), state 36" in text
        assert "↑ -0.5 " in text


async def test_resizing_keeps_every_pane():
    async with open_app("windy") as app:
        await app.press("space")
        for size in ((140, 40), (30, 8), (80, 24)):
            await app.resize(*size)
            lines = (await app.read_text()).splitlines()
            assert (len(lines[0]), len(lines)) == size
        assert all(
            name in "".join(lines)
            for name in ("World", "Controls", "Q-table", "Update", "TD error")
        )


async def test_preferences_are_remembered_and_keys_can_be_moved():
    get_config_path().parent.mkdir(parents=True)
    get_config_path().write_text('# mine\n[keys]\nstep = "z"\n')
    async with open_app("cliff --algo q-learning") as app:
        await app.press("space z s T")
        assert app.run.steps == 1
    assert "# mine" in get_config_path().read_text()
    async with open_app("cliff --algo q-learning") as app:
        await app.press("up")
        assert "target - estimate = -1 - 0" in await app.read_text()
        assert not app.is_dark


async def test_users_text_stays_text():
    write_file(
        "m.toml", 'title = "[/x] [b]字\\u001b[2J"\nabout = "[@click=app.quit]hi"\nmap = "SG"'
    )
    async with open_app("m.toml") as app:
        await app.press("i")
        text = await app.read_text()
        assert "[/x] [b]字[2J" in text
        assert "[@click=app.quit]hi" in text


async def test_help_opens_and_palette_runs_command():
    async with open_app("cliff") as app:
        await app.press("?")
        assert "the agent's guess" in await app.read_text()
        await app.press("escape : 'Finish")
        await app.wait_for_text("Finish the episode")
        await app.press("enter")
        await app.wait_until(lambda: app.run.episodes == 1)


async def test_switching_level_saves_previous_run():
    async with open_app("cliff") as app:
        await app.press("space*5 N 'mine enter")
        before = get_run_state(app.run)
        await app.press("o down")
        assert "Two corners" in await app.read_text()
        await app.press("enter")
        assert app.run.level.name == "corners"
        await app.press("O enter")
        assert (get_run_state(app.run), app.session.metadata.name) == (before, "mine")


async def test_unwritable_home_is_reported_and_play_continues(home):
    (home / ".local").write_text("a file where the folder should be")
    async with open_app("cliff") as app:
        await app.press("space")
        await app.wait_until(lambda: "not being saved" in app.session.message)
        await app.press("f r space")
        assert app.run.steps == 1


async def test_timeline_seeks_step_episode_and_peak_error():
    async with open_app("cliff") as app:
        await app.press("f t enter '1,000 enter")
        assert app.run.steps == 1000
        await app.press("t down enter '50 enter")
        assert app.run.episodes == 49
        await app.press("t down down enter")
        assert app.run.steps == app.run.find_peak_error_step()
        await app.press("left")
        assert app.run.timeline.furthest_step == app.run.steps


async def test_long_jump_blocks_input_and_can_be_canceled(monkeypatch):
    monkeypatch.setattr(timeline, "MAX_BLOCKING_SECONDS", 0)
    async with open_app("cliff") as app:
        await app.press("space*5")
        earlier = get_run_state(app.run)
        await app.press("space")
        present, run_task = get_run_state(app.run), jump.run_task
        monkeypatch.setattr(jump, "run_task", lambda task, timeout: False)
        await app.press("u space left")
        await app.wait_for_text("Replaying")
        await app.press("escape")
        assert get_run_state(app.run) == present
        monkeypatch.setattr(jump, "run_task", run_task)
        await app.press("u")
        await app.wait_until(lambda: not app.has_dialog)
        assert (get_run_state(app.run), app.run.timeline.furthest_step) == (earlier, 6)


async def test_compile_failure_is_reported_and_play_continues(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(compilation, "_loops", {})
    monkeypatch.setattr(compilation, "_failures", {})
    monkeypatch.setattr(compilation, "compile_kernel", fail)
    async with open_app("cliff") as app:
        await app.press("plus*9 p")
        await app.wait_until(lambda: "Numba has failed" in app.session.message)
        steps = app.run.steps
        await app.wait_until(lambda: app.run.steps > steps)
        assert "compiling" not in await app.wait_for_text("playing")


async def test_jump_to_peak_error_works_interpreted():
    async with open_app("cliff") as app:
        errors = []
        for _ in range(150):
            app.run.step()
            errors.append(abs(app.run.explain_step()[0].lines[2].value.value))
        await app.press("t down down enter")
        assert app.run.steps == 1 + errors.index(max(errors)) < 150


async def test_a_prediction_that_is_cancelled_makes_no_step():
    async with open_app("cliff") as app:
        await app.press("P space escape")
        assert app.run.steps == 0


async def test_the_palette_finds_a_setting_by_name():
    async with open_app("cliff") as app:
        await app.press(": 'set space 'gamma")
        await app.wait_for_text("Discount on each")
        await app.press("enter")
        await app.wait_until(lambda: app.session.selected_setting == "gamma")
        await app.press("'0.25 enter")
        assert app.run.settings.gamma == 0.25


async def test_driven_moves_feed_another_method():
    async with open_app("first-steps") as app:
        await app.press("up up right right right R down*4 enter e")
        assert app.run.settings.algo == "monte-carlo"
        assert app.run.q[8, 0] == pytest.approx(0.5 * 0.9**4)


async def test_predict_mode_hides_the_answer_and_keeps_a_streak():
    async with open_app("corners") as app:
        await app.press("P space")
        assert "-0.5" not in await app.read_text()
        await app.press("'-1 enter space '-0.5 enter")
        assert "streak 2" in await app.read_text()
        await app.press("space '9 enter")
        assert "Not quite" in await app.read_text()
        assert app.session.streak == 0


async def test_exports_match_run_and_keep_existing_file(tdtui):
    async with open_app("lake --alpha 0.3 --algo dyna-q") as app:
        await app.press("f x enter enter x down enter enter x down*3 enter enter x down*5 enter")
        assert float(read_csv("lake-q.csv")[0]["q"]) == app.run.q[0, 0]
        assert len(read_csv("lake-trace.csv")) == app.run.steps
        assert "Frozen" in Path("lake-screen.svg").read_text()
        write_file("lake-q.csv", "mine")
        await app.press("escape x enter enter enter")
        assert Path("lake-q.csv").read_text() == "mine"
    again = tdtui(app.exit_message.removeprefix("tdtui ") + " --json").json
    assert again["q"] == app.run.q.tolist()


async def test_editor_solves_saves_and_applies_level():
    async with open_app("first-steps") as app:
        await app.press("f t down*4 enter d up w")
        assert "worth 0.6561" in await app.read_text()
        await app.press("g u escape")
        assert "unsaved changes" in await app.read_text()
        await app.press("enter x enter enter")
        assert load_level("my-first-steps.toml").layout.rows == app.run.level.layout.rows
        assert app.run.level.layout.rows[1] == "##.."


async def test_the_compare_screen_follows_its_controls_and_opens_a_seed():
    async with open_app("cliff") as app:
        await app.press("c")
        before = (await app.read_compared_curves())[0]
        await app.press("down down")
        assert (await app.read_compared_curves())[0][:50].mean() < before[:50].mean()
        text = await app.read_text()
        assert all(w in text for w in ("optimal: -13", "B Q-learning", "‹0.3›"))
        await app.press("o down enter '42 enter")
        settings = app.run.settings
        assert (settings.algo, settings.seed, settings.alpha) == ("q-learning", 42, 0.3)


async def test_editor_draft_survives_restart():
    async with open_app("maze") as app:
        await app.press("space d up 7")
        await app.wait_until(lambda: "7" in app.session.metadata.draft.partition("map")[2][:80])
        path = app.save_run()
    async with open_app(f"open {path}") as app:
        assert "You were drawing" in await app.read_text()
        await app.press("d enter")
        assert "7" in "".join(app.run.level.layout.rows)
        assert (app.run.steps, app.session.metadata.draft) == (1, "")


async def test_failed_save_is_reported_on_session_switch(monkeypatch):
    monkeypatch.setenv("HOME", str(write_file("a-file", "").absolute()))
    async with open_app("cliff") as app:
        await app.press("space r")
        assert "The last run is gone" in await app.read_text()
        await app.press("space")
        assert "not saved" in await app.read_text()
