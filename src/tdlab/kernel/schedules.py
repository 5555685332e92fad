"""Schedules: the step size α, the exploration rate ε and the temperature as a run goes on.

Each is a function of the run's counters, so pausing, saving and resuming cannot change it.
"""

from typing import Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import signed, unsigned
from tdlab.jit.part import Part, shared
from tdlab.kernel.counts import PowerLaw
from tdlab.kernel.run import Run


class Schedule(Part):
    def at(self, run: Run, state: int, action: int) -> float:
        """The value now, for this state and action."""
        raise NotImplementedError

    def visit(self, state: int, action: int) -> None:
        """Count a visit. Call it before asking `at` about that visit."""


class Constant(Schedule):
    value: float

    def at(self, run: Run, state: int, action: int) -> float:
        return self.value


class Clock(Part):
    """Counts the steps or episodes that have finished since `origin`, up to `span`."""

    by_episode: bool
    origin: int
    span: int

    def time(self, run: Run) -> int:
        # As an unsigned number, a time before the origin is beyond the span, so it is never a bad index.
        elapsed = (run.episodes if self.by_episode else run.steps) - self.origin
        return signed(min(unsigned(elapsed), unsigned(self.span)))


class Linear(Schedule):
    """end + slope × the time left. Written this way, it ends exactly at `end`."""

    clock: Clock
    end: float
    slope: float

    @classmethod
    def of(cls, clock: Clock, start: float, end: float) -> Self:
        return cls(clock, end, (start - end) / clock.span)

    def at(self, run: Run, state: int, action: int) -> float:
        return self.end + self.slope * (self.clock.span - self.clock.time(run))


class Exponential(Schedule):
    """end × ratio ^ the time left.

    Computing a power would cost as much as a whole step. So the time is split into its high and low bits,
    and two tables hold the factors for each.
    """

    clock: Clock
    low_bits: int
    coarse: Array
    fine: Array

    @classmethod
    def of(cls, clock: Clock, start: float, end: float) -> Self:
        low_bits = 8 if clock.span < 2**26 else 20
        rate = (np.log(start) - np.log(end)) / clock.span
        coarse = end * np.exp(rate * np.arange(0, clock.span + 1, 2**low_bits))
        fine = np.exp(rate * np.arange(min(2**low_bits, clock.span + 1)))
        return cls(clock, low_bits, shared(coarse), shared(fine))

    def at(self, run: Run, state: int, action: int) -> float:
        left = self.clock.span - self.clock.time(run)
        coarse, fine = unsigned(left >> self.low_bits), unsigned(left & ((1 << self.low_bits) - 1))
        value: float = self.coarse[coarse] * self.fine[fine]
        return value


class Visits(Schedule):
    """start / n^ω at the n-th visit. `ahead` is 1 where a visit is counted only after its rate was used."""

    law: PowerLaw
    ahead: int
    counts: Array
    rates: Array

    def at(self, run: Run, state: int, action: int) -> float:
        rate: float = self.rates[unsigned(state), unsigned(action)]
        return rate

    def visit(self, state: int, action: int) -> None:
        pair = unsigned(state), unsigned(action)
        self.counts[pair] += 1
        self.rates[pair] = self.law.at(self.counts[pair] + self.ahead)


class Harmonic(Schedule):
    """min(most, c / n) at the n-th visit, where c follows a schedule of its own.

    A pair that is visited at the rate f gets the step size c / (f t). So rare and frequent pairs all learn at
    the same pace, and as c falls each value comes to average more of its samples.
    """

    numerator: Exponential
    most: float
    ahead: int
    counts: Array

    def at(self, run: Run, state: int, action: int) -> float:
        n: int = self.counts[unsigned(state), unsigned(action)] + self.ahead
        return min(self.most, self.numerator.at(run, state, action) / n)

    def visit(self, state: int, action: int) -> None:
        self.counts[unsigned(state), unsigned(action)] += 1
