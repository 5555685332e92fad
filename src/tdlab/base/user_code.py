"""The user's own Python files: loading what one defines, and telling them apart from library files."""

import functools
import os
import sys
import sysconfig
import types
from pathlib import Path
from typing import Any

from tdlab.base import checks, files


def is_users_file(source: str) -> bool:
    """Whether a source file is neither a library's nor tdlab's."""
    return "site-packages" not in source and not source.startswith(_libraries())


@functools.cache
def _libraries() -> tuple[str, ...]:
    return (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[1]))


def python_object(spec: str) -> Any:
    """The object that "file.py:name" refers to. The file is run as a module, with its folder on the path."""
    path, _, name = spec.rpartition(":")
    if not path:
        raise ValueError(f"{spec!r} must look like file.py:name")
    if not os.path.isfile(path):
        raise ValueError(f"{path}: there is no such file")
    if (folder := str(Path(path).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    files.note_input(path)
    module = types.ModuleType(f"_tdlab_{Path(path).stem}")
    module.__file__, sys.modules[module.__name__] = path, module
    exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        raise ValueError(f"{path} defines no {name!r}; {checks.suggestion(name, public)}")
    return getattr(module, name)
