"""Vector instructions on a group of 2, 4 or 8 neighbouring action values.

Taking the actions one by one costs three times as many instructions. These are LLVM's portable vectors, so
they compile on any processor. A set of lanes is a bit mask, with lane 0 in the lowest bit.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

INDEX, WORD = ir.IntType(32), ir.IntType(64)

Vector = Any
"""In compiled code: a float in each lane."""


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.DoubleType(), vector.width))


def _shuffled(builder: Any, vector: Any, lanes: list[int], more: Any = None) -> Any:
    """Lanes past the vector's own are those of `more`."""
    return builder.shuffle_vector(vector, more or vector, ir.VectorType(INDEX, len(lanes))(lanes))


def _spread(builder: Any, value: Any, like: Any) -> Any:
    """A number in each lane of a vector as wide as `like`. A vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    vector = builder.insert_element(ir.VectorType(value.type, like.type.count)(None), value, INDEX(0))
    return _shuffled(builder, vector, [0] * like.type.count)


def _all(number: float, like: Any) -> Any:
    return like.type([number] * like.type.count)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function = ir.FunctionType(kind, [kind] * len(vectors))
    declared = cgutils.get_or_insert_function(builder.module, function, f"llvm.{name}.v{kind.count}f64")
    return builder.call(declared, vectors)


def _code(emit: Callable[..., Any]) -> Callable[..., Any]:
    """For an intrinsic that needs only the builder and its arguments."""
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


# Making and storing vectors


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def zeros(typing: Any, width: Any) -> Any:
    vector = ir.VectorType(ir.DoubleType(), width.literal_value)(None)
    return VectorType(width.literal_value)(width), _code(lambda *_: vector)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, width: int) -> Any:
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (start, builder.add(start, WORD(width - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    vector = ir.VectorType(ir.DoubleType(), width)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def load(typing: Any, array: Any, start: Any, width: Any) -> Any:
    """array[start : start + width]. It stalls if one of them has just been written on its own."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments[0], arguments[1], width.literal_value)
        return builder.load(address, align=8)

    return VectorType(width.literal_value)(array, types.int64, width), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Undo `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments[0], arguments[1], vector.width)
        # The fence keeps LLVM from writing only the lanes that changed, which would stall the next `load`.
        builder.store(_call(builder, "arithmetic.fence", arguments[2]), address, align=8)

    return types.void(array, types.int64, vector), generate


# Lane by lane


def _lane_by_lane(emit: Callable[..., Any], result: Any = None) -> Any:
    """An operation on a vector and another vector or a number. By default its result is a vector."""

    def generate(builder: Any, left: Any, right: Any) -> Any:
        return emit(builder, left, _spread(builder, right, left))

    def operation(typing: Any, left: Any, right: Any) -> Any:
        return (result or left)(left, left if right == left else types.float64), _code(generate)

    return intrinsic(operation)


def _whichever_is(comparison: str) -> Callable[..., Any]:
    """Where the left side is NaN, this gives the right."""
    return lambda builder, left, right: builder.select(
        builder.fcmp_ordered(comparison, left, right), left, right
    )


def _lanes_where(comparison: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.zext(
        builder.bitcast(builder.fcmp_ordered(comparison, left, right), ir.IntType(left.type.count)), WORD
    )


_greater, _less = _whichever_is(">"), _whichever_is("<")

subtract = _lane_by_lane(ir.IRBuilder.fsub)
multiply = _lane_by_lane(ir.IRBuilder.fmul)
maximum = _lane_by_lane(_greater)
minimum = _lane_by_lane(_less)
equal_to = _lane_by_lane(_lanes_where("=="), types.int64)
above = _lane_by_lane(_lanes_where(">"), types.int64)
root_of_inverse = _lane_by_lane(
    lambda builder, left, right: _call(builder, "sqrt", builder.fdiv(right, left))
)
"""√(right / left)."""


@intrinsic  # type: ignore[untyped-decorator]
def exp2(typing: Any, vector: Any) -> Any:
    """2^x for x ≤ 0, to 10 digits, which is finer than a random draw. It is never 0, and NaN counts as x = 0.

    With n the nearest whole number, it is 2^n times a polynomial in x − n.
    """
    from numpy.polynomial import Chebyshev, Polynomial

    series: Any = Chebyshev.interpolate(lambda x: 2**x, 7, (-0.5, 0.5))

    def generate(builder: Any, x: Any) -> Any:
        x = _greater(builder, _less(builder, x, _all(0, x)), _all(-1000, x))
        power = builder.fsub(x, _call(builder, "rint", x))
        terms = [_all(coefficient, x) for coefficient in series.convert(kind=Polynomial).coef.tolist()]
        while len(terms) > 1:  # Estrin's scheme: the terms are summed in pairs, side by side
            pairs = zip(terms[::2], terms[1::2], strict=True)
            terms = [_call(builder, "fmuladd", high, power, low) for low, high in pairs]
            power = builder.fmul(power, power)
        words = ir.VectorType(WORD, x.type.count)
        n = builder.bitcast(builder.fadd(x, _all(1.5 * 2**52, x)), words)  # this leaves n in the lowest bits
        exponent = builder.shl(n, words([52] * words.count))
        return builder.bitcast(builder.add(builder.bitcast(terms[0], words), exponent), x.type)

    return vector(vector), _code(generate)


@intrinsic  # type: ignore[untyped-decorator]
def replaced(typing: Any, vector: Any, lane: Any, value: Any) -> Any:
    """The vector with this value in one lane, or as it is if it has no such lane."""

    def generate(builder: Any, vector: Any, lane: Any, value: Any) -> Any:
        numbers = ir.VectorType(WORD, vector.type.count)(list(range(vector.type.count)))
        is_chosen = builder.icmp_signed("==", _spread(builder, lane, vector), numbers)
        return builder.select(is_chosen, _spread(builder, value, vector), vector)

    return vector(vector, types.int64, types.float64), _code(generate)


@intrinsic  # type: ignore[untyped-decorator]
def only(typing: Any, vector: Any, lanes: Any, otherwise: Any) -> Any:
    """The vector in a set of lanes, and `otherwise` in the rest."""

    def generate(builder: Any, vector: Any, lanes: Any, otherwise: Any) -> Any:
        width = vector.type.count
        is_kept = builder.bitcast(
            builder.trunc(lanes, ir.IntType(width)), ir.VectorType(ir.IntType(1), width)
        )
        return builder.select(is_kept, vector, _spread(builder, otherwise, vector))

    return vector(vector, types.int64, types.float64), _code(generate)


# Across lanes


def _reduction(combine: Callable[..., Any]) -> Any:
    """An operation that combines all lanes, and gives its result in every lane."""

    def generate(builder: Any, vector: Any) -> Any:
        width = vector.type.count
        if width > 4:  # most processors hold eight lanes in two registers
            halves = (_shuffled(builder, vector, list(range(start, start + 4))) for start in (0, 4))
            return _shuffled(builder, generate(builder, combine(builder, *halves)), [0, 1, 2, 3] * 2)
        for bit in range(width.bit_length() - 1):
            others = _shuffled(builder, vector, [lane ^ (1 << bit) for lane in range(width)])
            vector = combine(builder, others, vector)
        return vector

    def operation(typing: Any, vector: Any) -> Any:
        return vector(vector), _code(generate)

    return intrinsic(operation)


highest = _reduction(_greater)
total = _reduction(ir.IRBuilder.fadd)


@intrinsic  # type: ignore[untyped-decorator]
def cumulative_sums(typing: Any, vector: Any) -> Any:
    """For each lane, the sum up to and including it."""

    def generate(builder: Any, sums: Any) -> Any:
        width = sums.type.count
        for bit in range(width.bit_length() - 1):  # each block's upper half gains the sum of its lower half
            lanes = [(lane >> bit << bit) - 1 if lane >> bit & 1 else width for lane in range(width)]
            sums = builder.fadd(sums, _shuffled(builder, sums, lanes, _all(0, sums)))
        return sums

    return vector(vector), _code(generate)


@intrinsic  # type: ignore[untyped-decorator]
def item(typing: Any, vector: Any, lane: Any) -> Any:
    return types.float64(vector, types.int64), _code(ir.IRBuilder.extract_element)


# Sets of lanes


@intrinsic  # type: ignore[untyped-decorator]
def size(typing: Any, lanes: Any) -> Any:
    """How many lanes a set holds."""
    return types.int64(types.int64), _code(ir.IRBuilder.ctpop)


@intrinsic  # type: ignore[untyped-decorator]
def first(typing: Any, lanes: Any) -> Any:
    """The lowest lane of a set, or 64 if it is empty."""
    return types.int64(types.int64), _code(lambda builder, lanes: builder.cttz(lanes, cgutils.false_bit))
