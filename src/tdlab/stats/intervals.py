"""Means with their 95% intervals, and bands that hold single samples."""

import math
from typing import Any, NamedTuple

import numpy as np


class Mean(NamedTuple):
    """A mean of `count` independent samples. With fewer than two, the interval is NaN."""

    value: float
    low: float
    high: float
    count: int  # type: ignore[assignment]

    @classmethod
    def of(cls, samples: Any, questions: int = 1) -> "Mean":
        """With Student's t interval, Bonferroni-corrected for `questions` comparisons at once.

        NaN marks a sample that does not exist.
        """
        samples = np.asarray(samples, float)
        samples = samples[~np.isnan(samples)]
        count = len(samples)
        if count < 2 or not np.isfinite(samples).all():
            return cls(sum(samples.tolist()) / count if count else math.nan, math.nan, math.nan, count)
        from scipy.special import stdtrit

        with np.errstate(over="ignore", invalid="ignore"):  # runs on their way to diverging
            mean, error = float(samples.mean()), float(samples.std(ddof=1)) / math.sqrt(count)
        margin = float(stdtrit(count - 1, 1 - 0.025 / questions)) * error
        return cls(mean, mean - margin, mean + margin, count)

    @classmethod
    def of_rollouts(cls, samples: Any, seen: Any = ()) -> "Mean":
        """As `of`, but if all samples are equal, the interval allows for an outcome too rare to be
        sampled.

        The size of that outcome is unknown. It is assumed to differ from the mean by the largest of these:
        the size of the mean, 1, and the distance to any outcome `seen` elsewhere.
        """
        mean = cls.of(samples)
        if not agree(samples):
            return mean
        size = np.abs(np.subtract(seen, mean.value)).max(initial=max(abs(mean.value), 1.0))
        margin = float(size) * missable_probability(mean.count)
        return mean._replace(low=mean.value - margin, high=mean.value + margin)

    @classmethod
    def of_difference(cls, samples: Any, others: Any, questions: int = 1) -> "Mean":
        """The mean of the paired differences."""
        with np.errstate(over="ignore", invalid="ignore"):
            return cls.of(np.subtract(samples, others, dtype=float), questions)

    @classmethod
    def of_share(cls, happened: Any) -> "Mean":
        """A proportion, with Wilson's interval, which is valid even if it is 0 or 1."""
        happened = np.asarray(happened, float)
        if not len(happened := happened[~np.isnan(happened)]):
            return cls.of(happened)
        count, share, z = len(happened), float(np.mean(happened)), 1.959964
        centre = (count * share + z**2 / 2) / (count + z**2)
        margin = z * math.sqrt(count * share * (1 - share) + z**2 / 4) / (count + z**2)
        return cls(share, max(centre - margin, 0.0), min(centre + margin, 1.0), count)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 1e-12 or self.high < -1e-12  # beyond rounding


def agree(samples: Any) -> bool:
    """Whether there are at least two samples, all finite and equal up to rounding."""
    if len(samples) < 2 or not np.isfinite(samples).all():
        return False
    return math.isclose(np.min(samples), np.max(samples), rel_tol=1e-12)


def missable_probability(count: int) -> float:
    """The p for which (1 − p)ⁿ = 5%, about 3 / n. A rarer outcome may well be missing from n samples."""
    return -math.expm1(math.log(0.05) / count)


def missable(count: int) -> str:
    """A phrase that says how rare an outcome so many samples could have missed."""
    one_in = 1 / missable_probability(count)
    rounded = f"{float(f'{one_in:.2g}'):,.10g}"
    return f"an outcome as rare as 1 in {rounded} could have been missed"


class Band(NamedTuple):
    """For each column, the limits between which most single samples fall."""

    low: Any
    high: Any

    @classmethod
    def of(cls, samples: Any, share: float = 0.9, confidence: float = 0.95, lost: Any = 0) -> "Band":
        """Wilks's tolerance band for samples × columns, which assumes no distribution.

        With this confidence, at least `share` of all samples lie in a column's band. It is NaN where there
        are too few. NaN marks a sample that does not exist; `lost` of them might have lain anywhere.
        """
        ordered = np.sort(np.asarray(samples, float), axis=0)
        present = (~np.isnan(ordered)).sum(axis=0)
        ranks = {count: band_rank(count, share, confidence) for count in set(present + lost)}
        rank = np.array([ranks[count] for count in present + lost]) - lost
        columns = np.flatnonzero(rank > 0)
        low, high = np.full((2, len(rank)), np.nan)
        low[columns] = ordered[rank[columns] - 1, columns]
        high[columns] = ordered[(present - rank)[columns], columns]
        return cls(low, high)


def band_rank(count: int, share: float, confidence: float) -> int:
    """The largest r for which the r-th lowest and highest of so many samples make a band, or 0.

    They hold `share` with the probability that Binomial(count, share) ≤ count − 2r.
    """
    from scipy.special import bdtr

    return int((bdtr(count - 2 * np.arange(1, count // 2 + 1), count, share) >= confidence).sum())
