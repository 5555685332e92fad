"""Helper processes for envs that Python steps.

This process works from the start. Helpers are called only once the job proves long, and get no piece
until they have compiled, so that nothing ever waits for one to start.
"""

import os
import signal
import sys
import threading
import time

from tdlab.experiments.ledger import Ledger

JUDGED_AFTER, WORTH_HELP = 0.2, 2.0
"""In seconds: how long the pace is watched, and how much work must then remain."""


def work(ledger: Ledger, workers: int) -> None:
    """Pieces that the helpers could not do are left waiting."""
    helpers = threading.Thread(target=_call_helpers, args=(ledger, workers - 1), daemon=True)
    goal = ledger.spent + sum(piece.amount for piece in ledger.waiting)
    first: tuple[float, int] | None = None

    def tick() -> None:
        nonlocal first
        ledger.report()
        first = first or (time.monotonic(), ledger.spent)  # by the first tick, compiling is over
        took, gained = time.monotonic() - first[0], ledger.spent - first[1]
        is_long = took >= JUDGED_AFTER and took * (goal - ledger.spent) >= WORTH_HELP * gained
        if is_long and ledger.waiting and helpers.ident is None:
            helpers.start()

    try:
        ledger.work(tick)
        while helpers.is_alive():
            helpers.join(0.05)
            ledger.report()
    except BaseException:
        ledger.stop.set()
        if helpers.is_alive():
            helpers.join()
        raise


def _call_helpers(ledger: Ledger, count: int) -> None:
    """If they fail, this process does their pieces, and so an error in the user's env is raised here."""
    try:
        _use_helpers(ledger, count)
    except Exception as error:
        if not ledger.stop.is_set():
            print(f"Going on in one process, since the others failed: {error!r}", file=sys.stderr)


def _use_helpers(ledger: Ledger, count: int) -> None:
    import loky

    from tdlab.experiments import dispatch

    pieces, packed = ledger.waiting.copy(), dispatch.parcels_for(ledger)
    if not pieces or not ledger.waiting:
        return
    count = min(count, len(pieces))
    pool = loky.ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),))
    try:
        warming = [pool.submit(dispatch.warm_up, dispatch.order(pieces[-1], packed)) for _ in range(count)]
        dispatch.feed(ledger, pool, packed, lambda: sum(helper.done() for helper in warming))
    finally:
        pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """In a helper: leave Ctrl-C to the parent, and do not outlive it even if it is killed."""
    import psutil

    def follow() -> None:
        try:
            psutil.Process(parent).wait()
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
