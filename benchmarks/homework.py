"""Homework-sized jobs as whole processes, compared with a plain Gymnasium script."""

import subprocess
import sys
import tempfile

from benchmarks.timing import measure_duration, print_header, print_row, run_command

ROUND_COUNT = 3
SCRIPT = """
import sys
import gymnasium, numpy as np
env, rng, Q = gymnasium.make("CliffWalking-v1"), np.random.default_rng(0), np.zeros((48, 4))
for episode in range(int(sys.argv[1])):
    state, terminated = env.reset()[0], False
    while not terminated:
        action = int(rng.integers(4)) if rng.random() < 0.1 else int(np.argmax(Q[state]))
        next_state, reward, terminated, _, _ = env.step(action)
        target = reward + np.max(Q[next_state]) * (not terminated)
        Q[state, action] += 0.5 * (target - Q[state, action])
        state = next_state
"""


def run_with_empty_cache(command_line):
    with tempfile.TemporaryDirectory() as directory:
        run_command(command_line, NUMBA_CACHE_DIR=directory)


def benchmark_episodes(episode_count):
    command_line = f"train cliff --algo q-learning --episodes {episode_count}"
    arguments = [sys.executable, "-c", SCRIPT, str(episode_count)]
    functions = (
        lambda: subprocess.run(arguments, check=True),
        lambda: run_with_empty_cache(command_line),
        lambda: run_command(command_line),
    )
    rounds = [list(map(measure_duration, functions)) for _ in range(ROUND_COUNT)]
    script, cold, warm = map(min, zip(*rounds, strict=True))
    print_row(f"{episode_count:,}", script, cold / script, warm / script)


def main():
    run_command("train cliff --algo q-learning --steps 100000000")  # fills the cache
    print_header("Episodes", "Script, s", "`train`, empty cache, ×", "`train`, warm cache, ×")
    for episode_count in (100, 500, 2000, 5000, 10_000, 30_000):
        benchmark_episodes(episode_count)
