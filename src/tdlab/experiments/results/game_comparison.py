"""The result of `compare` on a game."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base import checks, files, markup
from tdlab.base.display import Displayed
from tdlab.base.markup import Html, tag
from tdlab.evaluation.games.repeated import deviation_columns
from tdlab.evaluation.games.result import CAUTION, GAIN, aligned
from tdlab.experiments.results import frames
from tdlab.experiments.results.game_arm import GameArm
from tdlab.experiments.results.provenance import HasOrigin, Origin
from tdlab.stats.intervals import Mean

if TYPE_CHECKING:
    import pandas as pd

TABLES = ("runs", "summary", "curves", "deviation")
HEADINGS = {
    "reward_per_step": "reward per step",
    "mean_return": "return",
    "greedy_reward_per_step": "greedy reward per step",
    "greedy_return": "greedy return",
    "best_response_gain": "best response gain",
}
MOST_LINES = 60


class GameComparison(HasOrigin, Displayed):
    """The runs of a game, for each choice of players and settings. `result["sarsa"]` is one of those."""

    metric = None

    def __init__(
        self, arms: Sequence[GameArm], swept: Sequence[str], last: int | None, origin: Origin
    ) -> None:
        self.arms, self.swept, self.asked_window, self.origin = list(arms), list(swept), last, origin
        self.seeds, self.envs = arms[0].seeds, list(dict.fromkeys(arm.env for arm in arms))

    def __iter__(self) -> Iterator[GameArm]:
        return iter(self.arms)

    def __len__(self) -> int:
        return len(self.arms)

    def __getitem__(self, label: str) -> GameArm:
        arms = {self.label_of(arm): arm for arm in self}
        return arms[checks.one_of("learner", label, arms)]

    def label_of(self, arm: GameArm) -> str:
        return f"{arm.label} on {arm.env}" if len(self.envs) > 1 else arm.label

    def last(self, count: int) -> "GameComparison":
        """The same runs, with the rewards while learning taken over only the last `count` of the budget."""
        count = checks.whole("last", count, 1, min(arm.budget.amount for arm in self))
        return GameComparison(self.arms, self.swept, count, self.origin.last(count))

    def _keys(self, arm: GameArm) -> dict[str, Any]:
        return ({"env": arm.env} if len(self.envs) > 1 else {}) | {"algo": arm.name} | arm.identity.swept

    def _frame(self, tables: Iterator[tuple[GameArm, dict[str, Any]]]) -> "pd.DataFrame":
        import pandas as pd

        return pd.concat(
            [pd.DataFrame(self._keys(arm) | columns) for arm, columns in tables], ignore_index=True
        )

    def runs(self) -> "pd.DataFrame":
        """A row per run and player."""

        def columns(arm: GameArm) -> dict[str, Any]:
            run, player = np.indices((len(self.seeds), len(arm.players))).reshape(2, -1)
            facts = {name: values[run] for name, values in arm.facts().items()}
            measures = {name: values.ravel() for name, values in arm.per_run(self.asked_window).items()}
            return {"seed": frames.seed_column(self.seeds)[run], "player": player, **measures, **facts}

        return self._frame((arm, columns(arm)) for arm in self)

    def curves(self) -> "pd.DataFrame":
        """A row per run, player and block, with the reward per step while learning."""

        def columns(arm: GameArm) -> dict[str, Any]:
            run, player, block = np.indices((rewards := arm.rewards).shape).reshape(3, -1)
            place = {"seed": frames.seed_column(self.seeds)[run], "player": player}
            return place | {arm.budget.unit[:-1]: arm.ends[block], "rewards": rewards.ravel()}

        return self._frame((arm, columns(arm)) for arm in self)

    def after_deviation(self, player: int = 0, action: Any = None, rounds: int = 15) -> "pd.DataFrame":
        """As `Players.after_deviation`, with a row per run, round and player."""

        def columns(arm: GameArm) -> dict[str, Any]:
            seeds, actions, rewards = deviations(arm, player, action, rounds)
            each = [
                deviation_columns(arm.task.require_repeated(), *run)
                for run in zip(actions, rewards, strict=True)
            ]
            rows = {name: [value for run in each for value in run[name]] for name in each[0]}
            return {"seed": frames.seed_column(seeds).repeat(actions[0].size), **rows}

        return self._frame((arm, columns(arm)) for arm in self)

    def _means(self) -> Iterator[tuple[GameArm, int, dict[str, Mean]]]:
        for arm in self:
            measures = arm.per_run(self.asked_window)
            for player in range(len(arm.players)):
                yield arm, player, {name: Mean.of(runs[:, player]) for name, runs in measures.items()}

    def rows(self) -> list[dict[str, Any]]:
        """`summary` as plain data."""
        return [
            self._keys(arm)
            | {"player": player, "seeds": len(self.seeds), "steps": float(arm.steps.mean())}
            | {"stopped": int(arm.stopped.sum()), "diverged": int(arm.diverged.sum())}
            | frames.with_intervals(means)
            for arm, player, means in self._means()
        ]

    def summary(self) -> "pd.DataFrame":
        """A row per arm and player: each measure's mean over runs, and its 95% interval."""
        import pandas as pd

        return pd.DataFrame(self.rows())

    def to_csv(self, path: files.FilePath, table: str = "runs") -> None:
        """Write "runs", "summary", "curves" or "deviation"."""
        checks.one_of("table of a game", table, TABLES)
        files.check_writable(path)
        frames.write_csv(path, [getattr(self, "after_deviation" if table == "deviation" else table)()])

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw "learning" or "deviation" on Matplotlib axes, and return them."""
        from tdlab.views.plots.kinds import plot_game

        return plot_game(self, kind, ax, **options)

    def _table(self) -> list[list[str]]:
        found = list(self._means())
        names = [name for name in HEADINGS if any(name in means for _, _, means in found)]
        rows = [
            ["" if player else self.label_of(arm), str(player), *(_cell(means.get(name)) for name in names)]
            for arm, player, means in found
        ]
        return [["", "player", *(HEADINGS[name] for name in names)], *rows]

    def _heading(self) -> str:
        budgets = " or ".join(dict.fromkeys(str(arm.budget) for arm in self))
        return f"{', '.join(self.envs)}: {len(self.seeds):,} seeds × {budgets}"

    def _notes(self, table: list[list[str]]) -> Iterator[str]:
        window = (
            "" if self.asked_window is None else f", in about the last {self.asked_window:,} of the budget"
        )
        yield "Means over seeds, ± the margin of their 95% intervals."
        yield f"Those not called greedy are while learning{window}."
        yield f"A player's gain is {GAIN}." if HEADINGS["best_response_gain"] in table[0] else CAUTION
        for arm in self.arms[:MOST_LINES]:
            if arm.stopped.any():
                yield (
                    f"{self.label_of(arm)}: {arm.stopped.sum():,} of {len(self.seeds):,} runs stopped early, "
                    f"after {arm.steps[arm.stopped].mean():,.0f} steps on average."
                )
            if arm.diverged.any():
                yield f"{self.label_of(arm)}: {arm.diverged.sum():,} runs diverged, and have no greedy play."

    def _html(self) -> Html:
        head, *rows = table = self._table()
        parts = (
            tag("p", tag("b", self._heading())),
            markup.table(rows, head),
            markup.paragraphs(self._notes(table)),
        )
        return markup.joined(*parts)

    def __repr__(self) -> str:
        table = self._table()
        more = (
            [f"... and {len(table) - MOST_LINES:,} more rows, in summary()"]
            if len(table) > MOST_LINES
            else []
        )
        return "\n".join([self._heading(), "", *aligned(table[:MOST_LINES]), *more, "", *self._notes(table)])


def deviations(arm: GameArm, player: int, action: Any, rounds: int) -> tuple[list[int], Any, Any]:
    """The seeds, and for each the actions and the rewards after a deviation, as runs × rounds × players."""
    played = [(seed, *play.after_deviation(player, action, rounds)) for seed, play in arm.plays()]
    if not played:
        raise ValueError(f"every run of {arm.label} diverged, so there is no greedy play")
    seeds, actions, rewards = zip(*played, strict=True)
    return list(seeds), np.array(actions), np.array(rewards)


def _cell(mean: Mean | None) -> str:
    if mean is None or not mean.count:
        return ""
    return f"{mean.value:.4g}" + (f" ±{mean.high - mean.value:.2g}" if mean.count > 1 else "")
