"""Mutated files: each reader gives a result or a BadInput, and nothing else."""

import random
import re

import pytest

from tdtui import BadInput, Run, load_level, solve
from tdtui.engine.configuration import read_setting_files, resolve_settings
from tdtui.environments.levels import LEVEL_DIRECTORY
from tdtui.storage.run_format import RunMetadata, capture_run, load_run
from tdtui.storage.transition_file import read_transitions
from tdtui.study.challenge import read_challenge, start_challenge
from tdtui.study.checker import check_log
from tdtui.ui.preferences import Preferences, get_config_path
from tests.helpers import write_file

INVALID_TOKENS = [
    "", "nan", "-1", "0", "1e999", "9" * 30, "1.5", "true", '"x"', '""', "[]", "{}", "[[1]]",
    "\x00",
    "\x1b[2J", "é", "²", "\n", ",", '"', "=", "1979-05-27", "null", "S", "#", '["a", 1]', "{a = 1}",
]  # fmt: skip
LOG = """s,a,r,s2,done,truncated,a2,alpha,q_after
8,0,0,4,0,0,0,0.5,0
4,0,0,0,0,1,1,,0
2,1,1,3,1,0,,0.5,0.5
"""


def step_and_explain(run):
    run.advance_to(run.create_stop_condition(steps=5), may_compile=False)
    run.explain_step()


def read_level(path):
    step_and_explain(Run(level := load_level(path)))
    solve(level)


def read_log(path):
    for level in (None, load_level("first-steps")):
        log = read_transitions(path, level, is_log=True)
        check_log(log, resolve_settings(log.level, {}))
        step_and_explain(Run(log.level, read_transitions(path, level).transitions))


def read_policy(path):
    level = load_level("first-steps")
    step_and_explain(Run(level, **read_setting_files(level, {"behavior": str(path)})))


def read_initial_table(path):
    read_setting_files(load_level("first-steps"), {"initial_q": str(path)})


def evaluate_challenge(path):
    run, _ = start_challenge(path, {})
    read_challenge(path).describe_shortfall(run, 0)


def read_config(path):
    get_config_path().parent.mkdir(parents=True, exist_ok=True)
    get_config_path().write_bytes(path.read_bytes())
    Preferences.load().save_value("theme", "light")


READERS = {
    "grid.toml": (read_level, (LEVEL_DIRECTORY / "teleports.toml").read_text()),
    "wind.toml": (read_level, (LEVEL_DIRECTORY / "windy-king.toml").read_text()),
    "graph.toml": (read_level, (LEVEL_DIRECTORY / "random-walk.toml").read_text()),
    "log.csv": (read_log, LOG),
    "policy.txt": (read_policy, "> > > G\n^ # ^ ^\n^ > ^ H\n"),
    "q.csv": (
        read_initial_table,
        "state,left,down,right,up\n" + "".join(f"{state},1,2,3,4.5\n" for state in range(12)),
    ),
    "challenge.toml": (
        evaluate_challenge,
        (LEVEL_DIRECTORY / "campaign/02-alpha-gamma.toml").read_text(),
    ),
    "goal.toml": (evaluate_challenge, (LEVEL_DIRECTORY / "campaign/11-cliff.toml").read_text()),
    "run.json": (load_run, capture_run(Run(load_level("bandit")), RunMetadata()).to_json()[:99999]),
    "config.toml": (read_config, 'theme = "dark"\nmouse = true\n[keys]\nstep = "s"\n'),
}


@pytest.mark.parametrize("name", READERS)
def test_mutated_file_is_read_or_raises_bad_input(name):
    read, text = READERS[name]
    read(write_file(name, text))
    tokens = [t for t in re.split(r'("[^"\n]*"|[\w.-]+|.)', text) if t]
    indices = [i for i, token in enumerate(tokens[:700]) if token.strip()]
    rng, rejected_count = random.Random(name), 0
    for _ in range(100):
        mutated = list(tokens)
        for i in rng.sample(indices, rng.choice([1, 1, 2])):
            mutated[i] = rng.choice([*INVALID_TOKENS, rng.choice(tokens)])
        try:
            read(write_file(name, "".join(mutated)))
        except BadInput as error:
            assert str(error).isprintable()
            rejected_count += 1
    assert rejected_count > 50
