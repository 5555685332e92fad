"""Integer tricks, each with its reason, so that the maths elsewhere stays plain."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tdlab.jit.compiler import inlined

# Numba tests a signed index for being negative at every access; and it turns a sum of a signed and an
# unsigned 64-bit integer into a float. So numbers are kept signed, and hot indices cast at the last moment.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)


@intrinsic  # type: ignore[untyped-decorator]
def folded_product(typing: Any, left: Any, right: Any) -> Any:
    """The two halves of a 128-bit product, XORed: one instruction mixes every bit with every other."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.xor(builder.trunc(product, word), builder.trunc(builder.lshr(product, wide(64)), word))

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def select(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` without a branch, for conditions that the processor cannot predict."""
    kind = typing.unify_types(types.unliteral(yes), types.unliteral(no))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return kind(types.boolean, kind, kind), generate


@intrinsic  # type: ignore[untyped-decorator]
def rarely(typing: Any, condition: Any) -> Any:
    """The condition, with a hint that it is false: registers then go to the common path."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag = ir.IntType(1)
        expect = builder.module.declare_intrinsic("llvm.expect", [flag], ir.FunctionType(flag, [flag, flag]))
        return builder.call(expect, [arguments[0], flag(0)])

    return types.boolean(types.boolean), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to fetch an item that may soon be read, so that two waits for memory overlap."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, option = (
            builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, option, option, option])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [address, option(0), option(3), option(1)])  # a read, high locality, data cache

    return types.void(array, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def bit_length(typing: Any, number: Any) -> Any:
    """As `int.bit_length`, which Numba lacks."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(ir.IntType(64)(64), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.int64), generate


@inlined
def below(bits: int, number: int) -> int:
    """A uniform index under `number`, from the upper half of 64 random bits, with no division."""
    return signed(((bits >> unsigned(32)) * unsigned(number)) >> unsigned(32))


@inlined
def low_half(bits: int) -> int:
    return signed(bits & unsigned(0xFFFFFFFF))


@inlined
def fraction(bits: int) -> float:
    """A uniform number strictly between 0 and 1, from the upper half of 64 random bits."""
    return (signed(bits >> unsigned(32)) + 0.5) * 2.0**-32


@inlined
def happens(bits: int, probability: float) -> bool:
    """True with this probability, from the lower half of 64 random bits. 0 and 1 are exact."""
    return low_half(bits) < signed(probability * 2.0**32)


@intrinsic  # type: ignore[untyped-decorator]
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at an address. It takes and returns 64-bit integers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, listed = ir.IntType(64), cgutils.unpack_tuple(builder, values[1])
        function = builder.inttoptr(values[0], ir.FunctionType(word, [word] * len(listed)).as_pointer())
        return builder.call(function, listed)

    return types.int64(types.int64, arguments), generate


@inlined
def where_is(array: Any) -> int:
    """The address of an array's data."""
    return signed(array.ctypes.data)
