"""A shorter Numba pipeline for kernels, which are only ever inlined into an entry point.

By default Numba optimizes each function and emits machine code for it. Here a kernel stops at
LLVM IR, and the entry point is optimized once, as a whole.
"""

from typing import Any

from llvmlite import binding
from numba.core import cgutils, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompilerBase
from numba.core.compiler_machinery import PassManager, register_pass


class _InlineLibrary(JITCodeLibrary):  # type: ignore[misc]
    """LLVM IR that can be linked into another library, but not executed."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.callees: dict[Any, None] = {}

    def add_linking_library(self, library: Any) -> None:
        """Leave the linking to the entry point, so that each function is copied once."""
        library._ensure_finalized()
        self.callees.pop(library, None)  # LLVM drops a function that it links before its callers
        self.callees[library] = None

    def add_ir_module(self, ir_module: Any) -> None:
        """Leave verifying and optimizing to the entry point."""
        module = binding.parse_assembly(cgutils.normalize_ir_text(str(ir_module)))
        module.data_layout = self._codegen._data_layout
        self._final_module.link_in(module)

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"  # dropped once it is inlined
        self._shared_module, self._finalized = self._final_module, True


@register_pass(mutates_CFG=True, analysis_only=False)
class _TypeInference(typed_passes.NopythonTypeInference):  # type: ignore[misc]
    """Let a kernel return a slice, which Numba otherwise allows only with reference counting.

    That is safe, because every array belongs to a struct that outlives the call.
    """

    _name = "kernel_type_inference"

    def run_pass(self, state: Any) -> Any:
        context = state.targetctx
        state.targetctx = context.subtarget(enable_nrt=True)
        try:
            return super().run_pass(state)
        finally:
            state.targetctx = context


# Omits the passes for closures, `with`, array expressions, literal unrolling and parallel loops.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    _TypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)

# By kernel and argument types. Numba's own cache also distinguishes the caller's options.
_results: dict[object, Any] = {}


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = PassManager("kernel")
        for compiler_pass in _PASSES:
            manager.add_pass(compiler_pass)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        if (key := (function, tuple(state.args))) not in _results:
            state.flags.no_compile = True
            state.library = _InlineLibrary(state.targetctx.codegen(), function.__qualname__)
            result = super().compile_extra(function)
            # Never called: Numba identifies a result by a unique built-in method.
            handle: Any = [].copy
            libraries = [result.library, *result.library.callees]
            state.targetctx.insert_user_function(handle, result.fndesc, libraries)
            _results[key] = result._replace(entry_point=handle)
        return _results[key]._replace(metadata={})  # each dispatcher writes its timings there


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Skip the first of Numba's two rounds, which serves to prune reference counts."""
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)


class EntryPointCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _EntryLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
