"""Numbers written as text, with a decimal point or a decimal comma."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

THOUSANDS = {".": ",", ",": "."}
"""For each decimal mark, the one that may group digits."""


def parse(
    column: Any, decimal: str | None, point_may_group: bool, where: Callable[[int], str]
) -> NDArray[np.float64]:
    """A Series of strings as numbers, with NaN for a cell that is not one.

    Without `decimal`, the mark is the one under which the most cells are numbers. `point_may_group` says
    that the point in 1.234 may separate thousands.
    """
    if decimal == "." or (decimal is None and not point_may_group):
        with contextlib.suppress(ValueError):  # the usual spelling needs no patterns
            return np.asarray(column.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan))
    codes, distinct = column.factorize()
    cells = distinct.to_series().str.strip().str.replace("−", "-")
    readings = [_parse_with(mark, cells) for mark in decimal or THOUSANDS]
    best, *others = sorted(readings, key=lambda numbers: np.isnan(numbers).sum())
    for other in others:
        if not np.isnan(other).any() and (differs := other != best).any():
            cell = int(differs.argmax())
            raise ValueError(
                f"{where(int((codes == cell).argmax()))} is {cells.iloc[cell]!r}, which could be "
                f"{best[cell]:g} or {other[cell]:g}; give decimal='.' or decimal=','"
            )
    return np.asarray(best[codes])


def _parse_with(mark: str, cells: Any) -> NDArray[np.float64]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{THOUSANDS[mark]} '’\xa0{chr(0x202F)}]\d{{3}})+"
    valid = cells.str.fullmatch(rf"[+-]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?")
    bare = cells.where(valid).str.replace(rf"[^\deE+{mark}-]", "", regex=True).str.replace(mark, ".")
    return np.asarray(bare.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan))
