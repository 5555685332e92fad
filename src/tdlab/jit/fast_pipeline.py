"""Numba's compiler, without the work that tdlab's own functions do not need.

They use no `with`, closure, comprehension, generator or array expression, so those passes are left out.
"""

import gc
from collections.abc import Callable
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.ssa import reconstruct_ssa

from tdlab.jit import convention
from tdlab.jit.libraries import Fragment, Whole
from tdlab.jit.lowering import FragmentLowering, Lowering
from tdlab.jit.shortcuts import TakeShortcuts


class _Remembering:
    """Numba's typing context, with a memory. Type inference asks it the same things round after round."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._signatures: dict[Any, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        call = (function, tuple(arguments), tuple(keywords.items()))
        if call not in self._signatures:
            self._signatures[call] = self._context.resolve_function_type(function, arguments, keywords)
        return self._signatures[call]


class _Passes(PassManager):  # type: ignore[misc]
    def _runPass(self, index: int, step: Any, state: Any) -> None:
        """Without Numba's timers, events and checks, which take longer than most passes."""
        step.run_pass(state)


@register_pass(mutates_CFG=False, analysis_only=False)
class _SingleAssignment(untyped_passes.ReconstructSSA):  # type: ignore[misc]
    """Without the analysis of lifetimes that Numba adds, and that no later pass reads."""

    _name = "single_assignment"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = reconstruct_ssa(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


FRONT = [
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    TakeShortcuts,
    untyped_passes.GenericRewrites,
    _SingleAssignment,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
]


class _Compiler(CompilerBase):  # type: ignore[misc]
    lowering: type = Lowering

    def define_pipelines(self) -> Any:
        self.state.typingctx = _Remembering(self.state.typingctx)
        releasing = [typed_passes.IRLegalization] if self.state.flags.nrt else []  # marks each last use
        passes = _Passes("tdlab")
        for step in (*FRONT, *releasing, self.lowering, typed_passes.NoPythonBackend):
            passes.add_pass(step)
        passes.finalize()
        return [passes]


class Calling(_Compiler):
    """For a function that Python calls."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = Whole(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # compiling makes very many objects, and they live until it ends
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class Inlining(_Compiler):
    """For a function that only compiled code calls."""

    lowering = FragmentLowering

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state = self.state
        state.library = Fragment(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = state.flags.no_cfunc_wrapper = True
        result = super().compile_extra(function)
        # Numba identifies a function by its entry point. This one has none, so a built-in method stands in.
        name = state.library.__sizeof__
        call = convention.caller_of(result.fndesc, state.library.with_callees())
        state.targetctx.insert_func_defn([(call, name, result.fndesc.argtypes)])
        return result._replace(entry_point=name)
