"""States and actions that go by labels of the user's own: strings, tuples, arrays, dicts."""

import copy
import enum
import math
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np

from tdlab.readers.categories import spelling
from tdlab.spaces import box, by_label, discrete
from tdlab.spaces.discrete import Discrete, Space
from tdlab.spaces.json_labels import from_plain, to_plain


class FrozenDict(dict[Any, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


DEEPEST = 100


def frozen(label: Any, depth: int = 0) -> Any:
    """A hashable copy that is equal for equal values. Lists and arrays become tuples."""
    if type(label) in (int, str):
        return label
    if isinstance(label, np.ndarray | np.generic):
        label = label.tolist()
    if isinstance(label, str | int | bytes | enum.Enum | None):
        return label
    if isinstance(label, float):
        if math.isnan(label):
            raise ValueError("NaN equals nothing, so it cannot be part of a state or an action")
        return label
    if depth >= DEEPEST:
        raise ValueError(f"a state or an action may be nested at most {DEEPEST} levels deep")
    if isinstance(label, tuple | list):
        return getattr(label, "_make", tuple)([frozen(item, depth + 1) for item in label])
    if isinstance(label, Mapping):
        return FrozenDict({key: frozen(value, depth + 1) for key, value in label.items()})
    if isinstance(label, Set):
        return frozenset(label)
    if not isinstance(label, Hashable) or type(label).__hash__ is object.__hash__:
        raise TypeError(
            f"a {type(label).__name__} is not hashed by its value; describe it by a tuple or a string"
        )
    return copy.deepcopy(label)


class Labels(Space):
    """Numbered in the order given. They come back as they were given."""

    _spelled: tuple[int, dict[str, int]] | None = None
    """A count of labels, and those labels' numbers by their spelling. It is made when first needed."""

    def __init__(self, labels: Iterable[Any] = ()) -> None:
        self.labels = list(labels)
        self.known = {frozen(label): index for index, label in enumerate(self.labels)}
        if len(self.known) < len(self.labels):
            twice = next(label for i, label in enumerate(self.labels) if self.known[frozen(label)] != i)
            raise ValueError(f"{twice!r} is listed twice")

    @property
    def count(self) -> int:
        return len(self.labels)

    def find(self, label: Any) -> int | None:
        try:
            if (index := self.known.get(label)) is not None or type(label) in (int, str):
                return index
        except TypeError:  # it cannot be hashed as it is
            pass
        return self.known.get(frozen(label))

    def match(self, label: Any) -> int | None:
        """Like `find`, but a label and its text in a file find each other: 3 and "3", (0, 1) and "(0, 1)"."""
        if (index := self.find(label)) is not None:
            return index
        key = frozen(label)
        for text in (_as_text(key), str(label), str(key)):
            if text in self.known:
                return self.known[text]
        if self._spelled is None or self._spelled[0] != self.count:
            self._spelled = self.count, {spelling(known): index for known, index in self.known.items()}
        return self._spelled[1].get(spelling(key))

    def index(self, label: Any) -> int:
        if (index := self.find(label)) is None and (index := self.match(label)) is None:
            some = ", ".join(map(repr, self.labels[:5])) + ", ..." * (self.count > 5)
            raise ValueError(f"{label!r} is unknown; there are {some or 'none yet'}")
        return index

    def label(self, index: int) -> Any:
        return self.labels[index]

    def describe(self) -> Any:
        return {"labels": list(map(to_plain, self.listed()))}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Space) or other.count != self.count:
            return False
        return all(self.match(other.label(index)) == index for index in range(self.count))


class GrowingLabels(Labels):
    """Numbered as they are met."""

    def meet(self, label: Any) -> int:
        return self.add(label) if (index := self.find(label)) is None else index

    def add(self, label: Any) -> int:
        """One that is known to be new."""
        self.labels.append(key := frozen(label))
        index = self.known[key] = len(self.labels) - 1
        return index

    def copy(self) -> "GrowingLabels":
        return GrowingLabels(self.listed())

    def describe(self) -> Any:
        return {**super().describe(), "growing": True}


def _as_text(label: Any) -> Any:
    return tuple(map(str, label)) if isinstance(label, tuple) else str(label)


def action_labels(actions: Any) -> Space:
    """From a count, or from the labels."""
    if isinstance(actions, bool | str) or not isinstance(actions, int | np.integer | Iterable):
        raise TypeError(f"actions must be a count or a list of labels, not {actions!r}")
    if isinstance(actions, Set):
        raise TypeError("actions must be in an order that a seed can repeat: a list, not a set")
    listed = actions.tolist() if isinstance(actions, np.ndarray) and actions.ndim == 1 else actions
    numbered = Labels(listed) if isinstance(listed, Iterable) else Discrete(int(listed))
    if numbered.count < 1:
        raise ValueError("there must be at least one action")
    return numbered


def legal_mask(legal: Any, actions: Space) -> Any:
    """Booleans per action, from the legal actions or from a mask: booleans, or Gymnasium's int8 array."""
    if isinstance(legal, str) or not isinstance(legal, Iterable):
        raise TypeError(f"legal must list the legal actions, or be a mask of booleans; not {legal!r}")
    if by_label.is_pandas(legal) and str(getattr(legal, "dtype", "")) in ("bool", "boolean", "int8"):
        return by_label.flags("legal", "action", legal, actions)
    listed = list(legal)
    is_mask = getattr(legal, "dtype", None) == np.int8 or all(
        isinstance(item, bool | np.bool_) for item in listed
    )
    if is_mask and len(listed) == actions.count and not isinstance(actions.label(0), bool):
        return np.array(listed, bool)
    mask = np.zeros(actions.count, bool)
    try:
        mask[[actions.index(action) for action in listed]] = True
    except ValueError as error:
        raise ValueError(f"among the legal actions, {error}. A mask must be of booleans") from None
    if mask.sum() < len(listed):
        raise ValueError(f"the legal actions {listed} name one twice. A mask must be of booleans")
    return mask


def from_description(data: Any) -> Space:
    """Of any kind of numbering."""
    if "low" in data:
        return box.from_description(data)
    if "labels" not in data:
        return discrete.from_description(data)
    labels = map(from_plain, data["labels"])
    return GrowingLabels(map(frozen, labels)) if data.get("growing") else Labels(labels)
