"""The files of finished runs in an experiment's folder. Each is written once, whole, and never changed."""

import collections
import contextlib
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import files
from tdlab.checkpoint import archive
from tdlab.experiments.execution.work_queue import Chunk
from tdlab.experiments.results import game_arm, provenance
from tdlab.experiments.results.arm import FACTS, RunData
from tdlab.experiments.results.game_arm import AnyArm

EVERY_SECONDS, FILE_BYTES = 0.5, 2**24
SAMPLED_ROWS = 32
COLUMNS = (
    "returns",
    "lengths",
    "terminated",
    "goals",
    "hazards",
    "stays",
    *(f"run.{name}" for name in FACTS),
)
"""The arrays that every file of runs must have, unless they are a game's."""
ADVICE = "run the experiment again to have it written anew"


class Writer:
    """Gathers finished chunks, so that short runs do not cost a file each."""

    def __init__(self, folder: Path, keys: Mapping[Any, str]) -> None:
        self._folder, self._keys, self._due = folder, keys, 0.0
        self._finished: collections.deque[Chunk] = collections.deque()

    def add(self, chunk: Chunk) -> None:
        self._finished.append(chunk)

    def write_if_due(self) -> None:
        if self._finished and time.monotonic() >= self._due:
            self.write()
            self._due = time.monotonic() + EVERY_SECONDS

    def write(self) -> None:
        left = len(self._finished)
        while left:
            chunks = self._next_file(left)
            with explaining_errors(self._folder):
                self._write(chunks)
            for _ in chunks:  # cleared after writing, so that Ctrl-C loses no run
                self._finished.popleft()
            left -= len(chunks)

    def _next_file(self, most: int) -> list[Chunk]:
        """Chunks of one env, whose arrays are equally wide."""
        chunks, first, runs = [], self._finished[0].arm, 0
        room = FILE_BYTES / first.bytes_per_run
        for chunk in list(self._finished.copy())[:most]:
            if (
                chunk.arm.env != first.env
                or chunk.arm.policies.shape[1:] != first.policies.shape[1:]
                or runs > room
            ):
                break
            chunks.append(chunk)
            runs += len(chunk.seeds)
        return chunks

    def _write(self, chunks: list[Chunk]) -> None:
        results = [arm.results(rows) for arm, rows in chunks]
        arrays = {name: np.concatenate([result[name] for result in results]) for name in results[0]}
        arrays["seeds"] = np.array([seed for chunk in chunks for seed in chunk.seeds], np.uint64)
        header = {"arms": [[self._keys[chunk.arm], len(chunk.seeds)] for chunk in chunks]}
        with files.replacing(self._folder / "runs" / f"batch-{uuid.uuid4().hex}.npz") as file:
            archive.write(file, header | {"versions": provenance.versions()}, arrays)


def data_file(folder: Path, name: str) -> Path:
    return folder / "data" / f"{name}.npz"


@contextlib.contextmanager
def explaining_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise type(error)(
            f"cannot write to {folder}: {error.strerror or error}. The runs stored so far are kept: "
            "fix the cause and run again, which does only the rest",
        ) from None


@contextlib.contextmanager
def reading(path: Path) -> Iterator[tuple[dict[str, Any], archive.Arrays]]:
    if not path.exists():
        raise ValueError(f"{path} is missing; {ADVICE}")
    try:
        with archive.reading(path, path) as content:
            yield content
    except archive.Damaged as error:
        raise ValueError(f"{path} is damaged; delete it, and {ADVICE}") from error


def paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("runs/batch-*.npz"))


class Sample(NamedTuple):
    """One stored run of an arm."""

    variety: int
    """How often the return changes between episodes. A more varied run tests more of its env."""
    seed: int
    results: RunData
    versions: dict[str, str]


def samples(folder: Path) -> dict[str, Sample]:
    """One run of each arm that has any, by key: the most varied among the first few of each chunk."""
    found: dict[str, Sample] = {}
    for key, seeds, results, versions in _stored(folder):
        returns = results["returns"] if "returns" in results else np.diff(results["run.earned"][:, 0])
        returns = returns[:SAMPLED_ROWS]
        variety = np.count_nonzero(returns[:, 1:] != returns[:, :-1], axis=1)
        row = int(variety.argmax())
        if key not in found or variety[row] > found[key].variety:
            run = {name: array[[row]] for name, array in results.items()}
            found[key] = Sample(int(variety[row]), seeds[row], run, versions)
    return found


def fill(folder: Path, arms: Mapping[str, AnyArm]) -> list[dict[str, str]]:
    """Load the stored runs into these arms, which are given by key. Returns the versions that ran them."""
    rows_of = {seed: row for row, seed in enumerate(next(iter(arms.values())).seeds)}
    used = []
    for key, seeds, results, versions in _stored(folder):
        rows = np.array([rows_of.get(seed, -1) for seed in seeds])
        if key in arms and (wanted := rows >= 0).any():
            arms[key].keep(rows[wanted], {name: array[wanted] for name, array in results.items()})
            if versions not in used:
                used.append(versions)
    return used


def _stored(folder: Path) -> Iterator[tuple[str, list[int], RunData, dict[str, str]]]:
    """For each stored chunk: its arm's key, its seeds, their results, and the versions that did them."""
    for path in paths(folder):
        with reading(path) as (header, arrays), archive.parsing("its runs"):
            seeds, versions = arrays["seeds"].tolist(), dict(header["versions"])
            counts = [(str(key), int(count)) for key, count in header["arms"]]
            archive.require(sum(count for _, count in counts) == len(seeds), "its list of arms")
            for name in (*(game_arm.COLUMNS if "run.earned" in arrays else COLUMNS), *arrays):
                archive.require(len(arrays[name]) == len(seeds), name)
        first = 0
        for key, count in counts:
            rows, first = slice(first, first + count), first + count
            yield key, seeds[rows], {name: arrays[name][rows] for name in arrays if name != "seeds"}, versions
