"""`check` on a log with one wrong row, compared with a bare `csv.reader` pass over the file."""

import json
import random
import subprocess
import sys
from pathlib import Path

import gymnasium

from benchmarks.timing import print_header, print_row
from tests.terminal import TDTUI

ALPHA, GAMMA, EPSILON = 0.1, 0.99, 0.3
CSV_SCRIPT = """
import csv, sys
with open(sys.argv[1], newline="") as file:
    for _ in csv.reader(file):
        pass
"""
# A child inherits its parent's peak memory, so the parent must be a small process.
LAUNCHER_SCRIPT = """
import os, sys
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2]
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
"""


def write_log(path, row_count, wrong_row):
    """Write Q-learning on FrozenLake8x8-v1, in which `wrong_row`, counted from 1, is off by 0.1."""
    model, rng = gymnasium.make("FrozenLake8x8-v1").unwrapped.P, random.Random(0)
    Q, state, episode = [[0.0] * 4 for _ in model], 0, 1
    with path.open("w") as file:
        file.write("episode,state,action,reward,next_state,terminated,truncated,q_after\n")
        for row in range(1, row_count + 1):
            values = Q[state]
            action = rng.randrange(4) if rng.random() < EPSILON else values.index(max(values))
            _, next_state, reward, terminated = rng.choice(model[state][action])
            target = reward + GAMMA * max(Q[next_state]) * (not terminated)
            values[action] += ALPHA * (target - values[action]) + 0.1 * (row == wrong_row)
            cells = episode, state, action, reward, next_state, terminated, False, values[action]
            file.write(",".join(map(str, cells)) + "\n")
            state, episode = 0 if terminated else next_state, episode + terminated


def measure_process(arguments):
    """Return the process's CPU time in seconds, its peak memory in MB, and its stdout."""
    launcher = [sys.executable, "-S", "-c", LAUNCHER_SCRIPT, *arguments]
    result = subprocess.run(launcher, check=True, capture_output=True)
    duration, peak = map(float, result.stderr.split()[-2:])
    return duration, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, result.stdout


def benchmark_log(row_count):
    path, wrong_row = Path("log.csv"), row_count * 9 // 10
    write_log(path, row_count, wrong_row)
    csv_duration, csv_memory, _ = measure_process([sys.executable, "-c", CSV_SCRIPT, path])
    flags = f"--algo q-learning --alpha {ALPHA} --gamma {GAMMA} --json"
    duration, memory, output = measure_process([*TDTUI, "check", path, *flags.split()])
    assert json.loads(output)["row"] == wrong_row
    print_row(f"{row_count:,}", duration, duration / csv_duration, memory, memory / csv_memory)


def main():
    measure_process([*TDTUI, "check", "--help"])  # writes the bytecode
    print_header("Rows", "`check`, s", "Over `csv.reader`, ×", "Peak, MB", "Over `csv.reader`, ×")
    for row_count in (200, 5_000_000):
        benchmark_log(row_count)
