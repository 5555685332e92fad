"""Functions of numbers and arrays that are made of simpler ones."""

import math
import operator
from typing import Any

import numpy as np

from tdlab.jit.rewrite import arrays
from tdlab.jit.rewrite.library.iteration import Range, is_known, to_list
from tdlab.jit.rewrite.machine import Machine, Primitive, replaces
from tdlab.jit.rewrite.values import Growing, Number, split_choices

NUMBERS = (int, float, np.generic)


@Primitive
def numpy_call(machine: Machine, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Leave the call to Numba."""
    split_choices(arguments)
    return arrays.call_numpy(machine, function, *arguments, **keywords)


@Primitive
def varies_in_length(machine: Machine, items: Any) -> bool:
    split_choices([items])
    return isinstance(items, Growing)


def power(base: Any, exponent: Any) -> Any:
    """Of whole numbers, by repeated squaring."""
    if exponent < 0:
        if isinstance(base, np.generic) or isinstance(exponent, np.generic):
            raise ValueError("Integers to negative integer powers are not allowed.")
        return float(base) ** float(exponent)
    result = base * 0 + exponent * 0 + 1  # 1, of the type of the result
    if is_known(exponent) and exponent <= 4:
        for _ in range(exponent):
            result *= base
        return result
    base, exponent = base * result, int(exponent)
    while exponent:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent:
            base *= base
    return result


replaces(pow)(lambda base, exp: base**exp)
replaces(divmod)(lambda one, other: (one // other, one % other))
replaces(math.radians)(lambda x: float(x) * (math.pi / 180))
replaces(math.degrees)(lambda x: float(x) * (180 / math.pi))
replaces(math.log)(lambda x, base: math.log(x) / math.log(base))
replaces(math.dist)(lambda p, q: math.hypot(*[float(a) - float(b) for a, b in zip(p, q, strict=True)]))
replaces(math.hypot)(
    lambda *xs: math.hypot(math.hypot(*xs[:-1]), xs[-1]) if len(xs) > 1 else math.fabs(xs[0])
)
replaces((Number, "is_integer"))(lambda x: x % 1 == 0)
replaces((Number, "astype"))(lambda x, dtype: np.dtype(dtype).type(x))


@replaces(math.isclose)
def is_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b = float(a), float(b)
    return a == b or (
        math.isfinite(a) and math.isfinite(b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)
    )


@replaces(math.gcd)
def gcd(a: Any, b: Any) -> Any:
    a, b = abs(operator.index(a)), abs(operator.index(b))
    while b:
        a, b = b, a % b
    return a


@replaces(math.comb)
def combinations(n: Any, k: Any) -> Any:
    n, k, result = operator.index(n), operator.index(k), 1
    if n < 0 or k < 0:
        raise ValueError("comb() needs numbers that are not negative")
    for taken in range(min(k, n - k)):
        result = result * (n - taken) // (taken + 1)
    return result if k <= n else 0


@replaces(math.factorial)
def factorial(n: Any) -> Any:
    if n < 0:
        raise ValueError("factorial() not defined for negative values")
    return math.prod(range(1, n + 1))


@replaces((Number, "bit_length"))
def bit_length(number: Any) -> Any:
    number, length = abs(number), 0
    while number:
        number, length = number >> 1, length + 1
    return length


@replaces((Number, "bit_count"))
def bit_count(number: Any) -> Any:
    number, count = abs(int(number)), 0
    while number:
        number, count = number & number - 1, count + 1
    return count


@replaces((Number, "item"), (Number, "tolist"))
def plain(x: Any) -> Any:
    return bool(x) if isinstance(x, np.bool_) else int(x) if isinstance(x, np.integer) else float(x)


@replaces((np.ndarray, "tolist"))
def listed(array: Any) -> Any:
    rows = [array[index] for index in range(arrays.likely_length(array))]
    return [row.tolist() for row in rows]


@replaces(np.array)
def to_array(items: Any, dtype: Any = None) -> Any:
    if isinstance(items, np.ndarray):
        return items.copy() if dtype is None else items.astype(dtype)
    if isinstance(items, Range):
        items = to_list(items)
    if not varies_in_length(items):
        return arrays.array_of(items, dtype)
    if not items:
        raise ValueError("an empty list has no dtype")
    first = arrays.array_of([items[0]], dtype)
    array = np.empty((len(items), *first.shape[1:]), first.dtype)
    for index, item in enumerate(items):
        if dtype is None and arrays.dtype_of(item) != first.dtype:
            raise ValueError("the items of a list differ in type")
        array[index] = item
    return array


@replaces(np.asarray)
def as_array(items: Any, dtype: Any = None) -> Any:
    is_right = isinstance(items, np.ndarray) and (dtype is None or items.dtype == dtype)
    return items if is_right else to_array(items, dtype)


def with_arrays(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return function(
        *[to_array(value) if varies_in_length(value) else value for value in arguments], **keywords
    )


@replaces(np.clip, (np.ndarray, "clip"))
def clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    a = a if a_min is None else np.maximum(a, a_min)
    return a if a_max is None else np.minimum(a, a_max)


@replaces(np.where)
def where(condition: Any, *values: Any) -> Any:
    if values and all(isinstance(value, NUMBERS) for value in (condition, *values)):
        return np.array(values)[0 if condition else 1]
    return numpy_call(np.where, condition, *values)


@replaces(np.round, np.around, (np.ndarray, "round"), (Number, "round"))
def rounded(a: Any, decimals: Any = 0) -> Any:
    if isinstance(a, NUMBERS):
        return round(np.positive(a), decimals)
    if (a := np.asarray(a)).dtype.kind != "f" or decimals < 0:
        return numpy_call(np.round, a, decimals)
    return np.rint(a * 10.0**decimals) / 10.0**decimals


@replaces(np.dot, np.matmul, (np.ndarray, "dot"))
def dot(a: Any, b: Any) -> Any:
    """Numba's takes only floats of one type."""
    a, b = np.asarray(a), np.asarray(b)
    if a.dtype.kind == "f" or b.dtype.kind == "f" or b.ndim > 1:
        dtype = np.result_type(a.dtype, b.dtype)
        return numpy_call(np.dot, a.astype(dtype), b.astype(dtype))
    if a.shape[-1] != len(b):
        raise ValueError("the shapes are not aligned")
    return (a * b).sum() if a.ndim == 1 else (a * b).sum(axis=1)
