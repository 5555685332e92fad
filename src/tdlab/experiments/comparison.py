"""The result of `compare`."""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab import checks
from tdlab.agents.settings import SETTINGS, algorithm, name_of, worded
from tdlab.experiments import measures, wording
from tdlab.experiments.arm import Arm
from tdlab.intervals import Mean
from tdlab.kernel.part import Array

if TYPE_CHECKING:
    import pandas as pd


class Comparison:
    """Learners side by side on the same seeds. `result["sarsa"]` is one of them."""

    def __init__(self, arms: Sequence[Arm], swept: Sequence[str], window: int | None = None) -> None:
        self.arms, self.swept, self.window = list(arms), list(swept), window
        self.task, self.seeds, self.budget = arms[0].task, arms[0].seeds, arms[0].budget

    def arm(self, algo: Any = None, **settings: Any) -> Arm:
        """The one learner with this algorithm and these settings."""
        name = algo if algo in {None, *(arm.name for arm in self)} else name_of(algorithm(algo))
        found = [arm for arm in self if name in (None, arm.name) and self._agrees(arm, settings)]
        if len(found) == 1:
            return found[0]
        labels = "; ".join(arm.label for arm in found or self.arms)
        raise ValueError(
            f"{'several learners match' if found else 'no learner matches'}; there are: {labels}"
        )

    def _agrees(self, arm: Arm, settings: dict[str, Any]) -> bool:
        for name in settings:
            checks.one_of("setting", name, [*SETTINGS, *self.swept, *arm.settings.own])
        if not settings.keys() <= arm.settings.in_force().keys():
            return False
        return arm.settings.replace(**settings).spanning(*self.budget).plain() == arm.settings.plain()

    def __getitem__(self, algo: Any) -> Arm:
        return self.arm(algo)

    def __iter__(self) -> Iterator[Arm]:
        return iter(self.arms)

    def __len__(self) -> int:
        return len(self.arms)

    def last(self, count: int) -> "Comparison":
        """The same runs, with statistics over only their last so many episodes or steps."""
        count, ends = checks.whole("last", count, 1, self.budget.amount), self.arms[0].ends
        start = max(ends[ends <= self.budget.amount - count], default=0)
        return Comparison(self.arms, self.swept, self.budget.amount - int(start))

    @functools.cached_property
    def per_run(self) -> list[dict[str, Array]]:
        """For each arm and measure, a number per run."""
        return [measures.per_run(arm, self.window) for arm in self.arms]

    @functools.cached_property
    def means(self) -> list[dict[str, Mean]]:
        """For each arm and measure, the mean over runs with its 95% interval."""
        return [
            {name: Mean.of_share(runs) if runs.dtype == bool else Mean.of(runs) for name, runs in arm.items()}
            for arm in self.per_run
        ]

    @functools.cached_property
    def differences(self) -> list[dict[str, Mean]]:
        """For each arm after the first, how it differs from the first, seed by seed.

        The intervals hold for all these arms at once (Bonferroni).
        """
        first, *others = self.per_run
        with np.errstate(invalid="ignore"):
            return [
                {name: Mean.of(1.0 * arm[name] - first[name], len(others)) for name in first if name in arm}
                for arm in others
            ]

    def keys_of(self, arm: Arm) -> dict[str, Any]:
        """What tells an arm from the others."""
        swept = {name: arm.settings.in_force().get(name) for name in self.swept}
        plain = {
            name: value if isinstance(value, int | float | None) else worded(value)
            for name, value in swept.items()
        }
        return {"algo": arm.name} | ({} if arm.is_baseline else plain)

    def rows(self) -> list[dict[str, Any]]:
        """`summary` as plain data."""
        rows = []
        for arm, means in zip(self.arms, self.means, strict=True):
            rows.append(self.keys_of(arm) | {"seeds": len(self.seeds), "cut": int(arm.cut.sum())})
            for name, mean in means.items():
                rows[-1] |= {name: mean.value, f"{name}_low": mean.low, f"{name}_high": mean.high}
        return rows

    def summary(self) -> "pd.DataFrame":
        """A row per learner: each measure's mean over runs, and its 95% interval as `_low` and `_high`."""
        import pandas as pd

        return pd.DataFrame(self.rows())

    def runs(self) -> "pd.DataFrame":
        """A row per run."""
        import pandas as pd

        frames = [
            pd.DataFrame(self.keys_of(arm) | {"seed": list(self.seeds), **per_run, "cut": arm.cut})
            for arm, per_run in zip(self.arms, self.per_run, strict=True)
        ]
        return pd.concat(frames, ignore_index=True)

    def __repr__(self) -> str:
        return wording.report(self)
