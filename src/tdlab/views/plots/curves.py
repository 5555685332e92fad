"""Learning curves. Neighbouring episodes are averaged within each run first, and only then over runs."""

import numbers
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.dp.distance import has_goal
from tdlab.engine.history import History
from tdlab.evaluation.tracking.measures import MEASURES as TRACKABLE
from tdlab.evaluation.tracking.request import COUNTS
from tdlab.experiments.results.arm import Arm, known_mean, ratio
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.text import ABOUT_MEANS
from tdlab.kernel.measures import MEASURES
from tdlab.mdp.model import Model
from tdlab.stats.intervals import Band, Mean
from tdlab.views.plots import ranking, style
from tdlab.views.plots.figures import Panel
from tdlab.views.plots.optimum import draw_optimum, shared_optimum
from tdlab.views.plots.style import COLOURS


class Quantity(NamedTuple):
    column: str
    """The name of its array in an `Arm` or a `History`."""
    title: str


QUANTITIES = {
    "mean_return": Quantity("returns", "return per episode"),
    "reward_per_step": Quantity("rewards", "reward per step"),
    "mean_length": Quantity("lengths", "steps per episode"),
    "length": Quantity("lengths", "steps per episode"),
    "goal_share": Quantity("goals", "share of episodes that reach the goal"),
    "terminated_share": Quantity("terminated", "share of episodes that terminate"),
    **{measure.name: Quantity(measure.name, measure.label.lower()) for measure in MEASURES},
}
BANDS = {
    "mean": ABOUT_MEANS,
    "runs": "Means, in bands that hold 90% of single runs with 95% confidence.",
}


def of_comparison(
    result: Comparison, *, metric: str | None = None, band: str | None = "mean", points: int = 100
) -> Panel:
    """The leading learners in colour, each in its `band`, and any others in grey."""
    tracked = result.arms[0].tracked
    metric = _checked(metric or _usual_metric(result), QUANTITIES, tracked)
    band = band and checks.one_of("band", band, BANDS)
    if metric == "reward_per_step" and result.budget.unit != "steps":
        raise ValueError("the reward per step is kept by compare(..., steps=...)")
    if metric == "goal_share":
        require_goal(result.arms[0].final_model, any(arm.sums("goals").any() for arm in result))
    if band == "runs":
        result.arms[0].band()  # which refuses too few seeds
    starts = _block_starts(len(result.arms[0].ends), points)
    x = result.arms[0].ends[np.append(starts[1:], 0) - 1]
    if metric in tracked:
        x = result.arms[0].checkpoints
    leaders = ranking.leaders(result)

    def runs_of(arm: Arm) -> Array:
        return arm.tracked[metric] if metric in tracked else _blocks(arm, metric, starts)

    def draw(axes: Axes) -> None:
        others = [arm for arm in result if arm not in leaders]
        ranking.draw_others(axes, [(x, known_mean(runs_of(arm))) for arm in others], others)
        shown = [arm for arm in leaders if not (arm.is_baseline and np.isnan(runs_of(arm)).all())]
        tables = [runs_of(arm) for arm in shown]
        has_no_mean = metric in tracked and any(np.isinf(runs).any() for runs in tables)
        lines = [
            _quartiles(runs) if has_no_mean else _band(arm, runs, band)
            for arm, runs in zip(shown, tables, strict=True)
        ]
        for arm, line in zip(shown, lines, strict=True):
            _draw_line(axes, x, line, ranking.labelled(arm.label, [arm]), dashed=arm.is_baseline)
        remarks = [BANDS[band]] if band and len(result.seeds) > 1 else []
        if has_no_mean:
            remarks = ["Medians and quartiles over runs, since some runs are infinite."]
        if any(np.isnan(runs).any() for runs in tables):
            idle = "" if metric in tracked else ", or ended no episode there"
            remarks.append(f"A point leaves out the runs that had stopped or diverged{idle}.")
        axes.set_title(ranking.heading(result))
        best, unit = shared_optimum(result, metric), result.budget.unit
        if metric in tracked:
            _finish_tracked(axes, x, np.array(lines), best, unit, remarks, metric)
        else:
            axes.set_ylabel(QUANTITIES[metric].title)
            _finish(axes, x, np.array(lines), best, unit, remarks)

    return Panel(draw, (7.0 if len(result) < 4 else 9.5, 4.4))


def of_tracked(result: Comparison, *, band: str | None = "mean") -> list[Panel]:
    """A panel for each tracked measure."""
    names = [name for name in result.arms[0].tracked if name not in COUNTS]
    if not names:
        raise ValueError('nothing was tracked; compare with track=["gap"], or --track gap')
    return [of_comparison(result, metric=name, band=band) for name in names]


def of_history(
    history: History, title: str, best: float | None, first: int, metric: str, points: int
) -> Panel:
    """The learning curve of one run. `first` is the number of early episodes that are no longer kept."""
    kept = [name for name, quantity in QUANTITIES.items() if hasattr(history, quantity.column)]
    tracked = tracked_names(history)
    if _checked(metric, kept, tracked) in tracked:
        return _of_checkpoints(history, title, best, metric)
    column, ylabel = QUANTITIES[metric]
    if not len(history):
        raise ValueError(
            'there is no finished episode to draw; try kind="values", or compare(..., steps=...)'
        )
    blocks = np.split(getattr(history, column), _block_starts(len(history), points)[1:])
    x = first + np.cumsum([len(block) for block in blocks])
    line = np.array([Mean.of(block)[:3] for block in blocks]).T
    if len(blocks[0]) < 10:  # too few episodes for a useful interval
        line[1:] = np.nan

    def draw(axes: Axes) -> None:
        _draw_line(axes, x, line, "while learning")
        axes.set(title=title, ylabel=ylabel)
        remarks = (
            ["One run, with the 95% interval of each block's mean."] if np.isfinite(line[1]).any() else []
        )
        _finish(axes, x, line[None], best, "episodes", remarks, first)

    return Panel(draw)


def tracked_names(history: History) -> list[str]:
    """The measures that were tracked as numbers, and so can be drawn."""
    rows = history.checkpoints
    found = (name for row in rows for name, value in row.items() if isinstance(value, numbers.Real))
    return [name for name in dict.fromkeys(found) if name not in COUNTS]


def _checked(metric: str, recorded: Collection[str], tracked: Collection[str]) -> str:
    if metric in TRACKABLE and metric not in tracked:
        raise ValueError(f"{metric} was not tracked; learn or compare with track={metric!r}")
    return checks.one_of("metric", metric, [*recorded, *tracked])


def _of_checkpoints(history: History, title: str, best: float | None, metric: str) -> Panel:
    x, values = np.array(
        [(row["steps"], row[metric]) for row in history.checkpoints if metric in row], float
    ).T
    line = np.vstack([values, np.full((2, len(x)), np.nan)])

    def draw(axes: Axes) -> None:
        _draw_line(axes, x, line, "at checkpoints")
        axes.set_title(title)
        _finish_tracked(axes, x, line[None], best, "steps", [], metric)

    return Panel(draw)


def history_metric(history: History) -> str:
    """The default metric for a history: the return or, if that never varies, the episode's length."""
    is_level = len(history) and not np.ptp(history.returns) and np.ptp(history.lengths)
    return "length" if is_level else "mean_return"


def require_goal(model: Model | None, reached: bool) -> None:
    if not (reached or (model is not None and has_goal(model))):
        raise ValueError('no goal is marked or was reached here; draw metric="terminated_share"')


def _usual_metric(result: Comparison) -> str:
    """The comparison's default metric, except that a varying return replaces the reward per step.

    It does so only if episodes end often enough to give a curve.
    """
    if result.default_metric != "reward_per_step":
        return result.default_metric
    arm = ranking.leaders(result)[-1]
    ends_often = arm.sums("terminated").sum() >= 10 * len(arm.seeds)
    return "mean_return" if ends_often and not result.payoff.per_episode else "reward_per_step"


def _block_starts(columns: int, points: int) -> Array:
    count = min(checks.whole("points", points, 1), columns)
    return np.arange(count) * columns // count


@np.errstate(over="ignore", invalid="ignore")  # runs on their way to diverging
def _blocks(arm: Arm, metric: str, starts: Array) -> Array:
    """Each run's mean in each block, as seeds × blocks. A block without data is NaN."""
    if metric == "reward_per_step":
        rewards = arm.rewards
        weights = np.diff(arm.ends, prepend=0) * ~np.isnan(rewards)
        sums = np.where(weights, rewards, 0) * weights
    else:
        sums, weights = arm.sums(QUANTITIES[metric].column), arm.sums("episodes")
    return ratio(*(np.add.reduceat(table, starts, axis=1, dtype=float) for table in (sums, weights)))


def _band(arm: Arm, runs: Array, band: str | None) -> Array:
    """Three rows: the mean, and the lower and upper edge of the band."""
    if band == "mean":
        return np.array([Mean.of(column)[:3] for column in runs.T]).T
    if band == "runs":
        return np.array([known_mean(runs), *Band.of(runs, lost=np.isnan(runs[arm.diverged]).sum(axis=0))])
    return np.vstack([known_mean(runs), np.full((2, runs.shape[1]), np.nan)])


def _quartiles(runs: Array) -> Array:
    """Three rows: the median, and the lower and upper quartile. They may be infinite."""
    last = np.maximum((~np.isnan(runs)).sum(axis=0) - 1, 0)  # NaN is sorted to the end
    return np.take_along_axis(
        np.sort(runs, axis=0), np.outer([0.5, 0.25, 0.75], last).round().astype(int), axis=0
    )


def _draw_line(axes: Axes, x: Array, line: Array, label: str, dashed: bool = False) -> None:
    """Draw a curve in the next unused colour, joining the points on both sides of any missing ones."""
    known = np.isfinite(line[0])
    drawn = sum(other.get_gid() == "curve" for other in axes.lines)
    look: dict[str, Any] = {"marker": "." if known.sum() < 20 else "", "linestyle": ":" if dashed else "-"}
    middle, low, high = line[:, known]
    colour = COLOURS[drawn % len(COLOURS)]
    style.banded(axes, x[known], middle, low, high, label, color=colour, gid="curve", **look)


def _finish(
    axes: Axes, x: Array, lines: Array, best: float | None, unit: str, remarks: list[str], first: int = 0
) -> None:
    draw_optimum(axes, best)
    if _zoom_to_later_episodes(axes, lines, best):
        remarks = [*remarks, "Some points lie off the scale."]
    size = (x[-1] - first) / len(x)
    blocks = f" (means over blocks of {'about ' if size % 1 else ''}{size:,.0f})" if size >= 1.5 else ""
    _label(axes, x, unit.removesuffix("s") + blocks, remarks, first)


def _finish_tracked(
    axes: Axes, x: Array, lines: Array, best: float | None, unit: str, remarks: list[str], metric: str
) -> None:
    draw_optimum(axes, best)
    if np.isinf(lines[:, 0]).any():
        remarks = [*remarks, "Infinite points, where a greedy policy never ends the episode, are left out."]
    if metric in ("gap", "value_error", "q_change"):
        axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    axes.set_ylabel(TRACKABLE[metric].title if metric in TRACKABLE else style.literal(metric))
    _label(axes, x, unit.removesuffix("s"), remarks)


def _label(axes: Axes, x: Array, xlabel: str, remarks: list[str], first: int = 0) -> None:
    style.footnote(axes, xlabel, remarks)
    axes.set_xlim(left=first)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if x[-1] >= 10**5 else "{x:,.0f}")
    style.legend(axes)


def _zoom_to_later_episodes(axes: Axes, lines: Array, best: float | None) -> bool:
    """Fit the y axis to the later episodes if the first would flatten the curve. Returns whether it did."""
    later = lines[..., lines.shape[-1] // 10 :]
    middles, bands = (part[np.isfinite(part)] for part in (later[:, 0], later))
    if len(middles) < 10:
        return False
    kept = [
        middles.min(),
        middles.max(),
        *np.percentile(bands, [10, 90]),
        middles[0] if best is None else best,
    ]
    low, high, (bottom, top) = min(kept), max(kept), axes.get_ylim()
    spread = max(high - low, abs(low) / 4)  # no closer, or it would magnify mere noise
    if not 0 < 4 * spread < top - bottom:
        return False
    whole = np.append(lines[np.isfinite(lines)], kept)
    axes.set_ylim(
        max(low - spread / 2, whole.min() - spread / 10), min(high + spread / 2, whole.max() + spread / 10)
    )
    return True
