"""Compiling users' plain Python functions.

Numba freezes the globals that a function reads, and cannot call a helper that is not compiled. So a
function is first copied with its helpers compiled too, and comes with a fingerprint of all that was
frozen. When the fingerprint changes, the old code must not be used.
"""

import contextlib
import dis
import hashlib
import inspect
import linecache
import os
import re
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
from numba import njit
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import is_jitted, overload
from numba.types import Number

from tdlab.base.user_code import is_users_file
from tdlab.jit.compiler import USERS


def is_users(value: Any) -> bool:
    """Whether it is a function or module of the user's, and not a library's."""
    value = value.py_func if is_jitted(value) else value
    if inspect.isfunction(value):
        source, module = value.__code__.co_filename, value.__module__ or ""
    elif inspect.ismodule(value):
        source, module = getattr(value, "__file__", None) or "", value.__name__
    else:
        return False
    return bool(source) and is_users_file(source) and module.partition(".")[0] != "tdlab"


def names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from names_in(constant)


def surroundings(function: Any) -> dict[str, Any]:
    """The globals and enclosing variables that a function may read."""
    found = {
        name: function.__globals__[name]
        for name in names_in(function.__code__)
        if name in function.__globals__
    }
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return found | {name: cell.cell_contents for name, cell in cells}


def fingerprint(value: Any, names: tuple[str, ...] = (), seen: tuple[int, ...] = ()) -> Hashable:
    """Equal for equal code and data. `names` are the attributes that might be read from a module."""
    if id(value) in seen:
        return "again"
    seen = (*seen, id(value))
    if is_users(value) and inspect.ismodule(value):
        return tuple(fingerprint(vars(value)[name], names, seen) for name in names if name in vars(value))
    if is_users(value):
        function = getattr(value, "py_func", value)
        read = (*surroundings(function).values(), function.__defaults__)
        names = tuple(names_in(function.__code__))
        return function.__code__, tuple(fingerprint(item, names, seen) for item in read)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, tuple | list):
        return type(value), tuple(fingerprint(item, names, seen) for item in value)
    return repr(value) if isinstance(value, int | float | str | np.generic | None) else id(value)


def with_compiled_helpers(function: Any, done: dict[int, Any] | None = None) -> Callable[..., Any]:
    """A copy of the function, still plain, that Numba can compile."""
    done = {} if done is None else done
    scope = {"__builtins__": __builtins__, "__name__": function.__module__}
    if _only_calls(function.__code__, "float"):
        scope["float"] = _to_float
    cells = {name: types.CellType() for name in function.__code__.co_freevars}
    copy = types.FunctionType(
        function.__code__, scope, function.__name__, function.__defaults__, tuple(cells.values())
    )
    done[id(function)] = njit(**USERS)(copy)
    for name, value in surroundings(function).items():
        frozen = _frozen(value, done)
        if name in cells:
            cells[name].cell_contents = frozen
        else:
            scope[name] = frozen
    return copy


def _frozen(value: Any, done: dict[int, Any]) -> Any:
    if is_users(value) and not inspect.ismodule(value):
        helper = getattr(value, "py_func", value)
        if id(helper) not in done:
            with_compiled_helpers(helper, done)
        return done[id(helper)]
    if isinstance(value, list) and value and all(isinstance(item, int | float) for item in value):
        return tuple(np.array(value).tolist())  # Numba reads no global list
    return value.copy() if isinstance(value, np.ndarray) else value


class Uncompilable(TypeError):
    """Numba cannot compile a user's code."""


@contextlib.contextmanager
def explaining_errors() -> Iterator[None]:
    """Numba's account runs to pages, one for each caller on the way. The innermost names the user's line."""
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError, NotImplementedError) as error:
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        places = re.findall(r'File "([^"]+)", line (\d+)', text) + re.findall(r" at (\S+) \((\d+)\)", text)
        own = [(file, int(line)) for file, line in places if is_users_file(os.path.abspath(file))]
        where = "".join(
            f" at {file}:{line} ({linecache.getline(file, line).strip()[:80]})" for file, line in own[:1]
        )
        reason = re.split(r"Failed in nopython mode pipeline \(.*\)", text)[-1].strip().splitlines()[0]
        if reason.startswith(("No implementation", "- Resolution")):
            reason = "a call gets types that Numba does not support there, such as None from a missing return"
        if "setattr" in reason:
            reason = "settings cannot be assigned to; keep what changes in a tdlab.table()"
        raise Uncompilable(f"it does not compile{where.replace(' ()', '')}: {reason}") from None


@njit  # type: ignore[untyped-decorator]
def _to_float(number: Any) -> Any:
    """Simulators often write float(won), and Numba's `float` refuses a bool."""
    return 1.0 * number


def _only_calls(code: types.CodeType, name: str) -> bool:
    """Whether a global is never passed on, as `float` is for a dtype. The lowest bit marks a call."""
    loads = [
        step for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL" and step.argval == name
    ]
    inner = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return all((load.arg or 0) & 1 for load in loads) and all(_only_calls(each, name) for each in inner)


@overload(np.clip)  # type: ignore[untyped-decorator]
def _clip_a_number(a: Any, a_min: Any, a_max: Any) -> Any:
    """Numba's takes only arrays."""

    def clip(a: Any, a_min: Any, a_max: Any) -> Any:
        return min(max(a, a_min), a_max)

    return clip if all(isinstance(kind, Number) for kind in (a, a_min, a_max)) else None
