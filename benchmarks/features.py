"""Every feature once, by key and by command, on the smallest level and on the largest."""

import statistics

from benchmarks.screen import BASELINE_COMMAND, drain_output, measure_keypress, wait_for_output
from benchmarks.timing import (
    measure_min_duration,
    print_header,
    print_row,
    run_command,
    write_large_level,
)
from tests.terminal import TDTUI, Terminal

ESC = "\x1b"
# The keys that are timed, and the keys that return to the play screen.
KEYS = {
    "step": (" ", ""), "drive": ("1", ""), "undo": ("u", ""), "finish the episode": ("e", ""),
    "100 episodes": ("f", ""), "view": ("v", ""), "true values": ("vv", "vv"),
    "cursor": ("l", ESC), "next algorithm": ("a", "["), "help": ("?", ESC), "levels": ("o", ESC),
    "campaign": ("m", ESC), "timeline": ("t", ESC), "why": ("w", ESC), "editor": ("d", ""),
    "paint, to the new policy": ("9", "u" + ESC), "reset": ("r", ""), "saved runs": ("O", ESC),
}  # fmt: skip
DIALOG_KEYS = {
    "help": "?", "levels": "o", "campaign": "m", "timeline": "t", "why": "w", "editor": "d",
    "course menu": "C",
}  # fmt: skip
COMMANDS = (
    "solve {}",
    "train {} --steps 1000000",
    "train {} --steps 100000 --trace t.csv",
    "fit t.csv --level {}",
    "check t.csv --level {}",
    "compare {} --seeds 10 --episodes 100",
)


def iter_key_delays(level):
    with Terminal(*TDTUI, level) as terminal:
        wait_for_output(terminal, "step 0")
        terminal.send("+" * 9 + "p")  # so that it is compiled
        terminal.expect("compiling")
        while "compiling" in terminal.get_text():
            terminal.read(1)
        terminal.send("p")
        drain_output(terminal, 3)
        for keys, return_keys in KEYS.values():
            repaint = measure_keypress(terminal, keys, 3 if "big" in level else 0.4)
            yield f"{1000 * repaint.first_byte_delay:,.0f}; {1000 * repaint.last_byte_delay:,.0f}"
            terminal.send(return_keys)
            drain_output(terminal, 0.5)


def measure_baseline_key():
    with Terminal(*BASELINE_COMMAND) as terminal:
        wait_for_output(terminal, "step 0")
        drain_output(terminal, 0.5)
        return statistics.median(measure_keypress(terminal, " ").last_byte_delay for _ in range(21))


def benchmark_dialogs():
    """Print each dialog's time to finished paint, as a multiple of the bare app's key time."""
    baseline = measure_baseline_key()
    print_header("Key to finished dialog", "first time ×", "median of 5 ×", "median, ms", "bytes")
    with Terminal(*TDTUI, "first-steps") as terminal:
        wait_for_output(terminal, "step 0")
        drain_output(terminal, 2.5)
        for name, key in DIALOG_KEYS.items():
            repaints = []
            for _ in range(5):
                repaints.append(measure_keypress(terminal, key, 0.2))
                measure_keypress(terminal, ESC, 0.2)
            _, delays, sizes = zip(*repaints, strict=True)
            median = statistics.median(delays)
            print_row(name, delays[0] / baseline, median / baseline, 1000 * median, max(sizes))
    print_row("a key of the bare app", 1, 1, 1000 * baseline, "")


def main():
    benchmark_dialogs()
    levels = ("first-steps", write_large_level(200))
    print_header("Key to first; last paint, ms", "3×4", "200×200")
    for name, *durations in zip(
        KEYS, *(list(iter_key_delays(level)) for level in levels), strict=True
    ):
        print_row(name, *durations)
    print_header("Command, s", "3×4", "200×200")
    durations = [
        [
            measure_min_duration(
                lambda template=template, level=level: run_command(template.format(level)), 2
            )
            for template in COMMANDS
        ]
        for level in levels
    ]
    for command_line, *cells in zip(COMMANDS, *durations, strict=True):
        print_row(f"`{command_line.format('L')}`", *cells)
