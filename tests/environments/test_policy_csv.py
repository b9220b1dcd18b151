import pytest

from tdtui import BadInput, load_level
from tdtui.engine.configuration import read_setting_files
from tdtui.environments.levels import parse_level
from tdtui.environments.policy_file import parse_policy
from tests.helpers import write_file

LEVEL = parse_level(
    """title = "T"
transitions = [
    { from = "café", action = "stay", to = "café" },
    { from = "cafe\u0301", action = "go", ends = true },
]""",
    "t",
)


def read_policy(content, level=LEVEL):
    values = read_setting_files(level, {"behavior": str(write_file("policy.csv", content))})
    return parse_policy(values["behavior"], level).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "cafe\u0301: stay 0.25, go 0.75",
        "café: stay 0.25, go 0.75".encode("cp1252"),
        "café: stay 0.25, go 0.75".encode("utf-16"),
        '"State","Action"\n"café","stay","go"\n\n"café","go","go"\n',
        "My policy\n;Action;State;Probability\n0;stay;café;0,25\n1;go;café;0,75\n;;;\n",
        "state,action,weight\ncafé,stay,1\ncafé,go,3\n",
    ],
)
def test_reads_policy_as_spreadsheets_save_it(content):
    assert read_policy(content) == [[0.25, 0.75]]


def test_other_columns_are_ignored_unless_they_may_be_weights():
    assert read_policy("action,state,note\ngo,café,checked\n") == [[0, 1]]
    with pytest.raises(BadInput, match="must be named probability"):
        read_policy("state,action,pi\ncafé,go,1\ncafé,stay,0\n")


@pytest.mark.parametrize("label", ['"({}, {})"', "({},{})"])
def test_rows_name_the_cells_of_a_map(label):
    rows = "".join(f"{label.format(*divmod(state, 4))},left\n" for state in range(12))
    assert read_policy(f"state,action\n{rows}", load_level("first-steps"))[8] == [0, 0, 0, 1]
