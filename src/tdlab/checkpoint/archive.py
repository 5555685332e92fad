"""One `.npz` file: a JSON header and plain arrays, with no pickle."""

import contextlib
import json
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from tdlab.base import memory
from tdlab.base.arrays import Array

FORMAT = 2

Arrays = dict[str, Array]

Migration = Callable[[dict[str, Any], Arrays], None]
"""Changes a header and its arrays, in place, from one format to the next."""


class Damaged(ValueError):
    """A check on the file's contents has failed."""


class Refused(ValueError):
    """The file is undamaged, but does not fit the arguments with which it is loaded."""


class _Entries(dict[str, Any]):
    """A file's arrays, or an object in its header."""

    def __missing__(self, key: str) -> Any:
        raise Damaged(f"it has no {key!r}")


def holds_agent(name: str) -> bool:
    """Whether a name on the command line means a saved agent rather than an env."""
    lower = name.lower()
    return lower.endswith(".npz") or (zipfile.is_zipfile(name) and not lower.endswith(".xlsx"))


def header_keys(path: Any) -> Collection[str]:
    """The entries of a file's header, without reading its arrays. They say what kind of thing it holds."""
    with reading(path, path, only=("format_version.npy", "header.npy")) as (header, _):
        return header.keys()


def write(file: BinaryIO, header: dict[str, Any], arrays: Arrays) -> None:
    text = json.dumps(header, allow_nan=False).encode()
    members = {"format_version": np.array(FORMAT), "header": np.frombuffer(text, np.uint8), **arrays}
    # The lightest compression is five times as fast as NumPy's own, and nearly as tight.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asanyarray(array), allow_pickle=False)


@contextlib.contextmanager
def reading(
    file: Any, name: object, migrations: Mapping[int, Migration] | None = None, only: Collection[str] = ()
) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays, brought up to date by the `migrations` from their format on.

    Inside the block, `Damaged` and `Refused` get the file's name. Any other error passes as it is.
    """
    try:
        arrays = _read_members(file, name, only)
        version = int(member(arrays, "format_version", np.int64, ()))
        if version > FORMAT:
            raise Refused(f"{name} has format {version}, and this tdlab reads up to {FORMAT}; upgrade tdlab")
        require(version >= 1, "its format")
        with parsing("its header"):
            header = json.loads(
                arrays["header"].tobytes(), parse_constant=_refuse_constant, object_hook=_Entries
            )
        require(isinstance(header, dict), "its header")
        del arrays["format_version"], arrays["header"]
        for older, migrate in sorted((migrations or {}).items()):
            if version <= older:
                migrate(header, arrays)
        yield header, arrays
    except Damaged as error:
        raise Damaged(f"{name} is damaged, or is not a tdlab agent: {error}") from None
    except Refused as error:
        if not str(error).startswith(str(name)):
            error.args = (f"{name}: {error}",)
        raise


@contextlib.contextmanager
def parsing(what: str) -> Iterator[None]:
    """Report any error in this block as damage to the file. The block must only decode or check."""
    try:
        yield
    except Damaged:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise Damaged(f"{what}: {error}") from None


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """Blame an error in this block on the caller's arguments, and not on the file."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise Refused(error) from error


def _read_members(file: Any, name: object, only: Collection[str]) -> Arrays:
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(info.file_size for info in archive.infolist())
            with refusing():
                memory.require(str(name), 3 * size, "open it on a larger machine")
            names = [each for each in archive.namelist() if each in only or not only]
            return _Entries({each.removesuffix(".npy"): _read(archive, each) for each in names})
    except Refused:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise ValueError(f"{name}: cannot be read: {error.strerror}") from None
    except _ERRORS_OF_ZIP_AND_NPY as error:
        raise Damaged(error) from None


def _read(archive: zipfile.ZipFile, name: str) -> Array:
    require(archive.getinfo(name).compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), name)
    with archive.open(name) as file:
        array: Array = np.lib.format.read_array(file, allow_pickle=False)
        if file.read(1):  # reading to the end is also what makes zipfile test the checksum
            raise ValueError(f"{name} is longer than it says")
    return array


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


_ERRORS_OF_ZIP_AND_NPY = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(SyntaxError, tokenize.TokenError),  # NumPy parses an array's header as Python
    *(ValueError, TypeError, LookupError, ArithmeticError),
)


def require(sound: Any, what: str) -> None:
    if not sound:
        raise Damaged(f"{what} is not as it should be")


def entry(header: Mapping[str, Any], key: str, kind: Any) -> Any:
    """An entry of the header, or of an object in it, that must be of this type."""
    require(isinstance(header[key], kind), f"the header's {key!r}")
    return header[key]


def length(arrays: Arrays, name: str) -> int:
    """The length of a member that must have one axis."""
    require(arrays[name].ndim == 1, name)
    return len(arrays[name])


def member(arrays: Arrays, name: str, dtype: Any, shape: tuple[int, ...]) -> Array:
    """An array of this shape, as this type. Nothing is broadcast, rounded or parsed to make it fit."""
    array = arrays[name]
    require(array.shape == shape and np.can_cast(array.dtype, dtype), name)
    return array.astype(dtype, copy=False)


def fill(target: Array, arrays: Arrays, name: str) -> None:
    target[...] = member(arrays, name, target.dtype, target.shape)
