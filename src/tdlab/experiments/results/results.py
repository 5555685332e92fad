"""The arms of a comparison and their statistics, from which the finding, the text and the tables are made."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, Self

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.config.settings import worded
from tdlab.dp.payoff import Payoff
from tdlab.experiments.results import metrics
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.metrics import Metric
from tdlab.experiments.results.provenance import Origin
from tdlab.stats.intervals import Mean


class Results:
    """Arms that were run on the same seeds. `Comparison` adds the methods that present them."""

    def __init__(
        self,
        arms: Sequence[Arm],
        swept: Sequence[str],
        last: int | None = None,
        metric: Metric | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.arms, self.swept, self.metric, self.origin = list(arms), list(swept), metric, origin or Origin()
        self.task, self.seeds, self.budget = arms[0].task, arms[0].seeds, arms[0].budget
        """With several envs, the task and the budget are those of the first."""
        self.envs = list(dict.fromkeys(arm.env for arm in arms))
        self.asked_window = last

    @property
    def window(self) -> int | None:
        """How many of the last episodes or steps are measured, rounded up to whole blocks. None means all."""
        if self.asked_window is None:
            return None
        ends = self.arms[0].ends
        return self.budget.amount - int(max(ends[ends <= self.budget.amount - self.asked_window], default=0))

    @functools.cached_property
    def payoff(self) -> Payoff:
        """The reward that is the same for every episode, or for every step, in the first env."""
        return metrics.payoff(self.of(self.envs[0]).arms)

    @property
    def default_metric(self) -> str:
        """The measure that the finding is about unless the user names another."""
        if all(arm.settings.predicts and "value_error" in arm.tracked for arm in self if not arm.is_baseline):
            return "value_error"
        return metrics.default_metric(self.budget.unit, self.payoff)

    def of(self, env: str) -> Self:
        """The part of the comparison that ran on one of `envs`."""
        checks.one_of("env", env, self.envs)
        return self if len(self.envs) == 1 else self._by_env[env]

    @functools.cached_property
    def _by_env(self) -> dict[str, Self]:
        alike = self.swept, self.asked_window, self.metric, self.origin
        return {env: type(self)([arm for arm in self if arm.env == env], *alike) for env in self.envs}

    def __iter__(self) -> Iterator[Arm]:
        return iter(self.arms)

    def __len__(self) -> int:
        return len(self.arms)

    @functools.cached_property
    def per_run(self) -> list[dict[str, Array]]:
        """For each arm and measure, a number per run."""
        if len(self.envs) > 1:
            return [runs for env in self.envs for runs in self.of(env).per_run]
        return [metrics.per_run(arm, self.payoff, self.asked_window) for arm in self.arms]

    @functools.cached_property
    def means(self) -> list[dict[str, Mean]]:
        """For each arm and measure, the mean over runs with its 95% interval."""
        return [{name: metrics.mean(name, runs) for name, runs in arm.items()} for arm in self.per_run]

    @functools.cached_property
    def differences(self) -> list[dict[str, Mean]]:
        """For each arm after the first, how it differs from the first, seed by seed.

        The intervals hold for all these arms at once (Bonferroni). Each env has its own first arm.
        """
        if len(self.envs) > 1:
            return [gaps for env in self.envs for gaps in [{}, *self.of(env).differences]][1:]
        first, *others = self.per_run
        return [
            {name: Mean.of_difference(arm[name], first[name], len(others)) for name in first if name in arm}
            for arm in others
        ]

    def keys_of(self, arm: Arm) -> dict[str, Any]:
        """What identifies an arm: its env if there are several, its algorithm and its swept settings."""
        swept = {name: arm.settings.in_force().get(name) for name in self.swept}
        plain = {
            name: value if isinstance(value, int | float | None) else worded(value)
            for name, value in swept.items()
        }
        where = {"env": arm.env} if len(self.envs) > 1 else {}
        return where | {"algo": arm.name} | ({} if arm.is_baseline else plain)
