"""Who plays a game: each player's checked settings, and the game made ready for them."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import checks, memory
from tdlab.base.user_code import python_object
from tdlab.config import fixed_policy
from tdlab.config.declaration import is_sweep
from tdlab.config.features import Bins
from tdlab.config.per_player import PerPlayer, for_each
from tdlab.config.policy_settings import POLICIES, RANDOM
from tdlab.config.settings import SETTINGS, Settings
from tdlab.engine import bounds, preflight
from tdlab.envs.games.game import RepeatedGame
from tdlab.envs.games.pettingzoo import Zoo, ZooTask
from tdlab.envs.games.player_task import PlayerTask
from tdlab.envs.games.repeated_task import RepeatedTask
from tdlab.envs.games.task import GameTask, Seating
from tdlab.envs.make import task_or_game
from tdlab.envs.task import Task
from tdlab.kernel.custom import Rule
from tdlab.spaces.box import Box
from tdlab.spaces.labels import GrowingLabels

FOLLOWER = "expected-sarsa"
"""A fixed player is a learner of this algorithm, whose target policy it follows and evaluates."""


class Lineup(NamedTuple):
    game: GameTask
    settings: tuple[Settings, ...]

    @property
    def tasks(self) -> list[Task]:
        """The game as each player's learner sees it."""
        return list(map(bounds.seen_by, self.game.players, self.settings))

    @property
    def bytes_per_run(self) -> int:
        return sum(map(preflight.bytes_per_run, self.tasks, self.settings))

    def spanning(self, unit: str, span: int) -> "Lineup":
        return self._replace(settings=tuple(each.spanning(unit, span) for each in self.settings))


def source_of(game: Any, env_args: Mapping[str, Any] | None = None) -> Any:
    """The `Game` or `Zoo` that the user's argument stands for."""
    if isinstance(found := task_or_game(game, env_args), Task):
        raise ValueError(f"{found.name} is not a game; give it to an agent, such as tdlab.QLearning")
    return found


def seated(source: Any, seating: Seating) -> GameTask:
    if isinstance(source, Zoo):
        return ZooTask.of(source, seating)
    if isinstance(source, RepeatedGame) and not any(seating.has_features):
        return RepeatedTask.of(source, seating)
    from tdlab.envs.games.simulated_task import SimulatedTask  # slow to import

    return SimulatedTask.of(source, seating)


def of(source: Any, algo: Any, given: Mapping[str, Any], games: dict[Any, GameTask] | None = None) -> Lineup:
    """Check all that can be checked. `given` may hold `shared`, and `games` caches the seated games."""
    given, count = dict(given), len(source.numbered_actions)
    is_shared = checks.flag("shared", given.pop("shared", None) or False)
    if isinstance(algo, list | tuple):
        raise TypeError(f"for an algorithm for each player, write tdlab.PerPlayer{tuple(algo)!r}")
    algos = ["q-learning" if each is None else each for each in for_each("algo", algo, count)]
    fixed = {player: policy for player, each in enumerate(algos) if (policy := policy_in(each)) is not None}
    own = _settings_of_each(given, count)
    learners = [player for player in range(count) if player not in fixed]
    seating = Seating(
        _time_limit(source, given.get("max_steps")),
        tuple(
            any("features" in own[each] for each in ([p] if p in learners else learners))
            for p in range(count)
        ),
        {},
        tuple(learners) if is_shared and len(learners) > 1 else (),
    )
    if not (isinstance(source, RepeatedGame) and not any(seating.has_features)):
        seating = seating._replace(policies=functions_of(source, fixed))
    games = {} if games is None else games
    key = (
        seating.max_steps,
        seating.has_features,
        seating.sharing,
        *((player, id(policy)) for player, policy in fixed.items()),
    )
    game = games[key] = games.get(key) or seated(source, seating)
    settings = []
    for player, task in enumerate(game.players):
        with _naming(player, count):
            if player in fixed:
                algos[player], own[player] = FOLLOWER, _following(game, player, fixed[player], own[player])
            settings.append(bounds.settings_for(task, algos[player], own[player]).starting({}))
    return _checked(Lineup(game, tuple(settings)))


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
        elif not isinstance(policy, str):
            states = source.states if isinstance(source, RepeatedGame) else GrowingLabels()
            task = PlayerTask(name=source.name, states=states, actions=source.numbered_actions[player])
            functions[player] = fixed_policy.as_function(task, policy)
    return functions


def _settings_of_each(given: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    for name, value in given.items():
        if name in POLICIES and value is not None:
            raise ValueError(f"a game takes no {name}; give a fixed policy in place of a player's algorithm")
        if name in SETTINGS and is_sweep(SETTINGS[name], value):
            raise TypeError(
                f"{name} is a list. For a value for each player, write tdlab.PerPlayer(...); "
                "to try several, use tdlab.compare"
            )
    each = {name: for_each(name, value, count) for name, value in given.items()}
    return [{name: each[name][p] for name in each if each[name][p] is not None} for p in range(count)]


def _time_limit(source: Any, given: Any) -> int | None:
    if isinstance(given, PerPlayer):
        raise ValueError("max_steps is the game's own, so it is the same for all players")
    limit: int | None = source.max_steps if given is None else SETTINGS["max_steps"].check("max_steps", given)
    return limit


@contextlib.contextmanager
def _naming(player: int, count: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        if count > 1 and f"player {player}" not in str(error):
            error.args = (f"player {player}: {error}",)
        raise


def _following(game: GameTask, player: int, policy: Any, given: dict[str, Any]) -> dict[str, Any]:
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


def _checked(lineup: Lineup) -> Lineup:
    game, tasks = lineup.game, []
    for player, settings in enumerate(lineup.settings):
        with _naming(player, len(lineup.settings)):
            tasks.append(bounds.seen_by(game.players[player], settings))
            preflight.check(tasks[-1], settings)
            if settings.algorithm.waits_for_episode and game.is_endless:
                raise ValueError(
                    f"{settings.algo} learns when an episode ends, and {game.name} has no end; set max_steps"
                )
    memory.require(f"the tables of {len(tasks)} players", 2 * lineup.bytes_per_run, "use fewer states")
    first, *others = game.seating.sharing or [0]
    for other in others:
        _require_alike(lineup, tasks, first, other)
    return lineup


def _require_alike(lineup: Lineup, tasks: list[Task], first: int, other: int) -> None:
    one, two = (
        {"algorithm": each.algo, **each.plain()} for each in (lineup.settings[p] for p in (first, other))
    )
    differing = [name for name in one | two if one.get(name) != two.get(name)]
    if not np.array_equal(lineup.settings[first].initial_q, lineup.settings[other].initial_q):
        differing.append("initial_q")
    if tasks[first].actions != tasks[other].actions:
        differing.append("actions")
    if tasks[first].states != tasks[other].states:
        differing.append("observations")
    if (game := lineup.game.repeated) is not None and any(own != game.actions[0] for own in game.actions):
        differing.append("actions")
    if differing:
        raise ValueError(f"players who share a table must be alike, and these differ in their {differing[0]}")
