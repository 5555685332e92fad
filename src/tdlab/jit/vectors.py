"""Vector instructions on weights and traces, whose results are the same on every processor.

LLVM vectorises a loop that treats each item on its own, but not a sum: that would change its rounding.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tdlab.base.arrays import Array
from tdlab.jit.simd import INDEX, WORD

WIDTHS = (16, 4, 1)
"""The numbers of running sums. Each takes as many items as it can, and leaves the rest to the next."""


def aligned_zeros(*shape: int) -> Array:
    """Zeros that start at a cache line. A vector that straddles two lines takes two reads."""
    block = np.zeros(math.prod(shape) + 7)
    return block[-block.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)


@intrinsic  # type: ignore[untyped-decorator]
def dot(typing: Any, weights: Any, first: Any, x: Any) -> Any:
    """Σ weights[first + k] × x[k]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = context.make_array(x)(context, builder, arguments[2])
        factors = _slice(context, builder, weights, arguments, right.nitems), right.data
        sums, done = ir.VectorType(ir.DoubleType(), WIDTHS[0])(None), WORD(0)
        for width in WIDTHS:
            running = cgutils.alloca_once_value(builder, _folded(builder, sums, width))
            end = builder.and_(right.nitems, WORD(-width))
            with cgutils.for_range_slice(builder, done, end, WORD(width)) as (k, _):
                product = builder.fmul(*(_load(builder, data, k, width) for data in factors))
                builder.store(builder.fadd(builder.load(running), product), running)
                body = builder.block
            _keep_rolled(body.terminator)
            sums, done = builder.load(running), end
        return builder.extract_element(sums, INDEX(0))

    return types.float64(weights, types.int64, x), generate


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def fade(typing: Any, sizes: Any, first: Any, width: Any, factor: Any, least: Any) -> Any:
    """Multiply sizes[first : first + width] by a factor. Those that are then within ±`least` become 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        count = width.literal_value
        data = _slice(context, builder, sizes, arguments, WORD(count))
        faded = builder.fmul(_load(builder, data, WORD(0), count), _repeated(builder, arguments[3], count))
        kind, name = ir.FunctionType(faded.type, [faded.type]), f"llvm.fabs.v{count}f64"
        magnitudes = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [faded])
        is_kept = builder.fcmp_ordered(">", magnitudes, _repeated(builder, arguments[4], count))
        kept = builder.select(is_kept, faded, faded.type(None))
        builder.store(kept, builder.bitcast(data, faded.type.as_pointer()), align=8)

    return types.void(sizes, types.int64, width, types.float64, types.float64), generate


def _slice(context: Any, builder: Any, kind: Any, arguments: Any, length: Any) -> Any:
    """The address of array[first : first + length], where the arguments start with that array and index."""
    array, first = context.make_array(kind)(context, builder, arguments[0]), arguments[1]
    if context.enable_boundscheck:
        for end in (first, builder.add(first, builder.sub(length, WORD(1)))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [first])


def _repeated(builder: Any, number: Any, width: int) -> Any:
    vector = builder.insert_element(ir.VectorType(number.type, width)(None), number, INDEX(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, width)(None))


def _keep_rolled(branch: Any) -> None:
    """Unrolling the loop that this branch repeats would only make it slower to compile and to start."""
    module = branch.module
    option = module.add_metadata(["llvm.loop.unroll.disable"])
    loop = ir.values.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, option)  # LLVM knows a loop's options by their naming themselves first
    branch.set_metadata("llvm.loop", loop)


def _load(builder: Any, data: Any, start: Any, width: int) -> Any:
    kind = ir.VectorType(ir.DoubleType(), width)
    return builder.load(builder.bitcast(builder.gep(data, [start]), kind.as_pointer()), align=8)


def _folded(builder: Any, sums: Any, width: int) -> Any:
    """Add the upper half of a vector to the lower, until it has this width."""
    while sums.type.count > width:
        half = sums.type.count // 2
        lanes = (ir.VectorType(INDEX, half)(list(range(start, start + half))) for start in (0, half))
        sums = builder.fadd(*(builder.shuffle_vector(sums, sums, chosen) for chosen in lanes))
    return sums
