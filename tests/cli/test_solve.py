"""`solve` with a step limit and with loops, and the planners against it."""

import numpy as np
import pytest

from tdtui import Run, load_level
from tests.helpers import write_file

HOLE = 'title = "Hole"\nmap = "S.H"\n[tiles.H]\nreward = -1\n'
AVOIDABLE_LOOP = """
title = "Loop"
start = "a"
transitions = [
    { from = "a", action = "quit", ends = true, reward = 1 },
    { from = "a", action = "go", to = "b" },
    { from = "b", action = "fall", to = "c", reward = 1 },
    { from = "c", action = "stay", to = "c", reward = -1 },
]
"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("FrozenLake-v1 --gamma 1 --max-steps 100", 0.744190),
        ("FrozenLake8x8-v1 --gamma 1 --max-steps 200", 0.913220),
        ("cliff --max-steps 12", -12),
        ("cliff --max-steps 1e9", -13),
        ("cliff --max-steps 0", -13),
        ("cliff --policy epsilon-greedy --max-steps 1e9", -20.707677),
        ("cliff --policy random --max-steps 1", (-100 - 3) / 4),
        ("cliff --policy random --max-steps 1e9", -65375.130399),
    ],
)
def test_start_value_within_max_steps(tdtui, arguments, expected):
    result = tdtui(f"solve {arguments} --json")
    assert result.json["start_value"] == pytest.approx(expected, abs=1e-6)
    assert result.err == ""


def test_note_appears_only_where_the_step_limit_changes_the_start_value(tdtui):
    assert (
        "--max-steps 100 the start value is 0.74419" in tdtui("solve FrozenLake-v1 --gamma 1").out
    )
    result = tdtui("solve FrozenLake-v1 --gamma 1 --json")
    assert result.json["start_value"] == pytest.approx(14 / 17)
    assert "--max-steps 100" in result.err
    assert "max-steps" not in tdtui("solve cliff").out


def test_blackjack_prints_the_textbook_maps(tdtui):
    _, soft_values, _, policy = tdtui("solve blackjack").out.split("\n\n")
    assert soft_values.splitlines()[0] == "V, usable ace"
    assert soft_values.splitlines()[-2].split()[:3:2] == ["13", "0.047"]  # against a 2
    title, *rows = policy.splitlines()
    assert title.index("usable ace") < title.index("no usable ace")
    rows = ["".join(row.split()) for row in rows]
    assert rows[0] == "A2345678910" * 2
    assert rows[4] == "18HSSSSSSSHH" + "18SSSSSSSSSS"
    assert rows[10:12] == ["12HHHHHHHHHH" + "12HHHSSSHHHH", "11HHHHHHHHHH"]
    assert "tdtui solve blackjack" in tdtui("solve Blackjack-v1").err


@pytest.mark.parametrize("value", ["-1", "2.5", "many"])
def test_invalid_max_steps_is_rejected(tdtui, value):
    result = tdtui(f"solve cliff --max-steps {value}")
    assert result.status == 2
    assert "max_steps must be" in result.err


def test_avoidable_loop_leaves_the_start_value_finite(tdtui):
    write_file("loop.toml", AVOIDABLE_LOOP)
    result = tdtui("solve loop.toml --json").json
    assert (result["start_value"], result["v"]) == (1, [1, None, None])
    assert "-∞" in tdtui("solve loop.toml").out.replace("inf", "∞")


@pytest.mark.parametrize(
    "arguments",
    [
        "--algo policy-iteration",
        "--algo value-iteration --initial-q -5",
        "--algo value-iteration --initial-q 5 --synchronous",
        "--algo policy-evaluation --target optimal --initial-q 5",
    ],
)
def test_planner_converges_to_the_solved_values_with_a_free_loop(tdtui, arguments):
    write_file("hole.toml", HOLE)
    result = tdtui(f"train hole.toml {arguments} --json").json
    assert result["stopped"] == "converged"
    assert result["q"] == [[0, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 0]]


def test_false_convergence_is_explained_and_can_be_undone():
    run = Run(load_level(write_file("hole.toml", HOLE)), algo="value-iteration", initial_q=5)
    run.train()
    final_step = run.steps
    run.seek(16)  # the end of the second sweep, which changes nothing
    assert (run.q.max(), run.stop_reason) == (5, "")
    assert run.explain_step()[0].notes[0].startswith("Not converged")
    run.seek(final_step)
    assert run.q.max() == 0


@pytest.mark.parametrize("algo", ["value-iteration", "policy-iteration"])
def test_coarse_tolerance_is_not_a_false_convergence(algo):
    run = Run(load_level("lake"), algo=algo, gamma=1, tolerance=0.001)
    run.train()
    assert 0.5 < np.max(run.q[0]) < 14 / 17 - 0.001


def test_planner_does_not_converge_where_rewards_cancel_forever(tdtui):
    write_file("loop.toml", AVOIDABLE_LOOP.replace('"stay", to = "c"', '"back", to = "b"'))
    assert "unbounded" in tdtui("solve loop.toml").err
    result = tdtui("train loop.toml --algo value-iteration --episodes 20 --json").json
    assert (result["episodes"], result["stopped"]) == (20, None)


def test_train_prints_blackjacks_maps_too(tdtui):
    expected, actual = (
        tdtui(line).out.split("\n\n")[3].splitlines()[:13]
        for line in ("solve blackjack", "train blackjack --algo value-iteration")
    )
    assert actual == expected
