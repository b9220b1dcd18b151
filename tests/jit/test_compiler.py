"""The compiler's disk cache, and its fallback to the interpreter."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from tdtui import Run, load_level
from tdtui.algorithms.registry import ALGORITHMS
from tdtui.engine import compilation
from tdtui.jit import cache
from tdtui.jit.fingerprint import compute_fingerprint
from tdtui.jit.markers import kernel
from tests.helpers import get_run_state

# A replacement for Q-learning's step that compiles quickly. It sets Q[0, 0] to a constant.
PROBE_MODULE = """
from tdtui.jit.markers import kernel
from tdtui.probe_constants import VALUE

@kernel
def get_value():
    return VALUE

@kernel
def run_step(environment, agent, algorithm_state):
    agent.Q[0, 0] = get_value()
"""
PROBE_SCRIPT = """
import json, pathlib, sys
from tdtui import Run, load_level, probe
from tdtui.algorithms.registry import ALGORITHMS
from tdtui.engine.compilation import compile_loop
object.__setattr__(ALGORITHMS["q-learning"].rule, "run_step", probe.run_step)
run = Run(load_level("cliff"), algo="q-learning")
for value in sys.argv[1:]:
    pathlib.Path("tdtui/probe_constants.py").write_text(f"VALUE = {value}")
loop = compile_loop(run.learner.loop_variant)
run.train(steps=100)
print(json.dumps([run.q[0, 0], len(loop.dispatcher.stats.cache_hits)]))
"""


@pytest.fixture
def run_probe(tmp_path):
    """Copy the package. Return a function that gives Q[0, 0] and a new process's cache hits."""
    package_directory = Path(compilation.__file__).parents[1]
    shutil.copytree(package_directory, "tdtui")
    shutil.copytree(package_directory.parent / "levels", "levels")
    Path("tdtui/probe.py").write_text(PROBE_MODULE)
    Path("tdtui/probe_constants.py").write_text("VALUE = -13.0")

    def run(*arguments):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": "."}
        command = [sys.executable, "-c", PROBE_SCRIPT, *arguments]
        result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert result.stderr == ""
        return tuple(json.loads(result.stdout))

    return run


def test_source_edited_after_import_does_not_corrupt_cache(run_probe):
    assert run_probe("-26.25") == (-13, 0)
    assert run_probe() == (-26.25, 0)
    assert run_probe() == (-26.25, 1)


@pytest.fixture
def count_cache_hits(monkeypatch, tmp_path):
    """Return a function that compiles an empty loop as a new process would, with a user's cache."""

    def run_empty_loop(arguments):
        pass

    def compile_and_count(level="cliff"):
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setattr(compilation, "_loops", {})
        variant = Run(load_level(level), algo="q-learning").learner.loop_variant
        return len(compilation.compile_loop(variant).dispatcher.stats.cache_hits)

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "INSTALL_CACHE_DIRECTORY", tmp_path / "install")
    monkeypatch.setattr(compilation, "_loops", {})
    monkeypatch.setattr(compilation, "create_loop", lambda *_: kernel(run_empty_loop))
    return compile_and_count


def test_new_user_loads_precompiled_code(count_cache_hits, tdtui):
    cold_seconds = compilation.estimate_compile_seconds(["q-learning"])
    assert tdtui("precompile --algo q-learning").out == "Compiled 2 loops.\n"
    assert [count_cache_hits(level) for level in ("cliff", "Taxi-v4")] == [1, 1]
    assert compilation.estimate_compile_seconds(["q-learning"]) < cold_seconds


@pytest.mark.parametrize(("suffix", "size"), [("nbi", 0), ("nbc", 1000)])
def test_truncated_cache_file_is_recompiled(suffix, size, count_cache_hits, tmp_path):
    assert count_cache_hits() == 0
    (path,) = (tmp_path / "cache").rglob(f"*.{suffix}")
    os.truncate(path, size)
    assert [count_cache_hits(), count_cache_hits()] == [0, 1]


@pytest.mark.parametrize(
    ("old", "new"),
    [("x + 1", "x - 1"), ("x + 1", "x + 2"), ("= 0.5", "= 0.25"), ("y=3", "y=4"), ("a b", "b a")],
)
def test_fingerprint_covers_kernel_references(old, new):
    source = (
        "from collections import namedtuple\n"
        "SCALE = 0.5\n"
        "Pair = namedtuple('Pair', 'a b')\n"
        "def callee(x, y=3): return Pair(x + 1, y * SCALE)\n"
        "def caller(x): return callee(x)\n"
    )

    def hash_source(text):
        exec(text, namespace := {"__name__": "tdtui.example"})
        return compute_fingerprint(namespace["caller"])

    assert hash_source(source) == hash_source("# a comment\n" + source)
    assert hash_source(source) != hash_source(source.replace(old, new))


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_every_algorithm_compiles(algo):
    """Otherwise the fallback would hide a kernel that Numba rejects."""
    learner = Run(load_level("cliff"), algo=algo).learner
    learner.compile_loop()
    assert compilation.get_failure(learner.loop_variant) == ""


@pytest.mark.parametrize("algo", ["sarsa", "dqn"])
def test_compile_error_is_logged_and_run_continues(algo, monkeypatch, caplog):
    def raise_error(*_, **__):
        raise numba.TypingError("first line\n\x1b[1msecond line")

    monkeypatch.setattr(compilation, "_loops", {})
    monkeypatch.setattr(compilation, "_failures", {})
    monkeypatch.setattr(numba, "njit", raise_error)
    expected, actual = (Run(load_level("cliff"), algo=algo) for _ in range(2))
    for _ in range(60):
        expected.step()
    actual.group.compile_loops()
    actual.train(steps=60)
    assert get_run_state(actual) == get_run_state(expected)
    (message,) = caplog.messages
    assert "TypingError: first line" in message
    assert message.isprintable()


@pytest.mark.parametrize(
    "arguments",
    ["train cliff --steps 4000", "compare cliff --algo sarsa --seeds 2 --episodes 20"],
)
def test_commands_match_with_jit_disabled(arguments, tdtui):
    script = (  # compile as soon as the first forecast is made
        "from tdtui.cli.main import main; from tdtui.engine import compilation, forecast;"
        "forecast.FIRST_FORECAST_SECONDS = 1e-4;"
        "compilation.estimate_compile_seconds = lambda _: 0; main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments.split(), "--json"],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stderr.count("\n") == 1
    assert "NUMBA_DISABLE_JIT" in result.stderr
    assert json.loads(result.stdout) == tdtui(f"{arguments} --json").json
