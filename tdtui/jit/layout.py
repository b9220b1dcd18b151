"""Pack a tree of structs into one block of memory for compiled code, and read it back.

A number takes one 8-byte slot, an array takes its address and its shape, and a nested struct is
embedded. Fields of any other type are invisible to compiled code.
"""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass
from enum import IntEnum
from functools import cache
from itertools import chain
from operator import attrgetter, itemgetter
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from tdtui.jit.markers import Index, UInt64

SLOT_BYTES = 8
SCALAR_FORMATS: dict[object, str] = {int: "q", float: "d", bool: "?7x", Index: "I4x", UInt64: "Q"}


class ArrayLayout(NamedTuple):
    dtype: str
    dimension_count: int


class StructLayout(NamedTuple):
    """Equal for trees that one compiled function can serve."""

    cls: type
    members: tuple[tuple[str, Any], ...]  # each a scalar's annotation, or a layout


def _is_enum(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, IntEnum)


@cache
def _get_annotations(cls: type) -> list[tuple[str, object | None]]:
    """Return each field's name, with its annotation if that is a scalar type."""
    return [
        (each.name, each.type if each.type in SCALAR_FORMATS or _is_enum(each.type) else None)
        for each in fields(cls)
    ]


def get_layout(instance: object) -> StructLayout:
    members: list[tuple[str, Any]] = []
    for name, annotation in _get_annotations(type(instance)):  # type: ignore[arg-type]
        if annotation is not None:
            members.append((name, annotation))
        elif isinstance(value := getattr(instance, name), np.ndarray):
            members.append((name, ArrayLayout(value.dtype.str, value.ndim)))
        elif is_dataclass(value):
            members.append((name, get_layout(value)))
    return StructLayout(type(instance), tuple(members))


def get_size(layout: object) -> int:
    """Return the size in bytes of a member with this layout."""
    if isinstance(layout, StructLayout):
        return sum(get_size(member) for _, member in layout.members)
    return SLOT_BYTES * (1 + layout.dimension_count if isinstance(layout, ArrayLayout) else 1)


def is_mutable(cls: type) -> bool:
    return not cls.__dataclass_params__.frozen  # type: ignore[attr-defined]


def _iter_leaves(layout: StructLayout, path: str = "") -> Iterator[tuple[str, Any, bool]]:
    """Yield the dotted path and layout of each number and array, and whether it is mutable."""
    for name, member in layout.members:
        if isinstance(member, StructLayout):
            yield from _iter_leaves(member, f"{path}{name}.")
        else:
            yield path + name, member, is_mutable(layout.cls)


# The address and shape of each live array, by id: NumPy takes a microsecond to give an address.
_array_slots: dict[int, tuple[int, ...]] = {}


def _cache_array_slots(array: Any) -> tuple[int, ...]:
    if not array.flags.c_contiguous:
        raise ValueError(f"a struct's arrays must be C-contiguous, got {array.strides=}")
    _array_slots[id(array)] = slots = (array.ctypes.data, *array.shape)
    weakref.finalize(array, _array_slots.pop, id(array), None)
    return slots


class _Output(NamedTuple):
    """A mutable number: its slot, and where and as what to set it."""

    slot: int
    get_owner: Callable[[object], object]
    name: str
    convert: Callable[[Any], Any] | None


@dataclass(frozen=True)
class Packer:
    """Converts between trees with one layout and their blocks. The root holds only structs."""

    format: Struct
    get_numbers: Callable[[object], tuple[Any, ...]]
    get_arrays: Callable[[object], tuple[Any, ...]]
    order_slots: Callable[[tuple[Any, ...]], tuple[Any, ...]]  # from numbers first, then arrays
    outputs: list[_Output]

    @classmethod
    def from_layout(cls, layout: StructLayout) -> Packer:
        formats: list[str] = []
        number_paths: list[str] = []
        array_paths: list[str] = []
        number_slots: list[int] = []
        outputs: list[_Output] = []
        for path, member, is_output in _iter_leaves(layout):
            if isinstance(member, ArrayLayout):
                array_paths.append(path)
                formats += "q" * (1 + member.dimension_count)
                continue
            if is_output:
                owner, _, name = path.rpartition(".")
                convert = member if _is_enum(member) else None
                outputs.append(_Output(len(formats), attrgetter(owner), name, convert))
            number_paths.append(path)
            number_slots.append(len(formats))
            formats.append(SCALAR_FORMATS.get(member, "q"))
        array_slots = sorted(set(range(len(formats))) - set(number_slots))
        return cls(
            Struct("=" + "".join(formats)),
            attrgetter(*number_paths),
            attrgetter(*array_paths),
            itemgetter(*np.argsort(number_slots + array_slots).tolist()),
            outputs,
        )

    def pack(self, root: object) -> Any:
        """Return `root` as an array of bytes, valid for as long as `root` keeps its arrays."""
        slots = [_array_slots.get(id(a)) or _cache_array_slots(a) for a in self.get_arrays(root)]
        values = self.order_slots((*self.get_numbers(root), *chain.from_iterable(slots)))
        return np.frombuffer(bytearray(self.format.pack(*values)), np.uint8)

    def unpack(self, block: Any, root: object) -> None:
        """Copy the numbers in `block` to `root`. Its arrays were written in place."""
        values = self.format.unpack(block)
        for index, get_owner, name, convert in self.outputs:
            setattr(get_owner(root), name, convert(values[index]) if convert else values[index])
