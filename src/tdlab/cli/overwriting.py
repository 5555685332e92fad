"""Stopping a command as soon as it reads a file that it is going to write.

`base/files.py` refuses such a write too, but only after the work is done, and it does not see the files
that the user's own code opens. An audit hook sees them all.
"""

import functools
import os
import sys
from pathlib import Path
from typing import Any

from tdlab.base import files

_outputs: list[Path] = []
"""The files that this command will replace."""


def watch(path: Path) -> None:
    if path.exists():
        _outputs.append(path)
        _listen()


def forget() -> None:
    _outputs.clear()


@functools.cache
def _listen() -> None:
    sys.addaudithook(_notice)


def _notice(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not arguments[2] & os.O_WRONLY:
        _check(arguments[0])
    elif event == "exec":  # a module that comes from cached bytecode does not open its source
        _check(getattr(arguments[0], "co_filename", None))


def _check(source: Any) -> None:
    if not isinstance(source, str | os.PathLike):
        return
    for path in _outputs:
        if os.path.exists(source) and path.exists() and path.samefile(source):
            print(f"tdlab: {files.overwriting(path, source)}", file=sys.stderr)
            sys.exit(2)  # an ordinary error could be caught by whoever is reading
