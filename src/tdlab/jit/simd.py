"""Vector instructions on a group of 2, 4 or 8 neighbouring action values.

Finding the best actions one by one costs three times as many instructions. These are LLVM's portable
vectors, so they compile on any processor. A set of lanes is a bit mask, with lane 0 in the lowest bit.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

INDEX, WORD = ir.IntType(32), ir.IntType(64)


class _Group:
    """Emits code for `values[start : start + width]`, the first three arguments of each intrinsic."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder, self.width = builder, signature.args[2].literal_value
        self.type = ir.VectorType(ir.DoubleType(), self.width)
        array, start = context.make_array(signature.args[0])(context, builder, arguments[0]), arguments[1]
        if context.enable_boundscheck:
            for end in (start, builder.add(start, WORD(self.width - 1))):
                cgutils.do_boundscheck(context, builder, end, array.nitems)
        self.address = builder.bitcast(builder.gep(array.data, [start]), self.type.as_pointer())
        self.values = builder.load(self.address, align=8)

    def shuffle(self, vector: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, self.width)(lanes))

    def broadcast(self, scalar: Any) -> Any:
        vector = self.builder.insert_element(ir.VectorType(scalar.type, self.width)(None), scalar, INDEX(0))
        return self.shuffle(vector, [0] * self.width)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def highest(typing: Any, values: Any, start: Any, width: Any, lanes: Any) -> Any:
    """The highest value in a set of lanes, or −inf if it is empty."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        group = _Group(context, builder, signature, arguments)
        counted = builder.trunc(arguments[3], ir.IntType(group.width))
        counted = builder.bitcast(counted, ir.VectorType(ir.IntType(1), group.width))
        best = builder.select(counted, group.values, group.type([-math.inf] * group.width))
        for round_ in range(group.width.bit_length() - 1):
            rivals = group.shuffle(best, [lane ^ (1 << round_) for lane in range(group.width)])
            best = builder.select(builder.fcmp_ordered(">", rivals, best), rivals, best)
        return builder.extract_element(best, INDEX(0))

    return types.float64(values, types.int64, width, types.int64), generate


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def equal_to(typing: Any, values: Any, start: Any, width: Any, value: Any) -> Any:
    """The set of lanes that hold this value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        group = _Group(context, builder, signature, arguments)
        equal = builder.fcmp_ordered("==", group.values, group.broadcast(arguments[3]))
        return builder.zext(builder.bitcast(equal, ir.IntType(group.width)), WORD)

    return types.int64(values, types.int64, width, types.float64), generate


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def store(typing: Any, values: Any, start: Any, width: Any, lane: Any, value: Any) -> Any:
    """Set one lane by writing the whole group: a wide read just after a narrow write would stall."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        group = _Group(context, builder, signature, arguments)
        numbers = ir.VectorType(WORD, group.width)(list(range(group.width)))
        chosen = builder.icmp_signed("==", group.broadcast(arguments[3]), numbers)
        changed = builder.select(chosen, group.broadcast(arguments[4]), group.values)
        # The fence keeps LLVM from making this a masked store, which is as slow to read back.
        kind, name = ir.FunctionType(group.type, [group.type]), f"llvm.arithmetic.fence.v{group.width}f64"
        changed = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [changed])
        builder.store(changed, group.address, align=8)

    return types.void(values, types.int64, width, types.int64, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def size(typing: Any, lanes: Any) -> Any:
    """How many lanes a set holds."""
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(*arguments)
