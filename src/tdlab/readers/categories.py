"""Numbering the labels in a table's columns, and finding one that a user names."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.base.labels import ByText, frozen, spelling, whole_number


class Labelled(NamedTuple):
    """Row i has `labels[codes[i]]`, or nothing where its code is −1."""

    codes: NDArray[Any]
    labels: list[Any]

    def renumbered(self, numbers: dict[Any, int]) -> NDArray[Any]:
        """The codes under another numbering of the labels. A label that it lacks gets −1."""
        renumbering = np.array([*(numbers.get(label, -1) for label in self.labels), -1], np.int32)
        if np.array_equal(renumbering[:-1], np.arange(len(self.labels))):
            return self.codes
        return np.asarray(renumbering[self.codes])  # `take` would first copy the codes as int64


def of_text(column: Any) -> Labelled:
    """The labels of a Series of Arrow strings. Two may be equal, and that of an empty cell is None."""
    import pyarrow as pa

    chunks = pa.chunked_array(column.array.__arrow_array__()).dictionary_encode().chunks
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in chunks] or [np.zeros(0, int)])
    return Labelled(
        codes, [label.strip() or None for last in chunks[-1:] for label in last.dictionary.to_pylist()]
    )


def of_values(column: Any) -> Labelled:
    """The labels of a Series that does not hold Arrow strings. One that no row has is None."""
    if column.dtype == np.int64 and len(values := column.to_numpy()):
        low, high = min(int(values.min()), 0), int(values.max())
        if high - low < len(values) // 16:  # small numbers serve as their own codes, with no hashing
            codes = values - low if low else values
            occurs = occurring(codes, high - low + 1).tolist()
            return Labelled(codes, [low + code if found else None for code, found in enumerate(occurs)])
    try:
        codes, distinct = column.factorize()
    except TypeError:  # lists or arrays
        codes, distinct = column.map(plain_value).factorize()
    return Labelled(codes, [plain_value(label) for label in distinct.tolist()])


def occurring(codes: NDArray[Any], count: int) -> NDArray[np.bool_]:
    """For each number below `count`, whether it is among the codes. Often the first rows hold them all."""
    occurs, block = np.zeros(count, np.bool_), max(count, 2**16)
    for start in range(0, len(codes), block):
        occurs[codes[start : start + block]] = True
        if occurs.all():
            break
    return occurs


def with_ints(columns: Sequence[Labelled], kind: type, decimal: str | None) -> Sequence[Labelled]:
    """Convert the labels of type `kind` (str or float) to ints, if all of them are whole numbers.

    If the `decimal` mark is a comma, 3,0 is whole. 3.000 is then left alone, as it may mean 3000.
    """
    numbers = {}
    for label in {label for column in columns for label in column.labels if isinstance(label, kind)}:
        spelled: Any = label
        if decimal == "," and isinstance(label, str):
            spelled = None if label.endswith(".000") else re.sub(",(00?)$", r".\1", label)
        if (number := whole_number(spelled)) is None:
            return columns
        numbers[label] = number
    return [
        Labelled(codes, [numbers[label] if isinstance(label, kind) else label for label in labels])
        for codes, labels in columns
    ]


def joined(parts: Sequence[Labelled]) -> Labelled:
    """Combine several columns into one column of tuples. A row is empty if any of its parts is."""
    import pandas as pd

    if len(parts) == 1:
        return parts[0]
    codes = np.zeros(len(parts[0].codes), np.int64)
    for part in parts:
        codes, distinct = pd.factorize(codes * (len(part.labels) + 1) + part.codes + 1)
    example = np.empty(len(distinct), np.int64)
    example[codes] = np.arange(len(codes))
    columns = [map([*part.labels, None].__getitem__, part.codes[example].tolist()) for part in parts]
    return Labelled(codes, [None if None in label else label for label in zip(*columns, strict=True)])


def in_order(*columns: Labelled) -> list[Labelled]:
    """The columns under one shared numbering, sorted by label so that the order of rows does not matter."""
    distinct = dict.fromkeys(label for column in columns for label in column.labels if label is not None)
    labels = sorted(distinct, key=None if set(map(type, distinct)) == {int} else _rank)
    numbers = {label: code for code, label in enumerate(labels)}
    return [Labelled(column.renumbered(numbers), labels) for column in columns]


def plain_value(label: Any) -> Any:
    """Python's own numbers in place of NumPy's, and tuples in place of lists and arrays."""
    return frozen(label, strict=False)


def _rank(label: Any) -> tuple[Any, ...]:
    """Numbers by size, even as text; then other labels by their text; then tuples."""
    if isinstance(label, tuple):
        return (2, *map(_rank, label))
    try:
        size = float(label)
    except (ValueError, TypeError, OverflowError):
        size = math.nan
    return (0, size, str(label)) if math.isfinite(size) else (1, str(label))


def folded(label: Any) -> Any:
    """One spelling for a and A, and for 1, 1.0 and "1"."""
    if isinstance(label, tuple):
        return tuple(map(folded, label))
    kind, value, *_ = _rank(label)
    return value.casefold() if kind else value


def lookalikes(labels: Iterable[Any]) -> tuple[str, str] | None:
    """Two labels that differ only in letter case, a final full stop, or how their letters are encoded."""
    seen: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str):
            twin = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().removesuffix("."), label)
            if twin != label:
                return twin, label
    return None


def find(option: str, wanted: Iterable[Any], labels: Sequence[Any], kind: str = "state") -> list[int]:
    """The numbers of the labels that an option names. Without an exact match, 7 and "7" match."""
    wanted = [plain_value(label) for label in wanted]
    if not wanted:
        return []
    exact = {label: code for code, label in enumerate(labels)}
    by_text = None if all(label in exact for label in wanted) else ByText(labels)
    found = [by_text.find(label) if by_text and label not in exact else exact[label] for label in wanted]
    if None in found:
        missing = wanted[found.index(None)]
        advice = checks.suggestion(spelling(missing), map(spelling, labels)) if len(labels) <= 20 else ""
        advice = advice or f"the {kind}s run from {labels[0]!r} to {labels[-1]!r}"
        article = "an" if kind[0] in "aeiou" else "a"
        raise ValueError(f"{option} names {missing!r}, which is not {article} {kind}; {advice}")
    return [code for code in found if code is not None]


def several(states: Any) -> list[Any]:
    """The states that an option gives: one state, several, or a dict or Series from states to flags."""
    if hasattr(states, "iloc") and states.ndim == 1:
        is_named = states.index.dtype.kind not in "iu"  # under row numbers, 0 and 1 may be states
        if states.dtype.kind == "b" or (is_named and states.isin([0, 1]).all()):
            return list(states.index[states.astype(bool)])
    if isinstance(states, Mapping) and are_flags(list(states.values())):
        return [state for state, is_marked in states.items() if is_marked]
    alone = isinstance(states, str) or not isinstance(states, Iterable)
    return [] if states is None else [states] if alone else list(states)


def are_flags(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, bool | np.bool_) for item in items)
