"""Who plays a game: each player's checked settings, and the game made ready for them."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import checks, memory
from tdlab.config.declaration import is_sweep
from tdlab.config.per_player import PerPlayer, for_each
from tdlab.config.policy_settings import POLICIES
from tdlab.config.settings import SETTINGS, Settings, algorithm, own_settings
from tdlab.engine import bounds, preflight
from tdlab.engine.games import fixed
from tdlab.envs.games.game import RepeatedGame
from tdlab.envs.games.pettingzoo import Zoo, ZooTask
from tdlab.envs.games.repeated_task import RepeatedTask
from tdlab.envs.games.task import GameTask, Seating
from tdlab.envs.make import task_or_game
from tdlab.envs.task import Task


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


def _is_from_payoffs(source: Any, has_features: tuple[bool, ...]) -> bool:
    return isinstance(source, RepeatedGame) and not any(has_features)


def seated(source: Any, seating: Seating) -> GameTask:
    if isinstance(source, Zoo):
        return ZooTask.of(source, seating)
    if _is_from_payoffs(source, seating.has_features):
        return RepeatedTask.of(source, seating)
    from tdlab.envs.games.simulated_task import SimulatedTask  # slow to import

    return SimulatedTask.of(source, seating)


def of(source: Any, algo: Any, given: Mapping[str, Any], games: dict[Any, GameTask] | None = None) -> Lineup:
    """Check all that can be checked. `given` may hold `shared`, and `games` caches the seated games."""
    if isinstance(algo, list | tuple):
        raise TypeError(f"for an algorithm for each player, write tdlab.PerPlayer{tuple(algo)!r}")
    count = len(source.numbered_actions)
    algos = ["q-learning" if each is None else each for each in for_each("algo", algo, count)]
    policies = {p: policy for p, each in enumerate(algos) if (policy := fixed.policy_in(each)) is not None}
    own = _settings_of_each(algos, {name: value for name, value in given.items() if name != "shared"})
    seating = _seating(source, given, own, policies)
    key = (
        seating.max_steps,
        seating.has_features,
        seating.sharing,
        *((p, id(policies[p])) for p in policies),
    )
    games = {} if games is None else games
    game = games[key] = games.get(key) or seated(source, seating)
    settings = []
    for player, task in enumerate(game.players):
        with _naming(player, count):
            if player in policies:
                algos[player] = fixed.FOLLOWER
                own[player] = fixed.settings_of(game, player, policies[player], own[player])
            settings.append(bounds.settings_for(task, algos[player], own[player]).starting({}))
    return _checked(Lineup(game, tuple(settings)))


def _seating(
    source: Any, given: Mapping[str, Any], own: list[dict[str, Any]], policies: Mapping[int, Any]
) -> Seating:
    """A fixed player goes without a table if any learner does, since the states may then be endless."""
    learners = tuple(player for player in range(len(own)) if player not in policies)
    any_has_features = any("features" in own[player] for player in learners)
    has_features = tuple(any_has_features if p in policies else "features" in own[p] for p in range(len(own)))
    is_shared = checks.flag("shared", given.get("shared") or False) and len(learners) > 1
    if is_shared and any_has_features and isinstance(source, RepeatedGame):
        raise ValueError(
            "self-play in a repeated game needs a table. With features, write it as a Game whose observe "
            "puts each player's own actions first"
        )
    functions = {} if _is_from_payoffs(source, has_features) else fixed.functions_of(source, policies)
    return Seating(
        _time_limit(source, given.get("max_steps")), has_features, functions, learners if is_shared else ()
    )


def rule_settings(algo: Any) -> set[str]:
    """The names of the settings that the user's own rules declare, among one algorithm or a `PerPlayer`."""
    algos = [each for each in (algo if isinstance(algo, PerPlayer) else [algo]) if each is not None]
    rules = [algorithm(each) for each in algos if fixed.policy_in(each) is None]
    return {name for rule in rules for name in own_settings([rule], {})} - SETTINGS.keys()


def _settings_of_each(algos: list[Any], given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The setting of one player's own rule is not for the others."""
    for name, value in given.items():
        if name in POLICIES and value is not None:
            raise ValueError(f"a game takes no {name}; give a fixed policy in place of a player's algorithm")
        if name in SETTINGS and is_sweep(SETTINGS[name], value):
            by_action = "for one for each action, a dict or [[...]]; " if name == "initial_q" else ""
            raise TypeError(
                f"{name} is a list. For a value for each player, write tdlab.PerPlayer(...); {by_action}"
                "to try several, use tdlab.compare"
            )
    each = {name: for_each(name, value, len(algos)) for name, value in given.items()}
    owned = list(map(rule_settings, algos))
    return [
        {
            name: each[name][p]
            for name in each
            if each[name][p] is not None and name not in set().union(*owned) - own
        }
        for p, own in enumerate(owned)
    ]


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
    if lineup.game.repeated is None and tasks[first].states != tasks[other].states:
        differing.append("observations")
    if differing:
        raise ValueError(f"players who share a table must be alike, and these differ in their {differing[0]}")
