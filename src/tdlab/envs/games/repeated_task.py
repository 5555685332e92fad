"""A repeated game whose players have tables, compiled from its payoffs."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tdlab.base import memory
from tdlab.base.arrays import Array
from tdlab.envs.games.game import RepeatedGame
from tdlab.envs.games.player_task import PlayerTask
from tdlab.envs.games.task import GameTask, Seating, player_name
from tdlab.envs.task import DEFAULT_GAMMA, Attributes, Definition
from tdlab.jit.part import Fixed, shared
from tdlab.kernel.games.dynamics import Repeated
from tdlab.kernel.recorders import ENDLESS
from tdlab.spaces.labels import Labels


@dataclass(frozen=True, eq=False, kw_only=True)
class RepeatedTask(GameTask):
    source: RepeatedGame

    @classmethod
    def of(cls, game: RepeatedGame, seating: Seating) -> Self:
        if seating.sharing and any(own != game.actions[0] for own in game.actions):
            raise ValueError("in self-play, all the players of a repeated game must have the same actions")
        players = tuple(
            PlayerTask(
                name=player_name(game.name, player),
                states=_turned(game, player) if player and player in seating.sharing else game.states,
                actions=actions,
                gamma=DEFAULT_GAMMA if game.gamma is None else game.gamma,
                max_steps=seating.max_steps,
            )
            for player, actions in enumerate(game.numbered_actions)
        )
        return cls(name=game.name, players=players, seating=seating, source=game)

    @property
    def repeated(self) -> RepeatedGame:
        return self.source

    def views(self) -> Array | None:
        return self._views if self.seating.sharing else None

    @functools.cached_property
    def _views(self) -> Array:
        views = self.source.views()
        views[[player for player in range(len(views)) if player not in self.seating.sharing]] = views[0]
        return views

    def env_for(self, seeds: Sequence[int]) -> Repeated:
        game, views = self.source, self.views()
        return Repeated(
            payoffs=shared(game.payoffs.reshape(-1, game.players)),
            actions=shared(np.array(game.payoffs.shape[:-1])),
            states=game.states.count,
            has_views=Fixed(views is not None),
            views=shared(np.zeros((0, 0), np.int64) if views is None else views),
            max_steps=self.seating.max_steps or ENDLESS,
        )

    def definition(self, attributes: Attributes) -> Definition:
        game = self.source
        return Definition({"payoffs": game.payoffs, "memory": game.memory, "actions": game.actions}, {})


def _turned(game: RepeatedGame, player: int) -> Labels:
    """The game's state behind each row of a shared table, in which every player's own action comes first."""
    memory.require(f"a table of {game.states.count:,} states", 400 * game.states.count, "use fewer states")
    return Labels(map(game.states.label, np.argsort(game.views()[player]).tolist()))
