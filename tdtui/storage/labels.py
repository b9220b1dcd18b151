"""Turn the labels in a transition file into the indices of states and actions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tdtui.arrays import IntArray
from tdtui.environments.layout import Graph, Grid
from tdtui.environments.level import Level
from tdtui.environments.name_index import index_action_spellings, index_state_names
from tdtui.environments.transitions import NO_ACTION
from tdtui.errors import BadInput, create_unknown_name_error
from tdtui.fields import validate_integer
from tdtui.storage.cell_parsers import (
    EMPTY_CELL,
    MISSING_VALUES,
    normalize_label,
    parse_number,
    reject_reset_result,
)

MISSING_INDEX = NO_ACTION  # an empty next_state or next_action
_MISSING_LABELS = (*MISSING_VALUES, "-1")


@dataclass
class LabelEncoder:
    """Gives each distinct label an id, in the order in which they are read."""

    normalize: Callable[[str], str] = normalize_label
    ignores_case: bool = False
    labels: list[str] = field(default_factory=list)  # by id
    _ids: dict[str, int] = field(default_factory=dict)

    def encode_optional(self, text: str) -> int:
        reject_reset_result(text)
        label = self.normalize(text)
        key = label.lower() if self.ignores_case and len(label) > 1 else label
        if (label_id := self._ids.setdefault(key, len(self.labels))) == len(self.labels):
            self.labels.append(label)
        return label_id

    def encode_required(self, text: str) -> int:
        if text.lower() in ("", "nan", "<na>"):
            raise BadInput(f"{text} is a missing value" if text else EMPTY_CELL)
        return self.encode_optional(text)

    def encode_counter(self, text: str) -> int:
        """Return an integer as itself, so that it is not stored, and another label as −1 − id."""
        label = self.normalize(text)
        return int(label) if _is_index(label) else -1 - self.encode_optional(text)

    def sort_labels(self, ids: IntArray, next_ids: IntArray) -> tuple[list[str], IntArray]:
        """Return the labels in use in natural order, and the index in them of each id.

        A word such as None or -1 in `next_ids` is a missing value, unless `ids` has it too.
        """
        is_used = np.zeros(len(self.labels), bool)
        is_used[next_ids] = True
        is_used &= np.array([label.lower() not in _MISSING_LABELS for label in self.labels])
        is_used[ids] = True
        order = np.flatnonzero(is_used).tolist()
        order.sort(key=lambda label_id: _create_sort_key(self.labels[label_id]))
        indices = np.full(len(self.labels), MISSING_INDEX, np.int32)
        indices[order] = np.arange(len(order))
        return [self.labels[label_id] for label_id in order], indices


def _create_sort_key(label: str) -> list[str | float]:
    """Order the numbers inside labels by value: s2 before s10."""
    if label.isdecimal():
        return ["", float(label), ""]
    parts = re.split(r"((?:(?<!\w)-)?\d+(?:\.\d+)?)", label.lower())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _is_index(label: str) -> bool:
    return label.isdecimal() and len(label) < 10


def parse_indices(labels: Sequence[str]) -> list[int] | None:
    """Return `labels` as numbers, or None unless all are distinct non-negative integers."""
    if not all(map(_is_index, labels)):
        return None
    numbers = list(map(int, labels))
    return numbers if len(set(numbers)) == len(numbers) else None


class LevelIndex:
    """Looks labels up in a level. An action gets an id, as its index may depend on the state."""

    def __init__(self, level: Level) -> None:
        self.level, self.state_names = level, index_state_names(level)
        state_count, action_count = level.shape
        states = range(state_count) if isinstance(level.layout, Graph) else [0]
        names = [name for state in states for name in index_action_spellings(level, state)]
        self.spellings = list(dict.fromkeys([*map(str, range(action_count)), *names]))
        self.action_ids = {spelling: index for index, spelling in enumerate(self.spellings)}

    def parse_state(self, text: str, is_optional: bool = False) -> int:
        return _parse_index("state", self.state_names, self.level.shape[0], text, is_optional)

    def parse_action(self, text: str, is_optional: bool = False) -> int:
        return _parse_index("action", self.action_ids, self.level.shape[1], text, is_optional)

    def resolve_actions(self, states: IntArray, ids: IntArray) -> IntArray:
        """Return each id's action in its state; past the last action if the state has none such."""
        layout, action_count = self.level.layout, self.level.shape[1]
        has_exits = isinstance(layout, Grid) and layout.has_exits
        if not (isinstance(layout, Graph) or has_exits or ids.max() >= action_count):
            return ids
        keys = states.astype(np.int64) * len(self.spellings) + np.maximum(ids, 0)
        unique_keys, inverse = np.unique(keys, return_inverse=True)
        pairs = (divmod(key, len(self.spellings)) for key in unique_keys.tolist())
        actions = [
            0  # whichever action leaves an exit is its one action
            if isinstance(layout, Grid) and layout.is_exit(state)
            else index_action_spellings(self.level, state).get(
                self.spellings[action_id], action_count
            )
            for state, action_id in pairs
        ]
        return np.where(ids == NO_ACTION, NO_ACTION, np.array(actions)[inverse])


def _parse_index(kind: str, names: dict[str, int], count: int, text: str, is_optional: bool) -> int:
    """Parse a state or an action: one of `names`, or a number below `count`."""
    if text in names:
        return names[text]
    reject_reset_result(text)
    label = normalize_label(re.sub(r"(?<=\d),0*$", "", text))
    member_name = re.sub(r"^[A-Za-z_]\w*\.", "", label)  # Action.UP
    for spelling in (text.lower(), label, label.lower(), member_name, member_name.lower()):
        if spelling in names:
            return names[spelling]
    if is_optional and label.lower() in _MISSING_LABELS:
        return MISSING_INDEX
    try:
        value = parse_number(label)
    except BadInput:
        if not text:
            raise
        choices = [name for name in names if not name.isdigit()]
        raise create_unknown_name_error(kind, text, choices or names) from None
    return validate_integer(kind, value, 0, count - 1)
