"""What an agent has tracked, as part of its file: one table of numbers, and the names of its columns."""

import math
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab.checkpoint.archive import Arrays, entry, member, require

Rows = Sequence[dict[str, Any]]
COUNTS = ["steps", "episodes"]


def _names(rows: Rows) -> tuple[list[str], list[str]]:
    """The columns that hold only numbers, and the others."""
    others = dict.fromkeys(
        name
        for row in rows
        for name, value in row.items()
        if not isinstance(value, numbers.Real | np.bool_ | None)
    )
    return list(dict.fromkeys(name for row in rows for name in row if name not in others)), list(others)


def warn_of_unsaved(rows: Rows) -> None:
    if others := _names(rows)[1]:
        warnings.warn(
            f"the file leaves out the tracked {', '.join(map(repr, others))}, since it holds only numbers; "
            "store agent.history.tracked yourself",
            stacklevel=4,
        )


def describe(rows: Rows) -> tuple[dict[str, Any], Arrays]:
    if not rows:
        return {}, {}
    names = _names(rows)[0]
    return {"tracked": names}, {
        "tracked": np.array([[row.get(name) for name in names] for row in rows], float)
    }


def restore(header: dict[str, Any], arrays: Arrays) -> list[dict[str, Any]]:
    if "tracked" not in header:
        return []
    names = entry(header, "tracked", list)
    require(names[:2] == COUNTS and all(isinstance(name, str) for name in names), "the tracked columns")
    table = member(arrays, "tracked", float, (*arrays["tracked"].shape[:1], len(names)))
    require(bool(np.isfinite(table[:, :2]).all()), "the tracked counts")
    return [
        {"steps": int(steps), "episodes": int(episodes)}
        | {name: value for name, value in zip(names[2:], values, strict=True) if not math.isnan(value)}
        for steps, episodes, *values in table.tolist()
    ]
