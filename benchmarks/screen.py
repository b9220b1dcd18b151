"""What the screen costs on an 80×24 terminal, beside a bare Textual app."""

import statistics
import sys
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import psutil

from benchmarks.timing import print_header, print_row, write_large_level
from tdtui.algorithms.registry import ALGORITHMS
from tdtui.environments.levels import list_builtin_levels
from tests.terminal import TDTUI, Terminal

BASELINE_COMMAND = (sys.executable, str(Path(__file__).with_name("bare_app.py")))


def drain_output(terminal, idle_timeout):
    """Read until the output pauses, and return when its last byte came."""
    last_byte_time = perf_counter()
    while terminal.read(idle_timeout):
        last_byte_time = perf_counter()
    return last_byte_time


def wait_for_output(terminal, marker):
    """Return the seconds until `marker` is output. The emulator is too slow to be timed."""
    start_time, offset = perf_counter(), len(terminal.output)
    while marker.encode() not in terminal.output[offset:]:
        assert terminal.read(60), f"no {marker!r} in\n{terminal.get_text()}"
    return perf_counter() - start_time


class Repaint(NamedTuple):
    first_byte_delay: float  # seconds from the key to the first byte
    last_byte_delay: float
    byte_count: int


def measure_keypress(terminal, keys, idle_timeout=0.1):
    start_time, initial_size = perf_counter(), len(terminal.output)
    terminal.send(keys)
    terminal.read(10)
    first_byte_delay = perf_counter() - start_time
    return Repaint(
        first_byte_delay,
        drain_output(terminal, idle_timeout) - start_time,
        len(terminal.output) - initial_size,
    )


def measure_activity(terminal, duration):
    """Return the output in bytes per second, and the CPU usage in percent."""
    process, initial_size = psutil.Process(terminal.process.pid), len(terminal.output)
    process.cpu_percent()
    deadline = perf_counter() + duration
    while (remaining := deadline - perf_counter()) > 0:
        terminal.read(remaining)
    return (len(terminal.output) - initial_size) / duration, process.cpu_percent()


def measure_startup(*command):
    with Terminal(*command) as terminal:
        return wait_for_output(terminal, "step 0")


def measure_app(*command):
    # Interleaved, because the machine's speed drifts.
    durations, baseline = zip(
        *((measure_startup(*command), measure_startup(*BASELINE_COMMAND)) for _ in range(5)),
        strict=True,
    )
    metrics = {"start": min(durations) / min(baseline)}
    with Terminal(*command) as terminal:
        wait_for_output(terminal, "step 0")
        drain_output(terminal, 4 if "big" in command[-1] else 1)
        _, delays, sizes = zip(*(measure_keypress(terminal, " ") for _ in range(21)), strict=True)
        metrics["key"], metrics["bytes"] = statistics.median(delays), statistics.median(sizes)
        metrics["burst"] = measure_keypress(terminal, " " * 200, 0.5).last_byte_delay
        metrics["memory"] = psutil.Process(terminal.process.pid).memory_info().rss
        drain_output(terminal, 2.1)  # the save that follows
        metrics["idle"], metrics["idle cpu"] = measure_activity(terminal, 2)
        terminal.send("p")
        metrics["autoplay"] = measure_activity(terminal, 2)[0]
        terminal.send("+" * 9)
        metrics["top speed"] = measure_activity(terminal, 4)[0]
    return metrics


def iter_key_latencies(terminal, repeat_count):
    """Yield the latency of the view key while other repaints are in progress."""
    for _ in range(repeat_count):
        terminal.send("v")
        yield wait_for_output(terminal, "policy")
        measure_activity(terminal, 0.05)
        terminal.send("V")
        measure_activity(terminal, 0.11)


def benchmark_under_load():
    print_header("Under load", "median, ms", "slowest, ms")
    with Terminal(*TDTUI, "cliff", NUMBA_CACHE_DIR="empty-cache") as terminal:
        wait_for_output(terminal, "step 0")
        terminal.send("+" * 9 + "p")
        terminal.expect("compiling")
        for label in ("A key while compiling", "A key at top speed"):
            delays = [1000 * delay for delay in iter_key_latencies(terminal, 20)]
            print_row(label, statistics.median(delays), max(delays))
            while "compiling" in terminal.get_text():
                terminal.read(1)
        terminal.send("pc")
        terminal.expect("100 of 100 seeds")
        drain_output(terminal, 1)
        delays = [1000 * measure_keypress(terminal, key, 0.5).last_byte_delay for key in "]][[[[]]"]
        print_row("Compare screen, key to all seeds drawn", statistics.median(delays), max(delays))


def main():
    relative_names, absolute_names = (
        ("key", "burst", "memory"),
        ("bytes", "autoplay", "top speed", "idle"),
    )
    print_header(
        "", "start ×", *(f"{name} ×" for name in relative_names), *absolute_names, "idle cpu %"
    )
    cases = [*list_builtin_levels(), "Taxi-v4", write_large_level(200)]
    cases += [f"maze --algo {algo}" for algo in list(ALGORITHMS)[3:]]
    for i, case in enumerate(cases):
        if i % 7 == 0:  # the machine's speed drifts
            baseline = measure_app(*BASELINE_COMMAND)
        metrics = measure_app(*TDTUI, *case.split())
        relative_metrics = (metrics[name] / baseline[name] for name in relative_names)
        print_row(
            case,
            metrics["start"],
            *relative_metrics,
            *(metrics[name] for name in absolute_names),
            metrics["idle cpu"],
        )
    benchmark_under_load()
