"""The columns of a transition file: their names, aliases and parsers."""

from functools import partial

from tdtui.environments.level import Level
from tdtui.storage.cell_parsers import (
    normalize_mask,
    parse_flag,
    parse_number,
    parse_optional_flag,
    parse_optional_number,
    parse_unbounded_number,
)
from tdtui.storage.csv_header import Column
from tdtui.storage.labels import LabelEncoder, LevelIndex

_NEXT_STATE_ALIASES = (
    "s'", "state'", "s2", "sp", "s1", "st+1", "snext", "nexts", "sprime", "ns", "newstate",
    "nextobs", "nextobservation", "state2", "statenext",
)  # fmt: skip
_NEXT_ACTION_ALIASES = ("a'", "action'", "a2", "ap", "a1", "at+1", "anext", "nexta", "aprime", "na")
_TERMINATED_ALIASES = ("terminal", "term", "isterminal", "isterminated", "terminate")
_Q_AFTER_ALIASES = ("qnew", "newq", "q")
_V_AFTER_ALIASES = ("vnew", "newv", "valueafter")
_DONE_ALIASES = ("d", "isdone", "dones", "finished", "gameover")


class TransitionSchema:
    """Its encoders collect the labels of one file. With a level, `level_index` looks them up."""

    def __init__(self, level: Level | None) -> None:
        self.level_index = LevelIndex(level) if level else None
        self.states, self.actions = LabelEncoder(), LabelEncoder(ignores_case=True)
        self.episodes, self.q_tables = LabelEncoder(), LabelEncoder(str.lower)
        self.masks = LabelEncoder(normalize_mask)

    def create_columns(self, is_log: bool, has_v_table: bool | None) -> dict[str, Column]:
        parse_state, parse_next_state = self.states.encode_required, self.states.encode_optional
        parse_action, parse_next_action = self.actions.encode_required, self.actions.encode_optional
        if self.level_index:
            parse_state, parse_action = self.level_index.parse_state, self.level_index.parse_action
            parse_next_state = partial(self.level_index.parse_state, is_optional=True)
            parse_next_action = partial(self.level_index.parse_action, is_optional=True)
        create_required = partial(Column, is_required=True)
        schema = {
            "state": create_required(("s", "st", "obs", "observation"), parse_state, "i"),
            "action": Column(("a", "at", "act"), parse_action, "i", not has_v_table, "v_after"),
            "reward": create_required(("r", "rt", "rt+1", "rew"), parse_number, "d"),
            "next_state": create_required(_NEXT_STATE_ALIASES, parse_next_state, "i"),
            "terminated": Column(_TERMINATED_ALIASES, parse_flag, "?"),
            "done": Column(_DONE_ALIASES, parse_flag, "?"),
            "truncated": Column(("trunc", "timeout", "istruncated"), parse_optional_flag, "?"),
            "next_action": Column(_NEXT_ACTION_ALIASES, parse_next_action, "i"),
            "episode": Column(("ep",), self.episodes.encode_counter, "i"),
            "replayed": Column(("isreplayed",), parse_optional_flag, "?"),
        }
        log_schema = {
            "q_after": Column(_Q_AFTER_ALIASES, parse_unbounded_number, "d", True, "v_after"),
            "alpha": Column(("α", "lr", "learningrate"), parse_optional_number, "d"),
            "epsilon": Column(("ε", "eps"), parse_optional_number, "d"),
            "table": Column(("updatedtable", "whichq"), self.q_tables.encode_optional, "i"),
            "next_action_mask": Column(
                ("actionmask", "nextmask", "mask"), self.masks.encode_optional, "i"
            ),
        }
        if has_v_table:
            del log_schema["q_after"]
            aliases = (*_V_AFTER_ALIASES, "v", "value", "qafter", *_Q_AFTER_ALIASES)
            log_schema["v_after"] = create_required(aliases, parse_unbounded_number, "d")
        elif has_v_table is None:
            schema["v_after"] = Column(_V_AFTER_ALIASES, bool, "?")  # only its presence counts
            log_schema["v_after"] = Column(_V_AFTER_ALIASES, parse_unbounded_number, "d")
        return schema | log_schema if is_log else schema
