"""Numba's compiler, without the work that tdlab's own functions do not need.

They use no `with`, closure, comprehension, generator or array expression, so those passes are left out.
"""

import collections
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, ir, lowering, typed_passes, untyped_passes
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.postproc import VariableLifetime

from tdlab.jit.libraries import Fragment, Whole
from tdlab.jit.shortcuts import TakeShortcuts


class _BareLower(lowering.Lower):  # type: ignore[misc]
    """Where no references are counted, a variable that is assigned once needs no place on the stack."""

    def _find_singly_assigned_variable(self) -> None:
        assigned_in = collections.defaultdict(list)
        for label, block in self.blocks.items():
            for assignment in block.find_insts(ir.Assign):
                assigned_in[assignment.target.name].append(label)
        once = {name: labels[0] for name, labels in assigned_in.items() if len(labels) == 1}
        lifetime = VariableLifetime(self.blocks)
        dominators = lifetime.cfg.dominators()
        for label, names in lifetime.usedefs.usemap.items():
            for name in names & once.keys():
                if once[name] >= label or once[name] not in dominators.get(label, ()):
                    del once[name]
        self._singly_assigned_vars, self._blk_local_varmap = set(once), {}

    # These two leave out the notes for a debugger, for which LLVM is slow to give each type's size.

    def alloca(self, name: str, kind: Any) -> Any:
        return cgutils.alloca_once(self.builder, self.context.get_value_type(kind))

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._singly_assigned_vars:
            self._blk_local_varmap[name] = value
        else:
            self.builder.store(value, self.getvar(name))


@register_pass(mutates_CFG=True, analysis_only=False)
class _BareLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "bare_lowering"
    lowering_class = _BareLower


class _Passes(PassManager):  # type: ignore[misc]
    def _runPass(self, index: int, step: Any, state: Any) -> None:
        """Without Numba's timers, events and checks, which take longer than most passes."""
        step.run_pass(state)


FRONT = [
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    TakeShortcuts,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
]


class _Compiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        counting = [typed_passes.IRLegalization, typed_passes.NativeLowering]
        passes = _Passes("tdlab")
        for step in (
            *FRONT,
            *(counting if self.state.flags.nrt else [_BareLowering]),
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(step)
        passes.finalize()
        return [passes]


class Calling(_Compiler):
    """For a function that Python calls."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = Whole(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class Inlining(_Compiler):
    """For a function that only compiled code calls."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state = self.state
        state.library = Fragment(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = state.flags.no_cfunc_wrapper = True
        result = super().compile_extra(function)
        # Numba identifies a function by its entry point. This one has none, so a built-in method stands in.
        name = state.library.__sizeof__
        state.targetctx.insert_user_function(name, result.fndesc, state.library.with_callees())
        return result._replace(entry_point=name)
