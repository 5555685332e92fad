"""Compiled code on disk, so that a second process compiles nothing.

Numba's own cache notices edits only in the cached function's file, and numbers its files without a
lock, so that two cold processes can swap them. Here a file's name is a hash of all its inputs.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from tdlab.base import progress
from tdlab.base.files import replacing

USERS_MARK = "Users_"
"""Marks the name of a type defined outside tdlab. Its source is not hashed, so its code is not cached."""

ROOT = Path(__file__).parents[1]
CHECKSUM_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    return Path(os.environ.get("TDLAB_CACHE") or platformdirs.user_cache_dir("tdlab"))


def _sources_of(file: Path) -> set[Path]:
    """The folders that a function in this file can inline code from: its package, the kernel and this one."""
    own = ROOT / file.relative_to(ROOT).parts[0] if file.is_relative_to(ROOT) else file
    return {own, ROOT / "kernel", Path(__file__).parent}


@functools.cache
def _hash_of(source: Path) -> str:
    """The hash of one file, or of a folder's Python files at any depth."""
    files = sorted(source.rglob("*.py")) if source.is_dir() else [source]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.is_file())).hexdigest()


def _checksum(payload: bytes) -> bytes:
    return hashlib.sha256(payload).digest()


def _read(path: Path) -> bytes | None:
    """A file's payload, or None if it is missing or damaged. Damaged machine code would crash the process."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    return payload if checksum == _checksum(payload) else None


class DiskCache(NullCache):  # type: ignore[misc]
    """One file per function and signature: a checksum, then the code.

    If the folder cannot be read or written, nothing is cached.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _path(self, signature: Any, codegen: Any) -> Path:
        inputs = (
            sorted(map(_hash_of, _sources_of(Path(inspect.getfile(self._function))))),
            (self._function.__module__, self._function.__qualname__, str(signature)),
            (sys.version, numba.__version__, np.__version__, codegen.magic_tuple()),
            (numba.config.BOUNDSCHECK, str(numba.config.OPT)),
        )
        digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
        return folder() / f"{self._function.__name__}-{digest}.bin"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own cache refreshes the context here, which imports all that compiling needs.
        rtsys.initialize(context)
        payload = _read(self._path(signature, context.codegen()))
        if payload is None:
            if self._function.__name__.startswith("advance"):  # the loop; the rest is quick
                progress.compiling()
            return None
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if USERS_MARK in str(signature) or result.library.has_dynamic_globals:
            return
        payload = dumps(result._reduce())
        with contextlib.suppress(OSError):
            folder().mkdir(parents=True, exist_ok=True, mode=0o700)
            with replacing(self._path(signature, result.codegen)) as file:
                file.write(_checksum(payload) + payload)
