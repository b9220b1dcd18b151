"""Q-tables as inputs and outputs."""

import json
import shlex

import numpy as np
import pytest

from tdtui import Run, load_level, solve
from tdtui.algorithms.registry import ALGORITHMS
from tdtui.storage.reproduction import build_command_line
from tdtui.storage.run_format import load_run
from tdtui.storage.table_file import write_table
from tests.driver import open_app, serialize_run
from tests.helpers import get_run_state, write_file

TERMINAL_STATES = [5, 7, 11, 12, 15]
TABLE = np.random.default_rng(0).normal(size=(16, 4))
EXPECTED = np.where(np.isin(np.arange(16), TERMINAL_STATES)[:, None], 0, TABLE)
ROWS = [[repr(value) for value in row] for row in TABLE.tolist()]


def join_rows(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


TEXTS = {
    "bare": join_rows(ROWS),
    "spaces": "# saved by savetxt\n" + join_rows(ROWS, " "),
    "decimal-commas": join_rows(ROWS, ";").replace(".", ",").replace("\n", "\r\n"),
    "pandas": ",0,1,2,3\n" + join_rows([str(i), *row] for i, row in enumerate(ROWS)),
    "labeled": "My table\n\nstate,a0,a1,a2,a3\n"
    + join_rows([f"s{i}", *r] for i, r in enumerate(ROWS)),
    "actions-in-another-order": "s,L,D,R,U,note\n"
    + join_rows([f"s{i}", *row[::-1], "ok"] for i, row in enumerate(ROWS)),
    "state-column-last": "Left,Down,Right,Up,State\n"
    + join_rows([*ROWS[i][::-1], f"{i}.0"] for i in reversed(range(16))),
    "cells-in-another-order": join_rows(
        [f'"({i // 4}, {i % 4})"', *ROWS[i]] for i in reversed(range(16))
    ),
    "no-terminal-rows": join_rows(
        [str(i), *ROWS[i]] for i in range(16) if i not in TERMINAL_STATES
    ),
    "named-pairs": "Q;Action;State\n"
    + "".join(
        f"{value};{name};({i // 4},{i % 4})\n"
        for i, row in enumerate(ROWS)
        for name, value in zip(("up", "right", "down", "left"), row, strict=True)
    ),
    "no-corner-cell": "up right down left\n"
    + join_rows([[str(i), *row] for i, row in enumerate(ROWS)], " "),
    "code-fence": f"```\n{join_rows(ROWS)}```\n".replace("-", "−"),
    "utf-16": join_rows(ROWS, "\t").encode("utf-16"),
    "printed": str(TABLE.tolist()).replace("], ", "],\n"),
    "json": json.dumps({"q": TABLE.tolist()}),
}


def read_initial_q(tdtui, path):
    result = tdtui(f"train lake --steps 0 --initial-q {path} --json")
    assert result.err == ""
    return result.json["q"]


@pytest.mark.parametrize("style", TEXTS)
def test_every_text_style_gives_the_same_table(tdtui, style):
    assert read_initial_q(tdtui, write_file("q.csv", TEXTS[style])) == EXPECTED.tolist()


def test_array_with_an_axis_for_each_coordinate_and_exported_csv(tdtui, tmp_path):
    np.save("q.npy", TABLE.reshape(4, 4, 4))
    write_table(Run(load_level("lake"), initial_q=TABLE), tmp_path / "exported.csv")
    for path in ("q.npy", "exported.csv"):
        assert read_initial_q(tdtui, path) == EXPECTED.tolist()


@pytest.mark.parametrize("path", ["q.csv", "q.npy"])
def test_saved_table_round_trips_and_is_not_overwritten_as_an_input(tdtui, path):
    learned = tdtui(f"train lake --steps 50 --initial-q random --save-q {path} --json").json["q"]
    assert read_initial_q(tdtui, path) == learned
    result = tdtui(f"train lake --steps 5 --initial-q {path} --save-q {path}")
    assert (result.status, "also an input" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (join_rows(ROWS[:9]), "9×4, but this level has 16 states"),
        (join_rows(ROWS).replace(ROWS[2][1], "x"), "row 3"),
        (join_rows(ROWS).replace(ROWS[2][1], "nan"), "state 2, action 1"),
        (join_rows(ROWS).replace(ROWS[2][1], '"1,500"'), "may be 1500 or 1.500"),
        ("state,action,q\n0,0,1\n0,up,2\n", "row 2: an earlier row gives 1"),
        ("state,action,q\n0,upp,1\n", "Did you mean up"),
        ('{"q": [[' + "9" * 5000 + "]]}", "must be JSON"),
        ('"(0,0)",1,2,3,4\n"(0,9)",1,2,3,4\n', "row 2: unknown state '(0,9)'"),
        ("s,u,r,d,l\n1,1,2,3,4\n1,1,2,3,4\n", "row 2: state '1' has a row already"),
        ("", "no row of numbers"),
        ('{"steps": []}', '"q"'),
    ],
    ids=lambda text: text[:24],
)
def test_bad_table_gets_a_message(tdtui, content, message):
    result = tdtui(f"train lake --steps 1 --initial-q {write_file('q.csv', content)}")
    assert (result.status, message in result.err) == (2, True), result.err


def test_pickled_array_is_refused(tdtui):
    np.save("q.npy", np.array({"q": 1}))
    assert "pickles are not read" in tdtui("train lake --steps 1 --initial-q q.npy").err


@pytest.mark.parametrize("content", [b"PK\3\4", b"\x93NUMPY\1\0\x09\0{'a':((( \n"])
def test_damaged_array_is_refused(tdtui, content):
    assert (
        "np.save" in tdtui(f"train lake --steps 1 --initial-q {write_file('q.npy', content)}").err
    )


def test_random_table_follows_the_seed_and_leaves_the_moves_alone():
    level = load_level("lake")
    runs = [Run(level, behavior="random", initial_q="random", seed=seed) for seed in (1, 1, 2)]
    assert np.array_equal(runs[0].q, runs[1].q)
    assert not np.array_equal(runs[0].q, runs[2].q)
    assert np.array_equal(runs[0].q > 0, EXPECTED != 0)
    plain = Run(level, behavior="random", seed=1)
    for run in (runs[0], plain):
        run.train(steps=40)
    assert np.array_equal(runs[0].learner.agent.action_counts, plain.learner.agent.action_counts)


@pytest.mark.parametrize(
    "algo", [n for n, each in ALGORITHMS.items() if each.rule.learns == "q-table"]
)
def test_table_survives_undo_and_saving(algo):
    run = Run(load_level("lake"), algo=algo, initial_q=TABLE)
    run.train(steps=20)
    loaded, _ = load_run(write_file("run.json", serialize_run(run)))
    assert get_run_state(loaded) == get_run_state(run)
    loaded.seek(0)
    assert np.array_equal(loaded.q, EXPECTED)


def test_exported_command_line_holds_the_table(capsys):
    from tdtui.cli.main import tdtui

    run = Run(load_level("lake"), initial_q=TABLE)
    run.train(steps=30)
    tdtui.main([*shlex.split(build_command_line(run))[1:], "--json"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["q"] == run.q.tolist()


@pytest.mark.parametrize("path", ["q.csv", "quoted.csv", "q.npy"])
def test_table_as_a_policy_is_its_greedy_policy(tdtui, path):
    Q = solve(load_level("FrozenLake-v1", is_slippery=False), gamma=0.9).q
    np.save("q.npy", Q)
    np.savetxt("q.csv", Q, "%.5f", ",")
    np.savetxt("quoted.csv", Q, '"%.5f"', ",")
    line = f"solve FrozenLake-v1 --env-arg is_slippery=false --gamma 0.9 --policy {path} --json"
    assert tdtui(line).json["start_value"] == pytest.approx(0.9**5)


async def test_level_holds_a_table_that_reset_keeps():
    settings = "[settings]\ngamma = 0.5\ninitial_q = [[0.5, 1.25, 0.5, 0.5], [9, 9, 9, 9]]\n"
    async with open_app(
        f"{write_file('level.toml', f'title = "T"\nmap = "SG"\n{settings}')} --algo q-learning"
    ) as app:
        await app.press("right r escape")
        assert "1.25" in (await app.read_heatmap()).text
        assert "off by up to 0.25" in await app.read_text()


def test_exported_command_line_holds_the_overrides():
    assert "--env-arg slip=0.5" in build_command_line(Run(load_level("lake", slip=0.5)))


def test_policy_map_takes_any_symbol_on_an_exit(tdtui):
    tiles = '[tiles.G]\nreward = 1\nends = true\nwhen = "leaving"\n'
    write_file("exit.toml", f'title = "Exit"\nmap = "SG"\n{tiles}')
    write_file("policy.txt", ">>\n")
    assert tdtui("solve exit.toml --gamma 0.5 --policy policy.txt --json").json["v"] == [0.5, 1]
