"""`Game`: a simulator with several players, made from functions or from an array of payoffs."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.spaces.discrete import Product, Space
from tdlab.spaces.labels import action_labels

MOST_PLAYERS, LONGEST_MEMORY = 1000, 1000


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
        return RepeatedGame.of(payoffs, memory, actions, max_steps=max_steps, gamma=gamma, name=name)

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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RepeatedGame(Game):
    """Made by `Game.repeated`. Tables learn from its `payoffs` directly, and features from its functions."""

    payoffs: Array
    """A read-only array, indexed by each player's action and then by the player who is paid."""
    memory: int

    @classmethod
    def of(cls, payoffs: Any, memory: int, actions: Any, **more: Any) -> Self:
        payoffs, memory = _checked(payoffs), checks.whole("memory", memory, 0, LONGEST_MEMORY)
        counts = list(payoffs.shape[:-1])
        spaces = actions_of_players(counts if actions is None else actions)
        if (named := [space.count for space in spaces]) != counts:
            raise ValueError(f"actions has {named} labels for the players, and the payoffs have {counts}")
        labels = tuple(tuple(space.listed()) for space in spaces)
        reset = functools.partial(_reset, labels * memory)
        step = functools.partial(_step, payoffs, labels)
        return cls(
            reset, step, counts if actions is None else actions, payoffs=payoffs, memory=memory, **more
        )

    @functools.cached_property
    def states(self) -> Product:
        return Product(self.numbered_actions * self.memory)

    @property
    def joint_actions(self) -> int:
        return math.prod(self.payoffs.shape[:-1])

    def views(self) -> Array:
        """Players × states: each state with that player's action first in every round, for self-play."""
        numbers = np.arange(self.states.count).reshape([part.count for part in self.states.parts])
        rounds = np.arange(numbers.ndim).reshape(self.memory, self.players)
        turned = (np.roll(rounds, player, axis=1).ravel() for player in range(self.players))
        return np.array([numbers.transpose(axes).ravel() for axes in turned])


def _checked(payoffs: Any) -> Array:
    form = "payoffs[action of player 0, action of player 1, ..., player]"
    try:
        array = np.array(payoffs, float)
    except (TypeError, ValueError):
        raise ValueError(f"payoffs must be an array of numbers, as {form}") from None
    if array.ndim < 2 or array.shape[-1] != array.ndim - 1 or not array.size:
        raise ValueError(
            f"payoffs has shape {array.shape}. It needs an axis of actions for each player and then an axis "
            f"with a reward for each, as {form}: (3, 3, 2) for two players with three actions"
        )
    if not np.isfinite(array).all():
        raise ValueError(
            f"payoffs must be finite, and is not at {np.argwhere(~np.isfinite(array))[0].tolist()}"
        )
    array.flags.writeable = False
    return array


def _reset(parts: Sequence[Sequence[Any]], rng: Any) -> tuple[Any, ...]:
    return tuple([labels[rng.integers(len(labels))] for labels in parts])


def _step(payoffs: Array, labels: Any, state: Any, actions: Any, rng: Any) -> tuple[Any, Any, bool]:
    joint = tuple([labels[player].index(actions[player]) for player in range(len(labels))])
    rewards = tuple([payoffs[(*joint, player)] for player in range(len(labels))])
    return (state + actions)[len(labels) :], rewards, False
