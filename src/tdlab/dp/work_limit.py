"""A limit on work, counted in visits to outcomes so that every machine gives the same answer."""

import math

QUICK = 3_000_000_000
"""An amount of work that takes a few seconds."""

SLICE = 10_000_000
"""The work after which compiled code returns to Python, so that Ctrl-C is noticed."""


class WorkLimit:
    """The work that may still be done. An `effort` of None means no limit."""

    def __init__(self, effort: float | None = None) -> None:
        self.left = math.inf if effort is None else float(effort)

    def spend(self, work: float) -> bool:
        """Deduct `work` and return True, or return False if too little is left."""
        if work > self.left:
            return False
        self.left -= work
        return True
