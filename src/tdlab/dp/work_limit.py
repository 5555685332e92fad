"""A limit on work, counted in visits to outcomes so that every machine gives the same answer."""

import math

QUICK = 3_000_000_000
"""The effort of a few seconds."""

SLICE = 10_000_000
"""The work after which a kernel comes back to Python, for Ctrl-C."""


class Budget:
    """What is left of an effort. None is no limit."""

    def __init__(self, effort: float | None = None) -> None:
        self.left = math.inf if effort is None else float(effort)

    def spend(self, work: float) -> bool:
        """Pay for `work`, if there is enough left."""
        if work > self.left:
            return False
        self.left -= work
        return True
