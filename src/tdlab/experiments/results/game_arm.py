"""One choice of players and settings in a game, and the results of its runs over many seeds."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Array
from tdlab.config.settings import Settings
from tdlab.engine.budget import Budget
from tdlab.envs.games.task import GameTask
from tdlab.evaluation.games.repeated import Play
from tdlab.experiments.results.arm import Arm, RunData, ratio

MOST_BLOCKS = 100
COLUMNS = tuple(
    f"run.{name}"
    for name in (
        "steps",
        "episodes",
        "earned",
        "returned",
        "stopped",
        "diverged",
        "position",
        "policies",
        "greedy",
    )
)
"""The arrays that a run gives. The first four are totals so far, at the end of each block."""

GREEDY = ("greedy_reward_per_step", "greedy_return", "best_response_gain")
"""What the last axis of "run.greedy" holds."""


def block_ends(budget: Budget) -> Array:
    count = min(MOST_BLOCKS, budget.amount)
    return np.arange(1, count + 1) * budget.amount // count


def shapes(task: GameTask, players: int, budget: Budget) -> dict[str, tuple[tuple[int, ...], Any]]:
    """The shape and type of each of a run's arrays."""
    blocks, game = len(block_ends(budget)), task.repeated
    counts, sums = ((blocks,), np.int64), ((players, blocks), float)
    policies = ((players, 0), np.uint8)
    if game is not None:
        policies = ((players, game.states.count), np.min_scalar_type(max(game.payoffs.shape[:-1])))  # type: ignore[assignment]
    kinds = (
        counts,
        counts,
        sums,
        sums,
        ((), bool),
        ((), bool),
        ((), np.int64),
        policies,
        ((players, 3), float),
    )
    return dict(zip(COLUMNS, kinds, strict=True))


class Identity(NamedTuple):
    """How an arm is named in tables and pictures."""

    env: str
    name: str
    swept: dict[str, Any]
    """Its value of each swept setting."""
    players: list[str]
    """Each player's algorithm, or "fixed"."""
    own: list[str]
    """The settings that were given for it alone."""


class GameArm:
    """Curves are seeds × players × blocks. An arm that was read from a folder has no settings."""

    tracking = None

    def __init__(
        self,
        task: GameTask,
        settings: tuple[Settings, ...],
        seeds: Sequence[int],
        budget: Budget,
        identity: Identity,
    ) -> None:
        self.task, self.settings, self.seeds, self.budget, self.identity = (
            task,
            settings,
            seeds,
            budget,
            identity,
        )
        self.env, self.name, self.players = identity.env, identity.name, identity.players
        self.label = " ".join(
            [
                self.name,
                *(f"{name}={_text(value)}" for name, value in identity.swept.items() if value is not None),
            ]
        )
        self.done, self.ends = np.zeros(len(seeds), bool), block_ends(budget)
        kinds = shapes(task, len(self.players), budget)
        self._held = {name: np.zeros((len(seeds), *shape), kind) for name, (shape, kind) in kinds.items()}

    def on_seeds(self, seeds: Sequence[int]) -> "GameArm":
        """The same arm, with other runs still to do."""
        return GameArm(self.task, self.settings, seeds, self.budget, self.identity)

    def keep(self, rows: slice | Array, results: RunData) -> None:
        for name, array in self._held.items():
            array[rows] = results[name]
        self.done[rows] = True

    def results(self, rows: slice | Array) -> RunData:
        return {name: array[rows] for name, array in self._held.items()}

    @property
    def bytes_per_run(self) -> int:
        return sum(array[:1].nbytes for array in self._held.values())

    @property
    def steps(self) -> Array:
        """For each run, how many steps the game took."""
        return self._held["run.steps"][:, -1]

    @property
    def stopped(self) -> Array:
        return self._held["run.stopped"]

    @property
    def diverged(self) -> Array:
        return self._held["run.diverged"]

    @property
    def policies(self) -> Array:
        """In a repeated game: seeds × players × states, the number of each greedy action."""
        return self._held["run.policies"]

    @property
    def rewards(self) -> Array:
        """The reward per step in each block, while learning. It is NaN after a run has stopped."""
        earned, steps = (np.diff(self._held[f"run.{name}"], prepend=0) for name in ("earned", "steps"))
        return ratio(earned, np.broadcast_to(steps[:, None], earned.shape))

    def per_run(self, last: int | None = None) -> dict[str, Array]:
        """Seeds × players, for each measure that applies. Learning counts in the `last` of the budget."""
        skipped = 0 if last is None else int((self.ends <= self.budget.amount - last).sum())
        steps, episodes, earned, returned = (
            totals[..., -1] - (totals[..., skipped - 1] if skipped else 0)
            for totals in (self._held[name] for name in COLUMNS[:4])
        )
        found = {
            "reward_per_step": ratio(earned, np.broadcast_to(steps[:, None], earned.shape)),
            "mean_return": ratio(returned, np.broadcast_to(episodes[:, None], earned.shape)),
            **dict(zip(GREEDY, np.moveaxis(self._held["run.greedy"], -1, 0), strict=True)),
        }
        always = ("reward_per_step", GREEDY[0])
        return {name: runs for name, runs in found.items() if name in always or not np.isnan(runs).all()}

    def facts(self) -> dict[str, Array]:
        """What is the same for all the players of a run."""
        episodes = self._held["run.episodes"][:, -1]
        return {"steps": self.steps, "episodes": episodes, "stopped": self.stopped, "diverged": self.diverged}

    def plays(self) -> Iterator[tuple[int, Play]]:
        """In a repeated game: the seed and the greedy play of each run that did not diverge."""
        game = self.task.require_repeated()
        for run in np.flatnonzero(~self.diverged).tolist():
            yield self.seeds[run], Play(game, self.policies[run], int(self._held["run.position"][run]))

    def __repr__(self) -> str:
        return f"<GameArm {self.label}: {len(self.seeds):,} seeds × {self.budget}>"


AnyArm = Arm | GameArm


def _text(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
