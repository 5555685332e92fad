"""A faster compiler pipeline, for functions that only compiled code calls.

Numba optimises each function together with all that it calls, and makes machine code of it. The loop is
some eighty small functions, seven deep, so that this work would be done many times and thrown away. Here a
function is only translated, and the optimiser runs once, on the loop.
"""

from collections.abc import Callable
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

NEEDLESS = {"with_lifting", "inline_closure_likes", "nopython_rewrites", "literal_unroll"}
"""Passes for what tdlab's functions never use: `with`, closures, comprehensions and array expressions."""


class Fragment(JITCodeLibrary):  # type: ignore[misc]
    """The unoptimised LLVM code of a function and its callees, for another library to link."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._final_module = self._get_module_for_linking()  # a copy, and the only one that is needed


class Inlining(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        pipelines = super().define_pipelines()
        for pipeline in pipelines:
            pipeline.passes = [entry for entry in pipeline.passes if entry[0].name() not in NEEDLESS]
        return pipelines

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state = self.state
        state.library = Fragment(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = state.flags.no_cfunc_wrapper = True
        result = super().compile_extra(function)
        # Numba identifies a function by its entry point. This one has none, so a built-in method stands in.
        name = state.library.__sizeof__
        state.targetctx.insert_user_function(name, result.fndesc, [state.library])
        return result._replace(entry_point=name, type_annotation=None)  # the annotation would keep Numba's IR
