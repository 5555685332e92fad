"""A game of the user's own functions: compiled where a simulator would be, and otherwise run as Python."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np

from tdlab.envs.games.game import Game, RepeatedGame
from tdlab.envs.games.player_task import PlayerTask
from tdlab.envs.games.simulator import TurnSimulator, takes_player
from tdlab.envs.games.task import CUTOFF, GameTask, Seating, Turn, player_name
from tdlab.envs.simulator.simulator import SimulatorEnv, stream_words
from tdlab.envs.simulator.task import CompiledSimulatorTask, from_simulator
from tdlab.envs.task import DEFAULT_GAMMA, Attributes, Definition, Header
from tdlab.kernel.games.dynamics import SimulatedGame
from tdlab.kernel.games.loop import GameEnv
from tdlab.kernel.games.turns import OVER, PLAYER
from tdlab.kernel.recorders import ENDLESS
from tdlab.kernel.run import ENV, streams
from tdlab.spaces.labels import GrowingLabels, frozen, legal_mask

EXAMPLE_TURNS = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatedTask(GameTask):
    source: Game
    turns: Any
    """The task of its `TurnSimulator`."""

    @classmethod
    def of(cls, game: Game, seating: Seating) -> Self:
        longest = ENDLESS if isinstance(game, RepeatedGame) else CUTOFF
        simulator = TurnSimulator.of(game, seating.max_steps or longest, seating.policies)
        turns = from_simulator(simulator, exactly=not all(seating.has_features))
        is_compiled = isinstance(turns, CompiledSimulatorTask)
        if is_compiled and any(seating.has_features) and not turns.compiled.keys.codec.is_numbers:  # type: ignore[attr-defined]
            turns, is_compiled = from_simulator(dataclasses.replace(simulator, compile=False)), False
            turns = dataclasses.replace(turns, how="run as Python, since its observations differ in form")
        if game.compile and not simulator.compile:
            turns = dataclasses.replace(turns, how="run as Python, since a fixed player is an agent")
        examples = _examples(simulator)
        players = tuple(
            PlayerTask(
                name=player_name(game.name, player),
                how=turns.how,
                states=GrowingLabels(),
                actions=actions,
                gamma=DEFAULT_GAMMA if game.gamma is None else game.gamma,
                max_steps=seating.max_steps,
                compiled=turns if is_compiled else None,
                examples=examples[player],
                has_masks=game.legal is not None,
                mask_in=functools.partial(_mask_in, game, player)
                if game.legal and not game.observe
                else None,
                policy=seating.policies.get(player),
                longest=longest,
            )
            for player, actions in enumerate(game.numbered_actions)
        )
        return cls(name=game.name, how=turns.how, players=players, seating=seating, source=game, turns=turns)

    @property
    def is_live(self) -> bool:  # type: ignore[override]
        return bool(self.turns.is_live)

    def has_changed(self) -> bool:
        return self.turns.changed_source() is not None

    def env_for(self, seeds: Sequence[int]) -> GameEnv:
        if self.is_live:
            return GameEnv()
        return SimulatedGame(self.turns.compiled.env(streams(seeds, ENV), not any(self.seating.has_features)))

    def seen_in(self, env: Any) -> Any:
        return super().seen_in(env) if self.is_live else env.turns

    def open(self, seed: int) -> "_InPython":
        return _InPython(self.turns.make(), seed)

    def repeat_failure(self, env: Any, run: int) -> NoReturn:
        raise self.turns.repeat_failure(env.turns, run)

    def describe_episode(self, env: Any, under_way: bool) -> Header:
        header: Header = self.turns.describe_episode(env.turns, under_way)
        return header

    def resume_episode(self, env: Any, header: Header) -> bool:
        return bool(self.turns.resume_episode(env.turns, header))

    def definition(self, attributes: Attributes) -> Definition:
        simulator = self.turns.simulator
        own = {name: function for name, function in simulator.functions.items() if name.isidentifier()}
        return Definition({"actions": self.source.actions}, own)


class _InPython:
    """The turns of a game that is not compiled, on the stream that it would have had compiled."""

    def __init__(self, turns: SimulatorEnv, seed: int) -> None:
        self.turns, turns.words = turns, stream_words(streams([seed], ENV))[0]
        self._counts = [actions.count for actions in turns.simulator.own_actions]  # type: ignore[attr-defined]

    def reset(self) -> Turn:
        observation, info = self.turns.reset()
        return self._turn(observation, 0.0, info)

    def step(self, action: int) -> Turn:
        observation, reward, _, _, info = self.turns.step(action)
        return self._turn(observation, reward, info)

    def _turn(self, observation: Any, reward: float, info: dict[str, Any]) -> Turn:
        signal = info["signal"]
        return signal, observation, reward, info["action_mask"][: self._counts[signal // PLAYER]]

    def close(self) -> bool:
        return False


def _mask_in(game: Any, player: int, state: Any) -> Any:
    legal = game.legal(state, player) if takes_player(game.legal) else game.legal(state)
    return legal_mask(legal, game.numbered_actions[player])


def _examples(simulator: TurnSimulator) -> list[list[Any]]:
    """Some of each player's observations, from random play."""
    env, chooser = _InPython(SimulatorEnv(simulator), 0), np.random.default_rng(0)
    seen: list[list[Any]] = [[] for _ in simulator.own_actions]
    signal, action = OVER, 0
    for _ in range(EXAMPLE_TURNS + len(seen)):
        signal, observation, _, mask = env.reset() if signal & OVER else env.step(action)
        seen[signal // PLAYER].append(frozen(observation))
        action = int(np.argmax(mask * chooser.random(len(mask))))
    return [own or next(filter(None, seen)) for own in seen]
