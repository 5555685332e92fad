"""The runs that are still to do, in pieces, and what becomes of those that are finished."""

import collections
import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple, Protocol

import numpy as np

from tdlab.agents.batch import Pace
from tdlab.experiments import one_batch
from tdlab.experiments.arm import Arm, Results
from tdlab.progress import Progress


class Piece(NamedTuple):
    """Neighbouring runs of one arm, which make one batch."""

    arm: Arm
    rows: slice

    @property
    def seeds(self) -> Sequence[int]:
        return self.arm.seeds[self.rows]

    @property
    def amount(self) -> int:
        """Of episodes or steps."""
        return int(self.rows.stop - self.rows.start) * self.arm.budget.amount


def missing(arms: Sequence[Arm], workers: int) -> Iterator[Piece]:
    """Even numbers of runs, which are faster in pairs, and enough pieces to keep every worker busy."""
    runs = sum(int((~arm.done).sum()) for arm in arms)
    for arm in arms:
        share = 1 if runs < 2 * workers else max(2, runs // (4 * workers))
        size = min(share, one_batch.most_runs(arm.task, arm.settings, arm.budget))
        size = max(1, size - size % 2)
        edges = np.flatnonzero(np.diff(arm.done, prepend=True, append=True))
        for start, stop in edges.reshape(-1, 2).tolist():
            yield from (Piece(arm, slice(row, min(row + size, stop))) for row in range(start, stop, size))


class Store(Protocol):
    def add(self, piece: Piece) -> None:
        """From any thread: note that it is finished."""

    def write_if_due(self) -> None: ...


class Ledger:
    """Any thread may take pieces and finish them. Only the user's own thread reports."""

    def __init__(self, bar: Progress, store: Store | None, spent: int) -> None:
        self.waiting: collections.deque[Piece] = collections.deque()
        self.stop = threading.Event()
        self._bar, self._store, self._lock = bar, store, threading.Lock()
        self._finished = spent
        self._under_way: dict[int, int] = {}

    @property
    def spent(self) -> int:
        """Episodes or steps, of all runs together."""
        return self._finished + sum(self._under_way.copy().values())

    def take(self, most: int) -> list[Piece]:
        taken = []
        with contextlib.suppress(IndexError):
            for _ in range(most):
                taken.append(self.waiting.popleft())
        return taken

    def finish(self, pieces: Iterable[Piece], results: Iterable[Results]) -> None:
        for piece, result in zip(pieces, results, strict=True):
            piece.arm.keep(piece.rows, result)
            if self._store is not None:
                self._store.add(piece)
            with self._lock:
                self._finished += piece.amount

    def report(self) -> None:
        self._bar.update(self.spent)
        if self._store is not None:
            self._store.write_if_due()

    def work(self, tick: Callable[[], None] = lambda: None) -> None:
        """Do pieces in this thread until none is waiting."""
        me, pace = threading.get_ident(), Pace(1024)

        def tell(spent: int) -> None:
            self._under_way[me] = spent
            if self.stop.is_set():
                raise CancelledError
            tick()

        while pieces := self.take(1):
            arm, seeds = pieces[0].arm, pieces[0].seeds
            self.finish(pieces, [one_batch.run(arm.task, arm.settings, seeds, arm.budget, pace, tell)])
            tell(0)
