"""Bootstrap intervals for the mean and the interquartile mean (Efron 1979; Agarwal et al. 2021).

A resample of n sorted samples is stored as the number of times that it draws each one. Both statistics are
then weighted sums whose weights depend only on n, so one set of resamples serves every learner.
"""

import collections
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.stats.intervals import Mean

RESAMPLES = 2000
TRIMS = {"mean": 0.0, "iqm": 0.25}
"""The share of the samples that each statistic leaves out at either end."""
FEWEST_FOR_PERCENTILES = 10
DRAWS_AT_ONCE, SETS_AT_ONCE = 2**16, 1000
"""The first keeps the work in the cache, and the second bounds its memory."""


def intervals(sets: Sequence[Any]) -> list[dict[str, Mean]]:
    """For each set of samples, each of `TRIMS`. NaN marks a sample that does not exist.

    The same samples always give the same interval. Too few, or one that is infinite, give none.
    """
    ordered = [np.sort(each[~np.isnan(each)]) for each in (np.asarray(each, float) for each in sets)]
    ends = np.full((len(sets), len(TRIMS), 2), np.nan)
    by_count = collections.defaultdict(list)
    for place, samples in enumerate(ordered):
        if len(samples) > 1 and np.isfinite(samples).all():
            by_count[len(samples)].append(place)
    for alike in by_count.values():
        for first in range(0, len(alike), SETS_AT_ONCE):
            places = alike[first : first + SETS_AT_ONCE]
            ends[places] = _ends(np.array([ordered[place] for place in places]))
    return [
        {
            name: Mean(_trimmed_mean(samples, trim), low, high, len(samples))
            for (name, trim), (low, high) in zip(TRIMS.items(), own, strict=True)
        }
        for samples, own in zip(ordered, ends.tolist(), strict=True)
    ]


@np.errstate(over="ignore", invalid="ignore")  # runs on their way to diverging
def _trimmed_mean(ordered: Array, trim: float) -> float:
    cut = int(trim * len(ordered))
    return float(ordered[cut : len(ordered) - cut].mean()) if len(ordered) else math.nan


@np.errstate(over="ignore", invalid="ignore")
def _ends(ordered: Array) -> Array:
    """Sets × statistics × (low, high), from sets × sorted samples.

    Plain percentile intervals are too narrow for few samples, so the percentiles are widened to match
    Student's t. With very few samples even the extreme resamples are too close. The interval is then
    Student's, with the bootstrap's standard error.
    """
    from scipy.special import ndtr, stdtrit

    count = ordered.shape[1]
    middle = ordered[:, [count // 2]]
    offsets = ordered - middle  # so that equal samples give exactly their value
    resampled = np.concatenate(
        [[_trimmed_means(offsets, drawn, trim) for trim in TRIMS.values()] for drawn in _resamples(count)],
        axis=2,
    )
    reach = math.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.975)  # in standard errors
    if count >= FEWEST_FOR_PERCENTILES:
        limits = np.quantile(resampled, ndtr([-reach, reach]), axis=2)
    else:
        centre = np.array(
            [_trimmed_means(offsets, np.ones((1, count)), trim)[:, 0] for trim in TRIMS.values()]
        )
        limits = centre + np.multiply.outer([-reach, reach], resampled.std(axis=2))
    ends: Array = middle[:, None] + limits.T
    return ends


def _resamples(count: int) -> Iterator[Array]:
    """In batches of resamples × samples: how often each sample is drawn."""
    generator, most = np.random.default_rng(0), max(1, DRAWS_AT_ONCE // count)
    for done in range(0, RESAMPLES, most):
        draws = generator.integers(count, size=(min(most, RESAMPLES - done), count))
        draws += np.arange(0, draws.size, count)[:, None]  # each resample is counted in bins of its own
        yield np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)


def _trimmed_means(ordered: Array, drawn: Array, trim: float) -> Array:
    """Sets × resamples. A sample's weight is the number of its draws that are not trimmed away."""
    count = drawn.shape[1]
    if cut := int(trim * count):
        drawn = np.diff(drawn.cumsum(axis=1).clip(cut, count - cut), prepend=cut)
    means: Array = ordered @ drawn.T.astype(float) / (count - 2 * cut)
    return means
