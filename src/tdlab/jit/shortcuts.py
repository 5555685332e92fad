"""Direct translations of `max`, `min`, `np.empty` and `np.zeros`.

Numba writes these in Python, and compiles each anew for every combination of types, in 20 to 100 ms.
"""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import ConstantInferenceError
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


def _extreme(beats: Any) -> Any:
    """Of some numbers, as in Python: the first, unless a later one `beats` it."""

    def extreme(typing: Any, *numbers: Any) -> Any:
        kind = typing.unify_types(*numbers)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            compare = context.get_function(beats, types.boolean(kind, kind))
            best, *others = cgutils.unpack_tuple(builder, arguments[0])
            for other in others:
                best = builder.select(compare(builder, [other, best]), other, best)
            return best

        return kind(types.StarArgTuple.from_types([kind] * len(numbers))), generate

    return intrinsic(extreme)


def _allocator(zeroed: bool) -> Any:
    """Of an array with one axis, given its length and its dtype."""

    def allocate(typing: Any, length: Any, dtype: Any) -> Any:
        kind = types.Array(dtype.instance_type, 1, "C")

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            item = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
            size = builder.mul(arguments[0], item)
            owner = context.nrt.meminfo_alloc_aligned(builder, size, 32)
            data = context.nrt.meminfo_data(builder, owner)
            if zeroed:
                cgutils.memset(builder, data, size, 0)
            array = context.make_array(kind)(context, builder)
            data = builder.bitcast(data, array.data.type)
            populate_array(array, data, shape=arguments[:1], strides=[item], itemsize=item, meminfo=owner)
            return array._getvalue()

        return kind(types.intp, dtype), generate

    return intrinsic(allocate)


SHORTCUTS = {
    max: _extreme(operator.gt),
    min: _extreme(operator.lt),
    np.empty: _allocator(zeroed=False),
    np.zeros: _allocator(zeroed=True),
}
"""Calls with one argument are left to Numba."""


@register_pass(mutates_CFG=False, analysis_only=False)
class TakeShortcuts(FunctionPass):  # type: ignore[misc]
    _name = "take_shortcuts"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                if len(call.args) >= 2 and (shortcut := SHORTCUTS.get(_callee(state.func_ir, call))):
                    source = block.find_variable_assignment(call.func.name)
                    if source is not None:
                        source.value = ir.Global(call.func.name, shortcut, call.loc)
        return True


def _callee(function: Any, call: Any) -> Any:
    try:
        return function.infer_constant(call.func)
    except ConstantInferenceError:
        return None
