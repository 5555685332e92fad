"""One `.npz` file: a JSON header and plain arrays, with no pickle."""

import contextlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from tdlab import checks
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
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asanyarray(array), allow_pickle=False)


@contextlib.contextmanager
def reading(file: Any, name: object) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays. Whatever is found wrong with them inside the block is reported as damage."""
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            with refusing():
                checks.fits_in_memory(str(name), 3 * size, "open it on a larger machine")
            arrays = {member.removesuffix(".npy"): _read(archive, member) for member in archive.namelist()}
        if (version := int(arrays.pop("format_version"))) > FORMAT:
            raise Refused(f"{name} has format {version}, and this tdlab reads up to {FORMAT}; upgrade tdlab")
        yield json.loads(arrays.pop("header").tobytes()), arrays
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
    with archive.open(name) as member:
        array: Array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # reading to the end is also what makes zipfile test the checksum
            raise ValueError(f"{name} is longer than it says")
    return array


_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError, SyntaxError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def require(sound: Any, what: str) -> None:
    if not sound:
        raise ValueError(f"{what} is not as it should be")
