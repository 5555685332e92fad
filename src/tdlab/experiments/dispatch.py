"""Handing pieces to other processes, on this machine or on a cluster."""

import contextlib
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from typing import Any

from tdlab.agents.batch import Pace
from tdlab.agents.budget import Budget
from tdlab.experiments import one_batch, parcels
from tdlab.experiments.arm import Results
from tdlab.experiments.ledger import Ledger, Piece
from tdlab.experiments.origin import VERSION

ERRAND_SECONDS, ERRAND_BYTES = 0.5, 2**24
"""Pieces travel together until they make about so much work, or bring back so much."""


def parcels_for(ledger: Ledger) -> dict[Any, bytes]:
    return parcels.pack(thing for arm, _ in ledger.waiting.copy() for thing in (arm.task, arm.settings))


def order(piece: Piece, packed: Mapping[Any, Any]) -> list[Any]:
    arm = piece.arm
    return [packed[arm.task], packed[arm.settings], piece.seeds, *arm.budget]


def feed(
    ledger: Ledger,
    executor: Executor,
    packed: Mapping[Any, Any],
    room: Callable[[], int],
    tick: Callable[[], None] = lambda: None,
) -> None:
    """Keep `room()` errands under way until no piece is left. After an error, the rest wait again."""
    errands: dict[Future[Any], list[Piece]] = {}
    size = 1
    try:
        while (ledger.waiting or errands) and not ledger.stop.is_set():
            places = room()
            while len(errands) < places and ledger.waiting:
                pieces = ledger.take(max(1, min(size, len(ledger.waiting) // (2 * places + 2))))
                errands[_send(ledger, executor, pieces, packed)] = pieces
            if not errands:
                time.sleep(0.02)
            for errand in sorted(wait(errands, 0.1, FIRST_COMPLETED).done, key=_has_failed):
                results, seconds = errand.result()
                ledger.finish(errands.pop(errand), results)
                size = _next_size(results, seconds)
            tick()
    finally:
        for errand, pieces in errands.items():
            errand.cancel()
            ledger.waiting += pieces


def _send(ledger: Ledger, executor: Executor, pieces: list[Piece], packed: Mapping[Any, Any]) -> Future[Any]:
    try:
        return executor.submit(run_errand, [order(piece, packed) for piece in pieces], VERSION)
    except BaseException:
        ledger.waiting += pieces
        raise


def _has_failed(errand: Future[Any]) -> bool:
    return errand.cancelled() or errand.exception() is not None


def _next_size(results: list[Results], seconds: float) -> int:
    weight = sum(array.nbytes for result in results for array in result.values())
    return int(len(results) / max(seconds / ERRAND_SECONDS, weight / ERRAND_BYTES, 0.25))


# These two run in the other process.


def run_errand(orders: list[Any], version: str) -> tuple[list[Results], float]:
    """The results of each order, and the seconds that they took."""
    if version != VERSION:
        raise ValueError(f"a worker has tdlab {VERSION}, and this is {version}; install the same")
    started, pace = time.perf_counter(), Pace(1024)
    return [_run(order, pace, lambda _: None) for order in orders], time.perf_counter() - started


def warm_up(order: list[Any]) -> None:
    """Import and compile all that the order needs, by starting on it."""

    def give_up(_: int) -> None:
        raise CancelledError

    with contextlib.suppress(CancelledError):
        _run(order, Pace(1), give_up)


def _run(order: list[Any], pace: Pace, tell: Callable[[int], None]) -> Results:
    task, settings, seeds, *budget = order
    return one_batch.run(parcels.unpack(task), parcels.unpack(settings), seeds, Budget(*budget), pace, tell)
