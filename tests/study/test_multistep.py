"""`check` on independent Monte Carlo, Double Q-learning, n-step SARSA and SARSA(λ) agents."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from tdtui.algorithms.recorded_updates import Operands
from tdtui.algorithms.text.recorded_updates import create_operand_lines
from tdtui.core.settings import Settings
from tdtui.engine.configuration import read_setting_files
from tdtui.storage.transition_file import read_transitions
from tdtui.study.multistep.checker import MISTAKES, check_multistep_log
from tests.generated_agents import step_grid, write_rows

COLUMNS = ("state", "action", "reward", "next_state", "terminated", "q_after")
VARIANTS = {
    "monte-carlo": ("first-visit", "every-visit", "sample average"),
    "double-q": ("two tables",),
    "n-step-sarsa": ("one row for each updated time step",),
    "sarsa-lambda": ("replacing traces", "accumulating traces"),
}


def generate_rows(algo, option, initial_q=0.0):
    generator, tables = random.Random(1), np.zeros((2, 9, 4)) + initial_q
    Q, traces, counts = tables[0], np.zeros((9, 4)), np.zeros((9, 4))
    gamma = 1 if option == "missing-gamma" else 0.9
    for _ in range(15):
        steps, state, terminated = [], 0, False
        while not terminated:
            action = generator.randrange(4)
            reward, next_state, terminated = step_grid(state, action)
            steps.append((state, action, reward, next_state, terminated))
            state = next_state
        traces *= option == "traces-not-reset"
        for t, (s, a, r, next_state, terminated) in enumerate(steps):
            if algo == "monte-carlo":
                summed = {"reversed-return": steps[t::-1], "reward-as-return": [steps[t]]}
                G = sum(gamma**k * step[2] for k, step in enumerate(summed.get(option, steps[t:])))
                others = steps[t + 1 :] if option == "last-visit" else steps[:t]
                if option == "every-visit" or all(step[:2] != (s, a) for step in others):
                    counts[s, a] += 1
                    Q[s, a] += (G - Q[s, a]) / (counts[s, a] if option == "sample average" else 2)
            elif algo == "n-step-sarsa":
                G = sum(gamma**k * step[2] for k, step in enumerate(steps[t : t + 3]))
                if t + 3 < len(steps):
                    exponent = 1 if option == "bootstrap-discounted-once" else 3
                    next_q = Q[steps[t + 3][0]]
                    value = next_q.max() if option == "used-max" else next_q[steps[t + 3][1]]
                    G += gamma**exponent * value
                if t + 3 <= len(steps) or option != "skipped-last-updates":
                    Q[s, a] += 0.5 * (G - Q[s, a])
            elif algo == "double-q":
                Q, other = generator.sample(list(tables), 2)
                best = (other if option == "other-table-max" else Q)[next_state].argmax()
                bootstrap = (Q if option == "same-table" else other)[next_state, best]
                Q[s, a] += 0.5 * (r + gamma * bootstrap * (not terminated) - Q[s, a])
            else:
                traces[s, a] = 1 + traces[s, a] * (option == "accumulating traces")
                bootstrap = 0 if terminated else Q[steps[t + 1][:2]]
                Q += 0.5 * (r + gamma * bootstrap - Q[s, a]) * traces
                traces *= {"traces-not-decayed": 1, "trace-missing-gamma": 0.8}.get(option, 0.72)
            yield dict(zip(COLUMNS, (*steps[t], float(Q[s, a])), strict=True))


def read_agent_log(algo, option, directory, initial_q=0.0):
    path = write_rows(directory / "log.csv", list(generate_rows(algo, option, initial_q)))
    return read_transitions(path, None, is_log=True)


def check_agent(algo, option, directory, given=frozenset({"gamma"})):
    settings = Settings(algo=algo, alpha=0.5, gamma=0.9, lambda_=0.8, n_steps=3)
    return check_multistep_log(read_agent_log(algo, option, directory), settings, given)


@pytest.mark.parametrize("algo", ["monte-carlo", "double-q"])
def test_undiscounted_agent_is_correct_unless_gamma_is_given(algo, tmp_path):
    result = check_agent(algo, "missing-gamma", tmp_path, given=frozenset())
    assert (result.verdict, result.settings.gamma) == ("correct", 1)


@pytest.mark.parametrize("algo", VARIANTS)
def test_initial_table_is_read_from_the_recording_or_the_settings(algo, tmp_path):
    table = np.random.default_rng(0).uniform(-1, 1, (9, 4))
    file = read_agent_log(algo, VARIANTS[algo][0], tmp_path, table)
    settings = Settings(algo=algo, alpha=0.5, gamma=0.9, lambda_=0.8, n_steps=3)
    assert check_multistep_log(file, settings).verdict == "undecided"
    recorded = replace(file, log_columns=replace(file.log_columns, initial_q=table))
    assert check_multistep_log(recorded, settings).verdict == "correct"
    np.save(tmp_path / "q.npy", table)
    overrides = read_setting_files(file.level, {"initial_q": str(tmp_path / "q.npy")})
    assert check_multistep_log(file, settings.replace_values(overrides)).verdict == "correct"


@pytest.mark.parametrize(("algo", "variant"), [(a, v) for a in VARIANTS for v in VARIANTS[a]])
def test_correct_variant_is_identified(algo, variant, tmp_path):
    result = check_agent(algo, variant, tmp_path)
    assert result.verdict == "correct"
    assert variant in result.inferred[0]
    for row in result.operands[-20:].tolist():
        operands = Operands(*row)
        _, target_line, *_ = create_operand_lines(algo, operands, operands.found)
        reward_sum, *factors = (part.value for part in target_line.expression[::2])
        target = reward_sum + (math.prod(factors) if factors else 0)
        new_value = operands.estimate + operands.alpha * (target - operands.estimate)
        assert new_value == pytest.approx(operands.found)


@pytest.mark.parametrize(("algo", "mistake"), [(a, m) for a in MISTAKES for m in MISTAKES[a]])
def test_planted_mistake_is_named(algo, mistake, tmp_path):
    result = check_agent(algo, mistake, tmp_path)
    assert (result.verdict, result.mistake) == (
        "wrong",
        mistake.replace("other-table-max", "same-table"),
    )
    assert result.expected_values[result.row - 1] == result.expected != result.found
