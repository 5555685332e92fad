"""The result of `compare`."""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tdlab.base import checks, memory
from tdlab.base.arrays import Array
from tdlab.base.files import FilePath
from tdlab.config.settings import SETTINGS, algorithm, name_of, worded
from tdlab.dp.payoff import Payoff
from tdlab.experiments.results import conclusion as finding
from tdlab.experiments.results import default_metric as default_measure
from tdlab.experiments.results import frames, metrics, selection, text
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.provenance import Origin
from tdlab.shown import Plotted
from tdlab.stats import bootstrap
from tdlab.stats.intervals import Mean

if TYPE_CHECKING:
    import pandas as pd


class Comparison(Plotted):
    """Learners side by side on the same seeds. `result["sarsa"]` is one of them."""

    _plotter = "plot_comparison"

    def __init__(
        self,
        arms: Sequence[Arm],
        swept: Sequence[str],
        last: int | None = None,
        metric: selection.Metric | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.arms, self.swept, self.metric, self.origin = list(arms), list(swept), metric, origin or Origin()
        self.task, self.seeds, self.budget = arms[0].task, arms[0].seeds, arms[0].budget
        """With several envs, the task and the budget are those of the first."""
        self.envs = list(dict.fromkeys(arm.env for arm in arms))
        self.asked_window = last

    @property
    def window(self) -> int | None:
        """How many of the last episodes or steps are measured, in whole blocks. None is all."""
        if self.asked_window is None:
            return None
        ends = self.arms[0].ends
        return self.budget.amount - int(max(ends[ends <= self.budget.amount - self.asked_window], default=0))

    @property
    def command(self) -> str:
        """The command line that repeats it or, where none can, the Python call."""
        return "\n".join(self.origin.commands)

    @property
    def versions(self) -> dict[str, str]:
        """Of tdlab, its libraries and Python. Where runs were done with several, each is named."""
        used = self.origin.versions
        names = dict.fromkeys(name for versions in used for name in versions)
        return {name: ", ".join(dict.fromkeys(one[name] for one in used if name in one)) for name in names}

    @property
    def finding(self) -> str:
        """A few plain sentences."""
        return " ".join(finding.of(self))

    @functools.cached_property
    def payoff(self) -> Payoff:
        """What the env pays for every episode, or for every step. With several envs, the first."""
        return default_measure.payoff(self.of(self.envs[0]).arms)

    @property
    def default_metric(self) -> str:
        """The measure that tells learners apart on this env with this budget."""
        return default_measure.name(self.budget.unit, self.payoff)

    def of(self, env: str) -> "Comparison":
        """The runs on one of `envs`."""
        checks.one_of("env", env, self.envs)
        return self if len(self.envs) == 1 else self._by_env[env]

    @functools.cached_property
    def _by_env(self) -> dict[str, "Comparison"]:
        alike = self.swept, self.asked_window, self.metric, self.origin
        return {env: Comparison([arm for arm in self if arm.env == env], *alike) for env in self.envs}

    def _name(self, algo: Any) -> str | None:
        return algo if algo in {None, *(arm.name for arm in self)} else name_of(algorithm(algo))

    def arm(self, algo: Any = None, env: str | None = None, **settings: Any) -> Arm:
        """The one learner with this algorithm and these settings."""
        name, arms = self._name(algo), self.arms if env is None else self.of(env).arms
        found = [arm for arm in arms if name in (None, arm.name) and self._agrees(arm, settings)]
        if len(found) == 1:
            return found[0]
        labels = "; ".join(arm.label + f" on {arm.env}" * (len(self.envs) > 1) for arm in found or arms)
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
        count = checks.whole("last", count, 1, min(arm.budget.amount for arm in self))
        return Comparison(self.arms, self.swept, count, self.metric, self.origin.last(count))

    def best(
        self, metric: selection.Metric | None = None, *, algo: Any = None, maximize: bool | None = None
    ) -> selection.Best:
        """The best learner, or the best setting of `algo`: chosen on half the seeds, scored on the rest.

        `metric` is a column of `runs()`, or a function from an arm to a number for each run.
        Higher is better, except of hazards, stays, loops and steps, unless `maximize` says otherwise.
        Longer episodes are better where lasting pays.
        """
        if len(self.envs) > 1:
            raise ValueError(f"each env has its own best: ask result.of({self.envs[0]!r}).best()")
        name = algo and checks.one_of("learner", self._name(algo), (arm.name for arm in self))
        return selection.best(self, metric, name, maximize)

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
        """What tells an arm from the others."""
        swept = {name: arm.settings.in_force().get(name) for name in self.swept}
        plain = {
            name: value if isinstance(value, int | float | None) else worded(value)
            for name, value in swept.items()
        }
        where = {"env": arm.env} if len(self.envs) > 1 else {}
        return where | {"algo": arm.name} | ({} if arm.is_baseline else plain)

    def rows(self) -> list[dict[str, Any]]:
        """`summary` as plain data."""
        rows = []
        for arm, means in zip(self.arms, self.means, strict=True):
            counts = {
                "seeds": len(self.seeds),
                "cut": int(arm.cut.sum()),
                "diverged": int(arm.diverged.sum()),
            }
            rows.append(self.keys_of(arm) | counts | _flat(means))
        return rows

    def summary(self) -> "pd.DataFrame":
        """A row per learner: each measure's mean over runs, and its 95% interval as `_low` and `_high`."""
        import pandas as pd

        return pd.DataFrame(self.rows())

    def bootstrap_rows(self, metric: selection.Metric | None = None) -> list[dict[str, Any]]:
        """`bootstrap` as plain data."""
        rows = []
        for part in map(self.of, self.envs):
            name, scores = selection.shown_scores(part, metric)
            for arm, means in zip(part.arms, bootstrap.intervals(scores), strict=True):
                counts = {"runs": means["mean"].count, "diverged": int(arm.diverged.sum())}
                rows.append(self.keys_of(arm) | {"metric": name} | counts | _flat(means))
        return rows

    def bootstrap(self, metric: selection.Metric | None = None) -> "pd.DataFrame":
        """A row per learner: the metric's `mean` and interquartile mean, `iqm`, with bootstrap intervals."""
        import pandas as pd

        return pd.DataFrame(self.bootstrap_rows(metric))

    def runs(self) -> "pd.DataFrame":
        """A row per run."""
        return frames.runs(self)

    def curves(self) -> "pd.DataFrame":
        """A row per run and episode, or block."""
        import pandas as pd

        rows = sum(len(arm.seeds) * len(arm.ends) for arm in self)
        memory.require(f"{rows:,} rows", 200 * rows, 'write them with to_csv(path, "curves")')
        return pd.concat(frames.curves(self), ignore_index=True)

    def to_csv(self, path: FilePath, table: str = "runs") -> None:
        """Write "runs", "summary", "curves" or "bootstrap"."""
        frames.write_csv(self, path, table)

    def __repr__(self) -> str:
        return text.report(self)


def _flat(means: dict[str, Mean]) -> dict[str, float]:
    ends = ("", "_low", "_high")
    return {
        name + end: figure for name, mean in means.items() for end, figure in zip(ends, mean, strict=False)
    }
