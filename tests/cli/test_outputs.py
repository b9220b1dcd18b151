"""Output files and streams: nothing is overwritten, dropped or left behind."""

import errno
import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tdtui import Run, load_level
from tdtui.environments.levels import LEVEL_DIRECTORY
from tdtui.storage.run_format import capture_run, load_run
from tdtui.storage.run_store import RunSlot, list_saved_paths, read_listing
from tests.driver import open_app, serialize_run
from tests.helpers import read_csv, write_file
from tests.terminal import TDTUI, Terminal

TRANSITIONS = "s,a,r,s2,done,q_after\n8,0,0,4,0,0\n"
POLICY = ">>>G\n^#^^\n^>^H\n"
CHALLENGE = """title = "c"\ntask = "t"\nhint = "h"\nlevel = "first-steps"
transitions = "moves.csv"\n[goal]\nstart_estimate = { at_least = 1 }\n"""


def run_command(line, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([*TDTUI, *line.split()], **options)


def list_files():
    return sorted(path.name for path in Path().iterdir() if path.name != "home")


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("fit moves.csv --trace", "moves.csv"),
        ("fit moves.csv --level first-steps --algo expected-sarsa --target p.txt --trace", "p.txt"),
        ("train first-steps --steps 1 --behavior p.txt --trace", "p.txt"),
        ("compare first-steps --seeds 1 --episodes 1 --behavior p.txt --csv", "p.txt"),
        ("compare first-steps --seeds 1 --episodes 1 --behavior p.svg --plot", "p.svg"),
        ("first-steps --behavior p.txt --trace", "p.txt"),
        ("first-steps --from moves.csv --trace", "moves.csv"),
        ("challenge.toml --trace", "moves.csv"),
    ],
)
def test_output_does_not_replace_an_input(tdtui, line, name, link):
    contents = {
        "moves.csv": TRANSITIONS,
        "p.txt": POLICY,
        "p.svg": POLICY,
        "challenge.toml": CHALLENGE,
    }
    for each in contents.items():
        write_file(*each)
    if link:
        link(name, f"link-{name}")
    result = tdtui(f"{line} link-{name}" if link else f"{line} {name}")
    assert (result.status, Path(name).read_text()) == (2, contents[name])
    assert "is also an input" in result.err


def test_output_does_not_replace_an_imported_environment(tdtui, monkeypatch):
    source = """import gymnasium
gymnasium.register("OutputLake-v0", "gymnasium.envs.toy_text:FrozenLakeEnv")"""
    monkeypatch.syspath_prepend(write_file("output_lake.py", source).resolve().parent)
    result = tdtui("train output_lake:OutputLake-v0 --steps 1 --trace output_lake.py")
    assert "is also an input" in result.err
    assert Path("output_lake.py").read_text() == source


def test_output_does_not_replace_an_unread_level_challenge_or_saved_run(tdtui):
    texts = [path.read_text() for path in LEVEL_DIRECTORY.rglob("*.toml")]
    for text in [*texts, serialize_run(Run(load_level("bandit")))]:
        result = tdtui(f"train first-steps --steps 1 --trace {write_file('work.csv', text)}")
        assert (result.status, Path("work.csv").read_text()) == (2, text)


@pytest.mark.parametrize("menu_index", [0, 3, 4])
async def test_export_does_not_replace_the_level(menu_index):
    text = (LEVEL_DIRECTORY / "first-steps.toml").read_text()
    write_file("a.toml", text)
    async with open_app("a.toml") as driver:
        await driver.press(
            f"space x down*{menu_index} enter ctrl+e ctrl+u 'a.toml enter down enter"
        )
        assert "would be overwritten" in await driver.read_text()
    assert Path("a.toml").read_text() == text


def test_trace_replaces_an_earlier_trace_through_a_symlink_and_keeps_its_mode(tdtui):
    write_file("t.csv", "earlier").chmod(0o640)
    Path("link.csv").symlink_to("t.csv")
    assert tdtui("train cliff --steps 3 --trace link.csv").status == 0
    assert (len(read_csv("t.csv")), Path("t.csv").stat().st_mode & 0o777) == (3, 0o640)
    assert (list_files(), Path("link.csv").is_symlink()) == (["link.csv", "t.csv"], True)


@pytest.mark.parametrize(("mode", "expected_prefix"), [("a", ["earlier"]), ("w", [])])
def test_redirected_stdout_is_written_in_place(mode, expected_prefix):
    with write_file("f", "earlier\n").open(mode) as file:
        run_command("train cliff --steps 2 --trace /dev/stdout --json", stdout=file)
    *prefix, header, first, second, result = Path("f").read_text().splitlines()
    assert (prefix, header[:5], first[:2], second[:2]) == (expected_prefix, "step,", "1,", "2,")
    assert json.loads(result)["steps"] == 2


def test_inherited_descriptor_is_written_in_place(tdtui):
    with write_file("f", "earlier\n").open("a") as file:
        tdtui(f"train cliff --steps 2 --trace /dev/fd/{file.fileno()}")
    assert Path("f").read_text().startswith("earlier\nstep,")


def test_killed_train_leaves_a_notice_a_backup_and_no_temporary_file(tdtui):
    write_file("t.csv", "earlier")
    line = "train cliff --steps 3000 --trace t.csv"
    code = (
        "import os, tdtui.storage.trace as trace; from tdtui.cli.main import main;"
        "trace._replay_log = lambda *_: os.kill(os.getpid(), 9);"
    )
    for setup in ("", "del os.O_TMPFILE;"):
        result = subprocess.run([sys.executable, "-c", f"{code}{setup}main()", *line.split()])
        assert result.returncode == -signal.SIGKILL
        assert len(list_files()) == 2 + bool(setup)
        assert "Incomplete trace" in tdtui("fit t.csv").err
        assert list_files() == ["t.csv", "t.old1.csv"]
        assert Path("t.old1.csv").read_text() == "earlier"


def test_interrupted_train_restores_the_previous_file(tdtui, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    write_file("t.csv", "earlier")
    monkeypatch.setattr("tdtui.storage.trace._replay_log", interrupt)
    assert tdtui("train cliff --steps 3 --trace t.csv").status == 130
    assert (list_files(), Path("t.csv").read_text()) == (["t.csv"], "earlier")


def test_train_without_updates_keeps_the_previous_file(tdtui):
    write_file("t.csv", "earlier")
    assert "not written" in tdtui("train cliff --algo monte-carlo --steps 3 --trace t.csv").err
    assert (list_files(), Path("t.csv").read_text()) == (["t.csv"], "earlier")


@pytest.mark.parametrize("algo", ["monte-carlo", "reinforce", "cem", "dyna-q"])
def test_algorithm_with_deferred_updates_replaces_the_previous_trace(tdtui, algo):
    write_file("t.csv", "earlier")
    tdtui(f"train max-bias --algo {algo} --steps 80 --trace t.csv")
    assert read_csv("t.csv")[0]["episode"].isdecimal()


def test_restart_keeps_the_updates_of_every_run():
    with Terminal(*TDTUI, "cliff", "--trace", "t.csv") as terminal:
        for keys, expected in [("", 0), (" " * 20, 20), ("r" + " " * 5, 5), ("r", 0)]:
            terminal.send(keys)
            terminal.expect(f"step {expected}")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
    assert (len(read_csv("t.run1.csv")), len(read_csv("t.csv"))) == (20, 5)
    assert b"earlier run is in t.run1.csv" in terminal.output
    assert list_files() == ["t.csv", "t.run1.csv"]


def test_planner_keeps_the_previous_trace_and_reports_it():
    write_file("t.csv", "earlier")
    with Terminal(*TDTUI, "corners", "--algo", "value-iteration", "--trace", "t.csv") as terminal:
        terminal.expect("step 0")
        terminal.send("   q")
        assert terminal.wait_for_exit() == 0
    assert (list_files(), Path("t.csv").read_text()) == (["t.csv"], "earlier")
    assert b"value-iteration are not traced" in terminal.output
    assert b"t.csv was not written" in terminal.output


def test_long_trace_is_finished_after_a_hang_up():
    run = Run(load_level("cliff"))
    run.train(steps=300_000)
    write_file("run.json", serialize_run(run))
    write_file("t.csv", "earlier")
    with Terminal(*TDTUI, "run.json", "--trace", "t.csv") as terminal:
        terminal.expect("300,000")
        terminal.hang_up()
        terminal.process.wait(20)
    assert Path("t.csv").read_text() != "earlier"
    wait_until(lambda: list_files() == ["run.json", "t.csv"])
    assert Path("t.csv").read_text().count("\n") == 300_001


async def test_run_resumes_in_the_same_file_without_flock(monkeypatch):
    def fail_flock(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", fail_flock)
    async with open_app("cliff") as driver:
        first_path = driver.save_run()
    async with open_app(str(first_path)) as resumed:
        concurrent_slot = RunSlot(first_path)
        await resumed.press("space")
    assert [(path, read_listing(path).steps) for path in list_saved_paths()] == [(first_path, 1)]
    concurrent_slot.save(capture_run(*load_run(first_path)))
    concurrent_slot.close()
    assert concurrent_slot.path != first_path


@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "--version",
        "levels",
        "runs --json",
        "solve cliff",
        "solve cliff --json",
        "train cliff --steps 1",
        "fit moves.csv --algo q-learning",
        "check moves.csv",
        "compare cliff --seeds 1 --episodes 2",
    ],
)
def test_stdout_that_cannot_be_written(tdtui, monkeypatch, line):
    write_file("moves.csv", TRANSITIONS)
    read_end, write_end = os.pipe()
    os.close(read_end)
    message = "tdtui: the output cannot be written: No space left on device\n"
    for descriptor, expected in [
        (os.open("/dev/full", os.O_WRONLY), (2, message)),
        (write_end, (141, "")),
    ]:
        with os.fdopen(descriptor, "w") as stream, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            result = tdtui(line)
        assert (result.status, result.err) == expected


def test_full_device_gives_one_line_from_a_real_process():
    with Path("/dev/full").open("w") as device:
        result = run_command("solve cliff", stdout=device)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    ("command", "row", "expected_status"),
    [
        ("check", "4,0,1,0,0,9", 1),
        ("check", "4,0,x,0,0,0", 2),
        ("fit", "4,0,x,0,0,0", 2),
        ("fit", "4,0,0,,0,0", 2),
    ],
)
def test_piped_rows_are_reported_by_line(tdtui, command, row, expected_status):
    read_end, write_end = os.pipe()
    os.write(write_end, f"title\n{TRANSITIONS}\n# comment\n{row}\n".encode())
    os.close(write_end)
    result = tdtui(f"{command} /dev/fd/{read_end} --algo q-learning")
    os.close(read_end)
    assert result.status == expected_status
    assert "line 6" in result.out + result.err


def test_fit_memory_for_one_row_with_a_large_state():
    write_file("t.csv", "s,a,r,s2,done\n2400000,3,1,0,1\n")
    # VmHWM, because ru_maxrss is inherited from the test process.
    code = (
        "import atexit; from tdtui.cli.main import main;"
        "atexit.register(lambda: print(open('/proc/self/status').read())); main()"
    )
    output = subprocess.check_output([sys.executable, "-c", code, "fit", "t.csv"], text=True)
    assert "2,400,001 rows" in output
    assert int(output.split("VmHWM:")[1].split()[0]) < 300_000  # kB
