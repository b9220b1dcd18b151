from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from tdtui import BadInput, Run, load_level, matrices, solve
from tdtui.environments.layout import create_numbered_graph
from tdtui.environments.level import Level
from tdtui.environments.levels import LEVEL_DIRECTORY, parse_level
from tdtui.environments.mdp import Outcome, TabularMDP, pack_outcomes
from tdtui.solvers.evaluation import evaluate_policy
from tests.helpers import create_level


@pytest.fixture(params=["dense", "sparse"])
def matrix_kind(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(matrices, "MAX_DENSE_ENTRIES", 0)


@pytest.mark.parametrize(
    ("name", "optimal", "epsilon_greedy", "random"),
    [
        ("cliff", -13, -20.707677, -65375.130399),
        ("windy", -15, -17.048323, -6146.307116),
        ("four-by-three", 0.745308, 0.701749, -1.547342),
        ("corners", -2, -2.237676, -18.285714),
        ("maze", 0.513342, 0.469952, 0.001418),
        ("lake", 0.542026, 0.308691, 0.012356),
    ],
)
def test_start_values_match_reference(name, optimal, epsilon_greedy, random):
    level = load_level(name)
    actual = [
        solve(level, policy, epsilon=0.1).start_value
        for policy in ("optimal", "epsilon-greedy", "random")
    ]
    assert actual == pytest.approx([optimal, epsilon_greedy, random], abs=1e-6)


@pytest.mark.usefixtures("matrix_kind")
@pytest.mark.parametrize("name", ["cliff", "windy"])
def test_random_policy_matches_exact_fractions(name):
    """Its episodes last thousands of moves, so iterating to a tolerance stops short of this."""
    level = load_level(name)
    count, table = level.shape[0], level.mdp.outcomes
    rows = [[Fraction(int(i == j)) for j in range(count + 1)] for i in range(count)]
    for state, action in np.argwhere(level.action_mask):
        rows[state][count] += Fraction(int(table.reward[state, action, 0]), 4)
        rows[state][table.next_state[state, action, 0]] -= Fraction(
            int(not table.terminated[state, action, 0]), 4
        )
    for i in range(count):
        rows[i] = [x / rows[i][i] for x in rows[i]]
        for j in range(count):
            if j != i and (factor := rows[j][i]):
                rows[j] = [x - factor * y for x, y in zip(rows[j], rows[i], strict=True)]
    assert solve(level, "random").v == pytest.approx([float(row[count]) for row in rows], abs=1e-6)


def test_king_moves_and_gusts_match_reference():
    text = (LEVEL_DIRECTORY / "windy-king.toml").read_text()
    assert solve(parse_level(text, "k")).start_value == -7
    gusty = parse_level("gusts = true\n" + text, "k")
    assert solve(gusty).start_value == pytest.approx(-10.965, abs=1e-3)


def test_teleports_and_random_walk_match_textbook():
    level = load_level("teleports")
    assert solve(level, "random").v[:5] == pytest.approx([3.31, 8.79, 4.43, 5.32, 1.49], abs=0.005)
    assert solve(level).v[:5] == pytest.approx([21.98, 24.42, 21.98, 19.42, 17.48], abs=0.005)
    assert solve(load_level("random-walk")).v == pytest.approx(np.arange(1, 6) / 6)


def test_policy_terminates_when_all_values_tie():
    level = create_level("SFFF/FHFH/FFFH/HFFG")
    best = solve(level, gamma=1)
    first_choice = np.eye(4)[best.policy.argmax(axis=1)]
    assert best.start_value == evaluate_policy(level.mdp, first_choice, 1.0).start_value == 1


@pytest.mark.parametrize(
    ("rows", "extra"),
    [("S$G", '[tiles."$"]\nreward = 1'), ("S#G", "step_reward = -1"), ("S.", "step_reward = 1")],
)
def test_unbounded_values_are_rejected(rows, extra):
    with pytest.raises(BadInput, match="unbounded"):
        solve(create_level(rows, extra), gamma=1)


def test_unreachable_unbounded_state_does_not_affect_start():
    actual = solve(create_level("SG#.", "step_reward = -1"), gamma=1)
    assert (actual.start_value, actual.v[3]) == (1, -np.inf)


def test_zero_reward_loop_cannot_defer_cost():
    """Value iteration from zero would say 1: wait, and take the reward on the last step."""
    table = [[[Outcome(1, 0, 0, False)], [Outcome(1, 1, 1, False)]], [[Outcome(1, 1, -2, True)]]]
    level = build_level(table)
    assert solve(level, gamma=1).start_value == 0


@pytest.mark.usefixtures("matrix_kind")
@pytest.mark.parametrize("seed", range(20))
def test_optimal_value_matches_policy_enumeration(seed):
    rng = np.random.default_rng(seed)
    gamma, epsilon = rng.choice([0.5, 0.99, 1, 1]), rng.choice([0, 0, 0.2])

    def sample_outcome():
        terminated = rng.random() < 0.2
        return Outcome(
            0.5, rng.integers(4), rng.choice([-2, 0, 0, 3 if terminated else -1]), terminated
        )

    table = [[[sample_outcome(), sample_outcome()] for _ in range(2)] for _ in range(4)]
    level = build_level(table)
    values = []
    for choice in product(range(2), repeat=4):  # each policy's first 2^20 moves, by squaring
        policy, step = (1 - epsilon) * np.eye(2)[list(choice)] + epsilon / 2, np.eye(5)
        step[:4] = 0
        for state, action, index in product(range(4), range(2), range(2)):
            probability, next_state, reward, terminated, _ = table[state][action][index]
            step[state, 4] += policy[state, action] * probability * reward
            step[state, next_state] += (
                gamma * policy[state, action] * probability * (not terminated)
            )
        values.append(np.linalg.matrix_power(step, 2**20)[0, 4])
    if max(values) < -1e4:
        with pytest.raises(BadInput, match="unbounded"):
            solve(level, "epsilon-greedy", gamma, epsilon)
    else:
        assert solve(level, "epsilon-greedy", gamma, epsilon).start_value == pytest.approx(
            max(values)
        )


def test_largest_map_satisfies_bellman_equation():
    rows = "/".join(["S" + "." * 199, *["." * 200] * 198, "." * 199 + "G"])
    actual = solve(create_level(rows, "step_reward = -1\nslip = 0.2"), gamma=1)
    assert -500 < actual.start_value < -396
    assert actual.q.max(axis=1) == pytest.approx(actual.v, abs=1e-6)


def test_map_with_scattered_walls_satisfies_bellman_equation():
    cells = np.random.default_rng(0).choice([".", "#"], (120, 120), p=[0.95, 0.05])
    cells[0, :2], cells[-1, -2:] = ["S", "."], [".", "G"]
    level = create_level("/".join(map("".join, cells)), "step_reward = -1\nslip = 0.2")
    v, (probability, next_state, reward, terminated, _) = solve(level).v, level.mdp.outcomes
    state = level.mdp.reachable
    assert (probability[state] * (reward[state] + v[next_state[state]] * ~terminated[state])).sum(
        axis=2
    ).max(axis=1) == pytest.approx(v[state])


def test_negligible_termination_probability_gives_no_value():
    level = create_level("SG", "step_reward = -1")
    policy = np.array([[1, 1e-30, 0, 0], [0, 0, 0, 0]])
    assert not np.isfinite(evaluate_policy(level.mdp, policy, 1.0).start_value)


@pytest.mark.usefixtures("matrix_kind")
@pytest.mark.parametrize("probability", [10.0**-count for count in range(1, 12)])
def test_rarely_terminating_policy_gives_true_value_or_nan(probability):
    """Three steps right, each against the odds; a step left is the only other choice."""
    policy = np.array([[0, probability, 0, 1 - probability]] * 3 + [[0] * 4])
    value = evaluate_policy(
        create_level("S..G", "step_reward = -1\ntiles.G.reward = -1").mdp, policy, 1.0
    ).start_value
    expected_steps = [1 / probability]
    for _ in range(2):
        expected_steps.append((1 + (1 - probability) * expected_steps[-1]) / probability)
    assert (
        value == pytest.approx(-sum(expected_steps), rel=1e-5)
        if sum(expected_steps) < 1e11
        else np.isnan(value)
    )


def build_level(table):
    mdp = TabularMDP(pack_outcomes(table), np.eye(len(table))[0])
    layout = create_numbered_graph(*mdp.shape)
    return Level(name="t", title="t", shape=mdp.shape, layout=layout, mdp=mdp)


def build_random_level(rng, rewards):
    """Four states and two actions, each with one or two outcomes."""

    def sample_outcomes():
        count, reward = rng.integers(1, 3), rng.choice(rewards)
        return [
            Outcome(
                1 / count,
                rng.integers(4),
                rng.choice([-2, 3]) if terminated else reward,
                terminated,
            )
            for terminated in rng.random(count) < 0.2
        ]

    return build_level([[sample_outcomes() for _ in range(2)] for _ in range(4)])


@pytest.mark.usefixtures("matrix_kind")
@pytest.mark.parametrize("seed", range(8))
def test_finite_horizon_values_match_plain_backward_induction(seed):
    rng = np.random.default_rng(seed)
    level, gamma = build_random_level(rng, [-1, 0, 0, 1]), rng.choice([0.9, 1, 1])
    probability, next_state, reward, terminated, _ = level.mdp.outcomes
    for policy, epsilon in (("optimal", 0), ("epsilon-greedy", 0.2), ("random", 1)):
        v = np.zeros(4)
        for step_count in range(1, 1001):
            q = (probability * (reward + gamma * v[next_state] * ~terminated)).sum(axis=2)
            v = (1 - epsilon) * q.max(axis=1) + epsilon * q.mean(axis=1)
            if step_count in (1, 2, 7, 121, 1000):
                actual = solve(level, policy, gamma, epsilon, max_steps=step_count)
                assert actual.q == pytest.approx(q, abs=1e-9)
                assert actual.v == pytest.approx(v, abs=1e-9)


@pytest.mark.parametrize(("max_steps", "expected"), [(10**5, -(10**5)), (10**9, -(10**6))])
def test_linear_growth_stops_where_another_action_overtakes(max_steps, expected):
    level = build_level([[[Outcome(1, 0, -1, False)], [Outcome(1, 0, -(10**6), True)]]])
    assert solve(level, gamma=1, max_steps=max_steps).start_value == expected


def test_finite_horizon_policy_evaluation_on_large_map():
    level = create_level("/".join(["S" + "." * 29, *["." * 30] * 29]), "step_reward = -1")
    assert solve(level, "random", 1, max_steps=10**9).v == pytest.approx(np.full(900, -1e9))


@pytest.mark.usefixtures("matrix_kind")
@pytest.mark.parametrize("epsilon", [0, 0.2])
@pytest.mark.parametrize("loop_reward", [-2, -1, 0])
def test_unavoidable_loop_is_classified_by_mean_reward(epsilon, loop_reward):
    exit_or_enter = [[Outcome(1, 0, 1, True)], [Outcome(1, 1, 0, False)]]
    loop = [[[Outcome(1, 2, 1, False)]], [[Outcome(1, 1, loop_reward, False)]]]
    level = build_level([exit_or_enter[: 1 if epsilon else 2], *loop])
    if loop_reward == -2:
        assert solve(level, "epsilon-greedy", 1, epsilon).v.tolist() == [1, -np.inf, -np.inf]
    else:
        with pytest.raises(BadInput, match="unbounded"):
            solve(level, "epsilon-greedy", 1, epsilon)


@pytest.mark.parametrize("seed", range(60))
def test_planners_converge_only_to_the_solved_values(seed):
    rng = np.random.default_rng(seed)
    level = build_random_level(rng, [-1, 0, 0, 0])
    for algo, policy in (
        ("value-iteration", "optimal"),
        ("policy-iteration", "optimal"),
        ("policy-evaluation", rng.choice(["random", "greedy", "epsilon-greedy", "optimal"]).item()),
    ):
        settings = {"initial_q": int(rng.choice([-5, 0, 5])), "synchronous": rng.random() < 0.5}
        settings |= {"target": policy} if algo == "policy-evaluation" else {}
        try:
            expected = solve(level, policy, gamma=1).q
        except BadInput:
            continue
        if np.isfinite(expected).all():
            run = Run(level, algo=algo, gamma=1, **settings)
            run.train(episodes=20_000)
            assert "converged" in run.stop_reason
            assert run.q == pytest.approx(expected, abs=1e-6)
