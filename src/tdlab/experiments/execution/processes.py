"""Helper processes for envs that Python steps.

This process works from the start. Helpers are started only once the work proves long, and get no chunk
until they have compiled, so that nothing ever waits for one to start.
"""

import os
import signal
import sys
import threading
import time

from tdlab.base import interrupts
from tdlab.experiments.execution import dispatch
from tdlab.experiments.execution.work_queue import WorkQueue

MEASURE_SECONDS, MIN_REMAINING_SECONDS = 0.2, 2.0
"""How long the speed is measured, and how much work must then remain for helpers to start."""


def work(queue: WorkQueue, workers: int) -> None:
    """Run chunks here and in helpers. Any that the helpers could not do stay in the queue."""
    helpers = threading.Thread(target=_call_helpers, args=(queue, workers - 1), daemon=True)
    goal = queue.spent + sum(chunk.amount for chunk in queue.waiting)
    first: tuple[float, int] | None = None

    def tick() -> None:
        nonlocal first
        queue.report()
        first = first or (time.monotonic(), queue.spent)  # by the first tick, compiling is over
        took, gained = time.monotonic() - first[0], queue.spent - first[1]
        is_long = took >= MEASURE_SECONDS and took * (goal - queue.spent) >= MIN_REMAINING_SECONDS * gained
        if is_long and queue.waiting and helpers.ident is None:
            helpers.start()

    try:
        queue.run_here(queue.one_by_one(), tick)
        while helpers.is_alive():
            helpers.join(0.05)
            queue.report()
    except BaseException:
        queue.stop.set()
        if helpers.is_alive():
            helpers.join()
        raise


def _call_helpers(queue: WorkQueue, count: int) -> None:
    """Run the helpers. If they fail, this process does their chunks, and raises any error of the env."""
    try:
        with interrupts.hidden_from_children():
            _use_helpers(queue, count)
    except Exception as error:
        if not queue.stop.is_set():
            print(f"Going on in one process, since the others failed: {error!r}", file=sys.stderr)


def _use_helpers(queue: WorkQueue, count: int) -> None:
    import loky

    from tdlab.experiments.execution import remote

    chunks, payloads = queue.waiting.copy(), remote.Payloads(queue)
    if not chunks or not queue.waiting:
        return
    count = min(count, len(chunks))
    pool = loky.ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),))
    try:
        warming = [pool.submit(remote.warm_up, payloads.arguments(chunks[-1])) for _ in range(count)]
        dispatch.run_on(pool, queue, payloads.job_for, lambda: sum(helper.done() for helper in warming))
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
