"""Recordings of scripts in the shapes that students write, against the scripts' own tables."""

import json
import os
import signal

import numpy as np
import pytest

from tdtui.study.recorder import launcher
from tdtui.study.recorder.launcher import record_script

SCRIPT = """\
import json, random, sys
from collections import defaultdict
import gymnasium as gym
import numpy as np
class Agent: pass
def train(env, alpha):
    agent = Agent()
    {setup}
    for episode in range(4):
        s, _ = env.reset(seed=episode)
        for step in range(40):
            a = random.randrange(env.action_space.n)
            s2, r, terminated, truncated, _ = env.step(a)
            {entry} += alpha * (r + 0.5 - {entry})
            {extra}
            s = s2
            if terminated: break
    return [[{entry} for a in range(4)] for s in range(48)]
random.seed(0)
{main}
"""
MAIN = """\
env = gym.wrappers.TransformReward(gym.make("CliffWalking-v1"), lambda r: 2 * r)
tables = [json.dumps(train(env, step_size)) for step_size in (0.5, 0.25)]
with open(sys.argv[1], "a") as file: print(*tables, sep="\\n", file=file)
"""
ARRAY = "Q = np.zeros((48, 4))"


def write_script(directory, extra="pass"):
    path = directory / "agent.py"
    path.write_text(SCRIPT.format(setup=ARRAY, entry="Q[s, a]", extra=extra, main=MAIN))
    return path


TABLE_CASES = [  # setup, entry, extra statement, name
    ("N = np.zeros((48, 4)); T = np.ones((48, 4))", "T[s, a]", "N[s, a] += 1", "T"),
    ("Q = [[0.0] * 4 for _ in range(48)]", "Q[s][a]", "pass", "Q"),
    ("agent.q = defaultdict(lambda: np.zeros(4))", "agent.q[s][a]", "pass", "agent.q"),
    ("Q = defaultdict(float)", "Q[s, a]", "pass", "Q"),
]


# Beside a table named Q, one named T counts as a statistic, so it has a script of its own.
@pytest.mark.parametrize("cases", [TABLE_CASES[:1], TABLE_CASES[1:]], ids=["unnamed", "named"])
def test_writes_reproduce_each_agents_table(tmp_path, cases):
    parts = [
        SCRIPT.format(setup=setup, entry=entry, extra=extra, main=MAIN)
        for setup, entry, extra, _ in cases
    ]
    (path := tmp_path / "agent.py").write_text("".join(parts))
    recording = record_script(path, [str(tmp_path / "tables.jsonl")])
    assert recording.traceback == ""
    expected_tables = map(json.loads, (tmp_path / "tables.jsonl").read_text().splitlines())
    assert len(recording.agents) == 2 * len(cases)
    for index, (agent, expected) in enumerate(zip(recording.agents, expected_tables, strict=True)):
        table, writes = np.nan_to_num(agent.initial_q[0]), agent.writes
        table[writes.state, writes.action] = writes.value
        assert table.tolist() == expected
        assert agent.table_names == (cases[index // 2][3],)
        line = 14 + index // 2 * parts[0].count("\n")
        assert {writes.sources[each] for each in writes.source_index} == {f"agent.py:{line}"}
        assert set(agent.transitions.reward) == {-2, -200}
        assert set(agent.hyperparameters["alpha"]) == {(0.5, 0.25)[index % 2]}


def test_exception_keeps_the_recording_and_hides_our_frames(tmp_path):
    recording = record_script(write_script(tmp_path, extra="if step == 9: env.step(99)"))
    assert len(recording.agents[0].writes.row) == recording.transition_count == 10
    assert "agent.py" in recording.traceback
    assert "recorder" not in recording.traceback
    assert "runpy" not in recording.traceback


def test_limit_keeps_the_last_update(tmp_path):
    recording = record_script(write_script(tmp_path), max_transitions=7)
    assert recording.agents[0].writes.row.tolist() == list(range(7))
    assert "7 transitions" in recording.stop_reason


def test_write_limit_stops_the_script(tmp_path, monkeypatch):
    monkeypatch.setattr(launcher, "MAX_WRITES", 1000)
    recording = record_script(write_script(tmp_path, extra="Q += 1"))
    assert "1,000 table writes" in recording.stop_reason
    assert len(recording.agents[0].writes.row) == 7 * 48 * 4


def test_interrupt_stops_an_infinite_loop(tmp_path):
    def send_interrupt(transition_count):
        if transition_count == 5:
            os.kill(os.getpid(), signal.SIGINT)

    path = write_script(tmp_path, extra="while step == 4: pass")
    recording = record_script(path, on_progress=send_interrupt)
    assert (recording.stop_reason, len(recording.agents[0].writes.row)) == ("interrupted", 5)
