"""The queue of runs still to do, in chunks. It also passes finished runs to their arms and the store."""

import collections
import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple, Protocol

import numpy as np

from tdlab.base.progress import Progress
from tdlab.engine.batch import SliceLength
from tdlab.experiments.execution import worker
from tdlab.experiments.results.arm import RunData
from tdlab.experiments.results.game_arm import AnyArm


class Chunk(NamedTuple):
    """Neighbouring runs of one arm, which are done together as one batch."""

    arm: AnyArm
    rows: slice

    @property
    def seeds(self) -> Sequence[int]:
        return self.arm.seeds[self.rows]

    @property
    def amount(self) -> int:
        """The episodes or steps of all its runs."""
        return int(self.rows.stop - self.rows.start) * self.arm.budget.amount


def missing(arms: Sequence[AnyArm], workers: int) -> Iterator[Chunk]:
    """The runs not yet done, in enough chunks to keep every worker busy.

    Chunks hold an even number of runs, since the compiled loop is faster on pairs.
    """
    runs = sum(int((~arm.done).sum()) for arm in arms)
    for arm in arms:
        share = 1 if runs < 2 * workers else max(2, runs // (4 * workers))
        size = min(share, worker.most_runs(arm.task, arm.settings, arm.budget, arm.tracking))
        size = max(1, size - size % 2)
        edges = np.flatnonzero(np.diff(arm.done, prepend=True, append=True))
        for start, stop in edges.reshape(-1, 2).tolist():
            yield from (Chunk(arm, slice(row, min(row + size, stop))) for row in range(start, stop, size))


class Store(Protocol):
    def add(self, chunk: Chunk) -> None:
        """Note that the chunk is finished. Any thread may call this."""

    def write_if_due(self) -> None: ...


class WorkQueue:
    """Any thread may take chunks and finish them. Only the user's own thread calls `report`."""

    def __init__(self, bar: Progress, store: Store | None, spent: int) -> None:
        self.waiting: collections.deque[Chunk] = collections.deque()
        self.stop = threading.Event()
        self._bar, self._store, self._lock = bar, store, threading.Lock()
        self._finished = spent
        self._under_way: dict[int, int] = {}

    @property
    def spent(self) -> int:
        """The episodes or steps done so far, by all runs together."""
        return self._finished + sum(self._under_way.copy().values())

    def take(self, most: int) -> list[Chunk]:
        taken = []
        with contextlib.suppress(IndexError):
            for _ in range(most):
                taken.append(self.waiting.popleft())
        return taken

    def finish(self, chunks: Iterable[Chunk], results: Iterable[RunData]) -> None:
        for chunk, result in zip(chunks, results, strict=True):
            chunk.arm.keep(chunk.rows, result)
            if self._store is not None:
                self._store.add(chunk)
            with self._lock:
                self._finished += chunk.amount

    def report(self) -> None:
        """Move the progress bar, and store finished runs if it is time to."""
        self._bar.update(self.spent)
        if self._store is not None:
            self._store.write_if_due()

    def run_here(self, chunks: Iterable[Chunk], tick: Callable[[], None] = lambda: None) -> None:
        """Do and finish these chunks in the calling thread. `tick` is called many times a second."""
        thread, pace = threading.get_ident(), SliceLength(1024)

        def note_progress(spent: int) -> None:
            self._under_way[thread] = spent
            if self.stop.is_set():
                raise CancelledError
            tick()

        for chunk in chunks:
            arm = chunk.arm
            results = worker.run(
                arm.task, arm.settings, chunk.seeds, arm.budget, pace, note_progress, arm.tracking
            )
            self.finish([chunk], [results])
            note_progress(0)

    def one_by_one(self) -> Iterator[Chunk]:
        """Yield chunks one at a time, leaving the rest in the queue for other workers."""
        while chunks := self.take(1):
            yield chunks[0]
