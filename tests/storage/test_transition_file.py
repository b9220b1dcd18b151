import random

import pytest

from tdtui import BadInput, load_level
from tdtui.storage import csv_reader
from tdtui.storage.transition_file import read_transitions
from tests.helpers import COLUMNS, write_file

CLEAN = (
    "state,action,reward,next_state,terminated\n8,0,-0.5,4,false\n4,0,0,0,false\n2,1,1.5,3,true\n"
)
HEADER, *ROWS = CLEAN.splitlines()
VARIANTS = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "notepad": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "capitals": CLEAN.upper().replace("NEXT_", "Next "),
    "floats": CLEAN.replace("8,0,", "8.0,0.0,").replace("true", "1.0"),
    "pandas": "\n".join([f",{HEADER},note", *(f"{i},{row},x" for i, row in enumerate(ROWS))]),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": 'My "log", week 3\n\n' + CLEAN,
    "short names": "s, a, r, s', done\n" + "\n".join(ROWS),
    "names": CLEAN.replace("8,0", '"(2, 0)",Up').replace("2,1,", "2,right,"),
    "typographic minus": CLEAN.replace("-", "−"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "header again": CLEAN.replace("4,0,0", f"{HEADER}\n4,0,0"),
}


def read_columns(text, level_name="first-steps"):
    level = load_level(level_name) if level_name else None
    transitions = read_transitions(write_file("t.csv", text), level).transitions
    return {name: getattr(transitions, name).tolist() for name in COLUMNS}


def test_next_actions_come_from_the_next_row_of_the_same_episode():
    columns = read_columns(CLEAN)
    assert columns["reward"] == [-0.5, 0, 1.5]
    assert columns["next_action"] == [0, -1, -1]
    assert columns["truncated"] == [False, True, False]


@pytest.mark.parametrize("name", VARIANTS)
def test_reads_common_csv_dialects(name):
    assert read_columns(VARIANTS[name]) == read_columns(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.5", "lots", "line 4, column reward: 'lots' is not a number"),
        ("1.5", "(1.5)", "line 4, column reward: .* is not a number"),
        ("1.5", "nan", "line 4, column reward"),
        ("1.5", '"1,500"', "may be 1500 or 1.500"),
        ("1.5", "1,5", "line 4: has 6 cells"),
        ("\n4,0", "\n\n\n4.5,0", "line 5, column state: .*an integer"),
        ("4,0,0", "40,0,0", "line 3, column state"),
        ("4,0,0", "5,0,0", "line 3, column action: .*no such action"),
        ("true", "maybe", "line 4, column terminated"),
        ("true", "false", "line 4, column next_state"),
        ("\n4,0", '\n"4,0', "line 3: .*quote"),
        pytest.param("1.5", "9" * 2_000_000, "line 4: is longer than the limit", id="long line"),
        ("reward", "prize", "has no column reward"),
    ],
)
def test_invalid_row_error_names_line_and_column(old, new, message):
    with pytest.raises(BadInput, match=f"t.csv: .*{message}"):
        read_columns(CLEAN.replace(old, new))


def test_rejects_too_many_actions_or_rows(monkeypatch):
    with pytest.raises(BadInput, match="101 actions exceed the limit of 100"):
        read_columns(HEADER + "".join(f"\n0,{action},0,0,0" for action in range(101)), None)
    monkeypatch.setattr(csv_reader, "MAX_ROWS", 2)
    with pytest.raises(BadInput, match="limit of 2"):
        read_columns(CLEAN)


def test_skips_comment_that_has_the_shape_of_a_row():
    path = write_file("t.csv", "step,s,a,r,s2,done\n1,0,0,1,1,1\n#2,0,0,99,1,1\n")
    assert read_transitions(path).transitions.reward.tolist() == [1]


def test_rejects_unclosed_quote():
    path = write_file("t.csv", 's,a,r,s2,done,note\n0,0,1,1,1,"first\n0,0,2,1,1,x\n')
    with pytest.raises(BadInput, match="quote"):
        read_transitions(path)


def test_reads_numpy_reprs_and_exponents():
    text = 's,a,r,s2,done\n"[3, 0]",0.0e+00,-1.0e+00,np.int64(24),np.False_\n35,2,-1,47,1.000e+00\n'
    columns = read_columns(text, "cliff")
    assert (columns["state"], columns["next_state"]) == ([36, 35], [24, 47])
    assert columns["terminated"] == [False, True]


@pytest.mark.parametrize("chunk_size", [1, 50, 300])
def test_rows_and_line_numbers_across_chunks_comments_and_multiline_cells(monkeypatch, chunk_size):
    monkeypatch.setattr(csv_reader, "CHUNK_SIZE", chunk_size)
    rng = random.Random(0)
    text, expected = f"title\n{HEADER},note\n", []
    for index in range(200):
        is_irregular = index // 50 % 2
        prefix = rng.choice(["", "\n", "# comment\n", ",,,,,\n"]) if is_irregular else ""
        note = rng.choice(["", ",x,", ',"a\n8,0,0,4,false,\nb"']) if is_irregular else ","
        text += f"{prefix}8,0,{index},4,false{note}\n"
        expected.append(text.count("\n"))
    file = read_transitions(write_file("t.csv", text))
    assert file.line_numbers.tolist() == expected
    assert file.transitions.reward.tolist() == list(range(200))


def test_long_row_is_not_offset_by_short_row():
    path = write_file("t.csv", "s,a,r,s2,done\n0,0,1,1,0,1\n0,0,1,1\n")
    with pytest.raises(BadInput, match="line 2: has 6 cells"):
        read_transitions(path)
