"""Turning a label into data that JSON can hold, and back."""

import math
from typing import Any

import numpy as np

from tdlab.base.records import Record, fields_of, record_of


def to_plain(label: Any) -> Any:
    """A tuple becomes a list. Each other container becomes a dict that names its type."""
    if isinstance(label, np.ndarray):
        return {"array": to_plain(label.tolist()), "dtype": str(label.dtype)}
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, float) and math.isinf(label):
        return {"float": str(label)}
    if isinstance(label, str | int | float | None):
        return label
    if isinstance(label, bytes):
        return {"bytes": label.hex()}
    if isinstance(label, tuple):
        return [to_plain(item) for item in label]
    if fields_of(label) is not None:
        record = record_of(label, to_plain)
        return {"record": [record.cls, list(map(list, record.fields))]}
    for name, kind in (("list", list), ("set", frozenset | set), ("dict", dict)):
        if isinstance(label, kind):
            return {name: [to_plain(item) for item in (label.items() if name == "dict" else label)]}  # type: ignore
    raise ValueError(
        f"{label!r} cannot be saved without pickle; use numbers, strings, and tuples or dicts of those"
    )


def from_plain(data: Any) -> Any:
    if isinstance(data, list):
        return tuple(map(from_plain, data))
    if not isinstance(data, dict):
        return data
    if "array" in data:
        return np.array(from_plain(data["array"]), data["dtype"])
    ((kind, content),) = data.items()
    readers: dict[str, Any] = {
        "float": float,
        "bytes": bytes.fromhex,
        "list": list,
        "set": frozenset,
        "dict": dict,
        "record": lambda parts: Record(*parts),
    }
    return readers[kind](from_plain(content))
