"""Looking into users' functions: whose they are, and what they read from outside."""

import inspect
import types
from collections.abc import Iterator
from typing import Any

from numba.extending import is_jitted

from tdlab.base.user_code import is_users_file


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
    return found | {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}
