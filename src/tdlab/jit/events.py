"""Whether a thread is held up by Numba's compiler, so that the playground can explain the pause."""

import contextlib
import threading
from typing import Any

from numba.core import event


class _Threads(event.Listener):  # type: ignore[misc]
    """Lists the threads that are inside an event of one kind. Events nest, so a thread may recur."""

    def __init__(self, kind: str) -> None:
        self.inside: list[int | None] = []
        event.register(kind, self)

    def on_start(self, _: Any) -> None:
        self.inside.append(threading.get_ident())

    def on_end(self, _: Any) -> None:
        with contextlib.suppress(ValueError):  # it may have begun before this module was imported
            self.inside.remove(threading.get_ident())


_compiling, _at_lock = _Threads("numba:compile"), _Threads("numba:compiler_lock")


def waits_for_compiler(thread: threading.Thread) -> bool:
    """Whether the thread is compiling, or waits for another that is. Only one compiles at a time."""
    return bool(_compiling.inside) and thread.ident in _at_lock.inside
