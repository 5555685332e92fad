"""Expanding a request about games into its arms. Anything that would fail later is refused here."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tdlab.base import checks, memory
from tdlab.config.declaration import is_sweep
from tdlab.config.per_player import PerPlayer
from tdlab.config.settings import SETTINGS, Settings, worded
from tdlab.engine.budget import Budget
from tdlab.engine.games import lineup
from tdlab.engine.games.lineup import Lineup
from tdlab.envs.task import Task
from tdlab.experiments.results.game_arm import GameArm, Identity, shapes
from tdlab.experiments.spec.grid import MOST_ARMS
from tdlab.experiments.spec.learners import check_name
from tdlab.experiments.spec.request import Request

USUAL_BUDGET = Budget("steps", 100_000)
NOT_FOR_GAMES = {
    "baselines": "give a fixed policy in place of a player's algorithm",
    "metric": "the players' aims differ, so it names no best setting; see result.runs()",
    **dict.fromkeys(("track", "checkpoints", "callback"), "call learn and evaluate on tdlab.Players in turn"),
}


def arms_of(request: Request, workers: int) -> tuple[list[GameArm], list[str]]:
    """The arms, game by game, and the names of the swept settings."""
    for option, advice in NOT_FOR_GAMES.items():
        if getattr(request, option) is not None:
            raise ValueError(f"a comparison on a game takes no {option}: {advice}")
    if any(isinstance(found, Task) for found in request.resolved.values()):
        raise ValueError("a comparison takes either games or envs with one learner, not both")
    budget = Budget.of(request.steps, request.episodes, USUAL_BUDGET)
    if request.last is not None:
        checks.whole("last", request.last, 1, budget.amount)
    listed = list(_learners(request.algos))
    of_rules = set().union(*(lineup.rule_settings(algo) for _, algo, _ in listed))
    learners = [
        (
            name,
            algo,
            _choices(request.settings | own, without=of_rules - lineup.rule_settings(algo)),
            list(own),
        )
        for name, algo, own in listed
    ]
    swept = list(
        dict.fromkeys(key for _, _, each, _ in learners for key, (_, is_swept) in each.items() if is_swept)
    )
    count = len(request.envs) * sum(
        math.prod(len(values) for values, _ in each.values()) for _, _, each, _ in learners
    )
    if not 1 <= count <= MOST_ARMS:
        raise ValueError(f"a comparison takes from 1 to {MOST_ARMS:,} learners and settings, not {count:,}")
    plans: list[tuple[Lineup, Identity]] = []
    for env, source in request.resolved.items():
        games: dict[Any, Any] = {}
        for name, algo, choices, own in learners:
            for values in itertools.product(*(values for values, _ in choices.values())):
                chosen = lineup.of(source, algo, given := dict(zip(choices, values, strict=True)), games)
                plans.append(
                    (
                        chosen.spanning(*budget),
                        _identity(env, name, algo, chosen, {key: given.get(key) for key in swept}, own),
                    )
                )
    _check(plans, len(request.seeds), budget, workers)
    arms = [GameArm(*chosen, request.seeds, budget, identity) for chosen, identity in plans]
    seen = set()
    for arm in arms:
        if (arm.env, arm.label) in seen:
            raise ValueError(f"{arm.label} is listed twice; to tell learners apart, name them in a dict")
        seen.add((arm.env, arm.label))
    return arms, swept


def _learners(algos: Any) -> Iterator[tuple[str | None, Any, dict[str, Any]]]:
    if not isinstance(algos, Mapping):
        yield from ((None, algo, {}) for algo in algos)
        return
    for name, given in algos.items():
        own = dict(given) if isinstance(given, Mapping) else {"algo": given}
        yield check_name(name), own.pop("algo", name), own


def _choices(given: Mapping[str, Any], without: set[str]) -> dict[str, tuple[list[Any], bool]]:
    """Each setting's values, and whether it is swept. Lists within a `PerPlayer` are swept too."""
    found = {}
    for name, value in given.items():
        if name in without:
            continue
        if isinstance(value, PerPlayer) and any(is_sweep(SETTINGS.get(name), own) for own in value):
            each = [own if is_sweep(SETTINGS.get(name), own) else [own] for own in value]
            found[name] = [PerPlayer(*values) for values in itertools.product(*each)], True
        else:
            found[name] = (list(value), True) if is_sweep(SETTINGS.get(name), value) else ([value], False)
    return found


def _identity(
    env: str, name: str | None, algo: Any, chosen: Lineup, swept: dict[str, Any], own: list[str]
) -> Identity:
    algos = list(algo) if isinstance(algo, PerPlayer) else [algo] * len(chosen.settings)
    players = [_name_of(given, settings) for given, settings in zip(algos, chosen.settings, strict=True)]
    learners = [each.in_force() for each in chosen.settings if not each.predicts]
    values = {key: _common([each.get(key) for each in learners]) for key in swept}
    if "shared" in values:
        values["shared"] = bool(swept["shared"])
    return Identity(env, name or _common(players), values, players, own)


def _name_of(given: Any, settings: Settings) -> str:
    if not settings.predicts:
        return settings.algo
    return (
        given.rpartition(":")[2]
        if isinstance(given, str)
        else getattr(given, "__name__", "fixed").strip("<>")
    )


def _common(values: list[Any]) -> Any:
    """The value that all the players have, or else each one's as text."""
    words = [
        worded(value) if np.ndim(value) != 2 or len(value) > 1 else str(value[0].tolist()) for value in values
    ]
    if len(set(words)) != 1:
        return " vs ".join(words)
    return values[0] if isinstance(values[0], int | float | None) else words[0]


def _check(plans: list[tuple[Lineup, Identity]], seeds: int, budget: Budget, workers: int) -> None:
    kept = 0
    for (game, settings), _ in plans:
        if game.has_one_env:
            raise ValueError(
                f"each run needs its own {game.name}; pass the function that makes it, without calling it"
            )
        if budget.unit == "episodes":
            game.require_episodes()
        each = shapes(game, len(settings), budget).values()
        kept += seeds * sum(math.prod(shape) * np.dtype(kind).itemsize for shape, kind in each)
    tables = 2 * workers * max(chosen.bytes_per_run for chosen, _ in plans)
    memory.require(f"{len(plans) * seeds:,} runs of {budget}", tables + kept, "use fewer seeds")
