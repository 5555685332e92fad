"""Maximising many small functions at once on the unit cube, by a projected Newton method (Bertsekas 1982).

All the searches move in step, so each round asks for its values in a few large calls.
"""

import itertools
from collections.abc import Callable

import numpy as np

from tdlab.base.arrays import Array

Objective = Callable[[Array, Array], Array]
"""From subjects and a point for each, to their values. A point that is impossible gives −inf."""

STEP = 1e-4
"""Of the finite differences."""
NEAR_BOUND, SAME_PEAK = 1e-3, 0.02
FIRST_RADIUS, LEAST_CURVATURE = 0.2, 1e-4
ENOUGH, ROUNDS, RETRIES = 1e-8, 200, 8
"""A search ends when it gains less than this, after so many rounds, or after so many failed steps."""


def maximise(objective: Objective, subjects: int, dimensions: int, starts: int) -> tuple[Array, Array, Array]:
    """For each subject: the best point, its value, and whether its search came to rest."""
    if not dimensions:
        points = np.zeros((subjects, 0))
        return points, objective(np.arange(subjects), points), np.ones(subjects, bool)
    points, values = _starting_points(objective, subjects, dimensions, starts)
    owner, radius = np.repeat(np.arange(subjects), starts), np.full(len(values), FIRST_RADIUS)
    going = np.isfinite(values)
    for _ in range(ROUNDS):
        going &= ~_follows_another(points, values, starts)
        if not len(at := np.flatnonzero(going)):
            break
        before = values[at]
        points[at], values[at], radius[at] = _climb(objective, owner[at], points[at], values[at], radius[at])
        going[at] = values[at] - before > ENOUGH
    best = np.arange(subjects) * starts + values.reshape(subjects, starts).argmax(axis=1)
    return points[best], values[best], ~going[best]


def _starting_points(
    objective: Objective, subjects: int, dimensions: int, starts: int
) -> tuple[Array, Array]:
    """The cube is cut into slices along its first axis. In each, the best of a few even points is a start."""
    each, ratio = 3 * dimensions, 2.0
    for _ in range(30):  # Roberts's generalised golden ratio
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    spread = (0.5 + np.outer(np.arange(starts * each), ratio ** -np.arange(1.0, dimensions + 1))) % 1
    spread = spread[spread[:, 0].argsort()]
    values = objective(np.repeat(np.arange(subjects), len(spread)), np.tile(spread, (subjects, 1)))
    values = values.reshape(subjects, starts, each)
    return spread[np.arange(starts) * each + values.argmax(axis=2)].reshape(-1, dimensions), values.max(
        2
    ).ravel()


def _follows_another(points: Array, values: Array, starts: int) -> Array:
    """Which searches have come close to a better one of the same subject."""
    points, values = points.reshape(-1, starts, points.shape[1]), values.reshape(-1, starts)
    follows = np.zeros(values.shape, bool)
    for other in range(starts):
        is_near = np.abs(points - points[:, [other]]).max(axis=2) < SAME_PEAK
        follows |= is_near & (values < values[:, [other]])
    return follows.ravel()


def _climb(
    objective: Objective, owner: Array, points: Array, values: Array, radius: Array
) -> tuple[Array, Array, Array]:
    """One step of each search. A step that does not gain is tried again within a smaller radius."""
    gradient, hessian = derivatives(objective, owner, points, values)
    held = ((points < NEAR_BOUND) & (gradient < 0)) | ((points > 1 - NEAR_BOUND) & (gradient > 0))
    curvature, axes = np.linalg.eigh(uncoupled(-hessian, held))
    slope = np.einsum("nij,ni->nj", axes, gradient)
    at = np.arange(len(points))
    for _ in range(RETRIES):
        firm = np.maximum(np.maximum(curvature[at], LEAST_CURVATURE), np.abs(slope[at]) / radius[at, None])
        tried = (points[at] + np.einsum("nij,nj->ni", axes[at], slope[at] / firm)).clip(0, 1)
        promising = np.abs((tried - points[at]) * gradient[at]).sum(axis=1) > ENOUGH / 10
        at, tried = at[promising], tried[promising]
        if not len(at):
            break
        found, length = objective(owner[at], tried), np.abs(tried - points[at]).max(axis=1)
        gains = found > values[at]
        radius[at] = np.where(gains, np.maximum(radius[at], 2 * length).clip(max=0.5), length / 4)
        points[at[gains]], values[at[gains]] = tried[gains], found[gains]
        at = at[~gains]
    return points, values, radius


def uncoupled(matrices: Array, held: Array) -> Array:
    """The matrices with zeros off the diagonal in the rows and columns that are held."""
    coupled = ~(held[:, :, None] | held[:, None, :]) | np.eye(held.shape[1], dtype=bool)
    return np.where(coupled, matrices, 0.0)


def derivatives(objective: Objective, owner: Array, points: Array, values: Array) -> tuple[Array, Array]:
    """Gradients and Hessians by central differences in the cube. Both are 0 beside an impossible point."""
    count, dimensions = points.shape
    unit, centres, middle = np.eye(dimensions), points.clip(STEP, 1 - STEP), values.copy()
    if (moved := (centres != points).any(axis=1)).any():
        middle[moved] = objective(owner[moved], centres[moved])
    pairs = list(itertools.combinations(range(dimensions), 2))
    directions = np.array([*unit, *(unit[i] + unit[j] for i, j in pairs)])
    around = (centres[:, None] + STEP * np.concatenate([directions, -directions])).clip(0, 1)
    found = objective(np.repeat(owner, around.shape[1]), around.reshape(-1, dimensions)).reshape(count, 2, -1)
    impossible = ~(np.isfinite(found).all(axis=(1, 2)) & np.isfinite(middle))
    found[impossible] = middle[impossible] = 0
    bends = (found.sum(axis=1) - 2 * middle[:, None]) / STEP**2
    hessian = bends[:, :dimensions, None] * unit
    for place, (i, j) in enumerate(pairs, dimensions):
        hessian[:, i, j] = hessian[:, j, i] = (bends[:, place] - bends[:, i] - bends[:, j]) / 2
    gradient = (found[:, 0] - found[:, 1])[:, :dimensions] / (2 * STEP)
    return gradient + np.einsum("nij,nj->ni", hessian, points - centres), hessian
