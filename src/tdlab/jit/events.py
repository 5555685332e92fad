"""Whether Numba is compiling, so that the playground can explain the pause."""

from typing import Any

from numba.core import event


class _Compilations(event.Listener):  # type: ignore[misc]
    """Counts the compilations in progress. They nest, and Numba's lock allows only one thread at a time."""

    depth = 0

    def on_start(self, _: Any) -> None:
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth = max(self.depth - 1, 0)  # one may have begun before this module was imported


_compilations = _Compilations()
event.register("numba:compile", _compilations)


def is_compiling() -> bool:
    return _compilations.depth > 0
