"""The result of evaluating the players of a game."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tdlab.base import checks, markup
from tdlab.base.arrays import Array
from tdlab.base.display import Displayed
from tdlab.base.markup import Html, tag
from tdlab.engine.games.match import Match
from tdlab.evaluation.games import greedy
from tdlab.kernel.recorders import ENDLESS
from tdlab.stats.intervals import Mean

COMPILED, LIVE = (10**6, 1000), (10**4, 100)
"""The steps and episodes after which rollouts end, unless the user gives the episodes."""

GAIN = "what its exact best response to the others would add, per step of an endless game"
CAUTION = "These are results against each other. They say little about play against other opponents."


@dataclass(frozen=True, eq=False, repr=False)
class GameEvaluation(Displayed):
    """The players under their greedy policies. Each array has an entry per player."""

    names: tuple[str, ...]
    reward_per_step: Array
    mean_return: Array
    """NaN if no episode ended."""
    return_intervals: Array
    """Players × (low, high), at 95%."""
    best_response_gain: Array
    """In a repeated game: what a best response would add, per step. Otherwise NaN."""
    episodes: int
    """How many rollouts ended."""
    exact: bool

    @classmethod
    def of(cls, match: Match, names: tuple[str, ...], episodes: int | None) -> Self:
        game = match.game
        if episodes is not None and game.is_endless:
            raise ValueError(f"{game.name} has no episodes; leave out episodes, or set max_steps")
        limits = LIVE if game.is_live else COMPILED
        if episodes is not None:
            limits = ENDLESS, checks.whole("episodes", episodes, 1, 10**7)
        rewards, gains, returns = (figure[0] for figure in greedy.figures(match, *limits))
        ended = [own[~np.isnan(own)] for own in returns]
        means = np.array([Mean.of(own)[:3] if len(own) else [math.nan] * 3 for own in ended])
        is_exact = game.repeated is not None and game.is_endless
        return cls(names, rewards, means[:, 0], means[:, 1:], gains, max(map(len, ended)), is_exact)

    def _table(self) -> list[list[str]]:
        columns: dict[str, Any] = {"player": [f"{player} {name}" for player, name in enumerate(self.names)]}
        columns["reward per step"] = [f"{reward:.4g}" for reward in self.reward_per_step]
        if self.episodes:
            columns["return"] = [
                f"{mean:.4g}" + (f" [{low:.4g}, {high:.4g}]" if low < high else "")
                for mean, (low, high) in zip(self.mean_return, self.return_intervals, strict=True)
            ]
        if not np.isnan(self.best_response_gain).all():
            columns["best response gain"] = [f"{gain:.4g}" for gain in self.best_response_gain]
        return [list(columns), *map(list, zip(*columns.values(), strict=True))]

    def _words(self) -> tuple[str, str]:
        how = (
            f"over {self.episodes:,} episodes" if self.episodes else "in a rollout in which no episode ended"
        )
        heading = f"Greedy play, {'exactly, in the long run' if self.exact else how}:"
        return heading, CAUTION if np.isnan(self.best_response_gain).all() else f"A player's gain is {GAIN}."

    def __repr__(self) -> str:
        heading, note = self._words()
        return "\n".join([heading, *aligned(self._table()), note])

    def _html(self) -> Html:
        (head, *rows), (heading, note) = self._table(), self._words()
        return markup.joined(tag("p", heading), markup.table(rows, head), tag("p", note))


def aligned(rows: list[list[str]], names: int = 1) -> list[str]:
    """A table as lines of text. Its first `names` columns are aligned left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    line = "  ".join(f"{{:{'<' if place < names else '>'}{width}}}" for place, width in enumerate(widths))
    return [line.format(*row).rstrip() for row in rows]
