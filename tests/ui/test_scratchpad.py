import re

import pytest

from tdtui.errors import BadInput
from tdtui.storage.run_format import RunMetadata
from tdtui.study.scratchpad.builder import EXAMPLE, create_scratchpad_run
from tdtui.ui.session import Session
from tests.driver import open_app
from tests.terminal import TDTUI, Terminal

SETTINGS = "sarsa alpha 0.5 gamma 0.9\n"
TABLE = "A: left 0, right 2\nB: left 1, right 4\n"


def convert_to_keys(text):
    lines = (" space ".join(f"'{word}" for word in line.split()) for line in text.splitlines())
    return " enter ".join(lines)


async def read_new_value(app):
    return float(re.search(r"new [QV] .*= +(-?[\d.]+)", await app.read_text())[1])


async def test_example_is_redone_under_each_algorithm_and_reopens():
    async with open_app("cliff") as app:
        await app.press("S ctrl+r space")
        assert await read_new_value(app) == 0.95
        assert "A right → B, a' left" in await app.read_text()
        assert "►up" in await app.read_text()
        await app.press("a space")
        assert await read_new_value(app) == 2.3
        await app.press("a .")
        while app.session.lines.partial_step:
            await app.press(".")
        assert await read_new_value(app) == 2.165
        path = app.save_run()
    async with open_app(str(path)) as app:
        assert await read_new_value(app) == 2.165
        await app.press("S")
        assert "B: up 4, left 1, right 0, down -1" in await app.read_text()
        await app.press("escape a")
        assert (app.run.steps, app.run.q[0, 1]) == (0, 2)


async def test_error_names_the_line_and_keeps_the_text():
    async with open_app("cliff") as app:
        await app.press("S ctrl+a " + convert_to_keys("alpha .5\nX: 2\nY: 6\nX 1 Z") + " ctrl+r")
        assert "Line 4: state Z is not in the table" in await app.read_text()
        await app.press("escape")
        path = app.save_run()
    async with open_app(str(path)) as app:
        await app.press("S backspace 'Y ctrl+r space")
        assert app.run.settings.algo == "td0"
        assert await read_new_value(app) == 4.5


async def test_predict_mode_builds_no_streak_on_zeros():
    async with open_app("cliff") as app:
        await app.open_run(create_scratchpad_run("A x 0 B x 0 C x 1 end"))
        await app.press("P space")
        assert "Skipped 2 updates where nothing could be got wrong" in await app.read_text()
        await app.press("'1 enter")
        assert (app.session.streak, app.run.steps) == (1, 3)


@pytest.mark.parametrize(
    "text",
    [
        SETTINGS + TABLE + "(A, right, −1, B, left)",
        SETTINGS + TABLE + "A,right,-1,B,left",
        SETTINGS + TABLE + "s=A, a=right, r=-1, s'=B, a'=left",
        SETTINGS + TABLE + "Episode 1: a RIGHT -1 -> b left 0 end",
        SETTINGS + TABLE + "A right -1 → B\nB left 0 end",
        "Algorithm: SARSA\r\nα = 0,5; γ=9/10\r\n" + TABLE + "A right -1,0 B left  # first",
        SETTINGS + "Q | left | right\n--|--|--\nA | 0 | 2\nB | 1 | 4\nA right -1 B left",
        SETTINGS + "Q(A,left) = 0, Q(A, right) = 2\nQ(B,left)=1\nA right -1 B left",
        SETTINGS + "Q(0,·) = [0, 2]\n1: 4, 1\n0 1 -1 1 1",
        SETTINGS + "(1, 1): ← 0, → 2\n(1,2): ← 1, → 4\n(1,1) → -1 (1,2) ←",
        SETTINGS + 'my room: stay 0, go 2\nN: stay 1\n"my room" go -1 N stay',
    ],
)
def test_notations_give_the_same_update(text):
    run = create_scratchpad_run(text)
    run.step()
    assert run.q[0, 1] == pytest.approx(0.95)


def test_states_have_only_listed_actions():
    run = create_scratchpad_run("Q-learning alpha 1\nA: x 0, y 0\nB: z -3\nG: end\nA x 0 B z 7 G")
    run.train()
    assert run.q[:2, 0].tolist() == [-3, 7]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("A rihgt -1 B", "Did you mean right"),
        ("A right x 1", "reward must be a number"),
        ("A right -1", "next state is missing"),
        ("A right B left", "expected an algorithm, a table's header or a reward"),
        ("A right 1/0 B", "reward must be a number"),
        ("A right 1 end left", "end is terminal"),
        ("A: right 3", "has a value above"),
        ("C: 2,5", "ambiguous"),
        ("C: left 1, right", "each action needs one value"),
        ("lambda = 7", "lambda must be"),
        ("sarza, eps 0.1", "Did you mean sarsa"),
        ("value iteration", "cannot learn from recorded transitions"),
    ],
)
def test_errors_name_the_line(line, message):
    with pytest.raises(BadInput, match=f"Line 3: .*{message}"):
        create_scratchpad_run(f"{TABLE}{line}\nA right -1 B left")


def test_every_algorithm_starts_from_the_typed_table():
    session, algos = Session(create_scratchpad_run(EXAMPLE), RunMetadata(scratchpad=EXAMPLE)), set()
    while (run := session.run).settings.algo not in algos:
        algos.add(run.settings.algo)
        if run.learner.rule.learns == "q-table":
            assert run.q[1].tolist() == [4, 1, 0, -1]
        while not run.stop_reason:
            run.step()
            run.explain_step()
        session = session.adjust_setting("algo", 1)
    assert {"td0", "n-step-sarsa", "monte-carlo", "double-q"} <= algos


def test_keys_in_one_write_are_applied_in_order():
    with Terminal(*TDTUI, "cliff") as terminal:
        terminal.expect("step 0")
        terminal.send("S")
        terminal.expect("Copy your question")
        terminal.send("\x01alpha 1\rX 8\x7f7 end\x12")
        terminal.expect("row 0 of 1")
        terminal.send(" ")
        terminal.wait_until(lambda: re.search(r"new V .*= +7\b", terminal.get_text()))
