"""Observations that are vectors of real numbers."""

import bisect
import enum
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tdlab.base.records import fields_of
from tdlab.spaces import discrete
from tdlab.spaces.discrete import Dicts, Discrete, Product, Space

UNBOUNDED = 1e30
"""A bound beyond this counts as infinite. Envs write float32's largest number, 3e38, to mean no bound."""


Keys = Mapping[Any, "Keys"]
"""The keys of nested dicts, in order. A tuple that holds dicts uses its positions as keys."""

NO_KEYS: Keys = {}


def numbers_in(observation: Any, keys: Keys = NO_KEYS) -> Iterator[Any]:
    """The numbers in an array, or in tuples and dicts of arrays. Without `keys`, a dict's are sorted."""
    if isinstance(observation, Mapping):
        if keys and observation.keys() != keys.keys():
            raise ValueError(f"{observation!r} is not a dict with the keys {', '.join(map(str, keys))}")
        for key in keys or sorted(observation):
            yield from numbers_in(observation[key], keys.get(key, NO_KEYS))
    elif isinstance(observation, tuple | list):
        for place, part in enumerate(observation):
            yield from numbers_in(part, keys.get(place, NO_KEYS) if keys else keys)
    elif not isinstance(observation, np.ndarray | int | float | enum.Enum) and (
        fields := fields_of(observation)
    ):
        yield from numbers_in(list(fields.values()))
    else:
        yield from np.ravel(observation).tolist()


def text_in(observation: Any) -> tuple[str, ...]:
    """The strings in an observation, at any depth of its tuples and dicts."""
    if isinstance(observation, Mapping):
        observation = [observation[key] for key in sorted(observation, key=str)]
    if isinstance(observation, tuple | list):
        return tuple(text for part in observation for text in text_in(part))
    return (observation,) if isinstance(observation, str) else ()


@dataclass(frozen=True, eq=False)
class Box(Space):
    """Vectors between `low` and `high`. They have state numbers only if `bins` cuts the box into cells."""

    low: Any
    high: Any
    bins: tuple[int, ...] = ()
    keys: Keys = field(default_factory=dict)
    scalar: bool = False
    """Whether an observation is one bare number."""
    has_text: bool = False
    """Whether an observation also holds text, which is left out of the vector."""
    edges: tuple[tuple[float, ...], ...] = ()
    """Where each dimension is cut, if the cells are not equal."""

    @property
    def count(self) -> int:
        return int(np.prod(self.bins, dtype=object)) if self.bins else 0

    def write(self, observation: Any, vector: Any) -> None:
        """Copy an observation into a vector."""
        if type(observation) is not np.ndarray or observation.shape != vector.shape:
            observation = list(numbers_in(observation, self.keys))
            if self.has_text:
                observation = self._without_text(observation)
            if len(observation) != len(vector) or not all(isinstance(x, int | float) for x in observation):
                raise ValueError(f"an observation must be {len(vector)} numbers, not {observation!r}")
        vector[:] = observation

    def _without_text(self, parts: list[Any]) -> list[Any]:
        """Warns, once, if the text differs from that of the first observation."""
        text = [part for part in parts if isinstance(part, str)]
        if (first := vars(self).setdefault("_first_text", text)) not in (text, None):
            vars(self)["_first_text"] = None
            warnings.warn(
                f"the text in the observations varies, from {first} to {text}, and features leave text out; "
                "turn it into numbers with a gymnasium.ObservationWrapper",
                stacklevel=2,
            )
        return [part for part in parts if not isinstance(part, str)]

    def index(self, label: Any) -> int:
        raise ValueError("continuous observations have no numbers")

    def sides(self, d: int) -> Any:
        """Where the cells along a dimension begin, and where the last one ends."""
        if self.edges:
            return np.array([self.low[d], *self.edges[d], self.high[d]])
        return np.linspace(self.low[d], self.high[d], self.bins[d] + 1)

    def cell(self, observation: Any) -> Any:
        """For each dimension, the number of the cell that holds an observation."""
        self.write(observation, vector := np.empty(len(self.low)))
        if np.isnan(vector).any():
            raise ValueError(f"{observation!r} holds NaN")
        if self.edges:
            return np.array(list(map(bisect.bisect_right, self.edges, vector.tolist())))
        share = (vector - self.low) / np.where(self.high > self.low, self.high - self.low, 1)
        return np.clip(share * self.bins, 0, np.subtract(self.bins, 1)).astype(int)

    def label(self, index: int) -> Any:
        """The middle of a cell."""
        cell = np.array(np.unravel_index(index, self.bins))
        if self.edges:
            return tuple(float(self.sides(d)[at : at + 2].mean()) for d, at in enumerate(cell))
        return tuple((self.low + (cell + 0.5) / self.bins * (self.high - self.low)).tolist())

    def describe(self) -> Any:
        bounds = {name: [repr(x) for x in getattr(self, name).tolist()] for name in ("low", "high")}
        described = {**bounds, "bins": list(self.bins), "keys": _listed(self.keys), "scalar": self.scalar}
        if self.edges:
            described["edges"] = list(map(list, self.edges))
        return described | {"text": True} if self.has_text else described

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and len(other.low) == len(self.low)


def between(low: Any, high: Any, **more: Any) -> Box:
    """A box with these bounds, flattened. `more` are further fields."""
    low, high = (np.array(bound, float).ravel() for bound in (low, high))
    return Box(np.where(low <= -UNBOUNDED, -np.inf, low), np.where(high >= UNBOUNDED, np.inf, high), **more)


def from_description(data: Any) -> Box:
    form = {"keys": _nested(data["keys"]), "scalar": data["scalar"], "has_text": bool(data.get("text"))}
    edges = tuple(tuple(map(float, cuts)) for cuts in data.get("edges", ()))
    return between(data["low"], data["high"], bins=tuple(data["bins"]), edges=edges, **form)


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


def is_text(space: Any) -> bool:
    """Whether a Gymnasium space is one of strings, such as `Text` or MiniGrid's `MissionSpace`."""
    return space.dtype is not None and np.dtype(space.dtype).kind == "U"


def from_space(space: Any) -> Box:
    """The bounds of the numbers in a Gymnasium space. Raises TypeError if their count is not fixed."""
    from gymnasium import spaces

    if is_text(space):
        return between([], [], has_text=True)
    if isinstance(space, spaces.Box):
        return between(space.low, space.high, scalar=space.shape == ())
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        return from_numbering(discrete.from_space(space))
    parts: Any = space.spaces
    keys = tuple(parts) if isinstance(space, spaces.Dict) else ()
    return _joined([from_space(parts[key]) for key in keys or range(len(space))], keys)


def from_numbering(states: Space) -> Box:
    """Whole-number observations as coordinates: the box extends half a unit beyond each end."""
    if isinstance(states, Discrete):
        return between(states.start - 0.5, states.start + states.size - 0.5, scalar=True)
    if not isinstance(states, Product):
        raise TypeError("labels")
    keys = states.keys if isinstance(states, Dicts) else ()
    return _joined(list(map(from_numbering, states.parts)), keys)


def _joined(parts: list[Box], keys: tuple[str, ...]) -> Box:
    """One box for the parts of a dict with these keys or, if there are no keys, for those of a tuple."""
    low, high = (np.concatenate([getattr(part, name) for part in parts]) for name in ("low", "high"))
    inner = [part.keys for part in parts]
    nested = dict(zip(keys or range(len(parts)), inner, strict=True)) if keys or any(inner) else {}
    return Box(low, high, keys=nested, has_text=any(part.has_text for part in parts))
