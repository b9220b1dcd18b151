"""Register the kernels with Numba, and the compiled versions of the primitives in markers.py."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, overload, register_jitable, type_callable
from numba.np import linalg

from tdtui.jit.markers import KERNELS, compute_dot, is_unlikely, iter_indices, to_index
from tdtui.jit.pipeline import KernelCompiler

_registered: set[object] = set()

# Numba imports scipy.linalg only to see that it is installed, which takes 0.2 s. It always is.
linalg.ensure_blas = lambda: None


def _compute_dot(x: Any, y: Any) -> float:
    total: float = x[0] * y[0]
    for i in range(1, len(x)):
        total += x[i] * y[i]
    return total


# Kernels do not allocate: Numba's reference counting would take most of the time.
_INLINED = {
    "pipeline_class": KernelCompiler,
    "forceinline": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
overload(iter_indices, jit_options=_INLINED)(lambda array: lambda array: range(len(array)))
overload(compute_dot, jit_options=_INLINED, strict=False)(lambda x, y: _compute_dot)
type_callable(to_index)(lambda context: lambda value: types.uint32)
type_callable(is_unlikely)(lambda context: lambda condition: types.boolean)


@lower_builtin(to_index, types.Any)  # type: ignore[untyped-decorator]
def _lower_to_index(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.cast(builder, arguments[0], signature.args[0], signature.return_type)


@lower_builtin(is_unlikely, types.boolean)  # type: ignore[untyped-decorator]
def _lower_is_unlikely(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    function_type = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
    expect = cgutils.get_or_insert_function(builder.module, function_type, "llvm.expect.i1")
    return builder.call(expect, [arguments[0], cgutils.false_bit])


def register_kernels() -> None:
    for function in KERNELS.keys() - _registered:
        register_jitable(**_INLINED, **KERNELS[function])(function)
        _registered.add(function)
