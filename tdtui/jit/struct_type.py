"""Teach Numba to read and write structs and to call their methods.

Numba's jitclass cannot be cached, and its structref counts references. Here a struct is a plain
pointer into the block of layout.py. Once the kernels are inlined, its fields live in registers.
"""

import hashlib
from collections.abc import Iterator
from functools import cache, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_builtin, models, register_model
from numba.np.numpy_support import as_dtype

from tdtui.jit.layout import SLOT_BYTES, ArrayLayout, StructLayout, get_size, is_mutable
from tdtui.jit.markers import KERNELS, Index, UInt64

_SCALAR_TYPES: dict[object, Any] = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    Index: types.uint32,
    UInt64: types.uint64,
}


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, layout: StructLayout) -> None:
        self.cls, self.size = layout.cls, 0
        self.members: dict[str, tuple[int, Any]] = {}  # byte offset and Numba type
        for name, member in layout.members:
            self.members[name] = self.size, get_numba_type(member)
            self.size += get_size(member)
        digest = hashlib.sha256(repr(layout).encode()).hexdigest()[:12]
        super().__init__(f"{layout.cls.__name__}_{digest}")


@cache
def get_numba_type(layout: Any) -> Any:
    if isinstance(layout, StructLayout):
        return StructType(layout)
    if isinstance(layout, ArrayLayout):
        return types.Array(from_dtype(np.dtype(layout.dtype)), layout.dimension_count, "C")
    return _SCALAR_TYPES.get(layout) or types.IntEnumMember(layout, types.int64)


register_model(StructType)(models.OpaqueModel)


def _get_address(builder: Any, pointer: Any, offset: int, llvm_type: Any) -> Any:
    address = builder.gep(pointer, [cgutils.intp_t(offset)], inbounds=True)
    return builder.bitcast(address, llvm_type.as_pointer())


def _load_array(context: Any, builder: Any, array_type: Any, pointer: Any, offset: int) -> Any:
    item_type = context.get_data_type(array_type.dtype)
    data = builder.load(_get_address(builder, pointer, offset, item_type.as_pointer()))
    shape = [
        builder.load(_get_address(builder, pointer, offset + SLOT_BYTES * axis, cgutils.intp_t))
        for axis in range(1, array_type.ndim + 1)
    ]
    strides = [item_size := cgutils.intp_t(as_dtype(array_type.dtype).itemsize)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    members = {
        "nitems": reduce(builder.mul, shape),
        "itemsize": item_size,
        "data": data,
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    model = context.data_model_manager[array_type]
    array = model.get_value_type()(None)  # all zeros: no owner, so no reference count
    for name, value in members.items():
        array = model.set(builder, array, value, name)
    return array


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _load_field(context: Any, builder: Any, struct_type: Any, pointer: Any, name: str) -> Any:
    offset, field_type = struct_type.members[name]
    if isinstance(field_type, StructType):
        return _get_address(builder, pointer, offset, ir.IntType(8))
    if isinstance(field_type, types.Array):
        return _load_array(context, builder, field_type, pointer, offset)
    address = _get_address(builder, pointer, offset, context.get_data_type(field_type))
    return context.unpack_value(builder, field_type, address)


@lower_setattr_generic(StructType)  # type: ignore[untyped-decorator]
def _store_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    offset, field_type = signature.args[0].members[name]
    if isinstance(field_type, StructType | types.Array):
        raise TypeError(f"a kernel can assign only to a struct's numbers, not to {name}")
    value = context.cast(builder, arguments[1], signature.args[1], field_type)
    address = _get_address(builder, arguments[0], offset, context.get_data_type(field_type))
    context.pack_value(builder, field_type, value, address)


@cache
def _register_method(method: Any) -> type:
    """Return the template that types a call of `method`, and register its lowering."""

    class MethodTemplate(AbstractTemplate):  # type: ignore[misc]
        key = (StructType, method)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            function_type = self.context.resolve_value_type(method)
            signature = self.context.resolve_function_type(
                function_type, (self.this, *arguments), keywords
            )
            return signature.as_method()

    @lower_builtin(MethodTemplate.key, StructType, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call_method(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = context.typing_context.resolve_value_type(method)
        return context.get_function(function_type, signature)(builder, arguments)

    return MethodTemplate


@infer_getattr
class _StructAttributes(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct_type: StructType, name: str) -> Any:
        if name in struct_type.members:
            return struct_type.members[name][1]
        if (method := getattr(struct_type.cls, name, None)) in KERNELS:
            return types.BoundFunction(_register_method(method), struct_type)
        return None


def _iter_mutable_fields(struct_type: StructType, start: int = 0) -> Iterator[tuple[int, Any]]:
    """Yield the byte offset and Numba type of each number that a kernel may assign to."""
    for offset, field_type in struct_type.members.values():
        if isinstance(field_type, StructType):
            yield from _iter_mutable_fields(field_type, start + offset)
        elif is_mutable(struct_type.cls) and not isinstance(field_type, types.Array):
            yield start + offset, field_type


def create_block_accessors(layout: StructLayout) -> tuple[Any, Any]:
    """Return intrinsics that copy a block to the stack as a struct, and its numbers back.

    Nothing else can point to the copy, so a write to an array does not force fields to be reloaded.
    """
    struct_type = get_numba_type(layout)

    def get_data(context: Any, builder: Any, block_type: Any, block: Any) -> Any:
        return context.make_array(block_type)(context, builder, block).data

    @intrinsic  # type: ignore[untyped-decorator]
    def load_block(_: Any, block_type: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            slots = ir.ArrayType(cgutils.intp_t, struct_type.size // SLOT_BYTES)
            copy = builder.bitcast(cgutils.alloca_once(builder, slots), cgutils.voidptr_t)
            data = get_data(context, builder, block_type, arguments[0])
            cgutils.raw_memcpy(builder, copy, data, cgutils.intp_t(struct_type.size), 1)
            return copy

        return struct_type(block_type), generate_code

    @intrinsic  # type: ignore[untyped-decorator]
    def store_block(_: Any, block_type: Any, source_type: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            data = get_data(context, builder, block_type, arguments[0])
            for offset, field_type in _iter_mutable_fields(struct_type):
                llvm_type = context.get_data_type(field_type)
                value = builder.load(_get_address(builder, arguments[1], offset, llvm_type))
                builder.store(value, _get_address(builder, data, offset, llvm_type))
            return context.get_dummy_value()

        return types.none(block_type, source_type), generate_code

    return load_block, store_block
