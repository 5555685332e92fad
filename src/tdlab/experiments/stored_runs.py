"""The files of finished runs in an experiment's folder. Each is written once, whole, and never changed."""

import collections
import contextlib
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tdlab import files
from tdlab.agents import archive
from tdlab.experiments import origin
from tdlab.experiments.arm import Arm, log_bytes
from tdlab.experiments.ledger import Piece

EVERY_SECONDS, FILE_BYTES = 0.5, 2**24
ADVICE = "run the experiment again to have it written anew"


class Writer:
    """Gathers finished pieces, so that short runs do not cost a file each."""

    def __init__(self, folder: Path, keys: Mapping[Arm, str]) -> None:
        self._folder, self._keys, self._due = folder, keys, 0.0
        self._finished: collections.deque[Piece] = collections.deque()

    def add(self, piece: Piece) -> None:
        self._finished.append(piece)

    def write_if_due(self) -> None:
        if self._finished and time.monotonic() >= self._due:
            self.write()
            self._due = time.monotonic() + EVERY_SECONDS

    def write(self) -> None:
        left = len(self._finished)
        while left:
            pieces = self._next_file(left)
            with explaining_errors(self._folder):
                self._write(pieces)
            for _ in pieces:  # only now, so that Ctrl-C loses none
                self._finished.popleft()
            left -= len(pieces)

    def _next_file(self, most: int) -> list[Piece]:
        """Pieces of one env, whose arrays are therefore equally wide."""
        pieces, first, runs = [], self._finished[0].arm, 0
        room = FILE_BYTES / (log_bytes(first.budget) + first.policies.shape[1])
        for piece in list(self._finished.copy())[:most]:
            if piece.arm.env != first.env or runs > room:
                break
            pieces.append(piece)
            runs += len(piece.seeds)
        return pieces

    def _write(self, pieces: list[Piece]) -> None:
        results = [arm.results(rows) for arm, rows in pieces]
        arrays = {name: np.concatenate([result[name] for result in results]) for name in results[0]}
        arrays["seeds"] = np.array([seed for piece in pieces for seed in piece.seeds], np.uint64)
        header = {"arms": [[self._keys[piece.arm], len(piece.seeds)] for piece in pieces]}
        with files.replacing(self._folder / "runs" / f"batch-{uuid.uuid4().hex}.npz") as file:
            archive.write(file, header | {"versions": origin.versions()}, arrays)


@contextlib.contextmanager
def explaining_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise type(error)(
            f"cannot write to {folder}: {error.strerror or error}. The runs stored so far are kept: "
            "put that right and run again, which does only the rest",
        ) from None


@contextlib.contextmanager
def reading(path: Path) -> Iterator[tuple[dict[str, Any], archive.Arrays]]:
    try:
        with archive.reading(path, path) as content:
            yield content
    except archive.Refused:
        raise
    except ValueError as error:
        if not path.exists():
            raise ValueError(f"{path} is missing; {ADVICE}") from None
        if not os.access(path, os.R_OK):  # its runs may be sound
            raise
        raise ValueError(f"{path} is damaged; delete it, and {ADVICE}") from error


def paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("runs/batch-*.npz"))


def keys(folder: Path) -> Iterator[str]:
    """Of the arms that have some run."""
    for path in paths(folder):
        with reading(path) as (header, _):
            yield from (key for key, _ in header["arms"])


def fill(folder: Path, arms: Mapping[str, Arm]) -> list[dict[str, str]]:
    """Give these arms, by key, those of their runs that are stored. Returns the versions that did them."""
    rows_of = {seed: row for row, seed in enumerate(next(iter(arms.values())).seeds)}
    versions = []
    for path in paths(folder):
        with reading(path) as (header, arrays):
            rows, first = np.array([rows_of.get(seed, -1) for seed in arrays.pop("seeds").tolist()]), 0
            for key, count in header["arms"]:
                wanted = first + np.flatnonzero(rows[first : first + count] >= 0)
                first += count
                if key in arms and len(wanted):
                    arms[key].keep(rows[wanted], {name: array[wanted] for name, array in arrays.items()})
                    versions += [header["versions"]] * (header["versions"] not in versions)
    return versions
