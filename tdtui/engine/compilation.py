"""The compiled loops of this process. A loop that fails to compile runs interpreted."""

import logging
import threading
from collections.abc import Iterable
from typing import NamedTuple

from tdtui.engine.loop import Loop, StepFunction, create_loop
from tdtui.errors import sanitize_text
lazy from tdtui.jit.cache import has_cached_kernel
lazy from tdtui.jit.compiler import compile_kernel
lazy from tdtui.jit.layout import StructLayout

logger = logging.getLogger(__name__)  # prints warnings to stderr unless a handler is installed

LOAD_SECONDS = 0.4  # to import Numba
SHARED_COMPILE_SECONDS = 1.2  # for the kernels that all algorithms call
COMPILE_SECONDS = 1.2  # for each algorithm


class LoopVariant(NamedTuple):
    """Everything that the machine code depends on."""

    algo: str
    run_step: StepFunction
    layout: StructLayout
    is_common_case: bool


_lock = threading.Lock()
_loops: dict[LoopVariant, Loop] = {}
_failures: dict[LoopVariant, str] = {}


def is_compiled(variant: LoopVariant) -> bool:
    """Return whether `compile_loop` would return at once."""
    return variant in _loops


def estimate_compile_seconds(algos: Iterable[str]) -> float:
    """Return about how long compiling would take, without importing Numba to find out."""
    uncached_count = sum(not has_cached_kernel(_get_kernel_name(algo)) for algo in algos)
    if _loops:
        return 0.05 + uncached_count * COMPILE_SECONDS
    shared_seconds = SHARED_COMPILE_SECONDS if uncached_count else 0.0
    return LOAD_SECONDS + shared_seconds + uncached_count * COMPILE_SECONDS


def _get_kernel_name(algo: str) -> str:
    return algo.replace("-", "_")


def get_failure(variant: LoopVariant) -> str:
    """Return why `variant` failed to compile, or an empty string if it has not failed."""
    return _failures.get(variant, "")


def compile_loop(variant: LoopVariant) -> Loop:
    """Return the loop for `variant`. May be called from any thread."""
    if loop := _loops.get(variant):
        return loop
    with _lock:
        if variant not in _loops:
            loop = create_loop(variant.run_step, variant.is_common_case)
            try:
                loop = compile_kernel(loop, variant.layout, _get_kernel_name(variant.algo))
            except Exception as error:
                _record_failure(variant, error)
            _loops[variant] = loop
        return _loops[variant]


def _record_failure(variant: LoopVariant, error: Exception) -> None:
    cause = sanitize_text(f"{type(error).__name__}: {error}")[:200].removesuffix(":")
    message = f"Long runs are slow, as Numba has failed: {cause}"
    if message not in _failures.values():
        logger.warning(message)
    _failures[variant] = message
