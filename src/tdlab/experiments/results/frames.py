"""A comparison as tidy tables: a column for each variable, and a row for each observation."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base import checks, files
from tdlab.experiments.results.arm import CURVES, Arm

if TYPE_CHECKING:
    import pandas as pd

    from tdlab.experiments.results.comparison import Comparison

TABLES = ("runs", "summary", "curves", "bootstrap")
ROWS_AT_ONCE = 2**18


def runs(result: "Comparison") -> "pd.DataFrame":
    import pandas as pd

    seeds = _seeds(result)
    frames = [
        pd.DataFrame(
            result.keys_of(arm) | {"seed": seeds, **per_run, "cut": arm.cut, "diverged": arm.diverged}
        )
        for arm, per_run in zip(result.arms, result.per_run, strict=True)
    ]
    return pd.concat(frames, ignore_index=True)


def curves(result: "Comparison") -> Iterator["pd.DataFrame"]:
    """In parts that all have the same columns, since the whole may not fit in memory."""
    import pandas as pd

    seeds, units = _seeds(result), dict.fromkeys(arm.budget.unit[:-1] for arm in result)
    names = [name for name in CURVES if name != "rewards" or "step" in units]
    header = [*dict.fromkeys(key for arm in result for key in result.keys_of(arm)), "seed", *units, *names]
    for arm in result:
        arrays = {name: getattr(arm, name) for name in names if name != "rewards" or _by_steps(arm)}
        for first in range(0, len(seeds), size := max(1, ROWS_AT_ONCE // len(arm.ends))):
            some = seeds[first : first + size]
            place = {"seed": some.repeat(len(arm.ends)), arm.budget.unit[:-1]: np.tile(arm.ends, len(some))}
            values = {
                name: array[first : first + size].ravel().astype(float) for name, array in arrays.items()
            }
            yield pd.DataFrame(result.keys_of(arm) | place | values).reindex(columns=header)


def _by_steps(arm: Arm) -> bool:
    return arm.budget.unit == "steps"


def _seeds(result: "Comparison") -> Any:
    return np.array(result.seeds, np.int64 if max(result.seeds) < 2**63 else np.uint64)


def write_csv(result: "Comparison", path: files.FilePath, table: str) -> None:
    checks.one_of("table", table, TABLES)
    files.check_writable(path)
    with files.replacing(path) as file:
        for part, frame in enumerate(curves(result) if table == "curves" else [getattr(result, table)()]):
            for name in frame.select_dtypes(exclude=["number", "bool"]):
                frame[name] = frame[name].replace(
                    {text: as_text_cell(text) for text in frame[name].unique() if isinstance(text, str)}
                )
            file.write(frame.to_csv(index=False, header=not part, lineterminator="\r\n").encode())


def as_text_cell(text: str) -> str:
    """A spreadsheet runs text that starts like a formula, even in quotes, unless an apostrophe leads it."""
    is_formula = re.match(r"[\t\r\n]|\s*[-=+@＝＋－＠]", text) and not re.fullmatch(r"[-+]\d+(\.\d+)?", text)
    return f"'{text}" if is_formula else text
