"""The result of `compare`."""

from typing import TYPE_CHECKING, Any

from tdlab.base import checks, files, memory
from tdlab.base.display import Displayed
from tdlab.base.markup import Html
from tdlab.config.settings import SETTINGS, algorithm, name_of
from tdlab.experiments.results import conclusion, frames, selection, text
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.metrics import Metric
from tdlab.experiments.results.provenance import HasOrigin
from tdlab.experiments.results.results import Results

if TYPE_CHECKING:
    import pandas as pd


class Comparison(Results, HasOrigin, Displayed):
    """Learners side by side on the same seeds. `result["sarsa"]` is one of them."""

    @property
    def finding(self) -> str:
        """What the comparison found, in a few sentences."""
        return " ".join(conclusion.of(self))

    def _name(self, algo: Any) -> str | None:
        return algo if algo in {None, *(arm.name for arm in self)} else name_of(algorithm(algo))

    def arm(self, algo: Any = None, env: str | None = None, **settings: Any) -> Arm:
        """The one learner with this algorithm and these settings."""
        name, arms = self._name(algo), self.arms if env is None else self.of(env).arms
        found = [arm for arm in arms if name in (None, arm.name) and self._agrees(arm, settings)]
        if len(found) == 1:
            return found[0]
        labels = "; ".join(
            f"{arm.label} on {arm.env}" if len(self.envs) > 1 else arm.label for arm in found or arms
        )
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

    def last(self, count: int) -> "Comparison":
        """The same runs, with statistics over only their last `count` episodes or steps."""
        count = checks.whole("last", count, 1, min(arm.budget.amount for arm in self))
        return Comparison(self.arms, self.swept, count, self.metric, self.origin.last(count))

    def best(
        self, metric: Metric | None = None, *, algo: Any = None, maximize: bool | None = None
    ) -> selection.Best:
        """The best learner, or the best setting of `algo`: chosen on half the seeds, scored on the rest.

        `metric` is a column of `runs()`, or a function from an arm to a number for each run.
        Higher is better, except for costs such as hazards, steps and regret, unless `maximize` is given.
        Longer episodes are better where the env rewards survival.
        """
        if len(self.envs) > 1:
            raise ValueError(f"each env has its own best: ask result.of({self.envs[0]!r}).best()")
        name = algo and checks.one_of("learner", self._name(algo), (arm.name for arm in self))
        return selection.best(self, metric, name, maximize)

    def rows(self) -> list[dict[str, Any]]:
        """`summary` as plain data."""
        return frames.summary_rows(self)

    def bootstrap_rows(self, metric: Metric | None = None) -> list[dict[str, Any]]:
        """`bootstrap` as plain data."""
        return frames.bootstrap_rows(self, metric)

    def summary(self) -> "pd.DataFrame":
        """A row per learner: each measure's mean over runs, and its 95% interval as `_low` and `_high`."""
        import pandas as pd

        return pd.DataFrame(self.rows())

    def bootstrap(self, metric: Metric | None = None) -> "pd.DataFrame":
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

    def tracked(self) -> "pd.DataFrame":
        """A row per run and checkpoint, with each tracked measure."""
        return frames.tracked(self)

    def to_csv(self, path: files.FilePath, table: str = "runs") -> None:
        """Write "runs", "summary", "curves", "tracked" or "bootstrap"."""
        checks.one_of("table", table, frames.TABLES)
        files.check_writable(path)
        frames.write_csv(path, frames.curves(self) if table == "curves" else [getattr(self, table)()])

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw on Matplotlib axes, and return them. docs/pictures.md lists the kinds."""
        from tdlab.views.plots.kinds import plot_comparison

        return plot_comparison(self, kind, ax, **options)

    def _html(self) -> Html:
        from tdlab.views.html import notebook

        return notebook.body(self)

    def __repr__(self) -> str:
        return text.report(self)
