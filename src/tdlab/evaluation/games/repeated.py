"""The exact analysis of fixed play in a repeated game: its long-run rewards, best responses and deviations.

A strategy is an action for each state or, if it is random, a row of probabilities for each.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.dp.solver import solve_gain, solve_model
from tdlab.envs.games.game import RepeatedGame
from tdlab.mdp.model import OUTCOME, Model

STOPPING = 1e-10
"""The long run of random play is taken as play that stops with this probability in each round."""


class Play:
    """Every player follows its strategy, from the state `start`."""

    def __init__(self, game: RepeatedGame, strategies: Sequence[Array] | Array, start: int) -> None:
        self.game, self.strategies, self.start = game, strategies, start
        self._payoffs, self._states = game.payoffs.reshape(-1, game.players), np.arange(game.states.count)
        self._strides = game.joint_actions // np.cumprod(game.payoffs.shape[:-1])

    @property
    def likeliest_actions(self) -> Array:
        """Players × states."""
        return np.array([own if own.ndim == 1 else own.argmax(axis=1) for own in self.strategies], np.int64)

    def _next(self, states: Any, joints: Any) -> Any:
        return (states * self.game.joint_actions + joints) % len(self._states)

    def _joint_actions(self, without: int | None = None) -> tuple[Array, Array]:
        """States × cases: the joint actions that may be played, and their probabilities.

        The player `without` is counted as taking action 0.
        """
        joints, weights = np.zeros((len(self._states), 1), np.int64), np.ones((len(self._states), 1))
        for player, (strategy, stride) in enumerate(zip(self.strategies, self._strides, strict=True)):
            if player != without and strategy.ndim == 1:
                joints = joints + stride * strategy[:, None].astype(np.int64)
            elif player != without:
                joints = (joints[:, :, None] + stride * np.arange(strategy.shape[1])).reshape(len(joints), -1)
                weights = (weights[:, :, None] * strategy[:, None, :]).reshape(len(joints), -1)
        return joints, weights

    def _cycle(self, joints: Array) -> list[int]:
        """The states that play ends up repeating, if it takes one joint action in each."""
        order, state = dict[int, int](), self.start
        while state not in order:
            order[state], state = len(order), int(self._next(state, joints[state]))
        return list(order)[order[state] :]

    def long_run(self) -> tuple[Array, Array]:
        """The share of rounds that is spent in each state, and each player's reward per round."""
        joints, weights = self._joint_actions()
        if joints.shape[1] == 1:
            shares, cycle = np.zeros(len(joints)), self._cycle(joints[:, 0])
            shares[cycle] = 1 / len(cycle)
            return shares, self._payoffs[joints[cycle, 0]].mean(axis=0)
        from scipy import sparse

        origins = np.broadcast_to(self._states[:, None], joints.shape)
        moves = (weights.ravel(), (self._next(origins, joints).ravel(), origins.ravel()))
        flow = sparse.identity(len(joints)) - (1 - STOPPING) * sparse.csc_array(moves, (len(joints),) * 2)
        visits = np.maximum(sparse.linalg.spsolve(flow.tocsc(), (self._states == self.start) * 1.0), 0)
        shares = visits / visits.sum()
        return shares, np.einsum("s,sc,scp->p", shares, weights, self._payoffs[joints])

    def best_response(self, player: int, gamma: float, shares: Array) -> float:
        """The reward per round of the player's best response to the others, from the states of `long_run`.

        That is its value times 1 − γ or, with no discount, its mean reward in the long run.
        """
        others, weights = self._joint_actions(without=player)
        actions = self.game.payoffs.shape[player]
        joints = others[:, None, :] + self._strides[player] * np.arange(actions)[:, None]
        weights = np.broadcast_to(weights[:, None, :], joints.shape)
        happens = weights > 0
        outcomes = np.zeros(np.count_nonzero(happens), OUTCOME)
        outcomes["reward"] = self._payoffs[joints[happens], player]
        outcomes["next_state"] = self._next(self._states[:, None, None], joints)[happens]
        first = np.append(0, happens.sum(axis=2).cumsum())
        model = Model(actions, first, weights[happens], outcomes, shares)
        return (
            (1 - gamma) * solve_model(model, gamma).start_value
            if gamma < 1
            else solve_gain(model).gain or 0.0
        )

    def after_deviation(self, player: int, action: Any, rounds: int) -> tuple[Array, Array]:
        """Rounds × players: the actions and rewards when `player` is forced to take `action` in round 1.

        Round 0 is one of the play's cycle. Without an action, it is the other one that pays most at once.
        A random strategy takes its likeliest action.
        """
        player = checks.whole("player", player, 0, self.game.players - 1)
        rounds, space = checks.whole("rounds", rounds, 1, 10**4), self.game.numbered_actions[player]
        table = self.likeliest_actions.T
        state, played = self._cycle(table @ self._strides)[0], []
        for number in range(rounds + 1):
            actions = table[state].copy()
            if number == 1:
                actions[player] = (
                    self._most_tempting(actions, player) if action is None else space.index(action)
                )
            played.append(actions)
            state = self._next(state, actions @ self._strides)
        return np.array(played), self._payoffs[np.array(played) @ self._strides]

    def _most_tempting(self, actions: Array, player: int) -> int:
        others = (*actions[:player], slice(None), *actions[player + 1 :], player)
        rewards = self.game.payoffs[others].copy()
        rewards[actions[player]] = -np.inf
        return int(rewards.argmax())


def deviation_columns(game: RepeatedGame, actions: Array, rewards: Array) -> dict[str, Any]:
    """What `after_deviation` returned, as the columns of a table with a row per round and player."""
    rounds, players = np.indices(actions.shape).reshape(2, -1)
    labels = [game.actions[player][action] for player, action in zip(players, actions.ravel(), strict=True)]
    return {"round": rounds, "player": players, "action": labels, "reward": rewards.ravel()}
