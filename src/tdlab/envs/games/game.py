"""`Game`: a simulator with several players."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base import checks
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import action_labels

MOST_PLAYERS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Game:
    """`reset(rng)` gives a state, and `step(state, actions, rng)` gives (state, rewards, terminated).

    `actions` has a count or a list of labels for each player, and `rewards` a number for each. The players
    move at once, unless `turn(state)` says whose move it is: `step` then gets that player's action alone.
    `legal(state, player)` lists the actions that may be taken, and a player sees `observe(state, player)`, or
    else the state. Both may leave out `player`. The functions are compiled as a `Simulator`'s are.
    """

    reset: Callable[..., Any]
    step: Callable[..., Any]
    actions: Any
    legal: Callable[..., Any] | None = None
    observe: Callable[..., Any] | None = None
    turn: Callable[..., Any] | None = None
    max_steps: int | None = None
    _: KW_ONLY
    gamma: float | None = None
    name: str = "game"
    compile: bool = True
    numbered_actions: tuple[Space, ...] = dataclasses.field(init=False)
    made_by: tuple[str, dict[str, Any]] | None = dataclasses.field(default=None, init=False)
    """For a built-in game: its name and arguments."""

    def __post_init__(self) -> None:
        for name in ("reset", "step", "legal", "observe", "turn"):
            function = getattr(self, name)
            if not callable(function) and (function is not None or name in ("reset", "step")):
                raise TypeError(f"a game's {name} must be a function, not {function!r}")
        numbered = actions_of_players(self.actions)
        vars(self).update(numbered_actions=numbered, actions=[space.listed() for space in numbered])
        if self.max_steps is not None:
            vars(self)["max_steps"] = checks.whole("max_steps", self.max_steps, 1, checks.LONGEST)
        if self.gamma is not None:
            checks.number("gamma", self.gamma, 0, 1)

    @property
    def players(self) -> int:
        return len(self.actions)

    @staticmethod
    def repeated(
        payoffs: Any,
        memory: int = 1,
        *,
        actions: Any = None,
        max_steps: int | None = None,
        gamma: float | None = None,
        name: str = "repeated game",
    ) -> "RepeatedGame":
        """The game in which each round pays `payoffs[action 0, action 1, ..., player]`.

        Its state is the players' actions in the last `memory` rounds, as one tuple with the oldest first.
        `actions` may give a list of labels for each player.
        """
        from tdlab.envs.games.repeated import RepeatedGame

        return RepeatedGame.of(payoffs, memory, actions, max_steps=max_steps, gamma=gamma, name=name)

    @staticmethod
    def builtin(name: str, **arguments: Any) -> "Game":
        """A game that comes with tdlab, such as `Game.builtin("pricing", firms=3)`."""
        from tdlab.envs.builtin import games

        return games.make(name, arguments)

    def __repr__(self) -> str:
        sizes = " × ".join(str(len(own)) for own in self.actions)
        return f"<Game {self.name}: {sizes} actions, {'in turn' if self.turn else 'at once'}>"


def actions_of_players(actions: Any) -> tuple[Space, ...]:
    """The space of each player's actions."""
    form = "a count or a list of labels for each player, such as [3, 3] or [['a', 'b'], ['c', 'd']]"
    is_listed = isinstance(actions, Sequence | np.ndarray) and not isinstance(actions, str)
    if not is_listed or not len(actions) or any(isinstance(own, str | float) for own in actions):
        raise ValueError(f"a game's actions must have {form}, not {actions!r}")
    if len(actions) > MOST_PLAYERS:
        raise ValueError(f"a game may have at most {MOST_PLAYERS:,} players, not {len(actions):,}")
    spaces = []
    for player, own in enumerate(actions):
        try:
            spaces.append(action_labels(own))
        except (TypeError, ValueError) as error:
            raise type(error)(f"player {player}: {error}. A game's actions have {form}") from None
    return tuple(spaces)


if TYPE_CHECKING:
    from tdlab.envs.games.repeated import RepeatedGame
