"""The labels of states and actions: their hashable form, and finding one that is written as text."""

import copy
import enum
import json
import math
import re
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np

from tdlab.base.records import Record, fields_of, record_of

DEEPEST = 100

WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]{0,999}))(?:\.0+)?")
SAVED_BY_NUMPY = re.compile(r"-?[0-9]\.[0-9]{18}e\+[0-9]{2}")
EXACT_FLOATS = 2**53
"""A float above this may be a rounded form of a longer integer."""


class FrozenDict(dict[Any, Any]):
    """A dict that can be a key. It must not be changed."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def frozen(label: Any, strict: bool = True, depth: int = 0) -> Any:
    """A hashable copy that is equal for equal values. Lists and arrays become tuples of Python's numbers.

    NaN, and an object that is hashed by its identity, could never be found again. They are refused if
    `strict`, and otherwise left as they are.
    """
    if type(label) in (int, str):
        return label
    if isinstance(label, np.ndarray | np.generic):
        if label.ndim and label.dtype.kind in "biu":
            return _tuples(label.tolist(), label.ndim)
        label = label.tolist()
    if isinstance(label, str | int | float | bytes | enum.Enum | None):
        if strict and isinstance(label, float) and math.isnan(label):
            raise ValueError("NaN equals nothing, so it cannot be part of a state or an action")
        return label
    if depth >= DEEPEST:
        raise ValueError(f"a state or an action may be nested at most {DEEPEST} levels deep")
    if isinstance(label, tuple | list):
        return getattr(label, "_make", tuple)([frozen(item, strict, depth + 1) for item in label])
    if isinstance(label, Mapping):
        return FrozenDict({key: frozen(value, strict, depth + 1) for key, value in label.items()})
    if isinstance(label, Record) or (type(label).__hash__ is None and fields_of(label) is not None):
        return record_of(label, lambda item: frozen(item, strict, depth + 1))
    if isinstance(label, Set):
        return frozenset(label)
    if not strict:
        return label
    if not isinstance(label, Hashable) or type(label).__hash__ is object.__hash__:
        raise TypeError(
            f"a {type(label).__name__} is not hashed by its value; describe it by a tuple or a string"
        )
    return copy.deepcopy(label)


def _tuples(nested: list[Any], levels: int) -> tuple[Any, ...]:
    if levels <= 2:
        return tuple(nested if levels == 1 else map(tuple, nested))
    return tuple([_tuples(item, levels - 1) for item in nested])


def whole_number(label: Any) -> int | None:
    """3 for 3, 3.0, "3" and "3.0". None for any other spelling, such as "003"."""
    if isinstance(label, str):
        if match := WHOLE.fullmatch(label):
            return int(match[1])
        label = float(label) if SAVED_BY_NUMPY.fullmatch(label) else None
    if isinstance(label, float) and label.is_integer() and abs(label) < EXACT_FLOATS:
        return int(label)
    return label if type(label) is int else None


def spelling(label: Any) -> str:
    """One text for 3, 3.0, "3" and "3.0", and one for (3, "a") and "3,a"."""
    if isinstance(label, tuple):
        return ",".join(map(spelling, label))
    return str(label if (number := whole_number(label)) is None else number)


class ByText:
    """Finds a label's position by its text: 3 and "3.0" find each other, as do (0, 1) and "[0, 1]"."""

    def __init__(self, labels: Iterable[Any]) -> None:
        texts = list(map(_texts, labels))
        self.count = len(texts)
        self._positions: dict[str, int] = {}
        for rank in range(max(map(len, texts), default=0)):  # a more exact spelling takes precedence
            for position, own in enumerate(texts):
                if rank < len(own):
                    self._positions.setdefault(own[rank], position)

    def find(self, label: Any) -> int | None:
        return next((self._positions[text] for text in _texts(label) if text in self._positions), None)


def _texts(label: Any) -> tuple[str, ...]:
    """As Python and pandas print it, as JSON has it, and as it is typed. The most exact comes first."""
    if not isinstance(key := frozen(label, strict=False), tuple):
        return str(label), spelling(key)
    return str(label), str(key), json.dumps(key, default=str), ",".join(map(str, key)), spelling(key)
