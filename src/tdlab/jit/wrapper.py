"""The code through which Python calls a compiled function.

Numba's takes a reference to every array, and checks again what the dispatcher has checked. For a few tuples
of arrays, that takes as long to compile as the function. Here arrays are only borrowed for the call, so a
function must not return a view of an argument.
"""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.callwrapper import PyCallWrapper
from numba.extending import NativeValue


def wrapper_for(lower: Any, release_gil: bool) -> Any:
    """The LLVM module with the wrapper of the function that `lower` has translated."""
    module = lower.context.create_module("wrapper")
    function = ir.Function(module, lower.function.function_type, lower.function.name)
    _Wrapper(lower.context, module, function, lower.fndesc, lower.env, lower.call_helper, release_gil).build()
    return module


class _Wrapper(PyCallWrapper):  # type: ignore[misc]
    context: Any

    def build_wrapper(self, api: Any, *others: Any) -> None:
        api.to_native_value = functools.partial(_borrow, api, api.to_native_value)
        self.context = self.context.subtarget(enable_nrt=False)  # so that the arguments are not released
        super().build_wrapper(api, *others)


def _borrow(api: Any, unbox: Any, kind: Any, argument: Any) -> Any:
    context, builder = api.context, api.builder
    if isinstance(kind, types.BaseNamedTuple):
        fields = [_borrow(api, unbox, field, api.tuple_getitem(argument, i)) for i, field in enumerate(kind)]
        return NativeValue(context.make_tuple(builder, kind, [field.value for field in fields]))
    if isinstance(kind, types.Array):
        array = cgutils.alloca_once(builder, context.get_value_type(kind))
        signature = ir.FunctionType(ir.IntType(32), [api.pyobj, api.voidptr])
        adapt = cgutils.get_or_insert_function(builder.module, signature, "numba_adapt_ndarray")
        builder.call(adapt, [argument, builder.bitcast(array, api.voidptr)])
        return NativeValue(builder.load(array))
    return unbox(kind, argument)
