"""Every algorithm on every level, and random keys."""

import random
import re
from collections import Counter
from functools import cache

import pytest

from tdtui import BadInput, Run, load_level
from tdtui.algorithms.registry import ALGORITHMS
from tdtui.environments.gym_factory import TABULAR_IDS
from tdtui.environments.layout import Grid
from tdtui.environments.levels import list_builtin_levels
from tdtui.rendering.canvas import Canvas
from tdtui.rendering.theme import Theme
from tdtui.storage.run_format import load_run
from tdtui.study.diagnostics import diagnose_run
from tdtui.ui.keymap import COMMANDS
from tests.driver import open_app, serialize_run
from tests.helpers import get_run_state, write_file

LEVELS = [*list_builtin_levels(), *TABULAR_IDS]
VIEW_COUNT = 5


def assert_diagnosis_matches(run):
    """It reports why `run` stopped, and the exact value of its policy if there is one."""
    text = " ".join(diagnose_run(run))
    assert "Nothing has happened yet" not in text
    if run.stop_reason:
        assert text.startswith(run.stop_reason)
    reported = [float(value) for value in re.findall(r"is worth (\S+) from the start", text)]
    expected = [] if (value := run.policy_value()) is None else [value]
    assert reported == pytest.approx(expected, rel=1e-3)


def create_trained_run(level, algo):
    """Step, drive and undo, and then train."""
    run = Run(level, algo=algo, batch=4, population=10)
    run.step()
    before = get_run_state(run)
    try:
        run.drive(0)
    except BadInput as error:
        assert "no agent to drive" in str(error)
        run.step()
    run.seek(1)
    assert get_run_state(run) == before
    run.advance_to(run.create_stop_condition(steps=15), may_compile=False)
    return run


@pytest.mark.parametrize("name", LEVELS)
async def test_every_algorithm_steps_drives_undoes_switches_saves_and_draws(name, monkeypatch):
    algos, offset = list(ALGORITHMS), LEVELS.index(name)
    is_ascii, size = (True, (140, 40)) if offset % 2 else (False, (80, 24))
    if is_ascii:
        monkeypatch.setenv("NO_COLOR", "1")
    async with open_app(f"{name} --ascii" if is_ascii else name, size) as app:
        runs = [create_trained_run(app.run.level, algo) for algo in algos]
        # Each level draws and saves another part of the algorithms.
        indexed_runs = list(enumerate([*runs[offset:], *runs[:offset]], offset))
        for index, run in indexed_runs[::5]:
            await app.open_run(run, view_index=index % VIEW_COUNT)
            text = await app.read_text()
            assert {len(line) for line in text.splitlines()} == {size[0]}
            assert text.isascii() if is_ascii else run.learner.algorithm.title in text
    for index, run in indexed_runs[1::5]:
        assert_diagnosis_matches(run)
        run.change(algo=algos[(index + offset) % len(algos)])
        run.train(steps=7)
        loaded, _ = load_run(write_file("r.json", serialize_run(run)))
        assert get_run_state(loaded) == get_run_state(run)


@cache
def create_default_run(name):
    (run := Run(load_level(name))).train(steps=90)
    return run


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_nothing_is_clipped(size):
    async with open_app("cliff", size) as app:
        for name in LEVELS:
            await app.open_run(run := create_default_run(name))
            assert "…" not in (await app.read_text()).replace("→ … →", ""), name
            if isinstance(grid := run.level.layout, Grid):
                counts = Counter(action.partition("(")[0] for action in app.list_click_actions())
                cell_counts = counts["inspect_cell"], counts["inspect_state"]  # map and table
                assert cell_counts == (grid.height * grid.width,) * 2, name


@pytest.mark.parametrize("depth", [16, 256, 1 << 24])
@pytest.mark.parametrize("is_dark", [True, False])
def test_every_heatmap_shade_has_a_distinct_color(depth, is_dark):
    theme = Theme(depth, is_dark)
    shades = range(-theme.shade_count, theme.shade_count + 1)
    styles = [theme.get_style(f"on{shade}", f"heat{shade}") for shade in shades]
    assert len({style.bgcolor for style in styles}) == len(styles)
    assert all(style.color != style.bgcolor for style in styles)


@pytest.mark.parametrize("seed", range(2))
async def test_random_keys_clicks_and_sizes(seed):
    rng = random.Random(seed)
    keys = [
        c.key.split(",")[0] for name, c in COMMANDS.items() if name not in ("quit", "far_forward")
    ]
    keys += ["escape", "enter", "down", "]", "tab", "space", "a", "1"] * 3
    async with open_app(rng.choice(list_builtin_levels()) + " --ascii" * (seed == 0)) as app:
        for _ in range(90):
            width, height = app.size
            if (sample := rng.random()) < 0.06:
                await app.resize(rng.randint(2, 150), rng.randint(2, 50))
            elif sample < 0.12 and height > 3:
                await app.click_at(rng.randrange(width), rng.randrange(height - 1))
            else:
                await app.press(rng.choice(keys), wait=False)
            await app.paint_pending_frames()
        assert get_run_state(load_run(app.save_run())[0]) == get_run_state(app.run)


def test_truncated_text_never_ends_in_part_of_a_number():
    canvas = Canvas(9, 1, Theme())
    truncated = [canvas.truncate_text("max: -12.75 so", width) for width in (9, 10, 12)]
    assert truncated == ["max: …", "max: …", "max: -12.75…"]


async def test_map_shows_twins_path():
    async with open_app("cliff --twin q-learning --twin-experience own --alpha 0.1") as app:
        app.run.train(episodes=2000)
        await app.press("escape")
        assert "twin's 13" in await app.read_text()
