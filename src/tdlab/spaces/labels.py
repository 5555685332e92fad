"""States and actions that have labels of the user's own: strings, tuples, arrays, dicts."""

from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from tdlab.base.labels import frozen as frozen
from tdlab.base.records import holds_record
from tdlab.spaces import box, by_label, discrete
from tdlab.spaces.discrete import Discrete, Space
from tdlab.spaces.json_labels import from_plain, to_plain


class Labels(Space):
    """Labels that are numbered in the order given. `label` returns each as it was given."""

    def __init__(self, labels: Iterable[Any] = ()) -> None:
        self.labels = list(labels)
        self.holds_records = any(map(holds_record, self.labels))
        """Whether they came from a file, which keeps dataclasses and enums as records."""
        self.known = {frozen(label): index for index, label in enumerate(self.labels)}
        if len(self.known) < len(self.labels):
            twice = next(label for i, label in enumerate(self.labels) if self.known[frozen(label)] != i)
            raise ValueError(f"{twice!r} is listed twice")

    @property
    def count(self) -> int:
        return len(self.labels)

    def find(self, label: Any) -> int | None:
        """The number of exactly this label, or None."""
        try:
            if (index := self.known.get(label)) is not None or type(label) in (int, str):
                return index
        except TypeError:  # it cannot be hashed as it is
            pass
        if (index := self.known.get(key := frozen(label))) is None and self.holds_records:
            return self.known.get(frozen(from_plain(to_plain(key))))
        return index

    def match(self, label: Any) -> int | None:
        """Like `find`, but a label and its text in a file find each other: 3 and "3", (0, 1) and "(0, 1)"."""
        index = self.find(label)
        return self.find_by_text(label) if index is None else index

    def index(self, label: Any) -> int:
        if (index := self.match(label)) is None:
            raise ValueError(f"{label!r} is unknown; there are {self.first_labels() or 'none yet'}")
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
    """Labels that are numbered as they are met."""

    def meet(self, label: Any) -> int:
        """The label's number. A new label gets the next one."""
        if isinstance(label, dict | list | np.ndarray) and not self.holds_records:
            key = frozen(label)  # once, since it takes longer than all the rest
            return self._append(key) if (index := self.known.get(key)) is None else index
        return self.add(label) if (index := self.find(label)) is None else index

    def add(self, label: Any) -> int:
        """Number a label that is known to be new."""
        return self._append(frozen(label))

    def _append(self, key: Any) -> int:
        self.labels.append(key)
        index = self.known[key] = len(self.labels) - 1
        return index

    def copy(self) -> "GrowingLabels":
        return GrowingLabels(self.listed())

    def describe(self) -> Any:
        return {**super().describe(), "growing": True}


def action_labels(actions: Any) -> Space:
    """The space of actions, from their count or from a list of their labels."""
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
    """Any kind of space, from what its `describe` returned."""
    if "low" in data:
        return box.from_description(data)
    if data.keys() == {"parts"}:
        return discrete.Product(tuple(map(from_description, data["parts"])))
    if "labels" not in data:
        return discrete.from_description(data)
    labels = map(from_plain, data["labels"])
    return GrowingLabels(map(frozen, labels)) if data.get("growing") else Labels(labels)
