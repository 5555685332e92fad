"""A game as a simulator whose steps are the turns, so that it is compiled, checked and saved as one."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tdlab.envs.games import rewritten, turns
from tdlab.envs.games.game import Game
from tdlab.envs.games.player_task import GreedyAgent, allowed_by
from tdlab.envs.gym.contract import handed_out
from tdlab.envs.simulator.simulator import Simulator
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import legal_mask

FUNCTIONS = ("reset", "step", "legal", "observe", "turn")


@dataclass(frozen=True, eq=False, kw_only=True)
class TurnSimulator(Simulator):
    """Its states are the positions of `turns`, and its actions are numbers."""

    own_actions: tuple[Space, ...]
    game: dict[str, Any]
    """As `turns` takes it."""

    @classmethod
    def of(cls, game: Game, cutoff: int, policies: Mapping[int, Callable[[Any], Any]]) -> Self:
        """A player that is in `policies` may take only the action that its function gives."""
        functions = {name: function for name in FUNCTIONS if (function := getattr(game, name)) is not None}
        functions |= {_policy_name(player): policy for player, policy in policies.items()}
        by_player = tuple(name for name in ("legal", "observe") if takes_player(functions.get(name)))
        constants = {"cutoff": cutoff, "by_player": by_player}
        return cls(
            game.reset,
            game.step,
            max(map(len, game.actions)),
            game.legal,
            observe=turns.observation,
            name=game.name,
            compile=game.compile and not any(isinstance(policy, GreedyAgent) for policy in policies.values()),
            own_actions=game.numbered_actions,
            game=functions | constants | _actions(game.numbered_actions, policies, _listed),
        )

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        return {name: value for name, value in self.game.items() if callable(value)}

    @property
    def constants(self) -> list[Any]:
        return [self.compile, *(self.game[name] for name in ("cutoff", "by_player", "actions"))]

    def with_functions(self, functions: dict[str, Callable[..., Any]]) -> Self:
        fixed = [player for player in range(len(self.own_actions)) if _policy_name(player) in self.game]
        made = copy.copy(self)
        vars(made)["game"] = self.game | functions | _actions(self.own_actions, fixed, handed_out)
        return made

    def program(self) -> tuple[Any, ...]:
        return rewritten.advance, self.game, len(self.actions)

    def start(self, rng: Any) -> Any:
        return turns.start(self.game, rng)

    def move(self, state: Any, action: Any, rng: Any) -> Any:
        return turns.move(self.game, state, action, rng)

    def observation(self, state: Any) -> Any:
        return turns.observation(self.game, state)

    def info(self, state: Any) -> dict[str, Any]:
        mask = np.zeros(len(self.actions), bool)
        if turns.has_choice(state):
            own = self.mask(state)
            mask[: self.own_actions[state[1]].count] = True if own is None else own
        return {"action_mask": mask, "signal": turns.signal(self.game, state)}

    def mask(self, state: Any) -> Any:
        """For the player whose turn it is: booleans per action, or None where all are always legal."""
        game, player, mask = self.game, state[1], None
        if "legal" in game:
            legal = turns.ask(game, "legal", state)
            try:
                mask = legal_mask(legal, self.own_actions[player])
            except ValueError as error:
                raise ValueError(f"for player {player} of {len(self.own_actions)}, {error}") from None
            if not mask.any():
                raise ValueError(
                    f"{self.name} allows player {player} no action in state {state[0]!r}, "
                    "yet has not terminated"
                )
        if (policy := game.get(_policy_name(player))) is None:
            return mask
        return allowed_by(
            policy, self.observation(state), self.own_actions[player], mask, f"player {player}'s policy"
        )


def takes_player(function: Any) -> bool:
    """Whether `legal` or `observe` has a second parameter that has no default, or is called player."""
    try:
        _, second, *_ = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    is_positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return is_positional and (second.default is second.empty or second.name == "player")


def _policy_name(player: int) -> str:
    return f"the policy of player {player}"


def _listed(actions: Space) -> tuple[Any, ...]:
    return tuple(actions.listed())


def _actions(spaces: tuple[Space, ...], fixed: Any, listed: Callable[[Space], Any]) -> dict[str, Any]:
    """Each player's labels, and the groups of players that share them and have no policy of their own.

    The compiled code is written out once for each group.
    """
    groups: dict[tuple[str, str], list[int]] = {}
    for player, space in enumerate(spaces):
        groups.setdefault((repr(space.listed()), _policy_name(player) if player in fixed else ""), []).append(
            player
        )
    return {
        "actions": tuple(map(listed, spaces)),
        "groups": tuple(
            (tuple(players), listed(spaces[players[0]]), policy) for (_, policy), players in groups.items()
        ),
    }
