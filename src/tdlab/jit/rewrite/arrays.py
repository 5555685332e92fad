"""NumPy's arrays and functions. They are passed on to Numba, once NumPy has shown what type each gives."""

import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.jit.rewrite.arithmetic import COMPARISONS, SYMBOLS, operand
from tdlab.jit.rewrite.functions import converted
from tdlab.jit.rewrite.machine import Machine, Primitive, handles, name_of
from tdlab.jit.rewrite.values import (
    Array,
    Choice,
    Number,
    Raises,
    Unsupported,
    as_number,
    class_of,
    is_a,
    is_constant,
    items_of,
    sample_of,
    split_choices,
    split_numpy,
    storage_of,
    tuple_of,
)

TAKE_TUPLES = {
    *("zeros", "ones", "empty", "full", "reshape", "transpose"),
    *("broadcast_to", "concatenate", "stack", "hstack", "vstack", "column_stack"),
}
"""Any other function takes a tuple or a list as an array."""
VIEWS = {
    *("reshape", "ravel", "transpose", "T", "flat", "asarray"),
    *("ascontiguousarray", "flip", "flipud", "fliplr", "atleast_1d", "atleast_2d"),
}
CHANGING = {"fill", "sort", "put", "place", "putmask", "copyto", "fill_diagonal", "resize", "partition"}
OPERATORS: dict[Any, str] = {
    **{function: f"{{}} {symbol} {{}}" for function, symbol in (SYMBOLS | COMPARISONS).items()},
    **{operator.neg: "-{}", operator.pos: "+{}", operator.invert: "~{}", abs: "np.abs({})"},
}


def as_array(machine: Machine, value: Any) -> Any:
    """A constant array as an `Array`. Anything else as it is."""
    if not isinstance(value, np.ndarray):
        return value
    return (
        Array(machine.table(value), value.dtype.name, value.shape, shared=True) if value.ndim else value[()]
    )


def changeable_code(array: Array) -> str:
    if array.shared:
        raise Unsupported(
            "it changes an array that outlives the call; change a copy, and keep it in the state"
        )
    return array.code


def _leaves(value: Any) -> list[Any]:
    items = items_of(value)
    return [value] if items is None else [leaf for item in items for leaf in _leaves(item)]


def sample_result(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """NumPy's result for constants of the same form."""
    samples, named = map(sample_of, arguments), {name: sample_of(value) for name, value in keywords.items()}
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return function(*samples, **named)
    except TypeError as error:
        raise Raises(TypeError(str(error))) from None
    except (ValueError, IndexError) as error:
        raise Unsupported(f"the shapes of its arrays are not known in advance ({error})") from None


@Primitive
def array_of(machine: Machine, value: Any, dtype: Any = None) -> Any:
    """A new array from nested tuples and lists of fixed lengths."""
    leaves = _leaves(value)
    numbers = [option for leaf in leaves for option in getattr(leaf, "options", [leaf])]
    kinds = [np.asarray(sample_of(number)).dtype for number in numbers]
    kind = np.dtype(dtype or (np.result_type(*kinds) if kinds else float)).name
    if dtype is None and any(
        isinstance(leaf, Choice) for leaf in leaves
    ):  # the dtype must not depend on a choice
        is_kind = [_is_kind(machine, leaf, kind) for leaf in leaves]
        machine.require(" | ".join(is_kind))
    shape = sample_result(np.shape, value)
    array = Array(machine.let(f"np.empty({shape}, np.{kind})"), kind, shape)
    _fill(machine, array, (), value)
    return array


def _is_kind(machine: Machine, leaf: Any, kind: str) -> str:
    if not isinstance(leaf, Choice):
        return str(np.asarray(sample_of(leaf)).dtype.name == kind)
    tests = [
        f"({leaf.tag} == {n})"
        for n, option in enumerate(leaf.options)
        if _is_kind(machine, option, kind) == "True"
    ]
    return " | ".join(tests) or "False"


def _fill(machine: Machine, array: Array, index: tuple[int, ...], value: Any) -> None:
    if (items := items_of(value)) is None:
        machine.emit(f"{array.code}[{index}] = {item_code(machine, value, array.kind)}")
    for place, item in enumerate(items or ()):
        _fill(machine, array, (*index, place), item)


def item_code(machine: Machine, value: Any, kind: str) -> str:
    if isinstance(value, Choice):
        *others, code = (item_code(machine, option, kind) for option in value.options)
        for place, other in enumerate(others):
            code = machine.select(f"{value.tag} == {place}", other, code)
        return code
    number = operand(value)
    return converted(machine, number, kind) if number else argument_code(machine, value)


def argument_code(machine: Machine, value: Any, keeps_tuples: bool = False) -> str:
    """An argument, as Numba takes it."""
    if isinstance(value := as_array(machine, value), Array):
        return value.code
    if number := operand(value):
        return number.code if number.kind == number.storage else f"np.{number.kind}({number.code})"
    if is_a(value, tuple | list) and (items := items_of(value)) is not None:
        if keeps_tuples:
            return f"({''.join(argument_code(machine, item) + ', ' for item in items)})"
        return argument_code(
            machine, np.array(value) if is_constant(value) else array_of.work(machine, value)
        )
    if value is None or isinstance(value, str):
        return repr(value)
    if isinstance(value, type | np.dtype):
        return f"np.{np.dtype(value).name}"
    raise Unsupported(f"NumPy cannot be given this {class_of(value).__name__} here; make it an array first")


def result_of(machine: Machine, code: str, sample: Any, shared: bool = False) -> Any:
    if sample is None:
        return machine.emit(code)
    if isinstance(sample, tuple):
        whole = machine.let(code, has_effect=True)
        return tuple_of(
            result_of(machine, f"{whole}[{place}]", item, shared) for place, item in enumerate(sample)
        )
    if isinstance(sample, np.ndarray) and sample.ndim and sample.dtype.kind in "biuf":
        name = machine.let(f"of_dtype({code}, np.{sample.dtype.name}, {sample.ndim})", has_effect=True)
        return Array(name, sample.dtype.name, sample.shape, shared)
    if (number := as_number(sample)) is None:
        raise Unsupported(f"its result is a {type(sample).__name__} that cannot be compiled")
    name = machine.let(f"np.{number.storage}(np.{number.kind}({code}))", has_effect=True)
    return Number(name, number.kind, number.numpy, sample if type(sample) is int else 1)


def elementwise(machine: Machine, function: Any, template: str, values: list[Any]) -> Any:
    """Numba promotes types by other rules than NumPy, so the operands are given NumPy's common type first."""
    values = [as_array(machine, value) for value in values]
    values = [array_of.work(machine, value) if is_a(value, tuple | list) else value for value in values]
    kinds = [getattr(operand(value) or value, "kind", None) for value in values]
    if None in kinds:
        return NotImplemented
    if not set(kinds) <= {"bool", "int64", "float64"}:
        split_numpy(*(value for value in values if isinstance(value, Number)))
    sample, common = sample_result(function, *values), np.result_type(*map(sample_of, values)).name
    if getattr(sample, "dtype", np.dtype(bool)).kind != "b":
        common = sample.dtype.name
    codes = [
        (value.code if value.kind == common else f"{value.code}.astype(np.{common})")
        if isinstance(value, Array)
        else f"np.{common}({converted(machine, operand(value) or value, common)})"
        for value in values
    ]
    if storage_of(common) == "int64" and name_of(function) in (
        "pow",
        "power",
        "lshift",
        "rshift",
        "left_shift",
        "right_shift",
    ):
        limit = (
            "" if name_of(function).startswith("pow") else f" & np.all({codes[1]} < {np.iinfo(common).bits})"
        )
        machine.require(
            f"np.all({codes[1]} >= 0){limit}", ValueError("a power or a shift of integers is out of range")
        )
    code = template.format(*codes)
    if isinstance(sample, np.ndarray) and sample.dtype.itemsize < 8 and sample.dtype.kind != "b":
        code = f"({code}).astype(np.{common})"
    return result_of(machine, code, sample)


@handles(*OPERATORS)
def _operator(machine: Machine, function: Any, *values: Any) -> Any:
    if not any(is_a(value, np.ndarray) for value in values):
        return NotImplemented
    return elementwise(machine, function, OPERATORS[function], list(values))


def call_numpy(machine: Machine, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """A function of NumPy's, or a method of its arrays."""
    name, is_method = function.__name__, getattr(function, "__objclass__", None) is np.ndarray
    if "out" in keywords or (isinstance(function, np.ufunc) and len(arguments) > function.nin):
        raise Unsupported("`out` cannot be compiled; assign the result")
    if isinstance(function, np.ufunc) and not keywords and name != "matmul":
        return elementwise(
            machine, function, f"np.{name}({', '.join(['{}'] * len(arguments))})", list(arguments)
        )
    arguments = tuple(as_array(machine, argument) for argument in arguments)
    if name in CHANGING and (is_method or name not in ("sort", "resize", "partition")):
        changeable_code(arguments[0])
    sample = sample_result(function, *arguments, **keywords)
    codes = [argument_code(machine, argument, name in TAKE_TUPLES) for argument in arguments]
    codes += [f"{key}={argument_code(machine, value, key == 'shape')}" for key, value in keywords.items()]
    owner = codes.pop(0) if is_method else "np.linalg" if "linalg" in function.__module__ else "np"
    shared = name in VIEWS and getattr(arguments[0], "shared", False)
    return result_of(machine, f"{owner}.{name}({', '.join(codes)})", sample, shared)


def attribute(machine: Machine, array: Array, name: str) -> Any:
    """One that is not a method."""
    if name in ("dtype", "ndim"):
        return np.dtype(array.kind) if name == "dtype" else len(array.shape)
    return result_of(machine, f"{array.code}.{name}", sample_result(getattr, array, name), array.shared)


@Primitive
def likely_length(machine: Machine, array: Any) -> Any:
    """The length of an array, as a constant. A check makes sure of it."""
    split_choices([array])
    machine.require(f"len({array.code}) == {array.shape[0]}", ValueError("an array's length varies"))
    return array.shape[0]


@handles(len)
def _length(machine: Machine, function: Any, value: Any) -> Any:
    return (
        Number(machine.let(f"len({value.code})"), "int64", likely=value.shape[0])
        if isinstance(value, Array)
        else NotImplemented
    )


@handles(bool)
def _only_item(machine: Machine, function: Any, value: Any) -> Any:
    if not isinstance(value, Array):
        return NotImplemented
    machine.require(f"{value.code}.size == 1", ValueError("the truth of an array is ambiguous"))
    return Number(machine.let(f"{value.code}.ravel()[0] != 0"), "bool")


def update_in_place(machine: Machine, in_place: Any, function: Any, array: Any, other: Any) -> Array:
    """`array += other` and its like."""
    array = as_array(machine, array)
    changeable_code(array)
    sample_result(in_place, array, other)
    if (result := elementwise(machine, function, OPERATORS[function], [array, other])) is NotImplemented:
        raise Unsupported("an array can be combined only with numbers and arrays")
    machine.emit(f"{array.code}[slice(None, None)] = {result.code}")
    return array  # type: ignore[no-any-return]


@Primitive
def dtype_of(machine: Machine, value: Any) -> Any:
    split_choices([value])
    return np.asarray(sample_of(value)).dtype
