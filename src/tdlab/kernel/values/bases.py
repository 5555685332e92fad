"""Fourier and radial bases (Sutton & Barto §9.5.2 and §9.5.5).

Each has a feature for every point of a grid, which is a product of one factor for each dimension. So the
features are multiplied out a dimension at a time, and none needs a cosine or an exponential of its own.
"""

import math
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.dot import dot
from tdlab.jit.intrinsics import unsigned
from tdlab.kernel.values.approximation import Bounds, Function

BLOCK = 64
"""The number of features that makes a loop in vector instructions worth starting."""

REACH = 20
"""A Gaussian counts as 0 beyond so many standard deviations. Arithmetic on subnormal numbers is slow."""
LOWEST = math.exp(-(REACH**2) / 2)


class Basis(Function):
    """The same features for every action, each with its own weights. They are in row-major order."""

    box: Bounds
    shape: Array  # of the grid
    step_share: float
    units: Array
    x: Array
    work: Array  # two rows, for what is known of the later dimensions

    def expand(self, x: Array) -> None:
        """Write the features of the point in `units`."""
        raise NotImplementedError

    def featurize(self, slot: int, observation: Any) -> None:
        for d in range(self.box.dimensions):
            self.units[d] = self.box.unit(observation, d)
        self.expand(self.x[unsigned(slot)])

    def along(self, vector: Array, slot: int, action: int) -> float:
        total: float = dot(vector, action * self.x.shape[1], self.x[unsigned(slot)])
        return total

    def gradient(self, slot: int, action: int) -> int:
        return int(self.x.shape[1])

    def partial(self, slot: int, action: int, k: int) -> tuple[int, float]:
        return action * self.x.shape[1] + k, self.x[unsigned(slot), unsigned(k)]

    def share(self, slot: int, action: int) -> float:
        return self.step_share


def _grid(shape: Array) -> Array:
    """A row of whole numbers for each point of a grid."""
    return np.indices(tuple(shape), float).reshape(len(shape), -1).T


class FourierBasis(Basis):
    """cos(π c · s) for whole-number vectors c (Konidaris et al. 2011).

    Dividing a feature by √‖c‖ divides its step size by ‖c‖, as they advise.

    The cosine is the real part of the wave exp(iπ c · s), and adding m to c[d] turns that by exp(iπ m s[d]).
    So the waves that are known, all turned alike, give as many again.
    """

    heights: Array

    @property
    def points(self) -> Array:
        return _grid(self.shape)

    def expand(self, x: Array) -> None:
        known, turn = 1, 1 + 0j
        self.set_wave(0, turn)
        for d in range(self.box.dimensions - 1, -1, -1):
            angle, wanted = math.pi * self.units[d], known * self.shape[d]
            turn = complex(math.cos(angle), math.sin(angle))
            while known < wanted and (d > 0 or known < BLOCK):
                for k in range(min(known, wanted - known)):
                    self.set_wave(known + k, turn * self.wave(k))
                known, turn = min(2 * known, wanted), turn * turn
        phase = 1 + 0j
        for start in range(0, len(x), known):  # along the first dimension, only the real parts are needed
            for k in range(min(known, len(x) - start)):
                x[unsigned(start + k)] = self.heights[unsigned(start + k)] * (phase * self.wave(k)).real
            phase *= turn

    def wave(self, k: int) -> complex:
        return complex(self.work[0, unsigned(k)], self.work[1, unsigned(k)])

    def set_wave(self, k: int, wave: complex) -> None:
        self.work[0, unsigned(k)], self.work[1, unsigned(k)] = wave.real, wave.imag


class RbfBasis(Basis):
    """Gaussians, exp(−‖s − c‖² / 2σ²), where σ is w = `width` times the spacing of the centres.

    Along one dimension, take s to lie f spacings from its nearest centre. The factor of the centre j places
    from that one is exp(−j² / 2w²) × exp((j f − f² / 2) / w²). The first of these is in `bell`, and the
    second is a geometric series (Greengard & Lee 2004).
    """

    width: float
    bell: Array

    @property
    def points(self) -> Array:
        return np.asarray(_grid(self.shape) * (1 / (self.shape - 1)))

    @property
    def widths(self) -> Array:
        return np.asarray(self.width * (1 / (self.shape - 1)))

    def expand(self, x: Array) -> None:
        self.work[self.box.dimensions & 1, 0], known = 1.0, 1
        for d in range(self.box.dimensions - 1, -1, -1):
            self.multiply(d, self.work[(d + 1) & 1], known, self.work[d & 1] if d else x)
            known *= self.shape[d]

    def multiply(self, d: int, later: Array, known: int, products: Array) -> None:
        """Multiply the `known` products over the later dimensions by each factor of this one."""
        centres, precision = self.shape[d], 1 / (self.width * self.width)
        position = self.units[d] * (centres - 1)
        nearest = int(position + 0.5)
        first, end = max(nearest + 1 - len(self.bell), 0), min(nearest + len(self.bell), centres)
        if end - first < centres:
            for k in range(centres * known):
                products[k] = 0.0
        f = position - nearest
        series, ratio = math.exp((first - nearest - f / 2) * f * precision), math.exp(f * precision)
        for centre in range(first, end):
            factor = self.bell[unsigned(abs(centre - nearest))] * series
            for k in range(known):
                product = factor * later[k]
                products[unsigned(centre * known + k)] = product if product > LOWEST else 0.0
            series *= ratio
