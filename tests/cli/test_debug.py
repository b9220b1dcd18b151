"""`tdtui debug` on scripts in the shapes that students write."""

import re
from pathlib import Path

import pytest

from tdtui.cli import debug
from tdtui.study.recorder.launcher import record_script

SCRIPT = """\
import sys
from collections import defaultdict
import gymnasium as gym
import numpy as np

env, rng = gym.make("CliffWalking-v1", max_episode_steps=60), np.random.default_rng(1)
def choose(Q, s):
    return int(rng.integers(4)) if rng.random() < 0.2 else int(np.argmax(Q[s]))
def train(Q, is_wrong=False):
    {setup}
    for episode in range(12):
        s, _ = env.reset(seed=episode)
        a, done = choose(Q, s), False
        while not done:
            s2, r, terminated, truncated, _ = env.step(a)
            a2 = choose(Q, s2)
            {update}
            s, a, done = s2, a2, terminated or truncated
    return Q
Q = train({table})
print("trained")
{ending}
"""
SOURCE = "agent.py:17"
Q_LEARNING = "Q[s][a] += alpha * (r + gamma * max(Q[s2]) * (not terminated) - Q[s][a])"
EVALUATION = """\
s, _ = env.reset()
for _ in range(20):
    s, *_ = env.step(int(np.argmax(Q[s])))
"""
AGENTS_SCRIPT = """\
import random
from collections import defaultdict
import gymnasium as gym
import numpy as np

env, alpha, gamma = gym.make("Blackjack-v1"), 0.5, 0.9
env.reset(seed=0); random.seed(0); np.random.seed(0)
def train(Q, sign=-1):
    for episode in range(200):
        s, terminated = env.reset()[0], False
        while not terminated:
            a = random.randrange(2)
            s2, r, terminated, _, _ = env.step(a)
            if terminated:
                Q[s][a] += alpha * (r + sign * Q[s][a])
            else:
                Q[s][a] += alpha * (r + gamma * max(Q[s2]) - Q[s][a])
            s = s2
def train_monte_carlo(Q, N):
    for episode in range(200):
        s, terminated, steps, G = env.reset()[0], False, [], 0
        while not terminated:
            a = random.randrange(2)
            s2, r, terminated, _, _ = env.step(a)
            steps.append((s, a, r)); s = s2
        for s, a, r in reversed(steps):
            G = r + gamma * G; N[s, a] += 1
            Q[s][a] += (G - Q[s][a]) / N[s, a]
train(defaultdict(lambda: np.random.rand(2)))
train(defaultdict(lambda: [2.0, 2.0]))
train(np.zeros((32, 11, 2, 2)))
train_monte_carlo(defaultdict(lambda: np.zeros(2)), defaultdict(int))
train(np.zeros((32, 11, 2, 2)), sign=1)
"""


def write_script(
    update=Q_LEARNING, setup="alpha, gamma = 0.5, 0.9", table="np.zeros((48, 4))", ending=""
):
    text = SCRIPT.format(update=update, setup=setup, table=table, ending=ending)
    Path("agent.py").write_text(text)


def test_correct_script_is_identified_and_its_evaluation_is_left_out(tdtui):
    write_script(ending=EVALUATION)
    result = tdtui("debug agent.py")
    assert result.status == 0
    assert "Q-learning, α 0.5, γ 0.9" in result.out
    assert "optimal: -7.458" in result.out  # −(1 − 0.9¹³) / 0.1


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        (
            "Q[s][a] += 0.3 * 0.9**episode * (r + 0.93 * Q[s2][a2] * (not terminated) - Q[s][a])",
            {"algo": "sarsa", "alpha": 0.3, "gamma": 0.93, "verdict": "correct"},
        ),
        (
            "n[s, a] += 1; Q[s][a] += (r + 0.8 * max(Q[s2]) - Q[s][a]) / n[s, a]",
            {"algo": "q-learning", "alpha": "1/n", "gamma": 0.8, "verdict": "correct"},
        ),
    ],
    ids=["decaying", "sample-average"],
)
def test_parameters_are_inferred_without_variables(tdtui, update, expected):
    write_script(update, "n = np.zeros((48, 4))", "defaultdict(lambda: np.zeros(4))")
    report = tdtui("debug agent.py --json").json
    assert {key: report[key] for key in expected} == expected
    assert (report["table"], report["source"]) == ("Q", None)


def test_unused_gamma_is_reported_with_its_source_line(tdtui):
    update = Q_LEARNING.replace("gamma * ", "")
    write_script(update)
    result = tdtui("debug agent.py")
    assert result.status == 1
    assert "missing-gamma" in result.out
    assert f"{SOURCE}: {update}" in result.out


def test_first_wrong_agent_is_reported(tdtui):
    ending = "Q2 = train(np.zeros((48, 4)), True)\nQ3 = train(np.zeros((48, 4)))"
    write_script(Q_LEARNING.replace("alpha *", "(-alpha if is_wrong else alpha) *"), ending=ending)
    report = tdtui("debug agent.py --json").json
    assert [agent["verdict"] for agent in report["agents"]] == ["correct", "wrong", "correct"]
    assert (report["mistake"], report["row"], report["source"]) == ("wrong-sign", 1, SOURCE)


def test_substituted_rewards_are_not_a_mistake(tdtui):
    write_script(f"r = -5 if s2 == s else r; {Q_LEARNING}")
    report = tdtui("debug agent.py --json").json
    assert (report["verdict"], report["policy_value"]) == ("correct", None)


def test_replay_is_undecided(tdtui):
    replay = "memory.append((s, a, r, s2)); x, y, z, x2 = memory[rng.integers(len(memory))]"
    update = f"{Q_LEARNING}; {replay}; Q[x][y] += alpha * (z + gamma * max(Q[x2]) - Q[x][y])"
    write_script(update, "alpha, gamma, memory = 0.5, 0.9, []")
    result = tdtui("debug agent.py --json")
    assert (result.status, result.json["verdict"], result.json["algo"]) == (0, "undecided", None)


def test_each_agent_is_checked_separately(tdtui, monkeypatch):
    Path("agent.py").write_text(AGENTS_SCRIPT)
    recording = record_script("agent.py", table_name="Q")
    monkeypatch.setattr(debug, "record_script", lambda *_, **options: recording)
    report = tdtui("debug agent.py --json").json
    assert [(each["algo"], each["alpha"], each["verdict"]) for each in report["agents"]] == [
        ("q-learning", 0.5, "correct"),
        ("q-learning", 0.5, "correct"),
        ("q-learning", 0.5, "correct"),
        ("monte-carlo", "1/n", "correct"),
        ("q-learning", 0.5, "wrong"),
    ]
    assert report["source"] == "agent.py:15"
    assert re.search(r"s = \(\d+,\d+,[01]\)", tdtui("debug agent.py").out)


@pytest.mark.parametrize(
    ("update", "verdict"),
    [
        (f"r += 0.1 * rng.random(); {Q_LEARNING}", "undecided"),
        (Q_LEARNING.replace("(r +", "(r + 0.1 * (s2 % 12) +"), "correct"),
        (Q_LEARNING.replace("(r + gamma *", "(gamma * r + gamma *"), "wrong"),
    ],
    ids=["random-bonus", "inline-bonus", "discounted-reward"],
)
def test_shaped_reward_is_distinguished_from_a_mistake(tdtui, update, verdict):
    write_script(update)
    assert tdtui("debug agent.py --json").json["verdict"] == verdict


def test_exception_keeps_the_updates_and_arguments_reach_the_script(tdtui):
    write_script(ending="raise ValueError(sys.argv[1:])")
    result = tdtui("debug agent.py --json -- --alpha 3")
    assert (result.status, result.json["ok"]) == (2, True)
    assert "ValueError: ['--alpha', '3']" in result.err


def test_terminal_opens_the_review_and_then_prints_the_verdict(tdtui, monkeypatch):
    runs = []
    monkeypatch.setattr(debug, "require_terminal", lambda: None)
    monkeypatch.setattr(debug, "show_run", lambda run, *_, **options: runs.append(run))
    write_script()
    result = tdtui("debug agent.py --steps 100")
    assert [run.level.name for run in runs] == ["CliffWalking-v1"]
    assert "Stopped after 100 transitions" in result.out


def test_script_without_an_environment_is_refused(tdtui):
    Path("agent.py").write_text("Q = [[0.0]]\n")
    result = tdtui("debug agent.py")
    assert result.status == 2
    assert "no table was found" in result.err
