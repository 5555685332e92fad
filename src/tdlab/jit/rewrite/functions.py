"""Conversions between numbers, rounding, and the functions of `math`."""

import math
import operator
from typing import Any

import numpy as np

from tdlab.jit.rewrite.arithmetic import OVERFLOW, cast, narrowed, operand
from tdlab.jit.rewrite.machine import Machine, Primitive, handles
from tdlab.jit.rewrite.values import Number, Raises, Unsupported, split_choices, split_numpy

NUMPY_TYPES = [np.dtype(code).type for code in "?bhilBHILfd"]
OVERFLOWING = "exp exp2 expm1 sinh cosh hypot gamma lgamma"
OTHERS = "sqrt cbrt log log2 log10 log1p sin cos tan asin acos atan atan2 tanh asinh acosh atanh erf erfc"
C_FUNCTIONS = {getattr(math, name): name for name in f"{OVERFLOWING} {OTHERS} fabs fmod copysign pow".split()}
ROUNDINGS: dict[Any, str] = {
    int: "trunc",
    math.trunc: "trunc",
    math.floor: "floor",
    math.ceil: "ceil",
    round: "rint",
}


@handles(bool, operator.not_)
def _truth(machine: Machine, function: Any, value: Any) -> Any:
    if not isinstance(value, Number):
        return NotImplemented
    if function is bool and value.kind == "bool":
        return Number(value.code, "bool")
    return Number(machine.let(f"{value.code} {'!=' if function is bool else '=='} 0"), "bool")


@handles(float)
def _float(machine: Machine, function: Any, value: Any) -> Any:
    return Number(cast(machine, value, "float64"), "float64") if isinstance(value, Number) else NotImplemented


@handles(operator.index)
def _index(machine: Machine, function: Any, value: Any) -> Any:
    if not isinstance(value, Number):
        return NotImplemented
    return Number(index_code(machine, value), "int64")


def index_code(machine: Machine, value: Any) -> str:
    """Code for a number that Python accepts as an index."""
    if (number := operand(value)) is None or number.storage == "float64":
        raise Raises(TypeError("an index or a count must be a whole number"))
    if number.kind == "bool" and number.numpy != "False":
        machine.require(f"{number.numpy} == 0", TypeError("one of NumPy's booleans cannot be an index"))
    return cast(machine, number, "int64")


@handles(*ROUNDINGS)
def _rounded(machine: Machine, function: Any, value: Any, ndigits: Any = None) -> Any:
    if not isinstance(value, Number):
        return NotImplemented
    if value.kind == "bool" and function in (round, math.trunc) and value.numpy != "False":
        machine.require(f"{value.numpy} == 0", TypeError("one of NumPy's booleans cannot be rounded"))
    if ndigits is not None:
        return _to_digits(machine, value, ndigits) if function is round else NotImplemented
    if value.storage != "float64":
        if function in (math.floor, math.ceil) and value.storage == "int64" and value.numpy != "False":
            machine.require(f"is_exact({value.code})")
        return Number(cast(machine, value, "int64"), "int64")
    machine.require(f"{value.code} == {value.code}", ValueError("cannot convert float NaN to integer"))
    machine.require(f"abs({value.code}) < {2.0**63}", OVERFLOW)
    return Number(machine.let(f"np.int64(np.{ROUNDINGS[function]}({value.code}))"), "int64")


def _to_digits(machine: Machine, value: Number, digits: Any) -> Any:
    if type(digits) is not int or abs(digits) > 18 or value.kind == "float32":
        raise Unsupported("round needs a fixed number of digits, up to 18, and a Python or 64-bit number")
    if value.storage != "float64" and digits >= 0:
        return value if value.kind != "bool" else Number(cast(machine, value, "int64"), "int64")
    split_numpy(value)
    x, scale = cast(machine, value, "float64"), 10.0 ** abs(digits)
    scaled = machine.let(f"{x} * {scale}" if digits >= 0 else f"{x} / {scale}")
    machine.require(f"abs({scaled}) < {2.0**51}")
    whole = machine.let(f"np.rint({scaled})")
    if value.numpy == "False":  # Python breaks a tie by what was lost in scaling, and NumPy does not
        lost = (
            f"real_fma(({x}, {scale}, -{scaled}))" if digits >= 0 else f"real_fma((-{scaled}, {scale}, {x}))"
        )
        is_false_tie = f"(abs({scaled} - {whole}) == 0.5) & ({machine.let(lost)} != 0)"
        whole = machine.select(
            is_false_tie, f"math.copysign({scaled} + math.copysign(0.5, {lost}), {x})", whole
        )
    result = machine.let(f"{whole} / {scale}" if digits >= 0 else f"{whole} * {scale}")
    if value.storage == "float64":
        return Number(result, "float64", value.numpy)
    machine.require(f"abs({x}) < {2.0**52}")
    return Number(narrowed(machine, machine.let(f"np.int64({result})"), value.kind), value.kind, value.numpy)


@handles(*NUMPY_TYPES)
def _numpy_scalar(machine: Machine, function: Any, value: Any) -> Any:
    if not isinstance(value, Number):
        return NotImplemented
    return Number(converted(machine, value, kind := np.dtype(function).name), kind, "True")


def converted(machine: Machine, number: Number, kind: str) -> str:
    """Code for the number as an item of an array of this kind."""
    if kind == "bool":
        return machine.let(f"{number.code} != 0")
    if number.storage == "float64" and not kind.startswith("float"):
        number = _rounded(machine, int, number)
    return cast(machine, number, kind)


@handles(*C_FUNCTIONS)
def _c_function(machine: Machine, function: Any, *values: Any) -> Any:
    """The C library's function. Python raises if a finite argument gives no finite result."""
    name, numbers = C_FUNCTIONS[function], [number for value in values if (number := operand(value))]
    if not len(values) == len(numbers) == (2 if name in ("hypot", "atan2", "fmod", "copysign", "pow") else 1):
        return NotImplemented
    codes = [cast(machine, number, "float64") for number in numbers]
    if name in ("sqrt", "fabs", "copysign"):
        call = f"math.{name}({', '.join(codes)})"
    else:
        call = f"real_{'tgamma' if name == 'gamma' else name}(({', '.join(codes)},))"
    result, domain = machine.let(call), ValueError("math domain error")
    machine.require(" | ".join([f"({result} == {result})", *(f"({x} != {x})" for x in codes)]), domain)
    error = OverflowError("math range error") if name in OVERFLOWING.split() else domain
    machine.require(" | ".join([f"math.isfinite({result})", *(f"~math.isfinite({x})" for x in codes)]), error)
    return Number(result, "float64")


@handles(math.isnan, math.isinf, math.isfinite)
def _classify(machine: Machine, function: Any, value: Any) -> Any:
    if not isinstance(value, Number):
        return NotImplemented
    return Number(machine.let(f"math.{function.__name__}({cast(machine, value, 'float64')})"), "bool")


@Primitive
def inline(machine: Machine, template: str, kind: str | None, *values: Any) -> Any:
    """Write `template`, with the code of the values in its {}s. `kind` is that of its result, if any."""
    split_choices(values)
    code = template.format(*((operand(value) or value).code for value in values))
    if kind is None:
        return machine.emit(code)
    machine.draws += "bit_generator(" in code
    return Number(machine.let(code, has_effect=True), kind)
