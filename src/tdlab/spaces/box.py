"""Observations that are vectors of real numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tdlab.spaces.discrete import Dicts, Discrete, Product, Space

UNBOUNDED = 1e30
"""Envs write float32's largest number, 3e38, for no bound at all."""


Keys = Mapping[Any, "Keys"]
"""A dict's keys in order, each with those of its value. A tuple that holds dicts has its places as keys."""

NO_KEYS: Keys = {}


def numbers_in(observation: Any, keys: Keys = NO_KEYS) -> Iterator[Any]:
    """The coordinates of an array, or of tuples and dicts of those. Dicts without `keys` are sorted."""
    if isinstance(observation, Mapping):
        if keys and observation.keys() != keys.keys():
            raise ValueError(f"{observation!r} is not a dict with the keys {', '.join(map(str, keys))}")
        for key in keys or sorted(observation):
            yield from numbers_in(observation[key], keys.get(key, NO_KEYS))
    elif isinstance(observation, tuple | list):
        for place, part in enumerate(observation):
            yield from numbers_in(part, keys.get(place, NO_KEYS) if keys else keys)
    else:
        yield from np.ravel(observation).tolist()


@dataclass(frozen=True, eq=False)
class Box(Space):
    """It numbers nothing, unless it is cut into `bins`: then its states are their cells."""

    low: Any
    high: Any
    bins: tuple[int, ...] = ()
    keys: Keys = field(default_factory=dict)
    scalar: bool = False
    """Whether an observation is one bare number."""

    @property
    def count(self) -> int:
        return int(np.prod(self.bins, dtype=object)) if self.bins else 0

    def write(self, observation: Any, vector: Any) -> None:
        """Copy an observation into a vector."""
        if type(observation) is not np.ndarray or observation.shape != vector.shape:
            observation = list(numbers_in(observation, self.keys))
            if len(observation) != len(vector) or not all(isinstance(x, int | float) for x in observation):
                raise ValueError(f"an observation must be {len(vector)} numbers, not {observation!r}")
        vector[:] = observation

    def index(self, label: Any) -> int:
        raise ValueError("continuous observations have no numbers")

    def label(self, index: int) -> Any:
        """The middle of a cell."""
        cell = np.array(np.unravel_index(index, self.bins))
        return tuple((self.low + (cell + 0.5) / self.bins * (self.high - self.low)).tolist())

    def describe(self) -> Any:
        bounds = {name: [repr(x) for x in getattr(self, name).tolist()] for name in ("low", "high")}
        return {**bounds, "bins": list(self.bins), "keys": _listed(self.keys), "scalar": self.scalar}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and len(other.low) == len(self.low)


def between(low: Any, high: Any, **more: Any) -> Box:
    low, high = (np.array(bound, float).ravel() for bound in (low, high))
    return Box(np.where(low <= -UNBOUNDED, -np.inf, low), np.where(high >= UNBOUNDED, np.inf, high), **more)


def from_description(data: Any) -> Box:
    return between(
        data["low"], data["high"], bins=tuple(data["bins"]), keys=_nested(data["keys"]), scalar=data["scalar"]
    )


def _listed(keys: Keys) -> list[Any]:
    return [{"key": key, "keys": _listed(inner)} if inner else key for key, inner in keys.items()]


def _nested(listed: list[Any]) -> Keys:
    return dict(
        (item["key"], _nested(item["keys"])) if isinstance(item, dict) else (item, {}) for item in listed
    )


def holds_dicts(states: Space) -> bool:
    if isinstance(states, Box | Dicts):
        return bool(states.keys)
    return isinstance(states, Product) and any(map(holds_dicts, states.parts))


def from_space(space: Any) -> Box:
    """Of a Box, or of tuples and dicts that hold one. Raises TypeError for a space without numbers."""
    from gymnasium import spaces

    from tdlab.spaces import discrete

    if isinstance(space, spaces.Box):
        return between(space.low, space.high, scalar=space.shape == ())
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        return from_numbering(discrete.from_space(space))
    parts: Any = space.spaces
    keys = tuple(parts) if isinstance(space, spaces.Dict) else ()
    return _joined([from_space(parts[key]) for key in keys or range(len(space))], keys)


def from_numbering(states: Space) -> Box:
    """Whole-number observations as coordinates, each in the middle of its unit."""
    if isinstance(states, Discrete):
        return between(states.start - 0.5, states.start + states.size - 0.5, scalar=True)
    if not isinstance(states, Product):
        raise TypeError("labels")
    keys = states.keys if isinstance(states, Dicts) else ()
    return _joined(list(map(from_numbering, states.parts)), keys)


def _joined(parts: list[Box], keys: tuple[str, ...]) -> Box:
    """The parts of a dict with these keys, or with none, of a tuple."""
    low, high = (np.concatenate([getattr(part, name) for part in parts]) for name in ("low", "high"))
    inner = [part.keys for part in parts]
    has_dicts = bool(keys) or any(inner)
    return Box(low, high, keys=dict(zip(keys or range(len(parts)), inner, strict=True)) if has_dicts else {})
