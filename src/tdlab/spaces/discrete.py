"""Numbering an env's observations and actions, so that a table can hold them."""

import functools
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.labels import ByText


class Space:
    """A two-way map between labels, as the env gives them, and the numbers from 0 to `count`."""

    @property
    def count(self) -> int:
        raise NotImplementedError

    def index(self, label: Any) -> int:
        """Raises ValueError for a label that has no number."""
        raise NotImplementedError

    def label(self, index: int) -> Any:
        raise NotImplementedError

    def listed(self) -> list[Any]:
        """All the labels, in order."""
        return list(map(self.label, range(self.count)))

    def first_labels(self) -> str:
        """The first five, for a message."""
        some = ", ".join(repr(self.label(index)) for index in range(min(self.count, 5)))
        return f"{some}, ..." if self.count > 5 else some

    def find_by_text(self, label: Any) -> int | None:
        """The number of the label that has the same text, or None."""
        by_text: ByText | None = vars(self).get("_by_text")
        if by_text is None or by_text.count != self.count:
            by_text = vars(self)["_by_text"] = ByText(self.distinct_labels())
        return by_text.find(label)

    def aliases(self) -> list[int]:
        """The states that share their label with another state, such as Blackjack's naturals."""
        return []

    def distinct_labels(self) -> list[Any]:
        """Like `listed`, but each alias has a label of its own."""
        return self.listed()

    def fill_aliases(self, table: Any) -> Any:
        """Give each alias the row of the state whose label it shares, and return the table."""
        for row in self.aliases():
            table[row] = table[self.index(self.label(row))]
        return table

    def describe(self) -> Any:
        """Plain data from which `from_description` makes the same numbering."""
        raise NotImplementedError


@dataclass(frozen=True)
class Discrete(Space):
    """Whole numbers from `start`."""

    size: int
    start: int = 0

    @property
    def count(self) -> int:
        return self.size

    def index(self, label: Any) -> int:
        if type(label) is not int:
            value = label[()] if isinstance(label, np.ndarray) else label
            if not (isinstance(value, numbers.Real | np.bool_) and float(value).is_integer()):
                raise ValueError(f"{label!r} is not a whole number")
            label = int(float(value))
        index: int = label - self.start
        if not 0 <= index < self.size:
            raise ValueError(f"{label} is not from {self.start} to {self.start + self.size - 1}")
        return index

    def label(self, index: int) -> int:
        return self.start + index

    def describe(self) -> Any:
        return {"range": [self.size, self.start]}


@dataclass(frozen=True)
class Product(Space):
    """Tuples, numbered like the digits of a number: the last part counts fastest."""

    parts: tuple[Space, ...]

    @functools.cached_property
    def count(self) -> int:
        return math.prod(part.count for part in self.parts)

    def index(self, label: Any) -> int:
        digits = self.digits(label)
        if len(digits) != len(self.parts):
            raise ValueError(f"{label!r} has {len(digits)} parts, not {len(self.parts)}")
        index = 0
        for part, digit in zip(self.parts, digits, strict=True):
            index = index * part.count + part.index(digit)
        return index

    def label(self, index: int) -> Any:
        digits = []
        for part in reversed(self.parts):
            index, digit = divmod(index, part.count)
            digits.append(part.label(digit))
        return self.join(digits[::-1])

    def digits(self, label: Any) -> Any:
        """A label's parts, in order. `join` is the inverse."""
        if not isinstance(label, tuple | list | np.ndarray):
            raise ValueError(f"{label!r} is not a tuple")
        return label

    def join(self, digits: list[Any]) -> Any:
        return tuple(digits)

    def describe(self) -> Any:
        return {"parts": [part.describe() for part in self.parts]}


@dataclass(frozen=True)
class Arrays(Product):
    """Arrays of whole numbers, with a part for each element."""

    shape: tuple[int, ...]
    dtype: str

    def digits(self, label: Any) -> Any:
        return np.asarray(label).ravel().tolist()

    def join(self, digits: list[Any]) -> Any:
        return np.array(digits, self.dtype).reshape(self.shape)

    def describe(self) -> Any:
        return {**super().describe(), "shape": list(self.shape), "dtype": self.dtype}


@dataclass(frozen=True)
class Dicts(Product):
    """Dicts, with a part for each key."""

    keys: tuple[str, ...]

    def digits(self, label: Any) -> Any:
        if not isinstance(label, Mapping) or label.keys() != set(self.keys):
            raise ValueError(f"{label!r} is not a dict with the keys {', '.join(map(str, self.keys))}")
        return [label[key] for key in self.keys]

    def join(self, digits: list[Any]) -> Any:
        return dict(zip(self.keys, digits, strict=True))

    def describe(self) -> Any:
        return {**super().describe(), "keys": list(self.keys)}


def from_description(data: Any) -> Space:
    if "range" in data:
        return Discrete(*map(int, data["range"]))
    parts = tuple(map(from_description, data["parts"]))
    if "shape" in data:
        return Arrays(parts, tuple(data["shape"]), data["dtype"])
    return Dicts(parts, tuple(data["keys"])) if "keys" in data else Product(parts)


def from_space(space: Any, boxes: bool = False) -> Space:
    """The numbering of a Gymnasium space. Raises TypeError if it is not finite.

    With `boxes`, a bounded Box of whole numbers counts as finite.
    """
    from gymnasium import spaces

    if boxes and isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "biu" and space.is_bounded():
        bounds = zip(map(int, space.low.ravel()), map(int, space.high.ravel()), strict=True)
        return Arrays(
            tuple(Discrete(high - low + 1, low) for low, high in bounds), space.shape, str(space.dtype)
        )
    if isinstance(space, spaces.Discrete):
        return Discrete(int(space.n), int(space.start))
    if isinstance(space, spaces.MultiDiscrete):
        parts = map(Discrete, space.nvec.ravel().tolist(), space.start.ravel().tolist())
        return Arrays(tuple(parts), space.shape, str(space.dtype))
    if isinstance(space, spaces.MultiBinary):
        return Arrays((Discrete(2),) * math.prod(space.shape), space.shape, str(space.dtype))
    if isinstance(space, spaces.Tuple):
        return Product(tuple(from_space(part, boxes) for part in space.spaces))
    if isinstance(space, spaces.Dict):
        return Dicts(tuple(from_space(part, boxes) for part in space.spaces.values()), tuple(space.spaces))
    raise TypeError(type(space).__name__)
