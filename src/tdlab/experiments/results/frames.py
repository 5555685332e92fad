"""A comparison as tidy tables: a column for each variable, and a row for each observation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base import files
from tdlab.experiments.results import selection
from tdlab.experiments.results.arm import CURVES, Arm
from tdlab.experiments.results.metrics import Metric
from tdlab.experiments.results.results import Results
from tdlab.stats import bootstrap
from tdlab.stats.intervals import Mean

if TYPE_CHECKING:
    import pandas as pd

TABLES = ("runs", "summary", "curves", "tracked", "bootstrap")
ROWS_AT_ONCE = 2**18


def summary_rows(result: Results) -> list[dict[str, Any]]:
    rows = []
    for arm, means in zip(result.arms, result.means, strict=True):
        counts = {"seeds": len(result.seeds), "cut": int(arm.cut.sum()), "diverged": int(arm.diverged.sum())}
        rows.append(result.keys_of(arm) | counts | with_intervals(means))
    return rows


def bootstrap_rows(result: Results, metric: Metric | None) -> list[dict[str, Any]]:
    rows = []
    for part in map(result.of, result.envs):
        name, scores = selection.shown_scores(part, metric)
        for arm, means in zip(part.arms, bootstrap.intervals(scores), strict=True):
            counts = {"runs": means["mean"].count, "diverged": int(arm.diverged.sum())}
            rows.append(result.keys_of(arm) | {"metric": name} | counts | with_intervals(means))
    return rows


def with_intervals(means: dict[str, Mean]) -> dict[str, float]:
    columns: dict[str, float] = {}
    for name, mean in means.items():
        columns |= {name: mean.value, f"{name}_low": mean.low, f"{name}_high": mean.high}
    return columns


def runs(result: Results) -> "pd.DataFrame":
    import pandas as pd

    seeds = seed_column(result.seeds)
    frames = [
        pd.DataFrame(
            result.keys_of(arm) | {"seed": seeds, **per_run, "cut": arm.cut, "diverged": arm.diverged}
        )
        for arm, per_run in zip(result.arms, result.per_run, strict=True)
    ]
    return pd.concat(frames, ignore_index=True)


def curves(result: Results) -> Iterator["pd.DataFrame"]:
    """The learning curves, in parts with the same columns, since the whole table may not fit in memory."""
    import pandas as pd

    seeds, units = seed_column(result.seeds), dict.fromkeys(arm.budget.unit[:-1] for arm in result)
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


def tracked(result: Results) -> "pd.DataFrame":
    import pandas as pd

    if not result.arms[0].tracked:
        raise ValueError('nothing was tracked; compare with track=["gap"], or --track gap')
    seeds, frames = seed_column(result.seeds), []
    for arm in result:
        keys = result.keys_of(arm) | {"seed": seeds.repeat(len(arm.checkpoints))}
        columns = {f"tracked_{name}" if name in keys else name: runs for name, runs in arm.tracked.items()}
        frame = pd.DataFrame(keys | {name: runs.ravel() for name, runs in columns.items()})
        frames.append(frame.dropna(subset="steps").astype({"steps": int, "episodes": int}))
    return pd.concat(frames, ignore_index=True)


def _by_steps(arm: Arm) -> bool:
    return arm.budget.unit == "steps"


def seed_column(seeds: Sequence[int]) -> Any:
    return np.array(seeds, np.int64 if max(seeds) < 2**63 else np.uint64)


def write_csv(path: files.FilePath, parts: Iterable["pd.DataFrame"]) -> None:
    with files.replacing(path) as file:
        for part, frame in enumerate(parts):
            for name in frame.select_dtypes(exclude=["number", "bool"]):
                frame[name] = frame[name].replace(
                    {text: as_text_cell(text) for text in frame[name].unique() if isinstance(text, str)}
                )
            file.write(frame.to_csv(index=False, header=not part, lineterminator="\r\n").encode())


def as_text_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula, even in quotes."""
    is_formula = re.match(r"[\t\r\n]|\s*[-=+@＝＋－＠]", text) and not re.fullmatch(r"[-+]\d+(\.\d+)?", text)
    return f"'{text}" if is_formula else text
