"""Saving the players of a game, and reading them back to resume bit for bit.

The file holds the game, its run, and each player's own file as an array of bytes.
"""

import io
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from tdlab.base import checks
from tdlab.checkpoint import archive, learner
from tdlab.checkpoint import game as stored_game
from tdlab.checkpoint.archive import Arrays, entry, member, parsing, refusing, require
from tdlab.config.per_player import for_each
from tdlab.engine.driver import Driver
from tdlab.engine.games import fixed, lineup
from tdlab.engine.games.match import Match
from tdlab.envs.games.task import GameTask, Seating
from tdlab.kernel.dynamics.simulator import RESET
from tdlab.kernel.recorders import ENDLESS
from tdlab.kernel.run import CROWDED, FULL

KEY = "players"
"""The entry of the header that marks such a file."""

RUN = ("steps", "episodes", "status", "env_stream", "position", "length", "action", "is_within_step")
SEAT = ("earned", "stability")


def write(file: BinaryIO, match: Match, drivers: Sequence[Driver]) -> None:
    game, seating, run = match.game, match.game.seating, match.runs[0]
    description, arrays = stored_game.describe(game.source)
    header = {
        KEY: len(drivers),
        "game": description | {"name": game.name},
        "seed": match.seeds[0],
        "max_steps": seating.max_steps,
        "has_features": seating.has_features,
        "functions": sorted(seating.policies),
        "sharing": seating.sharing,
        "run": {name: int(run[name]) for name in RUN},
        "episode": game.describe_episode(match.env, run["action"] != RESET),
    }
    arrays |= {f"seat.{name}": match.seats[name][0] for name in SEAT}
    for player, driver in enumerate(drivers):
        arrays[f"player.{player}"] = np.frombuffer(learner.Snapshot.of(driver).file, np.uint8)
    archive.write(file, header, arrays)


def read(file: Any, name: object, env: Any, own: Mapping[str, Any]) -> tuple[Match, list[Driver]]:
    """`own` has the user's `algo`, `explore` and `features`, each for all players or as a `PerPlayer`."""
    with archive.reading(file, name) as (header, arrays):
        with parsing("its players"):
            count = checks.whole("their number", header[KEY], 1, len(arrays))
            seed = checks.whole("seed", header["seed"], 0, 2**64 - 1)
        with refusing():
            given = {key: for_each(key, own.get(key), count) for key in ("algo", "explore", "features")}
            policies = {p: fixed.policy_in(algo) for p, algo in enumerate(given["algo"])}
        game = _game(header, arrays, env, policies)
        drivers = []
        for player in range(count):
            algo, explore, features = (each[player] for each in given.values())
            task = game.players[player] if game.players else None
            code = (task, algo if policies[player] is None else None, explore, features)
            with learner.reading(
                io.BytesIO(arrays[f"player.{player}"].tobytes()), f"player {player} of {name}", *code
            ) as (driver, _):
                drivers.append(driver)
        match = Match(game, [driver.batch for driver in drivers], [seed])
        _restore_run(match, header, arrays)
    return match, drivers


def _game(header: dict[str, Any], arrays: Arrays, env: Any, policies: dict[int, Any]) -> GameTask:
    count, description = len(policies), entry(header, "game", dict)
    with parsing("its players"):
        limit = header["max_steps"] and checks.whole("max_steps", header["max_steps"], 1, checks.LONGEST)
        has_features = tuple(bool(header["has_features"][player]) for player in range(count))
        functions, sharing = (
            tuple(checks.whole("a player", player, 0, count - 1) for player in header[key])
            for key in ("functions", "sharing")
        )
    source = stored_game.restore(description, arrays) if env is None else None
    with refusing():
        if env is None and source is None:
            seating = Seating(limit, has_features, dict.fromkeys(functions, _missing), sharing)
            return GameTask(name=entry(description, "name", str), players=(), seating=seating)
        source = source or lineup.source_of(env)
        if len(source.numbered_actions) != count:
            raise ValueError(f"it has {count} players, and {source.name} has {len(source.numbered_actions)}")
        if missing := [player for player in functions if policies[player] is None]:
            raise ValueError(
                f"player {missing[0]} is a fixed policy of your own; pass it again: "
                "tdlab.load(path, algo=tdlab.PerPlayer(...)), with None for the others, or --player for each"
            )
        as_functions = fixed.functions_of(source, {player: policies[player] for player in functions})
        return lineup.seated(source, Seating(limit, has_features, as_functions, sharing))


def _missing(observation: Any) -> Any:
    """Stands for a fixed policy while its game is missing, so that saving again still names it."""


def _restore_run(match: Match, header: dict[str, Any], arrays: Arrays) -> None:
    """Compiled code trusts the run's state and action, so they are checked."""
    game, saved, run = match.game, entry(header, "run", dict), match.runs[0]
    with parsing("its run"):
        for name in RUN:
            run[name] = checks.whole(name, saved[name], -(2**63), 2**63 - 1)
    require(all(0 <= run[name] < ENDLESS // 2 for name in ("steps", "episodes", "length")), "a count")
    require(run["status"] >= 0, "its status")
    if run["status"] > CROWDED:
        run["status"] = FULL  # each player's own file has any error
    if (repeated := game.repeated) is not None:
        require(0 <= run["position"] < repeated.states.count, "its state")
        require(RESET <= run["action"] < repeated.joint_actions, "its action")
    else:
        require(
            RESET <= run["action"] < max(batch.task.actions.count for batch in match.batches), "its action"
        )
    for name in SEAT:
        match.seats[name][0] = member(arrays, f"seat.{name}", match.seats.dtype[name], (len(match.batches),))
    with parsing("its game's state"):
        goes_on = game.resume_episode(match.env, entry(header, "episode", dict))
    if not goes_on:
        match.leave_episode()
