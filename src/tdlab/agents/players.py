"""`Players`: the learners of one game, who learn together."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tdlab.agents.agent import AGENTS, Agent
from tdlab.agents.locking import Locks
from tdlab.base import checks, files, markup, memory
from tdlab.base.display import Displayed
from tdlab.base.markup import Html, tag
from tdlab.base.progress import Progress
from tdlab.checkpoint import players as stored
from tdlab.config.per_player import PerPlayer, for_each
from tdlab.config.settings import SETTINGS
from tdlab.engine.budget import Budget
from tdlab.engine.driver import Driver
from tdlab.engine.games import lineup
from tdlab.engine.games.match import Match
from tdlab.engine.history import History
from tdlab.evaluation.games import greedy, repeated
from tdlab.evaluation.games.result import GameEvaluation
from tdlab.kernel.recorders import ADVICE, Episodes

if TYPE_CHECKING:
    import pandas as pd


class Players(Sequence[Agent], Displayed):
    """Independent learners in a game. `players[0]` is an agent, which predicts, plots and exports.

    The algorithm and each setting hold for all players, unless given as a `PerPlayer`. In place of an
    algorithm, a player may have a fixed policy: "random", or whatever `evaluate` takes. With `shared`, the
    learners play on one table.
    """

    def __init__(
        self,
        game: Any,
        algo: Any = "q-learning",
        *,
        shared: bool = False,
        seed: int | None = None,
        env_args: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        seed = checks.seed_or_random(seed)
        chosen = lineup.of(lineup.source_of(game, env_args), algo, settings | {"shared": shared})
        match = Match.of(chosen, [seed], lambda: Episodes.of(1, 1024), tally=True)
        self._attach(match, list(map(Driver, match.batches)))

    @classmethod
    def around(cls, match: Match, drivers: Sequence[Driver]) -> Self:
        """The players of a run that already exists, such as one read from a file."""
        players = cls.__new__(cls)
        players._attach(match, drivers)
        return players

    def _attach(self, match: Match, drivers: Sequence[Driver]) -> None:
        self._match, self._locks = match, Locks()
        self._agents = [AGENTS.get(each.batch.settings.algo, Agent).around(each) for each in drivers]
        for agent in self._agents:
            agent._locks, agent._lock = self._locks, self._locks.state

    def __len__(self) -> int:
        return len(self._agents)

    def __getitem__(self, player: Any) -> Any:
        return self._agents[player]

    def __getattr__(self, name: str) -> Any:
        """A setting: the learners' one value, or else a `PerPlayer`."""
        if name not in SETTINGS:
            advice = "; each player has, as in players[0]" if name[0] != "_" and hasattr(Agent, name) else ""
            raise AttributeError(f"Players has no attribute {name!r}{advice}")
        values = [None if agent.settings.predicts else getattr(agent, name) for agent in self]
        known = [value for value in values if value is not None]
        return (
            known[0]
            if known and all(np.array_equal(value, known[0]) for value in known)
            else PerPlayer(*values)
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            self.configure(**{name: value})

    def configure(self, **changes: Any) -> None:
        """Change the learners' settings, keeping what was learned. `players.alpha = 0.05` changes one."""
        each = {name: for_each(name, value, len(self)) for name, value in changes.items()}
        own = [
            {
                name: values[p]
                for name, values in each.items()
                if values[p] is not None or changes[name] is None
            }
            for p in range(len(self))
        ]
        sharing = self._match.game.seating.sharing
        if any(own[player] != own[sharing[0]] for player in sharing):
            raise ValueError("players who share a table must have the same settings")
        learners = [(agent, new) for agent, new in zip(self, own, strict=True) if not agent.settings.predicts]
        for agent, new in learners:  # so that an error leaves every player as it was
            agent.settings.replace(**new)
        for agent, new in learners:
            agent.configure(**new)

    @property
    def game(self) -> Any:
        """The `Game`, or None if the players were loaded without theirs."""
        return self._match.game.source

    @property
    def match(self) -> Match:
        return self._match

    @property
    def names(self) -> tuple[str, ...]:
        """Each player's algorithm, or that it is fixed."""
        return tuple("fixed" if agent.settings.predicts else agent.algo for agent in self)

    @property
    def seed(self) -> int:
        return self._match.seeds[0]

    @property
    def steps(self) -> int:
        """How many steps the game has taken. In a turn-based game, each move is a step."""
        return int(self._match.runs["steps"][0])

    @property
    def episodes(self) -> int:
        return int(self._match.runs["episodes"][0])

    @property
    def stopped(self) -> str | None:
        """Why learning stopped early: "until_stable" or "max_memory"."""
        return self._match.stopped

    @contextlib.contextmanager
    def _playing(self) -> Iterator[Match]:
        """Wait for other threads, and compile the game again if something that it reads has changed."""
        with self._locks.work, self._locks.state:
            self._match.game.require_env()
            if self._match.game.has_changed():
                self._match, drivers = _restored(*self._snapshot())
                for agent, driver in zip(self._agents, drivers, strict=True):
                    agent._driver, agent._batch = driver, driver.batch
            yield self._match

    def learn(
        self, episodes: int | None = None, *, steps: int | None = None, progress: bool = True
    ) -> tuple[History, ...]:
        """Learn for so many more episodes or steps, and return each player's history of them.

        Ctrl-C keeps all that was learned until then.
        """
        budget = Budget.of(steps, episodes)
        with self._playing() as match, Progress("Learning", budget.amount, budget.unit, progress) as bar:
            done = getattr(self, budget.unit)
            self._prepare(budget)
            before = [batch.counts() for batch in match.batches]

            def tick() -> None:
                bar.update(getattr(self, budget.unit) - done)
                self._locks.let_others_read()

            match.advance(*budget.goal(done), tick)
            return tuple(batch.history(since) for batch, since in zip(match.batches, before, strict=True))

    def _prepare(self, budget: Budget) -> None:
        """Refuse a budget that cannot be met, and stretch open-ended schedules over it."""
        match = self._match
        if budget.unit == "episodes":
            match.game.require_episodes()
            if not any(batch.settings.until_stable for batch in match.batches):
                size = 2 * len(self) * Episodes.BYTES * budget.amount
                memory.require("the record of so many episodes", size, ADVICE)
        for player, batch in enumerate(match.batches):
            if batch.alpha_is_spent():
                warnings.warn(
                    f"player {player}'s alpha has reached 0 ({batch.settings.alpha}), so it learns no more. "
                    f"To go on, set players[{player}].alpha",
                    stacklevel=3,
                )
            batch.adopt(batch.settings.spanning(*budget, origin=getattr(batch, budget.unit)))
        match.resume()

    def evaluate(self, episodes: int | None = None) -> GameEvaluation:
        """What each earns if all play greedily. `episodes` is the number of rollouts, if any are needed."""
        with self._playing() as match:
            return GameEvaluation.of(match, self.names, episodes)

    def after_deviation(self, player: int = 0, action: Any = None, rounds: int = 15) -> "pd.DataFrame":
        """In a repeated game: the greedy play when one player is forced to take `action` in round 1.

        By default that is the other action that pays it most at once. There is a row per round and player.
        """
        import pandas as pd

        with self._playing() as match:
            game = match.game.require_repeated()
            played = next(greedy.plays(match)).after_deviation(player, action, rounds)
        return pd.DataFrame(repeated.deviation_columns(game, *played))

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw "learning" or "deviation" on Matplotlib axes, and return them."""
        from tdlab.views.plots.kinds import plot_game

        return plot_game(self, kind, ax, **options)

    def save(self, path: files.FilePath) -> None:
        """Write one `.npz` file, from which `tdlab.load` resumes."""
        files.check_writable(path)
        with self._locks.state, files.replacing(path) as file:
            stored.write(file, self._match, [agent.driver for agent in self])

    def _snapshot(self) -> tuple[bytes, Any, dict[str, PerPlayer]]:
        """The saved file, with the user's own objects that it only names."""
        game, settings = self._match.game, [agent.settings for agent in self]
        with self._locks.state:
            stored.write(file := io.BytesIO(), self._match, [agent.driver for agent in self])
        algos = PerPlayer(
            *(game.seating.policies.get(player, own.rule) for player, own in enumerate(settings))
        )
        own = {name: PerPlayer(*(each.get(name) for each in settings)) for name in ("explore", "features")}
        return file.getvalue(), game.source, own | {"algo": algos}

    def __reduce__(self) -> Any:
        return _unpickled, self._snapshot()

    def close(self) -> None:
        """Close a live env, unless it is an instance that you passed. Further learning makes a new one."""
        with self._locks.work, self._locks.state:
            self._match.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _lines(self) -> list[str]:
        game = self._match.game
        facts = [f"{self.steps:,} steps", f"{self.episodes:,} episodes", f"seed {self.seed}"]
        facts += ["on one table"] if game.seating.sharing else []
        each = [
            f"{player}: {name}" + ("" if agent.settings.predicts else f"; {agent.settings}")
            for player, (name, agent) in enumerate(zip(self.names, self, strict=True))
        ]
        return [f"Players of {game.name}: {', '.join(facts)}", *each]

    def _html(self) -> Html:
        heading, *each = self._lines()
        return markup.joined(tag("p", tag("b", heading)), markup.paragraphs(each))

    def __repr__(self) -> str:
        return "<" + "\n  ".join(self._lines()) + ">"


def _restored(file: bytes, game: Any, own: Mapping[str, Any]) -> tuple[Match, list[Driver]]:
    return stored.read(io.BytesIO(file), "the copied players", game, own)


def _unpickled(*snapshot: Any) -> Players:
    return Players.around(*_restored(*snapshot))
