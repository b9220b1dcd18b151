"""The mutable state of structs: which fields it consists of, and copying it out and in."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, field, fields, is_dataclass
from enum import IntEnum
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

type Bound = Literal["state", "action", "count"] | type[IntEnum]
type Constraint = Callable[[Any], bool]  # takes the struct that has the field
type StateDict = dict[str, Any]  # numbers and arrays, by dotted key

_LARGE_ARRAY_BYTES = 1_000_000


def stored(
    key: str,
    *,
    default: Any = MISSING,
    bound: Bound | None = None,
    constraint: Constraint | None = None,
) -> Any:
    """Declare a field that checkpoints and saved runs hold under `key`.

    Other fields are constants or scratch space. `key` is part of the file format, so it stays
    when the field is renamed. `bound` names the range that a loaded value is checked against,
    and `constraint` is what else must hold for kernels to stay inside their arrays.
    """
    return field(default=default, metadata={"key": key, "bound": bound, "constraint": constraint})


class StoredField(NamedTuple):
    key: str
    owner: object
    attribute: str
    bound: Bound | None
    constraint: Constraint | None

    @property
    def value(self) -> Any:
        return getattr(self.owner, self.attribute)


@cache
def _get_declarations(cls: type) -> list[tuple[str, str, Bound | None, Constraint | None]]:
    return [
        (each.metadata["key"], each.name, each.metadata["bound"], each.metadata["constraint"])
        for each in fields(cls)
        if "key" in each.metadata
    ]


def iter_stored_fields(instance: object, prefix: str = "") -> Iterator[StoredField]:
    """Yield each stored number and array of a struct and of the structs stored in it."""
    for key, attribute, bound, constraint in _get_declarations(type(instance)):  # type: ignore[arg-type]
        if is_dataclass(value := getattr(instance, attribute)):
            yield from iter_stored_fields(value, f"{prefix}{key}.")
        else:
            yield StoredField(prefix + key, instance, attribute, bound, constraint)


def _copy_value(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value.item() if isinstance(value, np.generic) else value
    if value.nbytes > _LARGE_ARRAY_BYTES and not value.view(np.uint8).any():
        return np.zeros(value.shape, value.dtype)  # unwritten pages take no physical memory
    return value.copy()


def save_state(instance: object, prefix: str = "") -> StateDict:
    """Return a copy of the stored fields."""
    return {each.key: _copy_value(each.value) for each in iter_stored_fields(instance, prefix)}


def restore_state(instance: object, state: Mapping[str, Any], prefix: str = "") -> None:
    """Set the stored fields from `state`. Arrays are written in place, as others may share them."""
    for each in iter_stored_fields(instance, prefix):
        if isinstance(current := each.value, np.ndarray):
            current[...] = state[each.key]
        elif isinstance(current, IntEnum):
            setattr(each.owner, each.attribute, type(current)(state[each.key]))
        else:
            setattr(each.owner, each.attribute, state[each.key])


def restore_compatible_state(instance: object, state: Mapping[str, Any]) -> None:
    """Like `restore_state`, but leave the arrays whose shape differs as they are."""
    current = {each.key: each.value for each in iter_stored_fields(instance)}
    compatible = {k: state[k] for k in current if np.shape(state[k]) == np.shape(current[k])}
    restore_state(instance, current | compatible)
