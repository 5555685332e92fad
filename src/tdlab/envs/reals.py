"""Observations that are vectors of real numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.envs.numbering import Dicts, Numbering, Product, Range

UNBOUNDED = 1e30
"""Envs write float32's largest number, 3e38, for no bound at all."""


def numbers_in(observation: Any, keys: tuple[str, ...] = ()) -> Iterator[Any]:
    """The coordinates of an array, or of tuples and dicts of those. A dict's are in the order of `keys`."""
    if isinstance(observation, Mapping):
        observation = [
            observation[key] for key in (keys if observation.keys() == {*keys} else sorted(observation))
        ]
    if isinstance(observation, tuple | list):
        for part in observation:
            yield from numbers_in(part)
    else:
        yield from np.ravel(observation).tolist()


@dataclass(frozen=True, eq=False)
class Reals(Numbering):
    """It numbers nothing, unless it is cut into `bins`: then its states are their cells."""

    low: Any
    high: Any
    bins: tuple[int, ...] = ()
    keys: tuple[str, ...] = ()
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
        return {**bounds, "bins": list(self.bins), "keys": list(self.keys), "scalar": self.scalar}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reals) and len(other.low) == len(self.low)


def between(low: Any, high: Any, **more: Any) -> Reals:
    low, high = (np.array(bound, float).ravel() for bound in (low, high))
    return Reals(np.where(low <= -UNBOUNDED, -np.inf, low), np.where(high >= UNBOUNDED, np.inf, high), **more)


def from_description(data: Any) -> Reals:
    return between(
        data["low"], data["high"], bins=tuple(data["bins"]), keys=tuple(data["keys"]), scalar=data["scalar"]
    )


def from_space(space: Any) -> Reals:
    """Of a Box, or of tuples and dicts that hold one. Raises TypeError for a space without numbers."""
    from gymnasium import spaces

    from tdlab.envs import numbering

    if isinstance(space, spaces.Box):
        return between(space.low, space.high, scalar=space.shape == ())
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        return from_numbering(numbering.from_space(space))
    parts: Any = space.spaces
    keys = tuple(sorted(parts)) if isinstance(space, spaces.Dict) else ()
    return _joined([from_space(parts[key]) for key in keys or range(len(space))], keys)


def from_numbering(states: Numbering) -> Reals:
    """Whole-number observations as coordinates, each in the middle of its unit."""
    if isinstance(states, Range):
        return between(states.start - 0.5, states.start + states.size - 0.5, scalar=True)
    if not isinstance(states, Product):
        raise TypeError("labels")
    keys = states.keys if isinstance(states, Dicts) else ()
    return _joined(list(map(from_numbering, states.parts)), keys)


def _joined(parts: list[Reals], keys: tuple[str, ...]) -> Reals:
    low, high = (np.concatenate([getattr(part, name) for part in parts]) for name in ("low", "high"))
    return Reals(low, high, keys=keys)
