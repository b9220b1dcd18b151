import pytest

from tdtui import Run, load_level
from tdtui.study.diagnostics import diagnose_run
from tdtui.ui.dialogs import diagnosis
from tests.driver import open_app
from tests.helpers import create_level


@pytest.mark.parametrize(
    ("level", "settings", "steps", "message"),
    [
        (load_level("maze"), {}, 5, "No reward has been seen"),
        (load_level("maze"), {}, 5, "pairs were never tried"),
        (load_level("cliff"), {"epsilon_decay": 0.5}, 3000, "ε has decayed away"),
        (load_level("lake"), {"max_steps": 5}, 1, "6 moves away, and episodes are cut at 5"),
        (create_level("S#G"), {}, 1, "The goal cannot be reached"),
        (create_level("HS#.G"), {}, 1, "The goal cannot be reached"),
        (load_level("lake"), {"alpha": 0.9}, 50, "too large"),
        (
            load_level("corners"),
            {"algo": "q-learning", "behavior": "random"},
            9000,
            "converged, to the optimal",
        ),
    ],
)
def test_diagnosis_names_the_cause(level, settings, steps, message):
    run = Run(level, **settings)
    run.train(steps=steps)
    assert message in " ".join(diagnose_run(run))


def test_diagnosis_reports_looping_policy():
    run = Run(create_level("S.G"))
    run.step()
    run.learner.agent.Q[:2] = [[0, 1, 0, 0], [0, 0, 0, 1]]
    assert "loops at (0,0), (0,1)" in " ".join(diagnose_run(run))


async def test_large_level_is_solved_while_the_dialog_is_open(monkeypatch):
    monkeypatch.setattr(diagnosis, "MAX_BLOCKING_STATES", 10)
    async with open_app("cliff") as driver:
        await driver.press("space w")
        await driver.wait_for_text("the best there is, -13")
        assert "pairs were never tried" in (text := await driver.read_text())
        assert "Solving" not in text
