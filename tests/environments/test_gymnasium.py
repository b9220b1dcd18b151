import gymnasium
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env

import tdtui.envs  # noqa: F401
from tdtui import BadInput, load_level, solve
from tdtui.environments.levels import list_builtin_levels
from tests.helpers import write_file


@pytest.mark.parametrize(
    ("name", "limit", "discounted", "undiscounted"),
    [
        ("FrozenLake-v1", 100, 0.542026, 0.823529),
        ("FrozenLake8x8-v1", 200, 0.414640, 1),
        ("CliffWalking-v1", 0, -12.247898, -13),
        ("CliffWalkingSlippery-v1", 0, -46.352672, -64.709176),
        ("Taxi-v4", 200, 6.327464, 7.93),
    ],
)
def test_start_values_and_step_limits_match_reference(name, limit, discounted, undiscounted):
    level = load_level(name)
    assert level.max_steps == limit
    assert solve(level, gamma=0.99).start_value == pytest.approx(discounted, abs=1e-6)
    assert solve(level, gamma=1).start_value == pytest.approx(undiscounted, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [("FrozenLake-v1", {}), ("CliffWalkingSlippery-v1", {}), ("Taxi-v4", {"is_rainy": True})],
)
def test_arrows_match_outcome_without_slip(name, options):
    level = load_level(name, **options)
    grid = level.layout
    row, column = (2, 2) if name != "CliffWalkingSlippery-v1" else (1, 2)
    for action, move in enumerate(grid.moves[:4]):
        next_state = level.mdp.outcomes.next_state[
            grid.get_state(row, column, 1), action, grid.outcome_labels.index("")
        ]
        assert grid.get_cell(next_state) == (row + move[0], column + move[1])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Taxi-v3", {}, "Use Taxi-v4"),
        ("FrozenLake-v0", {}, "Use FrozenLake-v1"),
        ("CliffWalking-v0", {}, "Use CliffWalking-v1"),
        ("Pendulum-v1", {}, "action space is a Box"),
        ("FrozenLake-v1", {"success_rate": 1.5}, "not probabilities"),
        ("FrozenLake-v1", {"desc": ["FF", "FG"]}, "no valid start"),
        ("FrozenLake-v1", {"nonsense": 1}, "nonsense"),
    ],
)
def test_unsupported_environment_is_rejected(name, options, message):
    with pytest.raises(BadInput, match=message):
        load_level(name, **options)


def test_environment_contradicting_its_table_is_stepped_live(monkeypatch):
    class ShiftedRewardEnv(FrozenLakeEnv):
        def step(self, action):
            state, reward, *flags = super().step(action)
            return state, reward - 1, *flags

    monkeypatch.setitem(
        gymnasium.registry,
        "ShiftedReward-v0",
        gymnasium.envs.registration.EnvSpec("ShiftedReward-v0", ShiftedRewardEnv),
    )
    level = load_level("ShiftedReward-v0")
    assert "contradicts its table" in level.warning
    with pytest.raises(BadInput, match="contradicts its table"):
        solve(level)


@pytest.mark.parametrize("name", list_builtin_levels())
def test_builtin_level_passes_env_checker(name):
    env = gymnasium.make(f"tdtui/{name}-v0", render_mode="ansi")
    check_env(env.unwrapped)
    env.reset(seed=0)
    assert set(env.render()) & set("@[")
    for actions in env.unwrapped.P.values():
        assert all(
            sum(outcome[0] for outcome in outcomes) == pytest.approx(1)
            for outcomes in actions.values()
        )


def test_cliff_table_matches_gymnasium():
    actual, expected = (
        gymnasium.make(env_id).unwrapped.P for env_id in ("tdtui/cliff-v0", "CliffWalking-v1")
    )
    assert all(actual[state] == expected[state] for state in range(37))


def find_truncation_step(env):
    env.reset(seed=0)
    return next((step for step in range(1, 1200) if env.step(0)[3]), None)


@pytest.mark.parametrize(("env_id", "default"), [("tdtui/teleports-v0", 100), ("tdtui/file-v0", 7)])
@pytest.mark.parametrize("limit", [None, 3, 1000, -1])
def test_max_episode_steps_follows_gymnasiums_convention(env_id, default, limit):
    path = write_file("a.toml", 'title = "T"\nmap = "SG"\nmax_steps = 7')
    options = {"level": path} if "file" in env_id else {}
    env = gymnasium.make(env_id, max_episode_steps=limit, **options)
    expected = {None: default, -1: None}.get(limit, limit)
    assert env.spec.max_episode_steps == find_truncation_step(env) == expected
    assert find_truncation_step(gymnasium.make(env.spec)) == expected
    assert find_truncation_step(env.unwrapped) is None


def test_vectorized_level_file_truncates():
    path = write_file("a.toml", 'title = "T"\nmap = "SG"\nmax_steps = 2')
    envs = gymnasium.make_vec("tdtui/file-v0", 2, level=path)
    envs.reset(seed=0)
    assert [envs.step([0, 0])[3].tolist() for _ in range(2)] == [[False] * 2, [True] * 2]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("CliffWalking-v1", {}, {"G": "-1", "C": "-100"}),
        ("FrozenLake-v1", {}, {"G": "+1", "H": "+0"}),
        ("FrozenLake-v1", {"reward_schedule": (10, -5, -1)}, {"G": "+10", "H": "-5"}),
    ],
)
def test_tiles_show_the_rewards_that_gymnasium_pays(name, options, expected):
    tiles = load_level(name, **options).layout.tiles
    assert {letter: f"{tiles[letter].reward:+g}" for letter in expected} == expected


def test_level_file_with_zero_max_steps_is_never_truncated():
    path = write_file("a.toml", 'title = "T"\nmap = "SG"\nmax_steps = 0')
    assert load_level(path).max_steps == 0
    assert find_truncation_step(gymnasium.make("tdtui/file-v0", level=path)) is None
