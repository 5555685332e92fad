"""States and actions as rows of 64-bit words, in Python and in compiled code.

A shape is a Numba type: a number, or a tuple of shapes. Each number takes one word.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tdlab.jit.user_functions import Uncompilable

WORD = ir.IntType(64)


def shape_of(kind: Any, other: Any = None) -> Any:
    """The shape that holds values of one type, or of both."""
    kind, other = types.unliteral(kind), types.unliteral(other or kind)
    if (
        isinstance(kind, types.BaseTuple)
        and isinstance(other, types.BaseTuple)
        and len(kind) == len(other) > 0
    ):
        named = getattr(kind, "instance_class", None) or getattr(other, "instance_class", None)
        return types.BaseTuple.from_types([shape_of(*pair) for pair in zip(kind, other, strict=True)], named)
    for family, widest in [
        (types.Boolean, types.boolean),
        (types.Integer, types.int64),
        (types.Float, types.float64),
    ]:
        simpler = (types.Boolean, types.Integer) if family is types.Float else (types.Boolean,)
        if isinstance(kind, (family, *simpler)) and isinstance(other, (family, *simpler)):
            return widest
    raise Uncompilable("its states are not numbers, or tuples or arrays of numbers of one length")


def leaves(shape: Any) -> list[Any]:
    return (
        [leaf for part in shape for leaf in leaves(part)] if isinstance(shape, types.BaseTuple) else [shape]
    )


def _numbers(label: Any) -> Iterator[Any]:
    if isinstance(label, tuple):
        for part in label:
            yield from _numbers(part)
    else:
        yield label


def to_words(shape: Any, labels: list[Any]) -> Any:
    """Raises ValueError if a label does not have this shape."""
    columns = zip(*map(_numbers, labels), strict=True) if labels else [()] * len(leaves(shape))
    words = []
    for leaf, column in zip(leaves(shape), columns, strict=True):
        numbers = np.array(column, float if leaf == types.float64 else np.int64)
        if numbers.tolist() != list(column):
            raise ValueError("a state does not have the simulator's form")
        words.append((numbers + 0).view(np.int64))
    return np.column_stack(words)


def from_words(shape: Any, words: Any) -> list[Any]:
    columns = iter(np.ascontiguousarray(words.T))

    def read(shape: Any) -> list[Any]:
        if isinstance(shape, types.BaseTuple):
            make = getattr(getattr(shape, "instance_class", None), "_make", tuple)
            return [make(parts) for parts in zip(*[read(part) for part in shape], strict=True)]
        column = next(columns)
        return list((column.view(float) if shape == types.float64 else column.astype(str(shape))).tolist())

    return read(shape)


def accessors(shape: Any) -> tuple[Any, Any]:
    """For compiled code: `load(address)`, and `store(address, value)`, which says whether it held no NaN."""

    def places(builder: Any, address: Any) -> Iterator[Any]:
        first = builder.inttoptr(address, WORD.as_pointer())
        return (builder.gep(first, [WORD(place)]) for place in range(len(leaves(shape))))

    @intrinsic  # type: ignore[untyped-decorator]
    def load(typing: Any, address: Any) -> Any:
        return shape(types.int64), lambda c, builder, _, args: _load(
            c, builder, shape, places(builder, args[0])
        )

    @intrinsic  # type: ignore[untyped-decorator]
    def store(typing: Any, address: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _store(context, builder, shape, value, args[1], places(builder, args[0]))

        return types.boolean(types.int64, value), generate

    return load, store


def _load(context: Any, builder: Any, shape: Any, places: Iterator[Any]) -> Any:
    if isinstance(shape, types.BaseTuple):
        return context.make_tuple(builder, shape, [_load(context, builder, part, places) for part in shape])
    word = builder.load(next(places))
    if shape == types.float64:
        return builder.bitcast(word, ir.DoubleType())
    return context.cast(builder, word, types.int64, shape)


def _store(context: Any, builder: Any, shape: Any, kind: Any, value: Any, places: Iterator[Any]) -> Any:
    sound = ir.IntType(1)(1)
    if isinstance(shape, types.BaseTuple):
        for place, (part, its_kind) in enumerate(zip(shape, kind, strict=True)):
            item = builder.extract_value(value, place)
            sound = builder.and_(sound, _store(context, builder, part, its_kind, item, places))
    elif shape == types.float64:
        number = builder.fadd(context.cast(builder, value, kind, shape), ir.DoubleType()(0))  # −0 becomes 0
        builder.store(builder.bitcast(number, WORD), next(places))
        sound = builder.fcmp_ordered("ord", number, number)
    else:
        builder.store(context.cast(builder, value, kind, types.int64), next(places))
    return sound
