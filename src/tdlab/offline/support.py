"""What a log supports: the pairs with enough rows, the terminal states and the dead ends."""

from collections.abc import Callable

import numpy as np

from tdlab.base import checks
from tdlab.dp.process import Flags, Floats
from tdlab.offline import dead_ends
from tdlab.offline.counts import tally_of
from tdlab.offline.dataset import Dataset
from tdlab.offline.empirical_model import Empirical
from tdlab.readers.log import Steps

MOST_NAMED = 12
"""The most states that one note names."""


class Support:
    def __init__(self, steps: Steps, gamma: float, min_count: int, dead_end_value: float | None) -> None:
        log = Dataset.of(steps, gamma)
        tally = tally_of(log)
        self.log, self.tally, self.min_count = log, tally, checks.whole("min_count", min_count, 1)
        self.given = None if dead_end_value is None else checks.number("dead_end_value", dead_end_value)
        counts = tally.counts
        if counts.max() < self.min_count:
            raise ValueError(
                f"min_count={min_count} leaves nothing: no pair has more than {counts.max():,.0f} rows"
            )
        self.supported: Flags = counts >= self.min_count
        entered = np.bincount(tally.target, minlength=len(counts))[: len(counts)] > 0
        self.terminal: Flags = ~(counts.any(axis=1) | entered | (log.start > 0))
        self.dead: Flags = ~(self.terminal | self.supported.any(axis=1))
        self._closed: Empirical | None = None

    def model(self, gamma: float, solve: Callable[[Empirical], Floats]) -> Empirical | None:
        """The empirical model, with dead ends valued by `solve`. None if that gives no finite value."""
        if self.given is not None or not self.dead.any():
            stopped: Floats = np.where(self.dead, self.given or 0.0, 0.0)
            self._closed = self._closed or Empirical(self.log, self.tally, self.supported, stopped)
            return self._closed
        stopped = np.where(
            self.dead, dead_ends.estimate(self.log, self.tally, self.supported, gamma, solve), 0
        )
        return None if np.isnan(stopped).any() else Empirical(self.log, self.tally, self.supported, stopped)

    def notes(self) -> list[str]:
        notes = [f"Taken as terminal: {self.some(self.terminal)}."] if self.terminal.any() else []
        if len(self.log.pair) > 100 and 2 * np.count_nonzero(self.dead | self.supported.any(axis=1)) > len(
            self.log.pair
        ):
            notes.append(
                "Few states occur twice. If they are measurements, round them, or fit with features=."
            )
        return notes

    def some(self, marked: Flags) -> str:
        """The marked states. Those that the fewest rows enter come first, since a misspelt one is rare."""
        states = np.flatnonzero(marked)
        shown = states[np.argsort(self.log.arrivals[states], kind="stable")[:MOST_NAMED]]
        names = ", ".join(repr(self.log.states[state]) for state in shown)
        more = f" and {len(states) - len(shown):,} more" if len(states) > len(shown) else ""
        return f"{'state' if len(states) == 1 else 'states'} {names}{more}"
