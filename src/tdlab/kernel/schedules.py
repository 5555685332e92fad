"""Numbers that may change as a run goes on: α, ε, the temperature.

Each is a function of the run's counters, so pausing, saving and resuming cannot make it drift.
"""

from typing import Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import signed, unsigned
from tdlab.jit.part import Fixed, Part, shared
from tdlab.kernel.run import Run


class Schedule(Part):
    def at(self, run: Run, state: int, action: int) -> float:
        raise NotImplementedError

    def visit(self, state: int, action: int) -> None:
        """Count a visit, before `at` is asked about it."""


class Constant(Schedule):
    value: float

    def at(self, run: Run, state: int, action: int) -> float:
        return self.value


class Clock(Part):
    """Finished steps or episodes since `origin`, stopping at `span`."""

    by_episode: bool
    origin: int
    span: int

    def time(self, run: Run) -> int:
        # Unsigned, a count before the origin is far beyond the span, so that no table is ever overrun.
        elapsed = (run.episodes if self.by_episode else run.steps) - self.origin
        return signed(min(unsigned(elapsed), unsigned(self.span)))


class Linear(Schedule):
    """end + slope × the time left, which ends exactly at `end`."""

    clock: Clock
    end: float
    slope: float

    @classmethod
    def of(cls, clock: Clock, start: float, end: float) -> Self:
        return cls(clock, end, (start - end) / clock.span)

    def at(self, run: Run, state: int, action: int) -> float:
        return self.end + self.slope * (self.clock.span - self.clock.time(run))


class Exponential(Schedule):
    """end × ratio ^ the time left. A power costs as much as a step, so two tables hold its factors."""

    clock: Clock
    shift: int
    coarse: Array
    fine: Array

    @classmethod
    def of(cls, clock: Clock, start: float, end: float) -> Self:
        shift = Fixed(8 if clock.span < 2**26 else 20)
        rate = (np.log(start) - np.log(end)) / clock.span
        coarse = end * np.exp(rate * np.arange(0, clock.span + 1, 2**shift))
        fine = np.exp(rate * np.arange(min(2**shift, clock.span + 1)))
        return cls(clock, shift, shared(coarse), shared(fine))

    def at(self, run: Run, state: int, action: int) -> float:
        left = self.clock.span - self.clock.time(run)
        coarse, fine = unsigned(left >> self.shift), unsigned(left & ((1 << self.shift) - 1))
        value: float = self.coarse[coarse] * self.fine[fine]
        return value


class Visits(Schedule):
    """start / n^ω at the n-th visit. `ahead` is 1 where a visit is counted only after its rate was used."""

    start: float
    omega: float
    ahead: int
    counts: Array
    rates: Array

    def at(self, run: Run, state: int, action: int) -> float:
        rate: float = self.rates[unsigned(state), unsigned(action)]
        return rate

    def visit(self, state: int, action: int) -> None:
        self.counts[state, action] += 1
        n = float(self.counts[state, action] + self.ahead)
        self.rates[state, action] = self.start / (n if self.omega == 1 else n**self.omega)
