"""A game that repeats an array of payoffs, with a memory of past rounds."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.envs.games.game import Game, actions_of_players
from tdlab.spaces.discrete import Product

LONGEST_MEMORY = 1000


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
