"""Scripts in the shapes of course assignments. Each script trains several agents in one process."""

import numpy as np
import pytest

from tdtui.storage.run_format import capture_run, load_run
from tdtui.study.recorder.launcher import record_script
from tdtui.study.recorder.tables import FULL_SCAN_COUNT
from tdtui.study.review import create_review_run
from tdtui.study.script_review import review_agent
from tests.driver import open_app
from tests.helpers import write_file

HEADER = """\
import random
from collections import defaultdict
import gymnasium
import numpy as np
alpha, gamma, epsilon = 0.5, 0.9, 0.3
random.seed(0)

class Corridor:
    def reset(self):
        self.x, self.time = 0, 0
        return self.observe()
    def observe(self):
        return self.x // 2, self.x % 2
    def move(self, action):
        self.x, self.time = max(0, self.x + (action in (1, "east")) * 2 - 1), self.time + 1
        return self.observe(), 3.0 if self.x == 4 else -1.0, self.x == 4
    def step(self, action):
        return self.move(action)

def train(env, Q, index=lambda s: s, actions=(0, 1), factor=gamma, is_masked=True, is_late=True):
    for episode in range(12):
        s, done = env.reset(), False
        s = s[0] if isinstance(env, gymnasium.Env) else s
        while not done:
            a = random.choice(actions)
            s2, r, done, *_ = env.step(a)
            s = s if is_late else s2
            value = max(Q[index(s2)][each] for each in actions) * (not (done and is_masked))
            Q[index(s)][a] += alpha * (r + factor * value - Q[index(s)][a])
            s = s2
"""
ENVIRONMENT_CASES = {
    "array": ("train(Corridor(), np.zeros((3, 2, 2)))", None),
    "array without gamma": ("train(Corridor(), np.zeros((3, 2, 2)), factor=1)", "missing-gamma"),
    "advanced early": (
        "train(Corridor(), np.ones((3, 2, 2)), is_late=False)",
        "updated-next-state",
    ),
    "rows in a dict": ("train(Corridor(), defaultdict(lambda: [0.0, 0.0]))", None),
    "named actions": (
        "class Named(Corridor): pass\n"
        "train(Named(), defaultdict(lambda: {'west': 0.0, 'east': 0.0}), actions=('west', 'east'))",
        None,
    ),
    "integer states in a list": (
        "class Line(Corridor):\n    def observe(self): return self.x\n"
        "train(Line(), [[0.0, 0.0] for _ in range(5)])",
        None,
    ),
    "renumbered states": (
        "class Grid(Corridor): pass\ndef to_index(s): return 2 * s[0] + s[1]\n"
        "train(Grid(), np.ones((5, 2)), to_index)",
        None,
    ),
    "timeouts in done": (
        "class Limited(Corridor):\n    def step(self, a):\n        s, r, done = self.move(a)\n"
        "        return s, r, done or self.time == 6, {}\n"
        "train(Limited(), np.zeros((3, 2, 2)), is_masked=False)",
        None,
    ),
    "gymnasium class without make": (
        "from gymnasium.envs.toy_text import FrozenLakeEnv\n"
        "train(FrozenLakeEnv(is_slippery=False), np.ones((16, 4)), actions=range(4))",
        None,
    ),
    "discretized": (
        "env = gymnasium.make('CartPole-v1'); env.reset(seed=0)\n"
        "def find_cell(observation): return tuple((observation * 4).round().astype(int) % 5)\n"
        "train(env, np.ones((5, 5, 5, 5, 2)), find_cell)",
        None,
    ),
    "discretized, large": ("train(env, np.ones((9, 9, 9, 9, 2)), find_cell)", None),
    "discretized, in a dict": ("train(env, defaultdict(lambda: np.zeros(2)), find_cell)", None),
    "discretized, not masked": (
        "train(env, np.ones((5, 5, 5, 5, 2)), find_cell, is_masked=False)",
        "bootstrapped-terminal",
    ),
    "negative indices": (
        "env = gymnasium.make('CartPole-v1', max_episode_steps=99); env.reset(seed=0)\n"
        "def discretize(x): return round(x[2] * 10), round(x[3])\n"
        "train(env, np.ones((9, 9, 2)), discretize)",
        None,
    ),
}
N_STEP_SCRIPT = """
def train_n_step(Q, n, option, episode_count=12):
    env = Corridor()
    for episode in range(episode_count):
        steps, s, a, done, tau = [], env.reset(), 1, False, 0
        while not done or tau < len(steps) - (n - 1) * (option == "no flush"):
            if not done:
                s2, r, done = env.step(a)
                steps.append((s, a, r))
                s, a = s2, random.randrange(2)
            if done or len(steps) - tau == n:
                G = sum(gamma**k * step[2] for k, step in enumerate(steps[tau : tau + n]))
                mean = (1 - epsilon) * Q[s].max() + epsilon * Q[s].mean()
                value = {"max": Q[s].max(), "mean": mean, "min": Q[s].min()}.get(option, Q[s][a])
                G += 0 if done else gamma ** (1 if option == "once" else n) * value
                if not (option == "no flush" and len(steps) - tau < n):
                    Q[steps[tau][0]][steps[tau][1]] += alpha * (G - Q[steps[tau][0]][steps[tau][1]])
                    tau += 1
"""
N_STEP_CASES = {
    "plain": ("correct", None),
    "max": ("correct", None),
    "mean": ("correct", None),
    "once": ("wrong", "bootstrap-discounted-once"),
    "no flush": ("wrong", "skipped-last-updates"),
    "min": ("undecided", None),
}
INLINE_SCRIPT = """
env, Q = gymnasium.make("MountainCar-v0"), np.zeros((40, 40, 3))
x, _ = env.reset(seed=0)
for _ in range(50):
    i, j = (x * 10 + 20).astype(int)
    x, r, *_ = env.step(0)
    Q[i, j, 0] += alpha * (r - Q[i, j, 0])
"""


@pytest.fixture(scope="module")
def agents(tmp_path_factory):
    calls = [f"train_n_step(np.zeros((3, 2, 2)), 3, {option!r})" for option in N_STEP_CASES]
    calls.append("train_n_step(defaultdict(lambda: np.zeros(2)), 2, 'plain', episode_count=40)")
    parts = [HEADER, *(code for code, _ in ENVIRONMENT_CASES.values()), N_STEP_SCRIPT, *calls]
    path = tmp_path_factory.mktemp("script") / "agent.py"
    path.write_text("\n".join([*parts, INLINE_SCRIPT]))
    recording = record_script(path)
    assert recording.traceback == ""
    names = [*ENVIRONMENT_CASES, *N_STEP_CASES, "two steps in a dict", "inline"]
    return dict(zip(names, recording.agents, strict=True))


def test_environments_without_make_and_discretized_states_are_checked(agents):
    for name, (_, mistake) in ENVIRONMENT_CASES.items():
        result = review_agent(agents[name], {}).result
        found = name, result.verdict, result.mistake, result.settings.algo
        assert found == (name, "wrong" if mistake else "correct", mistake, "q-learning")
    assert agents["array"].state_names == ("(0,0)", "(0,1)", "(1,0)", "(1,1)", "(2,0)")
    assert set(agents["named actions"].action_names) == {"west", "east"}


def test_inline_discretization_is_undecided_with_its_cause(agents):
    result = review_agent(agents["inline"], {}).result
    assert result.verdict == "undecided"
    assert "one function of the observation" in result.message


def test_n_step_variants_and_mistakes(agents):
    for name, expected in N_STEP_CASES.items():
        result = review_agent(agents[name], {}).result
        assert (name, result.verdict, result.mistake) == (name, *expected)
        assert result.verdict == "undecided" or result.settings.n_steps == 3
    result = review_agent(agents["two steps in a dict"], {}).result
    assert (result.verdict, result.settings.n_steps) == ("correct", 2)
    assert result.row_count > 2 * FULL_SCAN_COUNT
    assert review_agent(agents["max"], {"algo": "n-step-sarsa"}).result.mistake == "used-max"


async def test_saved_n_step_review_shows_the_arithmetic(agents, tmp_path):
    review = review_agent(agents["plain"], {})
    run, metadata = create_review_run(review.file, review.result)
    assert np.array_equal(run.q, review.log.compute_final_q())
    run.seek(1)
    (path := tmp_path / "run.json").write_text(capture_run(run, metadata).to_json())
    assert load_run(path)[0].steps == 1
    async with open_app(str(path)) as app:
        assert "-2.71 + 0.729×0" in await app.read_text()  # three rewards of −1, and γ³


STEP_LIMIT_SCRIPT = """
import gymnasium, numpy as np
alpha, gamma, n = 0.5, 0.9, 2

env, V = gymnasium.make("FrozenLake-v1", max_episode_steps=6), np.ones(16)
env.action_space.seed(0)
for episode in range(20):
    states, rewards, done, tau = [env.reset(seed=episode)[0]], [], False, 0
    while not done or (terminated and tau < len(rewards)):
        if not done:
            s, r, terminated, truncated, _ = env.step(env.action_space.sample())
            states, rewards, done = [*states, s], [*rewards, r], terminated or truncated
        if terminated or len(rewards) - tau == n:
            G = sum(gamma**k * r for k, r in enumerate(rewards[tau : tau + n]))
            G += 0 if terminated else gamma**n * V[states[tau + n]]
            V[states[tau]] += alpha * (G - V[states[tau]])
            tau += 1

env, Q = gymnasium.make("CliffWalking-v1", max_episode_steps=9), np.ones((48, 4))
env.action_space.seed(0)
for episode in range(20):
    s, done = env.reset()[0], False
    while not done:
        a = env.action_space.sample()
        s2, r, terminated, truncated, _ = env.step(a)
        done = terminated or truncated
        Q[s, a] += alpha * (r + gamma * Q[s2].max() * (not done) - Q[s, a])
        s = s2

env.reset(), env.step(0)
values = np.zeros(48)
for s in range(48):
    values[s] = Q[s].max()
"""


def test_prediction_and_control_parts_with_a_step_limit_are_both_checked(tdtui):
    write_file("agent.py", STEP_LIMIT_SCRIPT)
    text = " ".join(tdtui("debug agent.py").out.split())
    assert "Agent 1 of 2 (n-step TD, α 0.5, γ 0.9, n 2): correct." in text
    assert "truncation-as-terminal" in text
    assert "Every other update is right" in text
    assert "are not checked, because a step limit" in tdtui("debug agent.py --table V").out
