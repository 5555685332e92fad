"""PettingZoo's parallel and turn-based (AEC) envs, stepped live. tdlab does not import PettingZoo."""

import contextlib
import types
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import gymnasium
import numpy as np

from tdlab.envs.games.player_task import PlayerTask, allowed_by
from tdlab.envs.games.task import CUTOFF, GameTask, Seating, Turn, player_name
from tdlab.envs.gym import contract
from tdlab.envs.gym.task import actions_of, observations_of
from tdlab.envs.task import Attributes, Definition, GymTask, Header
from tdlab.kernel.games.turns import (
    COMPLETE,
    GOES_ON,
    INTERRUPTED,
    MOVED,
    OVER,
    PLAYER,
    TERMINATED,
    TRUNCATED,
)
from tdlab.kernel.run import ENV, streams
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import GrowingLabels


def is_pettingzoo(env: Any) -> bool:
    return any(cls.__module__ == "pettingzoo.utils.env" for cls in type(env).__mro__)


@dataclass(frozen=True, eq=False)
class Zoo:
    """An env's players, each as if it were alone, with a function that makes the env or else one instance."""

    name: str
    agents: tuple[Any, ...]
    alone: tuple[GymTask, ...]
    shows_masks: tuple[bool, ...]
    make: Callable[[], Any] | None
    instance: Any

    max_steps = None

    @classmethod
    def of(cls, env: Any, make: Callable[[], Any] | None = None) -> Self:
        name = str(getattr(env, "metadata", {}).get("name") or type(env.unwrapped).__name__)
        if not (agents := tuple(getattr(env, "possible_agents", ()))):
            raise ValueError(f"{name} must list its players in possible_agents")
        spaces = [env.observation_space(agent) for agent in agents]
        alone = []
        for agent, space in zip(agents, spaces, strict=True):
            own: Any = types.SimpleNamespace(
                observation_space=space, action_space=env.action_space(agent), unwrapped=env
            )
            who = player_name(name, agent)
            alone.append(GymTask(name=who, **observations_of(own, who), actions=actions_of(own, who)))
        masks = tuple(
            isinstance(each, gymnasium.spaces.Dict) and "action_mask" in each.spaces for each in spaces
        )
        return cls(name, agents, tuple(alone), masks, make, env if make is None else None)

    @property
    def numbered_actions(self) -> tuple[Space, ...]:
        return tuple(task.actions for task in self.alone)


@dataclass(frozen=True, eq=False, kw_only=True)
class ZooTask(GameTask):
    source: Zoo

    is_live = True

    @classmethod
    def of(cls, zoo: Zoo, seating: Seating) -> Self:
        players = []
        for player, (alone, shows_masks) in enumerate(zip(zoo.alone, zoo.shows_masks, strict=True)):
            table = None if seating.has_features[player] else alone.as_table()
            players.append(
                PlayerTask(
                    name=alone.name,
                    how="stepped live",
                    # A state that was never met then has no row, and `predict` reads its mask.
                    states=alone.states
                    if table is None
                    else GrowingLabels()
                    if shows_masks
                    else table.states,
                    actions=alone.actions,
                    max_steps=seating.max_steps,
                    bounds=alone.vectors,
                    has_masks=True,
                    mask_in=_mask_shown if shows_masks else None,
                    policy=seating.policies.get(player),
                    longest=CUTOFF,
                )
            )
        return cls(name=zoo.name, how="stepped live", players=tuple(players), seating=seating, source=zoo)

    @property
    def has_one_env(self) -> bool:
        return self.source.make is None

    def open(self, seed: int) -> "_Live":
        return _Live(self, seed)

    def describe_episode(self, env: Any, under_way: bool) -> Header:
        return {"resets": env.resets}

    def resume_episode(self, env: Any, header: Header) -> bool:
        env.resets = int(header.get("resets", 0))
        return False

    def definition(self, attributes: Attributes) -> Definition:
        assert self.source.make is not None
        with contextlib.closing(self.source.make()) as env:
            return Definition(
                {"players": list(map(str, self.source.agents))}, attributes(env.unwrapped, self.name)
            )


def _mask_shown(observation: Any) -> Any:
    return np.asarray(observation["action_mask"], bool)


Episode = Generator[Turn, int, None]


class _Live:
    """One run. Each episode is a generator that yields its turns, and is sent their actions."""

    def __init__(self, task: ZooTask, seed: int) -> None:
        zoo = self._zoo = task.source
        self._env: Any = None
        self._seed, self.resets = int(streams([seed], ENV)[0]), 0
        self._limit, self._policies = task.seating.max_steps or CUTOFF, task.seating.policies
        self._players = {agent: player for player, agent in enumerate(zoo.agents)}
        self._actions = [contract.handed_out(actions) for actions in zoo.numbered_actions]

    def reset(self) -> Turn:
        """After loading or closing, the env gets another seed, so that it does not repeat its episodes."""
        seed, zoo = None, self._zoo
        if self._env is None:
            self._env = zoo.instance if zoo.make is None else zoo.make()
            seed = (self._seed + self.resets) % contract.SEEDS
        self.resets += 1
        episode = self._in_turn(seed) if hasattr(self._env, "agent_iter") else self._at_once(seed)
        self.step: Callable[[int], Turn] = episode.send
        return next(episode)

    def close(self) -> bool:
        if self._env is not None and self._zoo.make is not None:
            self._env.close()
        self._env = None
        return True

    def _mask(self, player: int, observation: Any, info: Mapping[str, Any] | None) -> Any:
        if self._zoo.shows_masks[player]:
            return observation["action_mask"]
        return info.get("action_mask") if info else None

    def _restricted(self, player: int, observation: Any, mask: Any) -> Any:
        legal, actions = None if mask is None else np.asarray(mask, bool), self._zoo.alone[player].actions
        return allowed_by(self._policies[player], observation, actions, legal, f"player {player}'s policy")

    def _at_once(self, seed: int | None) -> Episode:
        env, players, actions = self._env, self._players, self._actions
        observations, infos = env.reset(seed=seed)
        rewards: Mapping[Any, Any] = {}
        terminations = truncations = rewards
        steps, due = 0, list(env.agents)
        while True:
            chosen: dict[Any, Any] = {}
            moved, is_late = MOVED if steps else 0, steps >= self._limit
            for agent in due:
                player, observation, signal = players[agent], observations[agent], moved
                if terminations.get(agent):
                    signal, mask = signal + TERMINATED, None
                else:
                    signal += TRUNCATED if is_late or truncations.get(agent) else GOES_ON
                    mask = self._mask(player, observation, infos.get(agent))
                    if player in self._policies:
                        mask = self._restricted(player, observation, mask)
                acts = signal == moved
                if agent is due[-1]:
                    signal += COMPLETE if acts or chosen else COMPLETE + OVER
                action = yield signal + PLAYER * player, observation, rewards.get(agent, 0.0), mask
                if acts:
                    chosen[agent] = actions[player][action]
                moved = 0
            observations, rewards, terminations, truncations, infos = env.step(chosen)
            steps, due = steps + 1, [*chosen, *[agent for agent in env.agents if agent not in chosen]]

    def _in_turn(self, seed: int | None) -> Episode:
        env, players, actions, moved, steps = self._env, self._players, self._actions, 0, 0
        env.reset(seed=seed)
        while steps < self._limit:
            player = players[env.agent_selection]
            observation, reward, terminated, truncated, info = env.last()
            mask = None if terminated else self._mask(player, observation, info)
            if terminated or truncated:
                ending = TERMINATED if terminated else TRUNCATED if mask is None or any(mask) else INTERRUPTED
                env.step(None)
                flags = moved + ending + (0 if env.agents else COMPLETE + OVER)
                yield flags + PLAYER * player, observation, reward, mask
                moved = 0
            else:
                if player in self._policies:
                    mask = self._restricted(player, observation, mask)
                action = yield moved + COMPLETE + PLAYER * player, observation, reward, mask
                env.step(actions[player][action])
                moved, steps = MOVED, steps + 1
        yield from self._cut_off()

    def _cut_off(self) -> Episode:
        """The last turns of a turn-based episode that has reached tdlab's own time limit."""
        env, moved = self._env, MOVED
        for agent in (agents := list(env.agents)):
            player, observation = self._players[agent], env.observe(agent)
            ending = TRUNCATED if agent == env.agent_selection else INTERRUPTED
            ending = TERMINATED if env.terminations[agent] else ending
            flags = moved + ending + (COMPLETE + OVER if agent is agents[-1] else 0)
            mask = self._mask(player, observation, env.infos[agent])
            yield flags + PLAYER * player, observation, env._cumulative_rewards[agent], mask
            moved = 0
