"""A comparison as text: its table, remarks and policy pictures, as the terminal shows them."""

import math
import shutil
from collections.abc import Iterator

import numpy as np

from tdlab.evaluation import diagnostics
from tdlab.experiments.results import conclusion, metrics, selection, sentences
from tdlab.experiments.results.arm import ROLLOUTS, Arm
from tdlab.experiments.results.metrics import METRICS
from tdlab.experiments.results.results import Results
from tdlab.mdp import ascii_policy
from tdlab.stats.bootstrap import intervals
from tdlab.stats.intervals import Mean, agree, missable

MOST_ROWS, MOST_SENTENCES = 60, 12
"""A sweep with more arms than these shows only the best rows, and no sentence for each learner."""
ABOUT_MEANS = "Means over runs, with 95% intervals."


def report(result: Results, bootstrap: bool = False) -> str:
    return "\n\n".join("\n".join(_section(result.of(env), bootstrap)) for env in result.envs)


def _section(result: Results, bootstrap: bool) -> list[str]:
    width, shown = shutil.get_terminal_size((100, 24)).columns, arms_shown(result)
    return [
        scope(result),
        *shared_settings(result),
        "",
        *_aligned(table_cells(result, shown), width),
        "",
        *(_bootstrapped(result, shown, width) if bootstrap else []),
        *remarks_on(result, shown),
        *_pictures(result, width),
    ]


def size(result: Results) -> str:
    return f"{len(result.seeds):,} {'seeds' if len(result.seeds) > 1 else 'seed'} × {result.budget}"


def scope(result: Results) -> str:
    """The heading of one env's results: the env, the seeds, the budget and the part that is measured."""
    window = f", measured over the last {result.window:,}" if result.window else ""
    return f"{result.envs[0]} ({result.task.how}): {size(result)}{window}"


def shared_settings(result: Results) -> list[str]:
    """The settings that are not swept, as one line for each distinct set or named learner."""
    lines = {arm: arm.settings.worded(leave_out=result.swept) for arm in result if not arm.is_baseline}
    if any(arm.named for arm in lines):
        lines = {arm: f"{arm.name}: {arm.settings.algo}, {line}" for arm, line in lines.items()}
    return list(dict.fromkeys(lines.values()))


def arms_shown(result: Results) -> list[int]:
    """The indices of the arms in the table: all or, in a large sweep, the baselines and the best 20."""
    if len(result) <= MOST_ROWS:
        return list(range(len(result)))
    name, runs = selection.shown_scores(result)
    baselines = [index for index, arm in enumerate(result) if arm.is_baseline]
    return list(dict.fromkeys(baselines + selection.ranked(result, name, runs, slice(None), None)[:20]))


def table_cells(result: Results, shown: list[int]) -> list[list[str]]:
    """The table's rows. Up to three learners get a column each; more learners get a row each."""
    names = [name for name in METRICS if any(name in runs for runs in result.per_run)]
    columns = [["", *(_title(result, name) for name in names)]]
    for index in shown:
        runs = result.per_run[index]
        cells = [_cell(metrics.mean(name, runs[name]), name) if name in runs else "none" for name in names]
        columns.append([result.arms[index].label, *cells])
    if len(result) == 2:
        columns.append(["Differ?", *(_differs(result.differences[0].get(name)) for name in names)])
    if any(arm.diverged.any() for arm in result):
        counts = [f"{result.arms[index].diverged.sum():,} of {len(result.seeds):,}" for index in shown]
        for column, cell in zip(columns, ["Runs that diverge", *counts, ""], strict=False):
            column.append(cell)
    if len(result) <= 3:
        return [list(row) for row in zip(*columns, strict=True)]
    return columns


def _bootstrapped(result: Results, shown: list[int], width: int) -> list[str]:
    name, runs = selection.shown_scores(result)
    rows = [[f"Bootstrap of {name}", "Mean", "Interquartile mean"]]
    for index, means in zip(shown, intervals([runs[index] for index in shown]), strict=True):
        rows.append([result.arms[index].label, *(_cell(mean, name) for mean in means.values())])
    return [*_aligned(rows, width), ""]


def _title(result: Results, name: str) -> str:
    if name == "greedy_return" and metrics.leaves_out_loops(result):
        return "Greedy return, if no loop"
    return METRICS[name].title


def _cell(mean: Mean, measure: str) -> str:
    if math.isnan(mean.value):
        return "none"
    is_share = metrics.is_share(measure)
    scale, unit = (100, "%") if is_share else (1, "")
    value, low, high = (scale * figure for figure in mean[:3])
    if not math.isfinite(high - low) or abs(value) > 1e12:
        return f"{value:.4g}{unit}"
    low, high = (max(low, 0), min(high, 100)) if is_share else (low, high)
    if high - low <= 1e-9 * abs(value):
        return f"{value:.4g}{unit} in all"
    digits = min(max(1 - math.floor(math.log10(high - low)), 0), 1 if is_share else 6)
    return f"{value:.{digits}f}{unit} [{low:.{digits}f}, {high:.{digits}f}]"


def _differs(difference: Mean | None) -> str:
    if difference is not None and math.isinf(difference.value):
        return "yes"
    if difference is None or math.isnan(difference.low):
        return "cannot tell"
    return "yes" if difference.excludes_zero else "not shown"


def remarks_on(result: Results, shown: list[int]) -> Iterator[str]:
    """The sentences below the table."""
    if len(shown) < len(result):
        yield f"These are the best of {len(result):,} learners; summary(), --json and --csv hold them all."
    if len(result.seeds) > 1:
        yield ABOUT_MEANS
    if len(result.seeds) > 1 and 2 < len(result) <= MOST_SENTENCES:
        first, name = result.arms[0], result.default_metric
        for arm, differences in zip(result.arms[1:], result.differences, strict=True):
            yield sentences.difference(arm, first, name, differences.get(name, Mean.of([])))
    yield from conclusion.of(result)
    yield from diagnostics.of_terminal_states(result.arms[0].task)
    for index in shown:
        arm = result.arms[index]
        if arm.cut.any():
            yield (
                f"{arm.label}: {arm.cut.sum():,} endless episodes were cut at {arm.task.cutoff:,} steps. "
                "Set max_steps."
            )
        unknown = "greedy_return" in result.per_run[index] and (np.isnan(arm.greedy[0]) & ~arm.diverged).sum()
        if unknown:
            yield (
                f"{arm.label}: {unknown:,} greedy returns are left out: endless, or too slow to compute. "
                f"Set {'a lower ' if arm.task.max_steps else ''}max_steps."
            )
        yield from _on_agreement(arm)


def _on_agreement(arm: Arm) -> Iterator[str]:
    """A caution if the greedy returns come from rollouts and are all equal, which may be luck."""
    returns = arm.played[:, 0]
    if agree(returns):
        yield f"{arm.label}: the greedy returns of all runs agree; {missable(ROLLOUTS * len(returns))}."


def _pictures(result: Results, width: int) -> list[str]:
    """For each learner, a picture of the policy of the run with the median greedy return."""
    model = result.arms[0].final_model
    if model is None or not ascii_policy.can_draw(model) or len(result) > 6:
        return []
    if all(arm.diverged.all() for arm in result) or any(arm.settings.predicts for arm in result):
        return []
    pictures = []
    for arm in (arm for arm in result if not arm.diverged.all()):
        run = arm.median_run
        pictures.append(
            [f"{arm.label}, seed {arm.seeds[run]}", *ascii_policy.policy_picture(model, arm.policies[run])]
        )
    return [
        "",
        "The greedy policy of a median run, with its path in double arrows:",
        *ascii_policy.side_by_side(pictures, width),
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
