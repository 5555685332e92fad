"""What the comparison over many seeds has found so far, as the page shows it."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.dp.payoff import payoff_of
from tdlab.engine.budget import is_endless
from tdlab.envs.make import resolve
from tdlab.experiments.compare import compare
from tdlab.experiments.results import metrics
from tdlab.experiments.results.arm import known_mean
from tdlab.experiments.results.metrics import METRICS, MetricInfo
from tdlab.playground import messages
from tdlab.playground.curve import CURVES
from tdlab.playground.setup import SEEDS, Setup
from tdlab.stats.intervals import Mean

SHOWN = {
    "mean_return": METRICS["mean_return"],
    "mean_length": METRICS["mean_length"],
    "goal_share": METRICS["goal_share"],
    "hazards": METRICS["hazards"],
    "greedy_return": MetricInfo("Greedy return, if finite"),
    "greedy_loops": METRICS["greedy_loops"],
    "diverged": MetricInfo("Runs that diverged", is_share=True),
}
STAGES = (0, 10, 50, *range(100, SEEDS + 1, 100))
"""The numbers of seeds after which a report is sent."""

Report = dict[str, Any]
Runs = dict[str, Array]
"""One learner's measures and curves by name, each with a row per seed."""


def reports(setup: Setup) -> Iterator[Report]:
    """Run the comparison in stages, and yield the results so far after each."""
    if is_endless(resolve(setup.maze)):
        raise ValueError(
            f"no episode of {setup.maze.name} can end: its goal is missing or out of reach. "
            "Paint a goal, or a way to one"
        )
    metric = metrics.default_metric("episodes", payoff_of(setup.maze.model))
    sides: list[Runs] = [{} for _ in setup.methods]
    for first, last in itertools.pairwise(STAGES):
        for side, runs in enumerate(sides):
            for name, more in _run(setup, side, range(first, last)).items():
                runs[name] = np.concatenate([runs[name], more]) if first else more
        yield {"seeds": last, "metric": metric} | _report(sides, np.arange(1, setup.episodes + 1))


def _run(setup: Setup, side: int, seeds: range) -> Runs:
    algo, settings = setup.learner(side)
    result = compare(setup.maze, algo, seeds=seeds, episodes=setup.episodes, progress=False, **settings)
    (arm,) = result
    runs = result.per_run[0] | {name: getattr(arm, name) for name in CURVES}
    return runs | {"diverged": arm.diverged}


def _report(sides: list[Runs], episodes: Array) -> Report:
    diverged = [int(runs["diverged"].sum()) for runs in sides]
    shown = [name for name in SHOWN if name in sides[0] and (name != "diverged" or any(diverged))]
    curves = [{name: messages.curve(episodes, known_mean(runs[name])) for name in CURVES} for runs in sides]
    rows = [_row(name, *(runs[name] for runs in sides)) for name in shown]
    return {"diverged": diverged, "curves": curves, "rows": rows}


def _row(name: str, left: Array, right: Array) -> Report:
    """One row of the table. As in `compare`, learners differ if the paired interval excludes 0."""
    means = [metrics.mean(name, runs) for runs in (left, right)]
    difference = Mean.of_difference(right, left)
    return {
        "name": name,
        "title": SHOWN[name].title,
        "share": SHOWN[name].is_share,
        "means": list(map(_interval, means)),
        "counts": [mean.count for mean in means],
        "difference": _interval(difference),
        "differs": difference.excludes_zero,
    }


def _interval(mean: Mean) -> list[float | None]:
    return [messages.finite(figure) for figure in (mean.value, mean.low, mean.high)]
