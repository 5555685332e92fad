"""The LLVM side of compiling: each small function is only translated, and the whole is optimised once.

Numba optimises each function together with all that it calls, and makes machine code of it. The loop is
some eighty small functions, seven deep, so that this work would be done many times and thrown away.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.runtime import rtsys


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class Fragment(_Unoptimised):
    """The LLVM code of one function, without its callees, for another library to link."""

    def finalize(self) -> None:
        self._finalized, self._shared_module = True, self._final_module
        for function in self.get_defined_functions():
            if function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr  # so that it is dropped once it is inlined

    def with_callees(self) -> list[Any]:
        """All that a caller must link. The linker skips what is not called yet, so callers come first."""
        callees = dict.fromkeys(self._linking_libraries)
        return [self, *(library for library in callees if library is not rtsys.library)]


class Whole(_Unoptimised):
    """A function that Python calls, with all its fragments."""

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
