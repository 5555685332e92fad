"""What rewritten programs call: checks, raw memory, C functions, and tables that are too large to embed."""

import ctypes
import functools
import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

WORD, REAL = ir.IntType(64), ir.DoubleType()
LARGEST_EMBEDDED = 1 << 16
"""In bytes. A larger table stays in this process's memory, where code finds it by its name."""
NAMES: dict[str, Any] = {"np": np, "math": math, "inf": math.inf, "nan": math.nan}
NAMES |= {function.__name__: function for function in (abs, len, max, min, print, slice)}
_linked: dict[str, Any] = {}


def _operation(name: str, signature: Any, generate: Any) -> None:
    """Define a function by its signature, and by a function of LLVM's builder and its arguments."""
    typed = signature, lambda context, builder, _, arguments: generate(builder, *arguments)
    typers = [
        lambda _: typed,
        lambda _, a: typed,
        lambda _, a, b: typed,
        lambda _, a, b, c: typed,
    ]
    NAMES[name] = intrinsic(typers[len(signature.args)])


def _word(builder: Any, address: Any, place: Any) -> Any:
    return builder.gep(builder.inttoptr(address, WORD.as_pointer()), [place])


def _store(builder: Any, address: Any, place: Any, word: Any) -> Any:
    builder.store(word, _word(builder, address, place))
    return word


def _fits(instruction: str) -> Any:
    return lambda builder, a, b: builder.not_(builder.extract_value(getattr(builder, instruction)(a, b), 1))


def _symbol(builder: Any, name: str) -> Any:
    variable = builder.module.globals.get(name) or ir.GlobalVariable(builder.module, ir.IntType(8), name)
    return builder.ptrtoint(variable, WORD)


GENERATOR_FUNCTIONS = ("next_uint64", "next_uint32", "next_double", "next_uint64")


def _bit_generator(builder: Any, state: Any) -> Any:
    """The address of NumPy's `bitgen_t` for the SFC64 state at an address."""
    address = builder.ptrtoint(cgutils.alloca_once(builder, WORD, 5), WORD)
    for place, word in enumerate(
        [state, *(_symbol(builder, f"tdlab_{name}") for name in GENERATOR_FUNCTIONS)]
    ):
        _store(builder, address, WORD(place), word)
    return address


def _next_real(builder: Any, generator: Any) -> Any:
    """SFC64's `next_double`, written out, since it is the commonest draw."""
    state = builder.load(_word(builder, generator, WORD(0)))
    a, b, c, count = (builder.load(_word(builder, state, WORD(place))) for place in range(4))
    bits = builder.add(builder.add(a, b), count)
    rotated = builder.or_(builder.shl(c, WORD(24)), builder.lshr(c, WORD(40)))
    words = (
        builder.xor(b, builder.lshr(b, WORD(11))),
        builder.add(c, builder.shl(c, WORD(3))),
        builder.add(rotated, bits),
    )
    for place, word in enumerate([*words, builder.add(count, WORD(1))]):
        _store(builder, state, WORD(place), word)
    return builder.fmul(builder.sitofp(builder.lshr(bits, WORD(11)), REAL), REAL(2.0**-53))


def _scratch(builder: Any) -> Any:
    """The address of zeros, enough for NumPy's `binomial_t`."""
    return builder.ptrtoint(cgutils.alloca_once_value(builder, ir.ArrayType(WORD, 32)(None)), WORD)


_whole, _real, _flag = types.int64, types.float64, types.boolean
_operation("sum_fits", _flag(_whole, _whole), _fits("sadd_with_overflow"))
_operation("difference_fits", _flag(_whole, _whole), _fits("ssub_with_overflow"))
_operation("product_fits", _flag(_whole, _whole), _fits("smul_with_overflow"))
_operation("is_exact", _flag(_whole), lambda b, x: b.icmp_unsigned("<=", b.add(x, WORD(2**53)), WORD(2**54)))
_operation("to_bits", _whole(_real), lambda builder, x: builder.bitcast(x, WORD))
_operation("from_bits", _real(_whole), lambda builder, x: builder.bitcast(x, REAL))
_operation("load", _whole(_whole, _whole), lambda builder, *at: builder.load(_word(builder, *at)))
_operation("store", _whole(_whole, _whole, _whole), _store)
_operation(
    "store_byte",
    _whole(_whole, _whole),
    lambda b, at, x: (b.store(b.trunc(x, ir.IntType(8)), b.inttoptr(at, ir.IntType(8).as_pointer())), x)[1],
)
_operation(
    "load_byte",
    _whole(_whole),
    lambda b, at: b.zext(b.load(b.inttoptr(at, ir.IntType(8).as_pointer())), WORD),
)
_operation("bit_generator", _whole(_whole), _bit_generator)
_operation("next_real", _real(_whole), _next_real)
_operation("scratch", _whole(), _scratch)


@intrinsic  # type: ignore[untyped-decorator]
def select(typing: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    kind = types.unliteral(typing.unify_types(then, otherwise))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        context.nrt.incref(builder, kind, chosen := builder.select(*arguments))
        return chosen

    return kind(_flag, kind, kind), generate


@intrinsic  # type: ignore[untyped-decorator]
def of_dtype(typing: Any, array: Any, dtype: Any, ndim: Any) -> Any:
    """The array, if Numba gives it the dtype and the dimensions that NumPy does."""
    if not isinstance(ndim, types.IntegerLiteral):
        return None
    if not isinstance(array, types.Array) or (array.dtype, array.ndim) != (dtype.dtype, ndim.literal_value):
        raise TypingError("Numba gives this result another type than NumPy does")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        context.nrt.incref(builder, array, arguments[0])
        return arguments[0]

    return array(array, dtype, ndim), generate


NAMES |= {"select": select, "of_dtype": of_dtype}


@functools.cache
def c_function(name: str) -> Any:
    """`real_exp` or `whole_random_poisson`: a C function by its result and name. It takes a tuple."""
    result, _, symbol = name.partition("_")
    returns = _real if result == "real" else _whole

    def call(typing: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            listed = cgutils.unpack_tuple(builder, arguments[0])
            kind = ir.FunctionType(context.get_value_type(returns), [value.type for value in listed])
            function = cgutils.get_or_insert_function(builder.module, kind, symbol)
            function.attributes.add(
                "nobuiltin"
            )  # LLVM would turn pow(x, 2) into x * x, which rounds otherwise
            return builder.call(function, listed)

        return returns(values), generate

    return intrinsic(call)


def linked_table(name: str, table: Any) -> Any:
    """A function that gives the table, which `link` has named."""
    kind = types.Array(from_dtype(table.dtype), table.ndim, "C", readonly=True)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(_symbol(builder, name), array.data.type)
        shape, strides = [WORD(n) for n in table.shape], [WORD(n) for n in table.strides]
        populate_array(array, data, shape, strides, WORD(table.itemsize), meminfo=None)
        return array._getvalue()

    return intrinsic(lambda typing: (kind(), generate))


def link(tables: dict[str, Any], functions: set[str]) -> None:
    """Tell LLVM the addresses, in this process, of a program's large tables and of NumPy's functions."""
    addresses = {
        name: _linked.setdefault(name, table).ctypes.data
        for name, table in tables.items()
        if table.nbytes > LARGEST_EMBEDDED
    }
    interface, library = np.random.SFC64(0).ctypes, ctypes.CDLL(np.random._generator.__file__)
    pointers = {f"tdlab_{name}": getattr(interface, name) for name in GENERATOR_FUNCTIONS}
    pointers |= {name: getattr(library, name) for name in functions}
    addresses |= {name: ctypes.cast(pointer, ctypes.c_void_p).value for name, pointer in pointers.items()}
    for name, address in addresses.items():
        binding.add_symbol(name, address)
