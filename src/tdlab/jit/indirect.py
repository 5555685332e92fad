"""Calls in compiled code that are not inlined."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from tdlab.jit import calls
from tdlab.jit.compiler import INLINED, Function

THREE_INTEGERS = types.UniTuple(types.int64, 3)


def out_of_line(function: Function) -> Function:
    """As `inlined`, for a rare path: it is called, so that it takes no registers from the common one."""
    calls.register(function, function, INLINED | {"forceinline": False})
    return function


@intrinsic  # type: ignore[untyped-decorator]
def call_compiled(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the function at `Packed.address_of`, which returns three integers. Its exceptions pass through.

    The arguments must have exactly the types that it was compiled for.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, convention = tuple(arguments), context.call_conv
        function = builder.inttoptr(
            values[0], convention.get_function_type(THREE_INTEGERS, kinds).as_pointer()
        )
        given = [builder.extract_value(values[1], place) for place in range(len(kinds))]
        status, result = convention.call_function(builder, function, THREE_INTEGERS, kinds, given)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return THREE_INTEGERS(types.int64, arguments), generate
