"""Choosing the best arm.

The winner among many arms was partly lucky, so it is chosen on half of the seeds and scored on the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.experiments.results import metrics, sentences
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.metrics import METRICS, Metric
from tdlab.experiments.results.results import Results
from tdlab.stats.intervals import Mean

FEWEST_SEEDS = 4


@dataclass(frozen=True, repr=False)
class Best:
    """The arm that did best on the seeds `chosen_on`, with its score on the seeds `scored_on`."""

    arm: Arm
    settings: dict[str, Any]
    """Its algorithm and the swept settings."""
    metric: str
    score: Mean
    """The mean over `scored_on` alone. Its `count` is lower if some of those runs have no result."""
    chosen_on: Sequence[int]
    scored_on: Sequence[int]
    rival: Arm | None
    """The best of the other algorithms and the baselines, chosen in the same way."""
    lead: Mean | None
    """The score minus the rival's, seed by seed."""

    def sentences(self) -> Iterator[str]:
        yield (
            f"The best on {len(self.chosen_on):,} seeds is {self.arm.label}, which on the other "
            f"{len(self.scored_on):,} has {sentences.score(self.metric, self.score, self.scored_on)}."
        )
        if self.rival is not None and self.lead is not None:
            yield sentences.difference(self.arm, self.rival, self.metric, self.lead, self.scored_on)

    def __repr__(self) -> str:
        return " ".join(self.sentences())


def check(metric: Any, arms: Sequence[Arm]) -> None:
    """Refuse, before any run starts, a metric that these arms will not measure."""
    if not (metric is None or callable(metric)):
        checks.one_of("metric", metric, METRICS)
    if metric == "reward_per_step" and any(arm.budget.unit != "steps" for arm in arms):
        raise ValueError("reward_per_step is measured with a budget of steps, not of episodes")
    if metric in ("stopped", "steps") and not any(arm.may_stop for arm in arms):
        raise ValueError(f"{metric} is measured only with until_stable, until_gap or a callback")
    if metric in metrics.TRACKED and not any(metric in arm.tracked for arm in arms):
        raise ValueError(
            f"{metric} is measured only if it is tracked; add track={metric!r}, or --track {metric}"
        )


def scores(result: Results, metric: Metric | None) -> tuple[str, list[Array]]:
    """The metric's name and, for each arm, the metric's value in each run."""
    metric = metric or result.metric or result.default_metric
    if callable(metric):
        found = [np.asarray(metric(arm), float) for arm in result]
        if any(runs.shape != (len(result.seeds),) for runs in found):
            raise ValueError("a metric must give a number for each run: lambda arm: arm.returns[:, -1]")
        return (name if (name := getattr(metric, "__name__", "")).isidentifier() else "the metric"), found
    measured = dict.fromkeys(name for arm in result.per_run for name in arm)
    if checks.one_of("metric", metric, METRICS) not in measured:
        raise Unanswerable(f"{metric} is not measured here; choose from {', '.join(measured)}")
    absent = np.full(len(result.seeds), np.nan)
    return metric, [arm.get(metric, absent).astype(float) for arm in result.per_run]


def shown_scores(result: Results, metric: Metric | None = None) -> tuple[str, list[Array]]:
    """Like `scores`, but fall back on the default metric if the comparison's own is not measured."""
    try:
        return scores(result, metric)
    except Unanswerable:
        if metric is not None:
            raise
        return scores(result, result.default_metric)


class Unanswerable(ValueError):
    """The runs do not hold enough data to answer the question."""


def ranked(result: Results, name: str, runs: list[Array], rows: slice, maximize: bool | None) -> list[int]:
    """The arms' indices, best first. A run that diverged or has no result counts as worse than any other."""
    if maximize is None:
        maximize = metrics.more_is_better(name, result.payoff)
    figures = np.array([arm[rows] for arm in runs]) * (-1 if maximize else 1)
    failed = np.isnan(figures) | [arm.diverged[rows] for arm in result]
    unbounded = (figures == -np.inf) & ~failed  # better than any finite figure
    with np.errstate(over="ignore", invalid="ignore"):
        totals = np.where(failed | unbounded, 0, figures).sum(axis=1)
    order: list[int] = np.lexsort([totals, -unbounded.sum(axis=1), failed.sum(axis=1)]).tolist()
    return order


def best(
    result: Results, metric: Metric | None = None, algo: str | None = None, maximize: bool | None = None
) -> Best:
    name, runs = scores(result, metric)
    if len(result.seeds) < FEWEST_SEEDS:
        raise Unanswerable(f"too few seeds: choosing a setting and scoring it on others takes {FEWEST_SEEDS}")
    half, arms = len(result.seeds) // 2, result.arms
    order = ranked(result, name, runs, slice(half), maximize)
    winner = next(i for i in order if (arms[i].name == algo if algo else not arms[i].is_baseline))
    rival = next((i for i in order if arms[i].name != arms[winner].name), None)
    return Best(
        arm=arms[winner],
        settings=result.keys_of(arms[winner]),
        metric=name,
        score=Mean.of(runs[winner][half:]),
        chosen_on=result.seeds[:half],
        scored_on=result.seeds[half:],
        rival=None if rival is None else arms[rival],
        lead=None if rival is None else Mean.of_difference(runs[winner][half:], runs[rival][half:]),
    )
