"""A 2-D slice through states of several numbers: two dimensions vary, and the others are fixed."""

import contextlib
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.spaces.box import Box
from tdlab.views.plots import visited
from tdlab.views.plots.subject import UNLEARNED, Subject

SAMPLES, MOST_CELLS = 60, 200
"""Along one side of a slice: the number of sampled observations, and the most cells for a table."""
FALLBACK = 3.0
"""The value that replaces an infinite bound."""
REACH = 3
"""A sampled observation is shown if a visited state lies within so many cells of it."""


class Plane(NamedTuple):
    """A slice of values and a policy. Its tables are y × x, with NaN for unknown states."""

    x: Array
    y: Array
    names: tuple[str, str]
    held: str
    """The values of the fixed dimensions, as text."""
    values: Array
    policy: Array
    visits: Array | None = None
    sides: tuple[Array, ...] = ()
    """With bins: where the cells begin and end, along x and along y."""
    remark: str = ""


def has_plane(subject: Subject) -> bool:
    """Whether its states are continuous, or consist of two or more numbers."""
    if not subject.has_table:
        return True
    return len(subject.known) > 0 and len(_coordinates(subject, int(subject.known[0]))) >= 2


def sampled(subject: Subject, dims: Any, at: Any, limits: Any) -> Plane:
    """Slice continuous observations by querying the policy on a grid. With one dimension, y has one row.

    With more than two, the slice goes through a typical visited state, and spans the visited ones.
    """
    assert subject.box is not None
    low, high = _bounds(subject.box)
    count = len(low)
    limits, at = _by_dimension("limits", limits, count), _by_dimension("at", at, count)
    points = visited.played_states(subject) if count > 2 else None
    if points is not None:
        varies = np.ptp(points, axis=0) > 0
        low[varies], high[varies] = points.min(axis=0)[varies], points.max(axis=0)[varies]
        dims = visited.dimensions_of_function(points, subject.look_up) if dims is None else dims
    dims = _checked(dims, count)
    for dim, ends in limits.items():
        low[dim], high[dim] = (checks.number("a limit", end) for end in ends)
    point = (low + high) / 2 if points is None else visited.most_typical(points)
    for dim, value in at.items():
        point[dim] = checks.number("at", value)
    sides = [np.linspace(low[dim], high[dim], SAMPLES) for dim in dims]
    x, y = sides if len(sides) == 2 else (sides[0], np.zeros(1))
    places = np.tile(point, (len(y), len(x), 1))
    places[..., dims] = np.stack(np.meshgrid(x, y), axis=-1)[..., : len(dims)]
    tables = np.array([list(map(subject.look_up, row)) for row in places], float).transpose(2, 0, 1)
    blanks = {"nothing has been learned": tables[1] == UNLEARNED}
    if points is not None and not limits:
        blanks["the policy did not go in trial episodes"] = ~_near(points[:, dims], x, y)
    tables[:, np.any(list(blanks.values()), axis=0)] = np.nan
    reasons = [reason for reason, is_blank in blanks.items() if is_blank.any()]
    remark = f"Blank where {', or where '.join(reasons)}." if reasons else ""
    names = _names(subject, count)
    held = _held(names, point, dims)
    return Plane(x, y, (names[dims[0]], names[dims[-1]]), held, tables[0], tables[1], remark=remark)


def _near(points: Array, x: Array, y: Array) -> Array:
    """y × x: whether one of the points is within reach."""
    from scipy.ndimage import distance_transform_edt

    is_empty = np.ones((len(y), len(x)), bool)
    is_empty[_nearest(y, points[:, 1]), _nearest(x, points[:, 0])] = False
    near: Array = distance_transform_edt(is_empty) <= REACH
    return near


def tabled(subject: Subject, dims: Any, at: Any) -> Plane:
    """Slice a table's states. Dimensions that `at` omits are fixed where the most states were visited."""
    states = subject.known[~np.isin(subject.known, subject.task.states.aliases())]
    states = states[np.argsort(subject.visits[states], kind="stable")]  # the most visited is written last
    rows = [_coordinates(subject, state) for state in states.tolist()]
    count = len(rows[-1]) if rows else 0
    if count < 2:
        raise ValueError(f"a surface needs states of two or more numbers, which {subject.task.name} lacks")
    states, points = (
        states[[len(row) == count for row in rows]],
        np.array([row for row in rows if len(row) == count], float),
    )
    names, at = (
        _names(subject, count, subject.task.states.label(int(states[-1]))),
        _by_dimension("at", at, count),
    )
    if dims is None and count > 2:
        dims = (
            [1, 0]
            if subject.names.digits
            else visited.dimensions_of_table(points, subject.values[states], subject.policy[states])
        )
    dims, box = _checked(dims, count), subject.box
    if box is not None:  # a number stands for the cell that holds it
        cell = box.cell([checks.number("at", at.get(dim, 0)) for dim in range(count)])
        at = {dim: _middles(box.sides(dim))[cell[dim]] for dim in at}
    weights = np.log(subject.visits[states] + 2)
    if subject.names.digits and subject.model is not None:  # Taxi has slices that no episode enters
        weights += subject.model.start[states] > 0
    inside = _slice(points, weights, dims, at)
    sides = () if box is None else tuple(_spanned(box.sides(dim), points[:, dim]) for dim in dims)
    x, y = map(_middles, sides) if sides else (_centres(points[inside, dim]) for dim in dims)
    tables, chosen = np.full((3, len(y), len(x)), np.nan), states[inside]
    lines, columns = _nearest(y, points[inside, dims[1]]), _nearest(x, points[inside, dims[0]])
    tables[:, lines, columns] = subject.values[chosen], subject.policy[chosen], subject.visits[chosen]
    held = _held(names, points[inside][0], dims)
    return Plane(x, y, (names[dims[0]], names[dims[1]]), held, tables[0], tables[1], tables[2], sides)


def _slice(points: Array, weights: Array, dims: list[int], at: dict[int, Any]) -> Array:
    """The rows of the points in the slice that has the greatest weight."""
    others = [dim for dim in range(points.shape[1]) if dim not in dims]
    fixed = [dim for dim in others if dim in at]
    rows = np.flatnonzero(np.isclose(points[:, fixed], [at[dim] for dim in fixed], 1e-12, 1e-12).all(axis=1))
    if not len(rows):
        raise ValueError(f"no state with at={at} is known")
    if not others:
        return rows
    groups = np.unique(points[rows][:, others], axis=0, return_inverse=True)[1].ravel()
    inside: Array = rows[groups == np.bincount(groups, weights[rows]).argmax()]
    return inside


def _centres(coordinates: Array) -> Array:
    """The centres of the cells along one side."""
    centres = np.unique(coordinates)
    return centres if len(centres) <= MOST_CELLS else np.linspace(centres[0], centres[-1], MOST_CELLS)


def _spanned(sides: Array, coordinates: Array) -> Array:
    """The sides of the bins from the lowest coordinate to the highest, merged if they are too many."""
    first, last = sides.searchsorted([coordinates.min(), coordinates.max()], "right").clip(1, len(sides) - 1)
    kept: Array = np.linspace(first - 1, last, min(last - first + 1, MOST_CELLS) + 1).round().astype(int)
    return np.take(sides, kept)


def _middles(sides: Array) -> Array:
    middles: Array = (sides[1:] + sides[:-1]) / 2
    return middles


def _nearest(centres: Array, coordinates: Array) -> Array:
    return np.searchsorted(_middles(centres), coordinates)


def _coordinates(subject: Subject, state: int) -> Sequence[Any]:
    """The parts of a state, if all are numbers. A log's may be numbers that were read as text."""
    label, digits = subject.task.states.label(state), subject.names.digits
    if digits and isinstance(label, int) and 0 <= label < np.prod(digits):
        return np.unravel_index(label, digits)
    parts = list(label.values()) if isinstance(label, Mapping) else label
    parts = parts.ravel().tolist() if isinstance(parts, np.ndarray) else parts
    if isinstance(parts, tuple | list) and all(isinstance(part, numbers.Real | str) for part in parts):
        with contextlib.suppress(ValueError):
            return list(map(float, parts))
    return ()


def _names(subject: Subject, count: int, label: Any = None) -> list[str]:
    own = label if isinstance(label, Mapping) else getattr(label, "_fields", subject.names.dimensions)
    if len(own) == count:
        return list(map(str, own))
    return [f"{'state' if subject.box is None else 'observation'}[{dim}]" for dim in range(count)]


def _bounds(box: Box) -> tuple[Array, Array]:
    """The lower and upper bounds of the observations. An unbounded dimension is shown around 0."""
    low, high = np.nan_to_num([box.low, box.high], neginf=-FALLBACK, posinf=FALLBACK)
    return low, np.where(high > low, high, low + 2 * FALLBACK)


def _checked(dims: Any, count: int) -> list[int]:
    if dims is None:
        return [0, 1][:count]
    chosen = [checks.whole("a dimension", dim, 0, count - 1) for dim in np.ravel(dims).tolist()]
    if not len(chosen) == len(set(chosen)) == min(count, 2):
        raise ValueError(f"dims must name two different dimensions, such as (0, 1), not {dims!r}")
    return chosen


def _by_dimension(name: str, given: Any, count: int) -> dict[int, Any]:
    """An option as a dict by dimension. It may be given as such a dict, or with an entry per dimension."""
    if given is None or isinstance(given, Mapping):
        return {
            checks.whole(f"a key of {name}", dim, 0, count - 1): entry for dim, entry in (given or {}).items()
        }
    if not isinstance(given, tuple | list | np.ndarray) or len(given) != count:
        raise ValueError(f"{name} needs an entry for each of the {count} dimensions, or a dict by dimension")
    return {dim: entry for dim, entry in enumerate(given) if entry is not None}


def _held(names: list[str], point: Array, dims: list[int]) -> str:
    return ", ".join(
        f"{name} = {round(point[dim], 12) + 0:.4g}" for dim, name in enumerate(names) if dim not in dims
    )
