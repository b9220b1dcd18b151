import json
from pathlib import Path

import numpy as np
import pytest

from tdtui import BadInput, load_level
from tdtui.environments.levels import restore_level
from tdtui.storage.transition_file import read_transitions
from tests.helpers import write_file

HEADER = "state,action,reward,next_state,terminated,q_after\n"
CELL_SPELLINGS = [
    '"(3, 0)"', "(3, 0)", "[3 0]", "[3. 0.]", '"(np.int64(3), np.int64(0))"', "tensor([[3, 0]])",
    '"array([3, 0], dtype=int32)"', "\"tensor([3., 0.], device='cuda:0')\"",
]  # fmt: skip


def read_log(text, level=None):
    return read_transitions(write_file("log.csv", text), level, is_log=True)


@pytest.mark.parametrize("spelling", CELL_SPELLINGS)
def test_spellings_of_a_cell_are_one_state(spelling):
    text = f'{HEADER}"(2,0)",down,-1,{spelling},0,0\n"(3,0)",<Move.UP: 0>,-1,[2 0],0,0\n'
    assert read_log(text).transitions.next_state.tolist() == [1, 0]
    transitions = read_log(text, load_level("cliff")).transitions
    assert (transitions.next_state.tolist(), transitions.action.tolist()) == ([36, 24], [2, 0])


def test_labels_are_sorted_and_survive_the_level_source():
    file = read_log(f"{HEADER}s10,On,0,s2,0,0\ns2,none,0,s10,0,0\ns10,on,0,None,1,0\n")
    level = restore_level(json.loads(json.dumps(file.level.source)))
    assert level.shape == (2, 2)
    assert [level.get_pair_name(index, index) for index in (0, 1)] == ["s2 none", "s10 On"]
    assert file.transitions.action.tolist() == [1, 0, 1]


def test_negative_and_sparse_numbers_are_labels():
    file = read_log(f"{HEADER}-1,-1,0,90000000,0,0\n90000000,1,0,-1,0,0\n")
    assert file.level.shape == (2, 2)
    assert file.transitions.next_state.tolist() == [1, 0]


def test_fit_invents_no_action_for_one_based_file(tdtui):
    text = "s,a,r,sp\n1,1,-2,2\n1,2,-4,2\n2,1,-2,1\n2,2,-4,1\n"
    path = write_file("t.csv", text)
    report = tdtui(f"fit {path} --algo q-learning --alpha 0.5 --gamma 0.9 --json").json
    assert report["q"][2] == pytest.approx([0, -1.45, -2.45])
    assert report["policy"][2] == [0, 1, 0]
    assert "no episode terminates" in read_transitions(path).notes[-1]


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["s a r s2 done trunc", "s,a,r,s2,done,trunc"])
def test_reads_savetxt(header, delimiter):
    rows = [[13, 2, 0, 14, 0, 0], [14, 2, 1, 15, 1, 0]]
    np.savetxt("t.txt", rows, header=header, delimiter=delimiter)
    file = read_transitions(Path("t.txt"))
    assert (file.transitions.state.tolist(), file.transitions.reward.tolist()) == ([13, 14], [0, 1])
    assert file.line_numbers.tolist() == [2, 3]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["café", "Küche", "€"])
def test_reads_encodings(encoding, label):
    Path("t.csv").write_bytes(f"{HEADER}{label},0,-1,{label},0,0\r\n".encode(encoding))
    assert read_transitions(Path("t.csv")).level.get_state_name(0) == label


def test_detects_encoding_from_last_line_without_line_end():
    Path("t.csv").write_bytes(f"{HEADER}café,0,-1,café,0,0".encode("cp1252"))
    assert read_transitions(Path("t.csv")).level.get_state_name(0) == "café"


@pytest.mark.parametrize("label", ["↑", "−x", "α", "Бега", "膀藩", "é", "№7"])
@pytest.mark.parametrize("row_count", [1, 9])
def test_valid_utf8_is_never_read_as_another_encoding(label, row_count):
    file = read_log(HEADER + f"0,{label},−0.04,0,false,−0.02\n" * row_count)
    assert file.level.get_action_name(0, 0) == label.replace("−", "-")
    assert file.transitions.reward[0] == -0.04


def test_labels_that_look_alike_are_one_state():
    file = read_log(f"{HEADER}caf\u00e9,0,0,cafe\u0301,0,0\n\ufeffcafé,0,0,café\0,0,0\n")
    assert file.level.source["states"] == ["café"]


def test_episodes_may_be_numbers_or_labels():
    rows = "".join(f"{episode},0,0,0,0,0,0\n" for episode in ("a", "a", "0", "0.0", "b", "1"))
    assert read_log(f"episode,{HEADER}{rows}").has_successor.tolist() == [1, 0, 1, 0, 0, 0]


@pytest.mark.parametrize("level_name", [None, "cliff"])
def test_names_reset_result_that_was_not_unpacked(level_name):
    with pytest.raises(BadInput, match=r"line 2.*env.reset\(\) was not unpacked"):
        read_log(HEADER + "(36, {'prob': 1}),0,-1,24,0,0\n", level_name and load_level(level_name))


def test_reads_tensor_values():
    row = '0,tensor(0),tensor([-1.]),1,tensor(True),"tensor(-0.5000, grad_fn=<AddBackward0>)"'
    file = read_log(HEADER + row)
    assert (file.transitions.reward[0], file.log_columns.q_after[0]) == (-1, -0.5)
    assert file.transitions.terminated[0]


def test_reads_optional_columns():
    file = read_log(
        "ep,s,a,r,s2,done,q,table,action_mask,replayed\n"
        "7,0,2,0,1,0,0,B,[1 0 1],0\n8,1,0,0,0,1,0,A,,1\n"
    )
    columns = file.log_columns
    assert (columns.episode.tolist(), columns.table.tolist()) == ([7, 8], [1, 0])
    assert columns.next_action_mask.tolist() == [[True, False, True], [True, True, True]]
    assert (columns.end_column, columns.has_truncated_column) == ("done", False)
    assert (columns.is_replayed.tolist(), file.transitions.action.tolist()) == ([0, 1], [2, 0])


def test_done_beside_terminated_marks_truncation():
    columns = read_log("s,a,r,s2,terminated,done,q\n0,0,0,0,0,1,0\n0,0,0,0,1,1,0\n").log_columns
    assert (columns.end_column, columns.truncated.tolist()) == ("terminated", [True, False])
