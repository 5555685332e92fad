"""Reading users' files, and writing files so that none is left half written and no input is replaced."""

import contextlib
import logging
import os
import re
import sys
import tomllib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from tdlab.base import interrupts

FilePath = str | os.PathLike[str]

LINE_END = r"(?<!\r)\r*+\n|\r"
"""An LF with any CRs before it, or a lone CR. The lookbehind keeps a long run of CRs from being rescanned."""

_Version = tuple[int, int, int, int]
"""Identifies a file under any of its names until it changes: device, inode, size and modification time."""

_inputs: dict[str | _Version, str] = {}
"""The name by which each input was read, keyed both by its real path and by its version."""

_outputs: dict[str, _Version | None] = {}
"""What this process last wrote to each real path."""


def note_input(path: FilePath) -> None:
    """Record this file as an input, so that no output overwrites it. A file that tdlab wrote is exempt."""
    real, version = os.path.realpath(path), _version(path)
    if version is not None and version != _outputs.get(real):
        _inputs[real] = _inputs[version] = os.fspath(path)


def _version(path: FilePath) -> _Version | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def read_text(path: FilePath, limit: int) -> str:
    """A text file of at most `limit` bytes."""
    note_input(path)
    try:
        with open(path, "rb") as file:
            size = os.path.getsize(path) if os.path.isfile(path) else limit  # a pipe has none
            data = file.read(min(size, limit) + 1)
    except OSError as error:
        raise ValueError(f"{path}: cannot be read: {error.strerror}") from None
    check_size(path, len(data), limit)
    return decode(path, data)


def decode(path: FilePath, data: bytes) -> str:
    """The text of a file's bytes: UTF-8, UTF-16 with its BOM, or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # the error below reports the same
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise ValueError(f"{path}: not a text file; save it as UTF-8")
    return text


def check_size(path: FilePath, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{path}: larger than the limit of {limit / 2**20:,.0f} MB")


def lines_of(text: str) -> list[str]:
    """Split at LF, CRLF or CR. Unlike `str.splitlines`, this counts lines as an editor does."""
    return re.split(LINE_END, text)


def parse_toml(path: FilePath, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(lines_of(text)))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: not valid TOML: {error}") from None


@contextlib.contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name before the message of a ValueError or TypeError that this block raises."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if not str(error).startswith(f"{path}:"):
            error.args = (f"{path}: {error}",)
        raise


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only once it is complete. Ctrl-C is deferred until then."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    with interrupts.deferred():
        _check_not_input(path)
        try:
            with open(draft, "xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
        _inputs.pop(str(target), None)  # an input that had this name has been moved or deleted
        _outputs[str(target)] = _version(target)


def check_writable(path: FilePath) -> None:
    """Refuse, before any work, a path to which the result could not be written."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a plain file; name a file to write")
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: the folder {Path(path).parent} is read-only")
    _check_not_input(path)


def _check_not_input(path: FilePath) -> None:
    real, version = os.path.realpath(path), _version(path)
    if version is None:
        return
    if source := _inputs.get(version) or _inputs.get(real) or _imported_as(real):
        raise overwriting(path, source)


def overwriting(path: FilePath, source: FilePath) -> ValueError:
    return ValueError(f"writing {path} would overwrite {source}, which is an input; name another file")


def _imported_as(real: str) -> str | None:
    """The name of this file, if it is the source of the running program or of a module that it imported."""
    if not real.lower().endswith((".py", ".pyw")) and os.stat(real).st_nlink == 1:
        return None
    version = _version(real)
    sources = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return next((file for file in sources if isinstance(file, str) and _version(file) == version), None)
