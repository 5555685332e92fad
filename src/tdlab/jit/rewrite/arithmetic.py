"""Operators on numbers, each with the checks under which the machine agrees with Python and NumPy."""

import operator
from typing import Any

import numpy as np

from tdlab.jit.rewrite.machine import Machine, handles
from tdlab.jit.rewrite.values import (
    PYTHON_TYPES,
    SMALLEST,
    Choice,
    Number,
    Raises,
    Unsupported,
    as_number,
    is_constant,
    literal,
    split_numpy,
    storage_of,
)

SYMBOLS: dict[Any, str] = {
    **{operator.add: "+", operator.sub: "-", operator.mul: "*", operator.truediv: "/", operator.pow: "**"},
    **{operator.floordiv: "//", operator.mod: "%", operator.lshift: "<<", operator.rshift: ">>"},
    **{operator.and_: "&", operator.or_: "|", operator.xor: "^"},
}
COMPARISONS: dict[Any, str] = {
    **{operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="},
    **{operator.eq: "==", operator.ne: "!="},
}
OVERFLOW = OverflowError("a whole number does not fit in 64 bits; use floats")
BY_ZERO = ZeroDivisionError("division by zero")
FITS = {"+": "sum_fits", "-": "difference_fits", "*": "product_fits"}


def operand(value: Any) -> Number | None:
    """As `as_number`, but the members of an `IntEnum` count too."""
    return as_number(int(value) if isinstance(value, int) and type(value) not in (int, bool) else value)


def constant_of(number: Number) -> Any:
    """Its value, if that is known."""
    code = number.code.strip("()")
    if number.storage == "bool":
        return {"True": True, "False": False}.get(code)
    try:
        return PYTHON_TYPES[number.storage](code)
    except ValueError:
        return None


def either(machine: Machine, *flags: str) -> str:
    unknown = sorted(set(flags) - {"False"})
    if "True" in unknown or not unknown:
        return str("True" in unknown)
    return unknown[0] if len(unknown) == 1 else machine.let(" | ".join(unknown))


def cast(machine: Machine, number: Number, kind: str) -> str:
    """Code for the number as a wider kind, or as one of NumPy's narrow kinds, which it must fit."""
    storage, known = storage_of(kind), constant_of(number)
    code = number.code
    if storage != number.storage:
        code = (
            machine.let(f"np.{storage}({code})") if known is None else literal(PYTHON_TYPES[storage](known))
        )
    return code if kind == number.kind else narrowed(machine, code, kind)


def narrowed(machine: Machine, code: str, kind: str) -> str:
    if kind == "float32":
        return machine.let(f"np.float64(np.float32({code}))")
    if kind not in PYTHON_TYPES:
        low, high = np.iinfo(kind).min, min(np.iinfo(kind).max, 2**63 - 1)
        machine.require(
            f"({code} >= {low}) & ({code} <= {high})", OverflowError(f"a number does not fit in {kind}")
        )
    return code


def as_float(machine: Machine, value: Any) -> Number | None:
    """A number, or a choice among ordinary numbers, as a float."""
    numbers: list[Any] = [operand(option) for option in getattr(value, "options", [value])]
    if not all(numbers) or any(number.kind not in PYTHON_TYPES for number in numbers):
        return None
    code, flag = cast(machine, numbers[-1], "float64"), numbers[-1].numpy
    for place, number in enumerate(numbers[:-1]):
        code = machine.select(f"{value.tag} == {place}", cast(machine, number, "float64"), code)
        if flag != number.numpy:
            flag = machine.select(f"{value.tag} == {place}", number.numpy, flag)
    return Number(code, "float64", flag)


def without_choice(machine: Machine, function: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Beside a float, it does not matter whether a number is an int or a float, so no branch is needed."""
    has_float = any((number := as_number(value)) and number.kind == "float64" for value in arguments)
    if function is float or (
        has_float and function in (operator.add, operator.sub, operator.mul, operator.truediv)
    ):
        return tuple((isinstance(value, Choice) and as_float(machine, value)) or value for value in arguments)
    return arguments


def _result_kind(function: Any, *numbers: Number) -> str:
    kinds = {number.kind for number in numbers}
    if not kinds <= PYTHON_TYPES.keys() or (kinds == {"bool"} and SYMBOLS.get(function, "+") not in "&|^"):
        split_numpy(*numbers)
    try:
        kind = np.asarray(function(*(number.sample() for number in numbers))).dtype.name
    except TypeError as error:
        raise Raises(error) from None
    if kind == "float16":
        raise Unsupported("the result would be a float16; convert the numbers with float()")
    return kind


@handles(*SYMBOLS)
def _binary(machine: Machine, function: Any, left: Any, right: Any) -> Any:
    a, b, symbol = operand(left), operand(right), SYMBOLS[function]
    for huge, other in ((left, b), (right, a)):
        if type(huge) is int and other is not None and as_number(huge) is None:
            if other.storage != "float64" or abs(huge) >= 2**1023:
                raise Raises(OVERFLOW)
            return machine.call(function, *(float(huge) if x is huge else x for x in (left, right)))
    if a is None or b is None:
        return NotImplemented
    kind, flag = _result_kind(function, a, b), either(machine, a.numpy, b.numpy)
    if kind == "bool":
        return Number(
            machine.let(f"{a.code} {dict(zip('+*', '|&', strict=True)).get(symbol, symbol)} {b.code}"),
            kind,
            flag,
        )
    if symbol == "/" and "float64" not in (a.storage, b.storage):
        _require_exact(machine, a, b)
    x, y = cast(machine, a, kind), cast(machine, b, kind)
    if symbol in ("/", "//", "%") and not constant_of(b):
        machine.require(f"{y} != 0", BY_ZERO, unless=flag)
    if storage_of(kind) == "float64":
        code = _real_power(machine, x, y, flag) if symbol == "**" else machine.let(f"{x} {symbol} {y}")
        if kind == "float32" and symbol in ("//", "%", "**"):
            code = machine.let(f"np.float64(np.float32({x}) {symbol} np.float32({y}))")
    elif symbol == "**":
        return NotImplemented  # the result can be an int or a float: see the library's `power`
    else:
        code = _whole(machine, symbol, x, y)
        if symbol == "+" and y.isdigit():
            machine.offsets[code] = x, int(y)
        if symbol in FITS or (symbol == "//" and b.likely):
            return Number(narrowed(machine, code, kind), kind, flag, function(a.likely, b.likely))
    return Number(narrowed(machine, code, kind), kind, flag)


def _whole(machine: Machine, symbol: str, x: str, y: str) -> str:
    if symbol in FITS:
        machine.require(f"{FITS[symbol]}({x}, {y})", OVERFLOW)
    elif symbol == "//" and not y.isdigit():
        machine.require(f"({x} != {SMALLEST}) | ({y} != -1)", OVERFLOW)
    elif symbol in ("<<", ">>"):
        machine.require(f"{y} >= 0", ValueError("negative shift count"))
        y = machine.let(f"min({y}, 63)")
        if symbol == "<<":
            machine.require(f"({x} == 0) | (({y} < 63) & (({x} << {y}) >> {y} == {x}))", OVERFLOW)
    return machine.let(f"{x} {symbol} {y}")


def _real_power(machine: Machine, x: str, y: str, flag: str) -> str:
    power = machine.let(f"real_pow(({x}, {y}))")
    machine.require(
        f"({x} != 0) | ~({y} < 0)", ZeroDivisionError("0.0 cannot be raised to a negative power"), flag
    )
    complex_result = ValueError("a negative number to a fractional power is not a real number")
    machine.require(f"({power} == {power}) | ({x} != {x}) | ({y} != {y})", complex_result, flag)
    is_finite = f"math.isfinite({power}) | ~(math.isfinite({x}) & math.isfinite({y}))"
    machine.require(is_finite, OverflowError("the power is too large"), flag)
    return power


def _require_exact(machine: Machine, *numbers: Number) -> None:
    """Python compares and divides whole numbers exactly, even those that no float can hold."""
    for number in numbers:
        if (
            number.storage == "int64"
            and not abs(constant_of(number) or 2**60) <= 2**53
            and number.code != "0"
        ):
            machine.require(f"is_exact({number.code})")


@handles(*COMPARISONS)
def _compare(machine: Machine, function: Any, left: Any, right: Any) -> Any:
    a, b = operand(left), operand(right)
    if a is None or b is None:
        number, other = (a, right) if a else (b, left)
        if number and number.storage != "float64" and type(other) is int:  # beyond 64 bits
            return function(*(0 if value is not other else other for value in (left, right)))
        if number and type(other) is int and abs(other) < 2**1023 and float(other) == other:
            return machine.call(
                function, *(float(other) if value is other else value for value in (left, right))
            )
        return NotImplemented
    kind = "int64"
    if "float64" in (a.storage, b.storage):
        kind = _result_kind(operator.add, a, b)
        _require_exact(machine, a, b)
    code = f"{cast(machine, a, kind)} {COMPARISONS[function]} {cast(machine, b, kind)}"
    return Number(machine.let(code), "bool", either(machine, a.numpy, b.numpy))


@handles(operator.neg, operator.pos, operator.invert, abs)
def _unary(machine: Machine, function: Any, value: Any) -> Any:
    if not isinstance(value, Number):
        return NotImplemented
    if (kind := _result_kind(function, value)) == "bool":
        return (
            Number(machine.let(f"~{value.code}"), kind, value.numpy) if function is operator.invert else value
        )
    x = cast(machine, value, kind)
    if storage_of(kind) == "int64" and function in (operator.neg, abs):
        machine.require(f"{x} != {SMALLEST}", OVERFLOW)
    template = {operator.neg: "-{}", operator.pos: "{}", operator.invert: "~{}", abs: "abs({})"}[function]
    return Number(narrowed(machine, machine.let(template.format(x)), kind), kind, value.numpy)


@handles(min, max)
def _extreme(machine: Machine, function: Any, *values: Any, **keywords: Any) -> Any:
    """Of two numbers of one kind, without a branch. The library has the other cases."""
    if len(values) != 2 or keywords or is_constant(*values):
        return NotImplemented
    a, b = map(as_number, values)
    if a is None or b is None or a.kind != b.kind:
        return NotImplemented
    second = machine.let(f"{b.code} {'<' if function is min else '>'} {a.code}")
    flag = a.numpy if a.numpy == b.numpy else machine.select(second, b.numpy, a.numpy)
    return Number(machine.select(second, b.code, a.code), a.kind, flag)
