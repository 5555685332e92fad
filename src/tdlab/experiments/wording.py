"""A comparison in words."""

import math
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tdlab.envs import picture
from tdlab.experiments.measures import MEASURES
from tdlab.intervals import Mean

if TYPE_CHECKING:
    from tdlab.experiments.comparison import Comparison


def report(result: "Comparison") -> str:
    task = result.task
    width = shutil.get_terminal_size((100, 24)).columns
    window = f", measured over the last {result.window:,}" if result.window else ""
    lines = [
        f"{task.name} ({task.how}): {len(result.seeds):,} seeds × {result.budget}{window}",
        *dict.fromkeys(arm.settings.worded(leave_out=result.swept) for arm in result if not arm.is_baseline),
        "",
        *_aligned(_table(result), width),
        "",
        *_remarks(result),
        *_pictures(result, width),
    ]
    return "\n".join(lines)


def _table(result: "Comparison") -> list[list[str]]:
    """Measures down the page for a pair of learners; for more, learners down the page."""
    names = [name for name in MEASURES if any(name in means for means in result.means)]
    columns = [["", *(_title(result, name) for name in names)]]
    for arm, means in zip(result.arms, result.means, strict=True):
        columns.append([arm.label, *(_cell(means.get(name), MEASURES[name].is_share) for name in names)])
    if len(result) == 2:
        columns.append(["Differ?", *(_differs(result.differences[0].get(name)) for name in names)])
    if len(result) <= 3:
        return [list(row) for row in zip(*columns, strict=True)]
    return columns


def _title(result: "Comparison", name: str) -> str:
    some_loop = any(np.any(arm.get("greedy_loops", False)) for arm in result.per_run)
    return "Greedy return, if no loop" if name == "greedy_return" and some_loop else MEASURES[name].title


def _cell(mean: Mean | None, is_share: bool) -> str:
    if mean is None or math.isnan(mean.value):
        return "none"
    scale, unit = (100, "%") if is_share else (1, "")
    value, low, high = (scale * figure for figure in mean[:3])
    if math.isnan(low):
        return f"{value:.4g}{unit}"
    low, high = (max(low, 0), min(high, 100)) if is_share else (low, high)
    if high - low <= 1e-9 * abs(value):
        return f"{value:.4g}{unit} in all"
    digits = min(max(1 - math.floor(math.log10(high - low)), 0), 1 if is_share else 6)
    return f"{value:.{digits}f}{unit} [{low:.{digits}f}, {high:.{digits}f}]"


def _differs(difference: Mean | None) -> str:
    if difference is None or math.isnan(difference.low):
        return "too few runs"
    return "yes" if difference.excludes_zero else "not shown"


def _remarks(result: "Comparison") -> Iterator[str]:
    if len(result.seeds) < 2:
        yield "One seed gives no interval, and cannot show that learners differ."
        return
    yield "Means over runs, with 95% intervals."
    name = "reward_per_step" if result.budget.unit == "steps" else "mean_return"
    first, unit = result.arms[0].label, "step" if result.budget.unit == "steps" else "episode"
    for arm, differences in zip(result.arms[1:], result.differences, strict=True):
        difference = differences[name]
        interval = f"95% interval {difference.low:+.3g} to {difference.high:+.3g}"
        if difference.excludes_zero:
            amount = f"{abs(difference.value):.3g} {'more' if difference.value > 0 else 'less'}"
            yield f"{arm.label} earns {amount} per {unit} than {first} ({interval})."
        else:
            yield f"These runs show no difference between {arm.label} and {first} ({interval})."
    for arm in result.arms:
        if arm.cut.any():
            yield f"{arm.label}: {arm.cut.sum():,} endless episodes were cut at {arm.task.cutoff:,} steps."
        if "greedy_return" in result.means[0] and (unknown := np.isnan(arm.greedy[0]).sum()):
            yield f"{arm.label}: {unknown:,} greedy returns are left out: endless, or too slow to compute."


def _pictures(result: "Comparison", width: int) -> list[str]:
    """Of each learner, the run whose greedy return is the median, and its policy."""
    model = result.arms[0].final_model
    if model is None or not picture.can_draw(model) or len(result) > 6:
        return []
    pictures = []
    for arm in result.arms:
        run = np.argsort(arm.greedy[0], kind="stable")[len(arm.seeds) // 2]
        pictures.append(
            [f"{arm.label}, seed {arm.seeds[run]}", *picture.policy_picture(model, arm.policies[run])]
        )
    return [
        "",
        "The greedy policy of a median run, with its path in double arrows:",
        *picture.side_by_side(pictures, width),
    ]


def _aligned(rows: list[list[str]], width: int) -> list[str]:
    """Columns that do not fit the width go into further blocks, each led by the first column."""
    first, *columns = (
        [cell.ljust(max(map(len, column))) for cell in column] for column in zip(*rows, strict=True)
    )
    blocks = [first]
    for column in columns:
        if blocks[-1] is not first and len(blocks[-1][0]) + 2 + len(column[0]) > width:
            blocks.append(first)
        blocks[-1] = [f"{left}  {right}" for left, right in zip(blocks[-1], column, strict=True)]
    return [line.rstrip() for block in blocks for line in ["", *block]][1:]
