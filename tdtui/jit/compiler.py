"""Compile a kernel of one struct argument with Numba, which is imported here on first need."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FunctionType
from typing import Any

lazy import numba

from tdtui.jit.cache import copy_installed_kernel, get_cache_directory
from tdtui.jit.layout import Packer, StructLayout
lazy from tdtui.jit import primitives, struct_type
lazy from tdtui.jit.fingerprint import compute_fingerprint
lazy from tdtui.jit.pipeline import EntryPointCompiler

_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@dataclass(frozen=True)
class CompiledKernel:
    dispatcher: Any
    packer: Packer

    def __call__(self, root: object) -> None:
        block = self.packer.pack(root)
        self.dispatcher(block)
        self.packer.unpack(block, root)


def _run_on_block(block: Any) -> None:
    """The template of the entry point. Its names are bound per kernel, as globals."""
    root = load_block(block)  # type: ignore[name-defined]  # noqa: F821
    run_kernel(root)  # type: ignore[name-defined]  # noqa: F821
    store_block(block, root)  # type: ignore[name-defined]  # noqa: F821


def _create_entry_point(kernel: Callable[[Any], None], layout: StructLayout, name: str) -> Any:
    # Not a closure: Numba's cache key would hold its cells, which differ between processes.
    load_block, store_block = struct_type.create_block_accessors(layout)
    namespace = {"load_block": load_block, "store_block": store_block, "run_kernel": kernel}
    entry_point = FunctionType(_run_on_block.__code__, {"__name__": __name__, **namespace})
    backend = [
        value.__code__
        for module in (primitives, struct_type)
        for value in vars(module).values()
        if isinstance(value, FunctionType) and value.__module__ == module.__name__
    ]
    # Numba's own key covers neither the kernels, their constants, nor the layout.
    entry_point.__qualname__ = f"{name}_{compute_fingerprint(kernel, layout, backend, _OPTIONS)}"
    return entry_point


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Spare the collector's scans of the many long-lived objects that Numba creates."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_pause_garbage_collection()
def compile_kernel(
    kernel: Callable[[Any], None], layout: StructLayout, name: str
) -> CompiledKernel:
    """Compile `kernel` for structs with `layout`, or load it from the disk cache."""
    os.environ["NUMBA_CACHE_DIR"] = str(get_cache_directory())
    numba.config.reload_config()
    if numba.config.DISABLE_JIT:
        raise RuntimeError("NUMBA_DISABLE_JIT is set")
    primitives.register_kernels()
    entry_point, signature = _create_entry_point(kernel, layout, name), (numba.uint8[::1],)
    try:
        copy_installed_kernel(entry_point.__qualname__)
        dispatcher = numba.njit(cache=True, pipeline_class=EntryPointCompiler, **_OPTIONS)(
            entry_point
        )
        try:
            dispatcher.compile(signature)
        except numba.NumbaError:
            raise
        except Exception:  # unpickling a corrupt cache file can raise any exception
            dispatcher.recompile()  # empties the cache index, so that both files are rewritten
            dispatcher.compile(signature)
        dispatcher.disable_compile()
    except OSError, RuntimeError:  # there is no writable cache directory, or the disk is full
        dispatcher = numba.njit(signature, **_OPTIONS)(entry_point)
    return CompiledKernel(dispatcher, Packer.from_layout(layout))
