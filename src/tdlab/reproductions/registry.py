"""Finding the reproductions by name. Each file in `programs` is one."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable

from matplotlib.figure import Figure

from tdlab.base import checks
from tdlab.reproductions import programs
from tdlab.reproductions.rows import Row

Program = Callable[[Figure], Iterable[Row]]

NAMES = [module.name.replace("_", "-") for module in pkgutil.iter_modules(programs.__path__)]


def find(name: str) -> Program:
    module = checks.one_of("reproduction", name, NAMES).replace("-", "_")
    program: Program = importlib.import_module(f"{programs.__name__}.{module}").run
    return program


def describe(program: Program) -> tuple[str, str]:
    """Its title and its notes: the first line of its file's docstring, and the rest."""
    title, _, notes = (inspect.getdoc(inspect.getmodule(program) or program) or "").partition("\n")
    return title.removesuffix("."), notes.strip()


def source(program: Program) -> str:
    return inspect.getsource(inspect.getmodule(program) or program)
