import json

import pytest

from tdtui import BadInput, load_level, solve
from tdtui.environments.levels import restore_level
from tests.helpers import write_file

PIT = 'title = "Pit"\nmap = "SP"\n[tiles.P]\nreward = -8\nends = true\nwhen = "leaving"\n'
BOOK_GRID = """title = "Book"
map = ["...G", ".#.H", "S..."]
slip = 0.2
tiles = { G = { when = "leaving" }, H = { when = "leaving", reward = -1 } }
"""


def copy_level(level):
    return restore_level(json.loads(json.dumps(level.source)))


def test_book_grid_has_the_values_of_cs188():
    level = load_level(write_file("book.toml", BOOK_GRID))
    expected = [0.64, 0.74, 0.85, 1, 0.57, 0, 0.57, -1, 0.49, 0.43, 0.48, 0.28]
    assert solve(level, gamma=0.9).v.tolist() == pytest.approx(expected, abs=0.005)


def test_unused_actions_of_an_exit_do_not_enter_the_max(tdtui):
    write_file("pit.toml", PIT)
    write_file("t.csv", "s,a,r,s2,done\n1,exit,-8,,1\n1,left,-8,,1\n0,1,0,1,0\n")
    report = tdtui("fit t.csv --level pit.toml --algo q-learning --alpha 0.5 --gamma 0.9 --json")
    assert report.json["q"][0][1] == pytest.approx(0.5 * 0.9 * -6)


def test_exit_keeps_all_actions_in_version_1_source_or_on_request():
    assert copy_level(load_level(write_file("pit.toml", PIT))).actions_per_state.tolist() == [4, 1]
    old_level = restore_level({"name": "pit", "toml": PIT})
    assert copy_level(old_level).actions_per_state.tolist() == [4, 4]
    level = load_level(write_file("pit.toml", PIT + "single_action = false"))
    assert level.actions_per_state.tolist() == [4, 4]


@pytest.mark.parametrize(
    "text",
    [
        "..#G\nS...\n",
        ".;.;#;G\nS;.;.;.\n",
        "\ufeff. . # G\r\nS . . .",
        "####\n..#G\nS...\n",
        "..#G\r\nS...\r\n".encode("utf-16"),
    ],
)
def test_solves_bare_map_with_override(tdtui, text):
    write_file("map.txt", text)
    report = tdtui("solve map.txt --env-arg step_reward=-1 --gamma 0.9 --json").json
    assert report["v"][-4] == pytest.approx(-1.981)


def test_overrides_survive_the_level_source():
    level = copy_level(load_level("cliff", step_reward=-2, max_steps=7))
    assert (level.max_steps, level.mdp.expected_reward[36, 0]) == (7, -2)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"slp": 0.1}, "Did you mean slip"), ({"slip": 2}, "slip"), ({"slip": None}, "slip")],
)
def test_rejects_invalid_override(options, message):
    with pytest.raises(BadInput, match=message):
        load_level("cliff", **options)


@pytest.mark.parametrize(
    ("line", "message"),
    [("title = “T”", "left double quotation mark"), ('title =\xa0"T"', "no-break space")],
)
def test_toml_error_names_a_word_processors_character(line, message):
    with pytest.raises(BadInput, match=f"Retype the {message} in ASCII"):
        load_level(write_file("level.toml", f'{line}\nmap = "SG"\n'))
