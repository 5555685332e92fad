"""A dot product in vector instructions, which adds in the same order on every processor.

LLVM vectorises a loop that treats each item on its own, but not a sum: that would change its rounding.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tdlab.jit.simd import INDEX, WORD

WIDTHS = (16, 4, 1)
"""The numbers of running sums. Each takes as many items as it can, and leaves the rest to the next."""


@intrinsic  # type: ignore[untyped-decorator]
def dot(typing: Any, weights: Any, first: Any, x: Any) -> Any:
    """Σ weights[first + k] × x[k]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left = context.make_array(weights)(context, builder, arguments[0])
        right = context.make_array(x)(context, builder, arguments[2])
        if context.enable_boundscheck:
            for index in (arguments[1], builder.add(arguments[1], builder.sub(right.nitems, WORD(1)))):
                cgutils.do_boundscheck(context, builder, index, left.nitems)
        factors = builder.gep(left.data, [arguments[1]]), right.data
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
