"""Leaving a rule that the rewriting pass cannot read to Numba alone, since a rule cannot run as Python.

Indices and division by zero are still checked. Whole numbers wrap at 64 bits, and nothing is cached on disk.
"""

import dis
import inspect
import sys
import types
from typing import Any

import numpy as np
from numba import njit
from numba.core.compiler import Compiler
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import overload
from numba.types import Boolean, Number, Optional

from tdlab.jit.rewrite.values import Uncompilable
from tdlab.jit.user_functions import is_users, surroundings

OPTIONS = {"_nrt": True, "error_model": "python", "boundscheck": True}


class _Reporting(Compiler):  # type: ignore[misc]
    """If Numba cannot compile the method either, the pass's reason is the clearer one."""

    def compile_extra(self, method: Any) -> Any:
        try:
            result = super().compile_extra(method)
        except (NumbaError, UnsupportedBytecodeError, NotImplementedError):
            raise Uncompilable(method.refusal) from None
        if not isinstance(result.signature.return_type, Number | Boolean | Optional):
            raise Uncompilable(f"{method.__qualname__} never returns a number")
        cause = method.refusal.removeprefix("it does not compile")
        notice = f"{method.__qualname__} runs with fewer checks, because of its code{cause}"
        print(notice, file=sys.stderr)
        return result


def subclass(cls: type, method: str, refusal: str) -> type:
    """The class with methods that Numba can compile. `refusal` says why the pass does not read `method`."""
    members = {
        name: _with_compiled_helpers(member, {})
        for name, member in inspect.getmembers(cls, is_users)
        if not name.startswith("__")
    }
    if method not in members:
        raise Uncompilable(refusal)
    for member in members.values():
        member.jit_options = OPTIONS | {"forceinline": True}
    members[method].jit_options["pipeline_class"] = _Reporting
    members[method].refusal, members[method].__qualname__ = refusal, f"{cls.__name__}.{method}"
    return type(cls.__name__, (cls,), members | {"__module__": cls.__module__})


def _with_compiled_helpers(function: Any, compiled: dict[int, Any]) -> Any:
    """A plain copy of the function, with its globals as they are now."""
    scope = {"__builtins__": __builtins__, "__name__": function.__module__}
    if _only_calls(function.__code__, "float"):
        scope["float"] = _to_float
    cells = {name: types.CellType() for name in function.__code__.co_freevars}
    copy = types.FunctionType(
        function.__code__, scope, function.__name__, function.__defaults__, tuple(cells.values())
    )
    compiled[id(function)] = njit(**OPTIONS)(copy)
    for name, value in surroundings(function).items():
        if name in cells:
            cells[name].cell_contents = _frozen(value, compiled)
        else:
            scope[name] = _frozen(value, compiled)
    return copy


def _frozen(value: Any, compiled: dict[int, Any]) -> Any:
    if is_users(value) and not inspect.ismodule(value):
        helper = getattr(value, "py_func", value)
        if id(helper) not in compiled:
            _with_compiled_helpers(helper, compiled)
        return compiled[id(helper)]
    if isinstance(value, list) and value and all(isinstance(item, int | float) for item in value):
        return tuple(np.array(value).tolist())  # Numba reads no global list
    return value.copy() if isinstance(value, np.ndarray) else value


@njit  # type: ignore[untyped-decorator]
def _to_float(number: Any) -> Any:
    """Numba's `float` refuses a bool."""
    return 1.0 * number


def _only_calls(code: types.CodeType, name: str) -> bool:
    """Whether a global is never passed on, as `float` is for a dtype. The lowest bit marks a call."""
    loads = [i for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL" and i.argval == name]
    inner = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return all((load.arg or 0) & 1 for load in loads) and all(_only_calls(each, name) for each in inner)


@overload(np.clip)  # type: ignore[untyped-decorator]
def _clip_a_number(a: Any, a_min: Any, a_max: Any) -> Any:
    """Numba's takes only arrays."""

    def clip(a: Any, a_min: Any, a_max: Any) -> Any:
        return min(max(a, a_min), a_max)

    return clip if all(isinstance(kind, Number) for kind in (a, a_min, a_max)) else None
