"""One `.npz` file: a JSON header and plain arrays, with no pickle."""

import contextlib
import json
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from tdlab import memory
from tdlab.kernel.part import Array

FORMAT = 1

Arrays = dict[str, Array]


class Refused(ValueError):
    """The file is sound, but cannot be opened in the way that was asked."""


def holds_agent(name: str) -> bool:
    """Whether a name on the command line means a saved agent, and no env."""
    return name.lower().endswith(".npz") or zipfile.is_zipfile(name)


def write(file: BinaryIO, header: dict[str, Any], arrays: Arrays) -> None:
    text = json.dumps(header, allow_nan=False).encode()
    members = {"format_version": np.array(FORMAT), "header": np.frombuffer(text, np.uint8), **arrays}
    # The lightest compression is five times as fast as NumPy's own, and nearly as tight.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asanyarray(array), allow_pickle=False)


@contextlib.contextmanager
def reading(file: Any, name: object) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays. Whatever is found wrong with them inside the block is reported as damage."""
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            with refusing():
                memory.require(str(name), 3 * size, "open it on a larger machine")
            arrays = {entry.removesuffix(".npy"): _read(archive, entry) for entry in archive.namelist()}
        if (version := int(member(arrays, "format_version", np.int64, ()))) > FORMAT:
            raise Refused(f"{name} has format {version}, and this tdlab reads up to {FORMAT}; upgrade tdlab")
        del arrays["format_version"]
        yield json.loads(arrays.pop("header").tobytes(), parse_constant=_refuse_constant), arrays
    except Refused:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ValueError(f"{name}: cannot be read: {error.strerror}") from None
    except _SIGNS_OF_DAMAGE as error:
        why = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{name} is damaged, or is not a tdlab agent: {why}") from None


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """Inside `reading`: an error in this block is not the file's fault."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise Refused(error) from error


def _read(archive: zipfile.ZipFile, name: str) -> Array:
    require(archive.getinfo(name).compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), name)
    with archive.open(name) as file:
        array: Array = np.lib.format.read_array(file, allow_pickle=False)
        if file.read(1):  # reading to the end is also what makes zipfile test the checksum
            raise ValueError(f"{name} is longer than it says")
    return array


def _refuse_constant(word: str) -> None:
    raise ValueError(f"its header holds {word}, which is not JSON")


_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(SyntaxError, tokenize.TokenError),  # NumPy parses an array's header as Python
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def require(sound: Any, what: str) -> None:
    if not sound:
        raise ValueError(f"{what} is not as it should be")


def member(arrays: Arrays, name: str, dtype: Any, shape: tuple[int, ...]) -> Array:
    """An array of this shape, as this type. Nothing is broadcast, rounded or parsed to make it fit."""
    array = arrays[name]
    require(array.shape == shape and np.can_cast(array.dtype, dtype), name)
    return array.astype(dtype, copy=False)


def fill(target: Array, arrays: Arrays, name: str) -> None:
    target[...] = member(arrays, name, target.dtype, target.shape)
