"""Expected values are worked by hand on a corridor S . . G, with α = 0.5 and γ = 0.9."""

import re

import pytest

from tdtui.engine.executor import run_task
from tdtui.errors import BadInput
from tdtui.study.challenge import read_challenge, start_challenge
from tdtui.study.questions.base import advance_run
from tdtui.study.questions.factory import create_question
from tdtui.study.questions.faulty_line import LINE_EDITS
from tests.driver import open_app
from tests.question_keys import answer_questions, get_answer_keys, get_ordering_keys

UPDATE = 'kind = "update"'
CELLS = 'kind = "cells"\nprompt = "Mark."\nadvance = { episodes = 1 }\nwithin = { episodes = 1 }'
CHOICE = """kind = "choice"
prompt = "When does S learn?"
explanation = "One cell a trip."
within = { episodes = 3 }
options = [
  { text = "Never [b]", holds = { start_estimate = { at_most = 0 } }, diagnosis = "News spreads." },
  { text = "By trip 3", holds = { start_estimate = { at_least = 0.1 } } },
]"""
ORDER = 'kind = "order"\nprompt = "Order them."\nalgo = "sarsa"'
FAULTY = 'kind = "faulty-line"\nprompt = "Which?"\nmistake = "missing-gamma"'


def write_challenge(directory, *questions, algo="q-learning", level='{ map = "S..G" }'):
    behavior = "" if algo == "value-iteration" else 'behavior = "optimal"\nalpha = 0.5'
    path = directory / "quiz.toml"
    path.write_text(
        f'title = "Quiz"\ntask = "Answer."\nlevel = {level}\n'
        f'[settings]\nalgo = "{algo}"\ngamma = 0.9\n{behavior}\n'
        + "".join(f"[[questions]]\n{question}\n" for question in questions)
    )
    return path


def load_question(path, **overrides):
    run, spec = start_challenge(path, overrides)[0], read_challenge(path).questions[0]
    run_task(advance_run(run, spec.advance))
    return create_question(spec, run)


async def read_unwrapped_text(app):
    return " ".join((await app.read_text()).replace("│", " ").split())


async def test_update_is_hidden_then_diagnosed_then_followed_by_another(tmp_path):
    async with open_app(str(write_challenge(tmp_path, UPDATE + "\ncount = 2"))) as app:
        await app.press("enter space")
        assert "(0,2) right → (0,3), r = 1, terminated" in await read_unwrapped_text(app)
        assert not app.run.q.any()
        await app.press("'x enter")
        assert app.session.mistake_count == 0
        await app.press("backspace '0.5 enter enter")
        assert app.run.q[1, 1] == 0
        await app.press("'0.25 enter")
        text = await read_unwrapped_text(app)
        assert "leaves out γ" in text
        assert "0 + 0.9×0.5 = 0.45" in text and "0.5×0 + 0.5×0.45 = 0.225" in text
        assert (app.session.mistake_count, app.session.answered_count) == (1, 0)
        await app.press("enter '0.75 enter enter")
        assert app.session.is_won


async def test_cells_are_marked_on_map_and_diagnosed(tmp_path):
    async with open_app(str(write_challenge(tmp_path, CELLS))) as app:
        await app.press("enter space space l l space")
        assert re.search("✓ .* ►✓", (await app.read_pane("World")).text)
        await app.press("enter")
        text = await read_unwrapped_text(app)
        assert "(0,0) stays: when it is updated, its target is 0, the same" in text
        assert "You missed (0,1): it moves from 0 toward a target of 0.45." in text
        assert app.run.episodes == 1
        await app.press("left space left space enter")
        assert "Changed: (0,1), (0,2)." in await read_unwrapped_text(app)
        assert (app.run.episodes, app.session.mistake_count) == (2, 1)


async def test_choice_is_judged_on_fork_and_no_key_changes_run(tmp_path):
    async with open_app(str(write_challenge(tmp_path, CHOICE))) as app:
        await app.press("enter")
        for key in (
            "f",
            "F",
            "p",
            "e",
            "n",
            ".",
            "right",
            "1",
            "a",
            "A",
            "]",
            "P",
            "c",
            "R",
            "d",
        ):
            await app.press(key)
            assert "Never [b]" in await app.read_text(), key
            await app.press("escape")
        await app.press("space enter")
        text = await app.read_text()
        assert "► Never [b] ×" in text and "News spreads." in text
        assert (app.run.timeline.furthest_step, app.run.timeline.events) == (0, [])
        assert not app.session.is_won
        await app.press("down enter")
        assert "One cell a trip." in await app.read_text()
        assert app.run.episodes == 3


async def test_order_names_swapped_lines_and_code_pane_is_hidden(tmp_path):
    path = write_challenge(tmp_path, ORDER, FAULTY)
    question = load_question(path)
    texts = list(question.answer)
    texts[3], texts[4] = texts[4], texts[3]
    async with open_app(str(path), (160, 45)) as app:
        await app.press("enter")
        assert "Hidden until you answer." in await app.read_text()
        await app.press(f"space space u {get_ordering_keys(question.labels, texts)}")
        assert "Two lines are swapped. \"a' ← optimal(s')\" comes before" in await app.read_text()
        await app.press(f"{get_answer_keys(app.session)} enter")
        text = await app.read_text()
        assert "target ← r + max Q(s',·)" in text and "γ·max" not in text
        await app.press("enter")
        assert "That line is sound" in await app.read_text()
        await app.press("down*3 enter")
        assert "should read: target ← r + γ·max Q(s',·)" in await read_unwrapped_text(app)


@pytest.mark.parametrize(
    ("algo", "expected"),
    [
        ("sarsa", []),
        ("q-replay", []),
        ("sarsa-lambda", ["z ← γ·λ·z; z(s,a) ← 1"]),
        ("dyna-q", ["model(s,a) ← r, s'"]),
        ("double-q", ["A, B ← Q1, Q2 in random order"]),
        ("off-policy-mc", ["store b = b(a|s)", "C(s,a) += W; α ← W/C(s,a)"]),
    ],
)
def test_only_independent_lines_may_move_up(tmp_path, algo, expected):
    question = load_question(write_challenge(tmp_path, ORDER.replace("sarsa", algo)))
    texts, movable = question.answer, []
    for index in range(1, len(texts)):
        swapped = [*texts[: index - 1], texts[index], texts[index - 1], *texts[index + 1 :]]
        if question.check_answer(swapped).is_correct:
            movable.append(texts[index])
    assert movable == expected


def test_missed_cell_is_explained_by_its_largest_update(tmp_path):
    spec = 'kind = "cells"\nprompt = "Mark."\nwithin.episodes = 1'
    level = '{ map = "SG", slip = 0.2 }'
    path = write_challenge(tmp_path, spec, algo="value-iteration", level=level)
    question = load_question(path, synchronous=True)
    assert question.check_answer([]).feedback.endswith("from 0 toward a target of 0.8.")


async def test_undo_and_reopening_keep_mistakes_and_restart_clears_them(tmp_path):
    async with open_app(str(write_challenge(tmp_path, UPDATE, CELLS))) as app:
        await app.press("enter space '1 enter enter enter escape u*5")
        assert app.run.steps == 1
        saved_path = app.save_run()
    async with open_app(str(saved_path)) as app:
        assert (app.session.answered_count, app.session.mistake_count) == (1, 1)
        await app.press("space")
        assert app.run.steps == 6  # the advance is not made twice
        await app.press("escape r")
        assert (app.session.answered_count, app.session.mistake_count) == (0, 0)
        await answer_questions(app)
        assert app.session.is_won


async def test_updates_repeat_once_planner_has_converged(tmp_path):
    path = write_challenge(tmp_path, UPDATE, algo="value-iteration", level='{ map = "SG" }')
    async with open_app(str(path)) as app:
        await app.press("enter space " + "'7 enter enter " * 4)
        assert "Back up (0,0) right" in await app.read_text()
        await app.press("'1 enter")
        assert (app.session.answered_count, app.session.mistake_count) == (1, 4)


@pytest.mark.parametrize(
    ("algo", "expected"),
    [("td0", 0.5), ("sarsa", 0.5), ("monte-carlo", 0.405), ("value-iteration", 1)],
)
def test_first_update_that_changes_a_value_is_asked(tmp_path, algo, expected):
    question = load_question(write_challenge(tmp_path, UPDATE, algo=algo))
    assert question.answer == pytest.approx(expected)
    assert question.check_answer(str(expected)).is_correct
    assert not question.check_answer("0").is_correct


@pytest.mark.parametrize("algo", ["value-iteration", "policy-iteration", "policy-evaluation"])
def test_backup_agrees_with_engine_on_slippery_level(tmp_path, algo):
    for step_count in (0, 37, 90):
        spec, level = f"{UPDATE}\nadvance.steps = {step_count}", '{ map = "S..G", slip = 0.2 }'
        path = write_challenge(tmp_path, spec, algo="value-iteration", level=level)
        question = load_question(path, algo=algo)
        assert question.prediction.batch.compute_target().item() == pytest.approx(question.answer)


@pytest.mark.parametrize("mistake", LINE_EDITS)
def test_each_fault_changes_one_line_and_shows_updates(tmp_path, mistake):
    algo = "q-learning" if mistake == "used-next-action" else "sarsa"
    path = write_challenge(tmp_path, FAULTY.replace("missing-gamma", mistake), algo=algo)
    question = load_question(path, behavior="random")
    (verdict,) = (each for each in question.verdicts if each.is_correct)
    assert not verdict.feedback.endswith(f"read: {question.labels[question.answer].strip()}")
    assert "It wrote Q(s,a) = " in question.lines[0]


def test_broken_update_has_value_of_faulty_line(tmp_path):
    lines = load_question(write_challenge(tmp_path, FAULTY)).lines
    assert lines[0].startswith("(0,1) right") and lines[0].endswith("Q(s,a) = 0.25.")


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ('kind = "cels"', "Did you mean cells?"),
        ('prompt = "?"', "kind is missing"),
        ('kind = "order"', "prompt is missing"),
        ('kind = "cells"\nprompt = "?"', "within is missing"),
        (ORDER + "\ncount = 2", "count does not apply to a question of kind order"),
        (UPDATE + "\ncount = 0", "count must be from 1 to 20"),
        (UPDATE + "\nadvance = { steps = 1, episodes = 1 }", "advance: the value must be"),
        (UPDATE + "\nadvance = { steps = 1e9 }", "steps must be from 0 to 100,000"),
        ('kind = "choice"\nprompt = "?"\noptions = [{text = "a"}, {text = "b"}]', "no option has"),
        (CHOICE.replace("start_estimate", "estimat"), "option 1: holds: unknown key"),
        (FAULTY.replace("gamma", "gama"), "Did you mean missing-gamma?"),
        (FAULTY.replace("missing-gamma", "used-max"), "does not apply to algo q-learning"),
    ],
)
def test_bad_question_is_refused_with_its_number(tmp_path, question, message):
    with pytest.raises(BadInput, match=f"question 2: .*{re.escape(message)}"):
        start_challenge(write_challenge(tmp_path, UPDATE, question), {})
