"""A 2-D slice through states of several numbers: two dimensions vary, and the others are fixed."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.experiments.results.arm import Arm

SAMPLES, MOST_CELLS = 60, 200
"""Along one side of a slice: the number of sampled observations, and the most cells for a table."""
FALLBACK = 3.0
"""The value that replaces an infinite bound."""


class Plane(NamedTuple):
    """A slice of an agent's values and policy. Its tables are y × x, with NaN for unknown states."""

    x: Array
    y: Array
    names: tuple[str, str]
    held: str
    """The values of the fixed dimensions, as text."""
    values: Array
    policy: Array
    visits: Array | None = None


def is_continuous(learner: Agent | Arm) -> bool:
    return learner.settings.features is not None


def has_tuples(agent: Agent) -> bool:
    """Whether each state of the agent's table consists of two or more numbers."""
    return agent.task.states.count > 0 and len(_numbers(agent.task.states.label(0))) >= 2


def has_plane(agent: Agent) -> bool:
    return is_continuous(agent) or has_tuples(agent)


def known_states(agent: Agent, values: Array) -> Array:
    """The states in which the agent has acted or, if it has never acted, all that have a value."""
    visits = agent.visits
    return np.flatnonzero(np.isfinite(values) & ((visits > 0) | ~visits.any()))


def sampled(agent: Agent, dims: Any, at: Any, limits: Any) -> Plane:
    """Slice continuous observations by querying the agent on a grid. With one dimension, y has one row."""
    low, high = _bounds(agent)
    dims = _checked(dims, len(low))
    for dim, ends in _by_dimension("limits", limits, len(low)).items():
        low[dim], high[dim] = (checks.number("a limit", end) for end in ends)
    point = (low + high) / 2
    for dim, value in _by_dimension("at", at, len(low)).items():
        point[dim] = checks.number("at", value)
    sides = [np.linspace(low[dim], high[dim], SAMPLES) for dim in dims]
    x, y = sides if len(sides) == 2 else (sides[0], np.zeros(1))
    places = np.tile(point, (len(y), len(x), 1))
    places[..., dims] = np.stack(np.meshgrid(x, y), axis=-1)[..., : len(dims)]
    q = np.array([[agent.action_values(place) for place in row] for row in places])
    names = [f"observation[{dim}]" for dim in range(len(low))]
    shown = names[dims[0]], names[dims[-1]]
    return Plane(x, y, shown, _held(names, point, dims), q.max(axis=-1), q.argmax(axis=-1))


def tabled(agent: Agent, dims: Any, at: Any) -> Plane:
    """Slice a table's states. Dimensions that `at` omits are fixed at their most visited values."""
    q, visits = agent.q, agent.visits
    states = known_states(agent, q.max(axis=1))
    states = states[~np.isin(states, agent.task.states.aliases())]
    states = states[np.argsort(visits[states], kind="stable")]  # the most visited is written last
    labels = [agent.task.states.label(state) for state in states.tolist()]
    rows = list(map(_numbers, labels))
    if len(set(map(len, rows))) != 1 or len(rows[0]) < 2:
        raise ValueError(f"a surface needs states of two or more numbers, which {agent.task.name} lacks")
    points, names = np.array(rows, float), _names(labels[0], len(rows[0]))
    dims = _checked(dims, len(names))
    inside = _slice(points, visits[states], dims, _by_dimension("at", at, len(names)))
    (x, columns), (y, lines) = (_cells(points[inside, dim]) for dim in dims)
    tables = np.full((3, len(y), len(x)), np.nan)
    chosen = states[inside]
    tables[:, lines, columns] = q[chosen].max(axis=1), q[chosen].argmax(axis=1), visits[chosen]
    return Plane(x, y, (names[dims[0]], names[dims[1]]), _held(names, points[inside][0], dims), *tables)


def _slice(points: Array, visits: Array, dims: list[int], at: dict[int, Any]) -> Array:
    """The rows of the points that lie in the slice."""
    others = [dim for dim in range(points.shape[1]) if dim not in dims]
    fixed = [dim for dim in others if dim in at]
    rows = np.flatnonzero((points[:, fixed] == [at[dim] for dim in fixed]).all(axis=1))
    if not len(rows):
        raise ValueError(f"the agent knows no state with at={at}")
    if not others:
        return rows
    groups = np.unique(points[rows][:, others], axis=0, return_inverse=True)[1].ravel()
    inside: Array = rows[groups == np.bincount(groups, visits[rows] + 1).argmax()]
    return inside


def _cells(coordinates: Array) -> tuple[Array, Array]:
    """The centres of the cells along one side, and the cell of each coordinate."""
    centres = np.unique(coordinates)
    if len(centres) > MOST_CELLS:
        centres = np.linspace(centres[0], centres[-1], MOST_CELLS)
    return centres, np.searchsorted((centres[1:] + centres[:-1]) / 2, coordinates)


def _numbers(label: Any) -> Sequence[Any]:
    """The parts of a state, if all are numbers."""
    parts = list(label.values()) if isinstance(label, Mapping) else label
    parts = parts.ravel().tolist() if isinstance(parts, np.ndarray) else parts
    is_numeric = isinstance(parts, tuple | list) and all(isinstance(part, numbers.Real) for part in parts)
    return parts if is_numeric else ()


def _names(label: Any, count: int) -> list[str]:
    own = label if isinstance(label, Mapping) else getattr(label, "_fields", None)
    return [f"state[{dim}]" for dim in range(count)] if own is None else list(map(str, own))


def _bounds(agent: Agent) -> tuple[Array, Array]:
    """The lower and upper bounds of the observations. An unbounded dimension is shown around 0."""
    states: Any = agent.task.states
    low, high = np.nan_to_num([states.low, states.high], neginf=-FALLBACK, posinf=FALLBACK)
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
    return ", ".join(f"{name} = {point[dim]:.4g}" for dim, name in enumerate(names) if dim not in dims)
