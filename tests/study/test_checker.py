from functools import cache

import numpy as np
import pytest

from tdtui import load_level
from tests.helpers import read_csv, write_file
from tests.student_agents import write_student_log

FLAGS = "--alpha 0.5 --gamma 0.9 --epsilon 0.3 --initial-q 1 --json"
ALGOS = ("sarsa", "q-learning", "expected-sarsa")
load_cached_level = cache(load_level)


@pytest.fixture(autouse=True)
def cache_levels(monkeypatch):
    """Verifying a Gymnasium environment takes longer than the rest of a check."""
    monkeypatch.setattr("tdtui.cli.options.load_level", load_cached_level)


@pytest.mark.parametrize("algo", ALGOS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"format_value": "{:.2f}".format},
        {"format_value": "{:.4f}".format},
        {"format_value": "{:g}".format},
        {"dtype": np.float32},
    ],
)
def test_check_accepts_correct_log(tdtui, algo, options):
    write_student_log("log.csv", algo, **options)
    result = tdtui(f"check log.csv --algo {algo} --level FrozenLake-v1 {FLAGS}")
    assert (result.status, result.json["ok"], result.json["row"]) == (0, True, None)


@pytest.mark.parametrize("format_value", [repr, "{:.4f}".format])
@pytest.mark.parametrize(
    ("algo", "bug"),
    [
        ("sarsa", "used-max"),
        ("expected-sarsa", "used-max"),
        ("q-learning", "used-next-action"),
        ("sarsa", "redrew-next-action"),
        ("expected-sarsa", "wrong-epsilon-weights"),
        *(
            (algo, bug)
            for algo in ALGOS
            for bug in ("bootstrapped-terminal", "truncation-as-terminal")
        ),
        *((algo, bug) for algo in ALGOS for bug in ("missing-gamma", "wrong-sign")),
        *((algo, bug) for algo in ALGOS for bug in ("skipped-terminal", "discounted-estimate")),
        *(
            (algo, f"used-{part}")
            for algo in ALGOS[:2]
            for part in ("old-state", "old-action", "argmax")
        ),
    ],
)
def test_check_classifies_injected_mistake(tdtui, algo, bug, format_value):
    correct_rows = read_csv(
        write_student_log("right.csv", algo, format_value=format_value, steps=80)
    )
    wrong_rows = read_csv(
        write_student_log("log.csv", algo, bug, format_value=format_value, steps=80)
    )
    result = tdtui(f"check log.csv --algo {algo} {FLAGS}")
    assert (result.status, result.json["mistake"]) == (1, bug)
    if bug != "redrew-next-action":  # which changes the transitions too
        first_row = next(i for i in range(80) if correct_rows[i] != wrong_rows[i])
        assert result.json["row"] == first_row + 1
        assert result.json["found"] == float(wrong_rows[first_row]["q_after"])
        assert result.json["expected"] == pytest.approx(
            float(correct_rows[first_row]["q_after"]), abs=2e-4
        )


def test_check_detects_redrawn_action_without_next_action_column(tdtui):
    text = write_student_log("log.csv", bug="redrew-next-action").read_text()
    write_file("log.csv", text.replace("next_action", "ignored"))
    assert tdtui(f"check log.csv {FLAGS}").json["mistake"] == "redrew-next-action"


@pytest.mark.parametrize(
    "settings", [{"alpha": 0.25}, {"gamma": 0.95}, {"alpha": 0.1, "gamma": 0.99}]
)
def test_check_infers_alpha_and_gamma(tdtui, settings):
    write_student_log("log.csv", **settings)
    assert tdtui(f"check log.csv {FLAGS}").json["fits"] == settings


@pytest.mark.parametrize(("flag", "value"), [("epsilon", 0.3), ("initial-q", 1)])
def test_check_suggests_omitted_flag(tdtui, flag, value):
    write_student_log("log.csv", "expected-sarsa")
    flags = FLAGS.replace(f"--{flag} {value}", "--algo expected-sarsa")
    assert f"--{flag} {value}." in tdtui(f"check log.csv {flags}").json["why"]


def test_check_warns_about_inconclusive_log(tdtui):
    write_student_log("zeros.csv", bug="used-max", steps=30, initial_q=0)
    assert "proves little" in tdtui("check zeros.csv").out
    write_student_log("log.csv")
    assert tdtui(f"check log.csv {FLAGS}").json["why"] == ""


def test_show_opens_run_with_reported_values(tdtui, monkeypatch):
    runs = []
    monkeypatch.setattr("tdtui.cli.check.show_run", lambda run, *_, **__: runs.append(run))
    write_student_log("log.csv", bug="used-max", format_value="{:.2f}".format)
    report = tdtui(f"check log.csv --show --level FrozenLake-v1 {FLAGS}").json
    (run,) = runs
    assert run.explain_step()[0].lines[-1].value.value == pytest.approx(
        report["expected"], abs=1e-12
    )
    run.undo()
    assert run.q.tolist() == run.q.round(2).tolist()


def test_check_reports_unclassified_error(tdtui):
    lines = write_student_log("log.csv").read_text().splitlines()
    lines[40] = lines[40].rpartition(",")[0] + ",7.123"
    write_file("log.csv", "\n".join(lines))
    report = tdtui(f"check log.csv {FLAGS}").json
    assert (report["row"], report["found"], report["mistake"]) == (40, 7.123, None)


def test_check_reports_impossible_transition(tdtui):
    write_file("log.csv", "s,a,r,s2,done,q_after\n36,up,-1,24,0,-0.5\n24,up,-1,0,0,-0.5\n")
    report = tdtui("check log.csv --level cliff --json").json
    assert (report["row"], report["mistake"]) == (2, "impossible-transition")


@pytest.mark.parametrize("algo", [*ALGOS, "q-replay", "dyna-q"])
@pytest.mark.parametrize("name", ["cliff", "max-bias", "Taxi-v4"])
def test_check_accepts_trace_with_alpha_and_epsilon_columns(tdtui, name, algo):
    decays = "--alpha-decay 0.9 --epsilon-decay 0.9 --max-steps 40"
    tdtui(f"train {name} --algo {algo} --steps 700 {decays} --trace t.csv")
    assert tdtui(f"check t.csv --algo {algo} --level {name}").status == 0


def test_check_continues_after_unreadable_file(tdtui):
    write_student_log("a.csv")
    write_student_log("b.csv", bug="used-max")
    json_result = tdtui(f"check a.csv b.csv {FLAGS}")
    assert (json_result.status, [file["ok"] for file in json_result.json["files"]]) == (
        1,
        [True, False],
    )
    text_result = tdtui(f"check a.csv none.csv b.csv {FLAGS.removesuffix('--json')}")
    assert text_result.status == 2
    assert all(text in text_result.out for text in ("used-max", "yours", "1 of 3 files"))


def test_check_diagnoses_diverged_log(tdtui):
    text = write_student_log("log.csv", "q-learning", "wrong-sign", 3000).read_text()
    assert "e+40" in text
    write_file("log.csv", text + "0,0,0,0,False,False,0,nan\n")
    report = tdtui(f"check log.csv --algo q-learning {FLAGS}").json
    assert (report["row"], report["mistake"]) == (1, "wrong-sign")
    write_file("log.csv", "s,a,r,s2,done,q_after\n0,0,1,1,1,nan\n")
    assert tdtui("check log.csv --json").json["row"] == 1
