"""Any kind of game, in the one form that the layers above work with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, NoReturn, Protocol

from tdlab.base.arrays import Array
from tdlab.envs.games.game import RepeatedGame
from tdlab.envs.games.player_task import PlayerTask
from tdlab.envs.task import Attributes, Definition, Header
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.games.loop import GameEnv

CUTOFF = 10**6
"""The step at which an episode that has no time limit is stopped, so that nothing hangs."""

Turn = tuple[int, Any, float, Any]
"""The signal, the observation, the reward and the mask, which is None if every action is legal."""


class Turns(Protocol):
    """One run of a game that Python steps."""

    def reset(self) -> Turn: ...

    def step(self, action: int) -> Turn:
        """The next turn, given the number of the action that the last one chose."""

    def close(self) -> bool:
        """Free what it holds, until the next `reset`. Returns whether that has ended the episode."""


class Seating(NamedTuple):
    """What a game must know of its players before it is compiled."""

    max_steps: int | None
    has_features: tuple[bool, ...]
    policies: Mapping[int, Callable[[Any], Any]]
    """The fixed players that are functions of the observation."""
    sharing: tuple[int, ...]
    """The players that learn on one table."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GameTask:
    """The base of all kinds. By itself it stands for a saved game that was not in the file."""

    name: str
    how: str = "compiled"
    players: tuple[PlayerTask, ...]
    seating: Seating
    source: Any = None
    """The `Game`, or the PettingZoo env, that it was made from."""
    saved_episode: Header = field(default_factory=dict)

    is_live: ClassVar[bool] = False

    @property
    def repeated(self) -> RepeatedGame | None:
        """The game, if the players' states are numbered as its own are. It can then be analysed exactly."""
        return None

    @property
    def is_endless(self) -> bool:
        """Whether it is certain that no episode can end."""
        return isinstance(self.source, RepeatedGame) and not self.seating.max_steps

    def require_env(self) -> None:
        if self.source is None:
            raise ValueError(
                f"{self.name} is not in the saved file; pass it again: tdlab.load(path, env=...), or --env"
            )

    def require_episodes(self) -> None:
        if self.is_endless:
            raise ValueError(f"no episode of {self.name} can end. Count in steps instead, or set max_steps")

    def require_repeated(self) -> RepeatedGame:
        if (game := self.repeated) is None:
            raise ValueError(
                f"a deviation needs a Game.repeated whose players have tables; {self.name} is not"
            )
        return game

    @property
    def has_one_env(self) -> bool:
        """Whether it is an instance that the user passed, which can serve only one run at a time."""
        return False

    def has_changed(self) -> bool:
        """Whether something that its functions read has changed since they were compiled."""
        return False

    def env_for(self, seeds: Sequence[int]) -> GameEnv:
        """The game as a part of the loop, with a run for each seed."""
        return GameEnv()

    def seen_in(self, env: Any) -> Env:
        """The part of `env` that holds the observation of the player whose turn it is."""
        return Env()

    def open(self, seed: int) -> Turns:
        """For a game that Python steps: a new run."""
        raise NotImplementedError

    def repeat_failure(self, env: Any, run: int) -> NoReturn:
        """Raise the exception behind a failure of `env`."""
        raise ValueError(f"a step of {self.name} failed")

    def describe_episode(self, env: Any, under_way: bool) -> Header:
        """The state of its compiled part or its `Turns`, beyond what the run holds."""
        return self.saved_episode

    def resume_episode(self, env: Any, header: Header) -> bool:
        """Put back what `describe_episode` wrote. Returns whether an episode that was under way can go on."""
        self.saved_episode.update(header)
        return True

    def definition(self, attributes: Attributes) -> Definition:
        """What a folder hashes."""
        raise NotImplementedError

    def views(self) -> Array | None:
        """In a repeated game: players × states, as each player sees them. None if all see alike."""
        return None


def player_name(game: str, player: object) -> str:
    return f"player {player} of {game}"
