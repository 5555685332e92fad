"""How compiled code calls a fragment.

Numba takes each argument apart into its numbers at every call, and puts it together again: some fifty for a
tuple of arrays. Here it is passed whole. As in Numba, a function first takes pointers for its result and its
exception, and returns a status.
"""

from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils


def declare(context: Any, module: Any, description: Any) -> Any:
    """The LLVM function, in this module, for Numba's description of a fragment."""
    bare = context.call_conv.get_function_type(description.restype, ())
    kind = ir.FunctionType(bare.return_type, [*bare.args, *map(context.get_value_type, description.argtypes)])
    function = cgutils.get_or_insert_function(module, kind, description.mangled_name)
    if description.inline:
        function.attributes.add("alwaysinline")
    return function


def caller_of(description: Any, libraries: list[Any]) -> Any:
    """What emits a call of the fragment. An exception passes through the caller."""

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = declare(context, builder.module, description)
        # Left undefined, the result makes the loop of two runs a tenth slower.
        result = cgutils.alloca_once_value(builder, function.args[0].type.pointee(None))
        given = [
            _as(kind, value, context, builder)
            for kind, value in zip(description.argtypes, arguments, strict=True)
        ]
        status = builder.call(function, [result, builder.function.args[1], *given])
        has_no_value = builder.icmp_signed("!=", status, callconv.RETCODE_OK)
        is_not_none = builder.icmp_signed("!=", status, callconv.RETCODE_NONE)
        with builder.if_then(builder.and_(has_no_value, is_not_none), likely=False):
            builder.ret(status)
        return context.get_returned_value(builder, description.restype, builder.load(result))

    call.libs = libraries  # type: ignore[attr-defined]
    return call


def _as(kind: Any, value: Any, context: Any, builder: Any) -> Any:
    """Numba lays `*arguments` out in one of two ways, and caller and callee may disagree."""
    if value.type == context.get_value_type(kind):
        return value
    return context.make_tuple(builder, kind, cgutils.unpack_tuple(builder, value, len(kind)))
