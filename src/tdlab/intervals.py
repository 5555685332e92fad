"""Means with their 95% intervals."""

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
        """With Student's interval, widened to hold for so many questions at once.

        NaN marks a sample that does not exist.
        """
        samples = np.asarray(samples, float)
        samples = samples[~np.isnan(samples)]
        count = len(samples)
        if count < 2 or not np.isfinite(samples).all():
            return cls(sum(samples.tolist()) / count if count else math.nan, math.nan, math.nan, count)
        from scipy.special import stdtrit

        mean, error = samples.mean(), samples.std(ddof=1) / math.sqrt(count)
        margin = stdtrit(count - 1, 1 - 0.025 / questions) * error
        return cls(float(mean), float(mean - margin), float(mean + margin), count)

    @classmethod
    def of_share(cls, happened: Any) -> "Mean":
        """With Wilson's interval, which stays honest when something happens always or never."""
        count, share, z = len(happened), float(np.mean(happened)), 1.959964
        centre = (count * share + z**2 / 2) / (count + z**2)
        margin = z * math.sqrt(count * share * (1 - share) + z**2 / 4) / (count + z**2)
        return cls(share, max(centre - margin, 0.0), min(centre + margin, 1.0), count)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 1e-12 or self.high < -1e-12  # beyond rounding
