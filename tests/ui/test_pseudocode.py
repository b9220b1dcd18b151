"""Stepping a line at a time: what each line shows, and that the run stays the same."""

import numpy as np
import pytest

from tdtui.algorithms.registry import ALGORITHMS
from tdtui.engine.run import Run
from tdtui.environments.levels import load_level
from tdtui.storage.run_format import load_run
from tdtui.ui.flows.course import COURSE_ALGORITHMS
from tdtui.ui.line_stepper import LineStepper
from tests.driver import open_app


def find_line(text, fragment):
    return next(line for line in text.splitlines() if fragment in line)


def get_table(run):
    return run.v if run.learner.rule.learns == "v-table" else run.q


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_lines_make_the_same_run_as_steps(algo):
    run, expected = (Run(load_level("four-by-three"), algo=algo, seed=3) for _ in range(2))
    stepper, code = LineStepper(run), run.learner.algorithm.get_pseudocode(run.learner.agent)
    keys = [line.key for line in code]
    assert len(code) <= 12
    assert max(line.indent + len(line.text) for line in code) <= 35
    for _ in range(8):
        before = get_table(run).copy()
        expected.step()
        executed = expected.explain_step()[0].executed
        indices = [keys.index(line.key) for line in executed]
        assert indices
        assert indices == sorted(indices)
        has_updated = False
        for line in executed[:-1]:
            stepper.run_line()
            has_updated |= line.key.endswith("update")
            assert has_updated or np.array_equal(get_table(run), before)
        stepper.run_line()
        assert run.steps == expected.steps
        assert str(run.explain_step()) == str(expected.explain_step())
        assert np.array_equal(get_table(run), get_table(expected))


async def test_lines_show_their_values_and_saving_keeps_whole_steps():
    async with open_app("cliff --algo q-learning --alpha 0.5", size=(140, 40)) as app:
        await app.press("up . . .")
        text = await app.read_text()
        assert "target ← r" in find_line(text, "► ")
        assert "r = -1, s' = " in text
        assert np.count_nonzero(app.run.q) == 1
        assert load_run(app.save_run())[0].steps == 1


async def test_twins_mark_the_lines_that_differ():
    async with open_app("cliff --algo sarsa --twin q-learning", size=(140, 40)) as app:
        text = await app.read_text()
        assert "* lines differ" in text
        assert "*  a' ← ε-greedy(Q, s')" in text
        assert "*  target ← r + γ·max Q(s',·)" in text
        assert "*  take a" not in text


async def test_course_batch_opens_ready_to_step():
    async with open_app("cliff") as app:
        await app.press("C enter .")
        assert "for each row (s,a,r,s',a'):" in find_line(await app.read_text(), "► ")
        assert not app.run.q.any()
        await app.press("space")
        assert app.run.q.min() == pytest.approx(-0.04 * app.run.settings.alpha)
        assert "-.004" in (await app.read_pane("Q-table")).text
        await app.press("A end")
        assert "Acts greedily" in await app.read_text()
        await app.click("3 Q-learning")
        assert app.run.settings.algo == "q-learning"


@pytest.mark.parametrize("entry", COURSE_ALGORITHMS, ids=lambda entry: entry.title)
def test_course_algorithm_changes_an_entry_in_its_first_step(entry):
    run, other_agent = entry.create_run(), COURSE_ALGORITHMS[3].create_run().learner.agent
    listing = run.learner.algorithm.get_pseudocode(run.learner.agent)
    assert entry.get_pseudocode(other_agent) == listing  # the menu's preview
    run.step()
    assert np.count_nonzero(run.q) == 1
