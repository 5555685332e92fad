"""Passing a part to compiled code as a single integer.

Numba takes microseconds to type and unbox nested arguments, which is longer than a step of a live env.
So Python writes a part's addresses, shapes and numbers into a row of words once, and each call passes
that row's address.
"""

import functools
import math
import struct
from collections.abc import Callable, Iterator
from typing import Any, Generic

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from tdlab.jit.compiler import BARE, dispatcher
from tdlab.jit.part import AnyPart, Fixed, Part, PartType, fields
from tdlab.jit.programs import explaining_errors

WORD = ir.IntType(64)


class Packed(Generic[AnyPart]):
    """A part written into a row of words. This object holds references to the part's arrays."""

    def __init__(self, part: AnyPart) -> None:
        words: list[int] = []
        self.part, self._layout = part, _write(part, words)
        self._words = np.array(words, np.int64)
        self.address: int = self._words.ctypes.data
        self._entries: dict[Callable[..., Any], Callable[..., Any]] = {}

    def entry(self, function: Callable[..., Any], *, nogil: bool = False) -> Callable[..., Any]:
        """`function` compiled for this part. Call it with `address`, then its annotated scalars."""
        if function not in self._entries:
            self._entries[function] = _compiled(function, self._layout, nogil).entry_point
        return self._entries[function]

    def address_of(self, function: Callable[..., Any]) -> int:
        """As `entry`, for compiled code to call: the address of the function, in Numba's convention."""
        result = _compiled(function, self._layout, False)
        return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))

    def for_each_run(self, runs: int) -> NDArray[np.int64]:
        """A row of words for each run, to be read as run 0, which needs no multiplying."""
        later: list[int] = []
        _write(self.part, later, run=1)
        return self._words + np.arange(runs)[:, None] * (np.array(later, np.int64) - self._words)

    def places_of(self, number: float) -> list[int]:
        """Where the fields that hold this number are, for `set_number`."""
        return list(np.flatnonzero(self._words.view(float) == number).tolist())


def _write(value: Any, words: list[int], run: int = 0) -> Any:
    """Append a value's words, and return its layout: all that its compiled type depends on."""
    if isinstance(value, Part):
        return type(value), tuple(
            [(name, _write(field, words, run)) for name, field in fields(value).items()]
        )
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("a part's arrays must be contiguous")
        skipped = run * value[:1].nbytes if run and value.flags.writeable else 0
        words += [value.ctypes.data + skipped, *value.shape]
        return np.ndarray, (value.dtype, value.ndim, value.flags.writeable)
    if isinstance(value, Fixed):
        return Fixed, int(value)
    if isinstance(value, float):
        words += struct.unpack("q", struct.pack("d", value))
        return float, None
    words.append(value)
    return bool if isinstance(value, bool) else int, None


SCALARS = {float: types.float64, int: types.int64, bool: types.boolean}


def _type(layout: Any) -> Any:
    kind, detail = layout
    if kind is np.ndarray:
        dtype, ndim, per_run = detail
        if per_run and ndim == 1 and dtype.names:
            return from_dtype(dtype)
        return types.Array(from_dtype(dtype), ndim - per_run, "C", readonly=not per_run)
    if kind is Fixed:
        return types.IntegerLiteral(detail)
    if kind in SCALARS:
        return SCALARS[kind]
    return PartType(kind, tuple((name, _type(member)) for name, member in detail))


@functools.cache
def _dispatcher(function: Callable[..., Any], nogil: bool) -> Any:
    return dispatcher(function, nogil=nogil, **BARE)


@functools.cache
def _compiled(function: Callable[..., Any], layout: Any, nogil: bool) -> Any:
    names = function.__code__.co_varnames[1 : function.__code__.co_argcount]
    signature = (PackedType(_type(layout)), *(SCALARS[function.__annotations__[name]] for name in names))
    compiler = _dispatcher(function, nogil)  # once, since threads that ask at the same time may get one each
    with explaining_errors():
        compiler.compile(signature)
    return compiler.overloads[signature]


class PackedType(types.Type):  # type: ignore[misc]
    def __init__(self, part: PartType) -> None:
        self.part = part
        super().__init__(f"Packed_{part}")


@register_model(PackedType)
class _Address(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, packed: PackedType) -> None:
        super().__init__(manager, packed, WORD)


@unbox(PackedType)  # type: ignore[untyped-decorator]
def _unbox(packed: PackedType, address: Any, context: Any) -> Any:
    return NativeValue(context.pyapi.long_as_longlong(address))


@intrinsic  # type: ignore[untyped-decorator]
def for_run(typing: Any, packed: PackedType, index: Any) -> Any:
    """In compiled code: a packed part as the run with this index sees it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def words() -> Iterator[Any]:
            pointer = builder.inttoptr(arguments[0], WORD.as_pointer())
            while True:
                yield builder.load(pointer)
                pointer = builder.gep(pointer, [WORD(1)])

        return _read(context, builder, packed.part, words(), arguments[1])

    return packed.part(packed, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def set_number(typing: Any, packed: PackedType, place: Any, number: Any) -> Any:
    """In compiled code: change a float field, as each later `for_run` will see it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        words = builder.inttoptr(arguments[0], WORD.as_pointer())
        builder.store(builder.bitcast(arguments[2], WORD), builder.gep(words, [arguments[1]]))

    return types.void(packed, types.int64, types.float64), generate


def _read(context: Any, builder: Any, kind: Any, words: Iterator[Any], run: Any) -> Any:
    """Emit the code that undoes `_write`."""
    if isinstance(kind, PartType):
        value = context.get_value_type(kind)(None)
        for position, member in enumerate(kind.members.values()):
            value = builder.insert_value(value, _read(context, builder, member, words, run), position)
        return value
    if isinstance(kind, types.Array):
        return _read_array(context, builder, kind, words, run)
    if isinstance(kind, types.Record):
        address, _ = next(words), next(words)
        address = builder.add(address, builder.mul(run, WORD(kind.size)))
        return builder.inttoptr(address, context.get_value_type(kind))
    if isinstance(kind, types.IntegerLiteral):
        return WORD(kind.literal_value)
    if kind == types.float64:
        return builder.bitcast(next(words), ir.DoubleType())
    return context.cast(builder, next(words), types.int64, kind)


def _read_array(context: Any, builder: Any, kind: Any, words: Iterator[Any], run: Any) -> Any:
    address = next(words)
    shape = [next(words) for _ in range(kind.ndim + kind.mutable)][kind.mutable :]
    sizes = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]  # of an item, a row, ...
    for length in reversed(shape):
        sizes.append(builder.mul(sizes[-1], length))
    if kind.mutable:
        address = builder.add(address, builder.mul(run, sizes[-1]))
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(address, array.data.type)
    populate_array(array, data=data, shape=shape, strides=sizes[-2::-1], itemsize=sizes[0], meminfo=None)
    return array._getvalue()


@intrinsic  # type: ignore[untyped-decorator]
def local_copy(typing: Any, record: Any) -> Any:
    """A record copied to the stack, where no store can alias it, so that its fields live in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        copy = cgutils.alloca_once(builder, WORD, size=math.ceil(record.size / 8))
        copy = builder.bitcast(copy, arguments[0].type)
        cgutils.raw_memcpy(builder, copy, arguments[0], WORD(record.size), 1)
        return copy

    return record(record), generate


@intrinsic  # type: ignore[untyped-decorator]
def write_back(typing: Any, record: Any, copy: Any) -> Any:
    """Undo `local_copy`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.raw_memcpy(builder, *arguments, WORD(record.size), 1)

    return types.void(record, copy), generate
