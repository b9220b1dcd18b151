"""Compilation, memory, the timeline, long files and the solver."""

import csv
import random
import subprocess
from functools import partial
from pathlib import Path

import gymnasium
import psutil
lazy from bettermdptools.algorithms.planner import Planner

from benchmarks.timing import (
    measure_duration,
    measure_min_duration,
    print_header,
    print_row,
    run_command,
    write_large_level,
)
from tdtui import Run, load_level, solve
from tdtui.storage.run_format import RunMetadata, capture_run, load_run
from tdtui.storage.trace import write_trace, write_transitions
from tdtui.storage.transition_file import read_transitions
from tests.terminal import TDTUI


def benchmark_compilation():
    short_command, long_command = (f"train cliff --steps {n} --json" for n in (1, 10**6))
    baseline = measure_min_duration(lambda: run_command(short_command))
    cold_durations = sorted(
        measure_duration(lambda i=i: run_command(long_command, NUMBA_CACHE_DIR=f"cache-{i}"))
        - baseline
        for i in range(5)
    )
    cached_duration = measure_min_duration(
        lambda: run_command(long_command, NUMBA_CACHE_DIR="cache-0")
    )
    print_row(
        "First compile: fastest; slowest of five",
        f"{cold_durations[0]:.1f}; {cold_durations[-1]:.1f}",
        "s",
    )
    print_row("Load from the cache", cached_duration - baseline, "s")
    for label in ("first time", "afterward"):
        duration = measure_duration(lambda: run_command("compare cliff", NUMBA_CACHE_DIR="cache-c"))
        print_row(f"`compare cliff`, three algorithms, {label}", duration, "s")


def measure_peak_memory(command_line):
    process, peak = psutil.Popen([*TDTUI, *command_line.split()], stdout=subprocess.DEVNULL), 0
    while True:
        peak = max(peak, process.memory_info().rss)
        try:
            process.wait(0.005)
            return peak
        except psutil.TimeoutExpired:
            pass


def benchmark_memory():
    run_command("train cliff --steps 1000000")
    small, large = (measure_peak_memory(f"train cliff --steps {10**n}") for n in (7, 9))
    print_row(
        "Memory of `train`, 1,000 M steps over 10 M", large / small, f"× ({large / 1e6:.0f} MB)"
    )


def benchmark_timeline(level):
    run, rng, name = Run(load_level(level)), random.Random(0), Path(level).stem
    run.train(steps=10**8)
    run.timeline.ensure_recent_checkpoint()  # as the screen does after a fast-forward
    Path("run.json").write_text(capture_run(run, RunMetadata()).to_json())
    for label, timed_run in (("", run), (", reopened", load_run(Path("run.json"))[0])):
        undo_duration = max(measure_duration(timed_run.undo) for _ in range(20))
        seek_duration = max(
            measure_duration(lambda run=timed_run: run.seek(rng.randrange(10**8)))
            for _ in range(10)
        )
        print_row(
            f"Slowest undo; jump in 100 M steps of {name}{label}",
            f"{1e3 * undo_duration:.0f}; {1e3 * seek_duration:.0f}",
            "ms",
        )
    print_row("Its saved file", Path("run.json").stat().st_size / 1e6, "MB")


def benchmark_fit():
    run = Run(load_level("lake"))
    run.train(steps=10**6)

    def parse_csv(path):
        with path.open() as file:
            for _ in csv.reader(file):
                pass

    def fit_transitions(path):
        transition_file = read_transitions(path)
        Run(transition_file.level, transition_file.transitions, undoable=False).train()

    for label, write_file in (("a trace", write_trace), ("moves alone", write_transitions)):
        write_file(run, path := Path(f"{write_file.__name__}.csv"))
        fit_duration = measure_min_duration(partial(fit_transitions, path))
        print_row(
            f"`fit` over `csv.reader`, 1 M rows of {label}",
            fit_duration / measure_min_duration(partial(parse_csv, path)),
            "×",
        )


def benchmark_solver():
    taxi, planner = load_level("Taxi-v4"), Planner(gymnasium.make("Taxi-v4").unwrapped.P)
    baseline = measure_min_duration(lambda: planner.value_iteration_vectorized(gamma=0.99), 9)
    print_row(
        "`solve` on Taxi over bettermdptools",
        measure_min_duration(lambda: solve(taxi), 9) / baseline,
        "×",
    )
    large_level = load_level(write_large_level(200))
    for gamma in (0.99, 1):
        print_row(
            f"`solve` on a slippery 200×200 map, γ = {gamma}",
            measure_min_duration(lambda gamma=gamma: solve(large_level, gamma=gamma), 1),
            "s",
        )


def main():
    print_header("At scale", "", "")
    benchmark_compilation()
    benchmark_memory()
    benchmark_timeline("cliff")
    benchmark_timeline(write_large_level(200))
    benchmark_fit()
    benchmark_solver()
