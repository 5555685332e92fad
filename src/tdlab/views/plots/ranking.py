"""Ranking a comparison's learners by a metric, to decide which are drawn in colour."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from tdlab.experiments.results import metrics, selection, text
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.metrics import METRICS, Metric
from tdlab.stats.intervals import Mean
from tdlab.views.plots.style import COLOURS, FAINT, literal


class Scores:
    """Each arm's scores on one metric, by default the comparison's own."""

    def __init__(
        self, result: Comparison, metric: Metric | None = None, ranking_seeds: int | None = None
    ) -> None:
        """The arms are ranked on the first `ranking_seeds` seeds, or by default on all."""
        self.metric, runs = selection.shown_scores(result, metric)
        self.result, self._runs = result, dict(zip(result, runs, strict=True))
        order = selection.ranked(result, self.metric, runs, slice(ranking_seeds), None)
        self._places = {result.arms[index]: place for place, index in enumerate(order)}

    @property
    def title(self) -> str:
        if self.metric not in METRICS:
            return literal(self.metric)
        measure, window = METRICS[self.metric], self.result.window
        title = f"share of {measure.title.lower()}" if measure.is_share else measure.title.lower()
        if self.metric == "greedy_return" and metrics.leaves_out_loops(self.result):
            return f"{title}, if no loop"
        is_final = self.metric.startswith(("greedy", "stopped", "steps", *metrics.TRACKED))
        return f"{title}, last {window:,} {self.result.budget.unit}" if window and not is_final else title

    def mean(self, arm: Arm) -> Mean:
        return metrics.mean(self.metric, self._runs[arm])

    def rank(self, arm: Arm) -> tuple[bool, int]:
        """A sort key that puts the baselines first, and then the learners from best to worst."""
        return not arm.is_baseline, self._places[arm]

    def leading(self, groups: Sequence[Sequence[Arm]]) -> list[int]:
        """The indices of the groups that get a colour: all if they fit, else each algorithm's best."""
        if len(groups) <= len(COLOURS):
            return list(range(len(groups)))
        best: dict[str, int] = {}
        for place in sorted(range(len(groups)), key=lambda place: min(map(self.rank, groups[place]))):
            best.setdefault(groups[place][0].name, place)
        return sorted(list(best.values())[: len(COLOURS)])


def leaders(result: Comparison) -> list[Arm]:
    """The arms to highlight. They are ranked on the same seeds as the winner that the finding names."""
    seeds = len(result.seeds)
    scored = Scores(result, ranking_seeds=seeds // 2 if seeds >= selection.FEWEST_SEEDS else None)
    return [result.arms[place] for place in scored.leading([[arm] for arm in result])]


def diverged(arms: Sequence[Arm]) -> int:
    return sum(int(arm.diverged.sum()) for arm in arms)


def labelled(name: str, arms: Sequence[Arm]) -> str:
    """A legend entry, with the number of runs that diverged if any did."""
    lost, runs = diverged(arms), sum(len(arm.seeds) for arm in arms)
    name = re.sub(r"(?<==)\d+\.\d{7,}(?= |$)", lambda number: f"{float(number[0]):.4g}", name)
    return f"{literal(name)} ({lost:,} of {runs:,} diverged)" if lost else literal(name)


def heading(result: Comparison) -> str:
    return f"{literal(result.envs[0], 40)}: {text.size(result)}"


def draw_others(axes: Axes, lines: Sequence[tuple[Any, Any]], arms: Sequence[Arm]) -> None:
    """Draw the lines that are not highlighted, in grey behind the rest."""
    if lines:
        label = labelled(f"{len(lines):,} others" if len(lines) > 1 else "1 other", arms)
        style: dict[str, Any] = {
            "color": FAINT,
            "linewidth": 0.7,
            "zorder": 0.5,
            "rasterized": len(lines) > 50,
        }
        axes.add_collection(LineCollection([np.column_stack(line) for line in lines], label=label, **style))
        axes.autoscale_view()
