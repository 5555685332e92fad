"""Powers and logarithms of visit counts. The C library's would cost as much as a step or two.

With k the leading bits of n, n is k 2^shift (1 + x). Tables serve the first two factors, and x is so small
that a short series serves the third. A small n has the C library's result; others are within two bits of it.
"""

import functools
import math
from typing import Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.compiler import inlined
from tdlab.jit.intrinsics import bit_length, unsigned
from tdlab.jit.part import Part, shared

LEADING_BITS = 12
LOG_2 = math.log(2)


@inlined
def _factors(n: int) -> tuple[int, int, float]:
    """k, shift and x, for n from 1 up."""
    shift = bit_length(n >> LEADING_BITS)
    k = n >> shift
    return k, shift, (n - (k << shift)) / (k << shift)


class PowerLaw(Part):
    """start / n^ω."""

    start: float
    omega: float
    of_leading: Array
    of_shift: Array
    binomials: Array

    @classmethod
    @functools.lru_cache(16)
    def of(cls, start: float, omega: float) -> Self:
        of_leading = np.array([start / max(k, 1) ** omega for k in range(2**LEADING_BITS)])
        of_shift = np.array([(2.0**shift) ** -omega for shift in range(64)])
        binomials = np.cumprod([(-omega - k) / (k + 1) for k in range(4)])
        return cls(start, omega, shared(of_leading), shared(of_shift), shared(binomials))

    def at(self, n: int) -> float:
        if self.omega == 1:
            return self.start / n
        (k, shift, x), c = _factors(n), self.binomials
        whole: float = self.of_leading[unsigned(k)] * self.of_shift[unsigned(shift)]
        rest: float = whole * x * (c[0] + x * c[1] + x * x * (c[2] + x * c[3]))
        return whole + rest


class Logarithm(Part):
    """ln n."""

    of_leading: Array

    @classmethod
    @functools.cache
    def of(cls) -> Self:
        return cls(shared(np.array([math.log(max(k, 1)) for k in range(2**LEADING_BITS)])))

    def at(self, n: int) -> float:
        k, shift, x = _factors(n)
        of_leading: float = self.of_leading[unsigned(k)]
        return of_leading + (shift * LOG_2 + x + x * x * (x * (1 / 3) - 0.5 - 0.25 * x * x))
