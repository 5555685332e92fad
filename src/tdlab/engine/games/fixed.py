"""Players who follow a fixed policy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tdlab.base.user_code import python_object
from tdlab.config import fixed_policy
from tdlab.config.features import Bins
from tdlab.config.policy_settings import RANDOM
from tdlab.config.settings import Settings
from tdlab.engine import preflight
from tdlab.envs.games.game import RepeatedGame
from tdlab.envs.games.player_task import GreedyAgent, PlayerTask
from tdlab.envs.games.task import GameTask
from tdlab.envs.task import Task
from tdlab.kernel.custom import Rule
from tdlab.spaces.box import Box
from tdlab.spaces.labels import GrowingLabels

FOLLOWER = "expected-sarsa"
"""A fixed player is a learner of this algorithm, whose target policy it follows and evaluates."""


def policy_in(algo: Any) -> Any:
    """The fixed policy that was given in place of an algorithm, or else None."""
    if isinstance(algo, str) and ".py:" in algo:
        algo = python_object(algo)
    if isinstance(algo, str):
        return RANDOM if algo.lower() == RANDOM else None
    return None if isinstance(algo, type | Rule) else algo


def functions_of(source: Any, fixed: Mapping[int, Any]) -> dict[int, Any]:
    """The fixed policies, other than RANDOM, as functions of the observation."""
    functions = {}
    for player, policy in fixed.items():
        if callable(policy):
            functions[player] = policy
        elif isinstance(own := getattr(policy, "settings", None), Settings) and not own.predicts:
            functions[player] = GreedyAgent(policy)
        elif not isinstance(policy, str):
            states = source.states if isinstance(source, RepeatedGame) else GrowingLabels()
            task = PlayerTask(name=source.name, states=states, actions=source.numbered_actions[player])
            functions[player] = fixed_policy.as_function(task, policy)
    return functions


def settings_of(game: GameTask, player: int, policy: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The settings of a fixed player. Where the game allows only its policy's action, RANDOM takes that."""
    task, settings = game.players[player], {"target_policy": RANDOM, "gamma": given.get("gamma")}
    if game.repeated is not None and not isinstance(policy, str):
        preflight.check(task, Settings.of(FOLLOWER, settings, task.gamma))
        return settings | {"target_policy": _tabulated(task, policy)}
    if game.seating.has_features[player] or isinstance(task.states, Box):
        return settings | {"features": Bins(1), "low": 0, "high": 1}  # it needs no values to choose
    return settings


def _tabulated(task: Task, policy: Any) -> Any:
    if isinstance(table := fixed_policy.standard(task, policy), np.ndarray):
        return table
    function, states = fixed_policy.as_function(task, policy), task.states.listed()
    answers = [
        [task.actions.index(function(state)) for state in states] for _ in range(2 + 1000 // len(states))
    ]
    if any(again != answers[0] for again in answers):
        raise ValueError(
            "its policy gives different actions in the same state. For a random policy, give a "
            "states × actions array of probabilities"
        )
    return np.eye(task.actions.count)[answers[0]]
