"""The arms of a game in an experiment's folder."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tdlab.base.version import VERSION
from tdlab.checkpoint import archive
from tdlab.checkpoint import game as stored_game
from tdlab.config.settings import SETTINGS
from tdlab.engine.budget import Budget
from tdlab.envs.games.repeated_task import RepeatedTask
from tdlab.envs.games.task import GameTask, Seating
from tdlab.experiments.results.game_arm import GameArm, Identity
from tdlab.experiments.results.game_comparison import GameComparison
from tdlab.experiments.store import fingerprint, manifest, redo, runs
from tdlab.experiments.store.fingerprint import Fingerprint, digest
from tdlab.experiments.store.manifest import Entry, Manifest


def entry_of(arm: GameArm) -> Entry:
    """As `manifest.entry_of`. Each setting is listed with a value for each player."""
    each = [
        {"algo": own.algo, **own.plain(), **{name: digest(table) for name, table in own.tables().items()}}
        for own in arm.settings
    ]
    settings = {name: [own.get(name) for own in each] for name in sorted(set().union(*each))}
    settings["shared"] = list(arm.task.seating.sharing)
    is_exact = arm.task.repeated is not None
    return {
        "key": digest(json.dumps([arm.env, arm.name, settings], sort_keys=True)),
        "task": digest(f"the game {arm.env}, {is_exact}"),
        "env": arm.env,
        "game": arm.identity._asdict(),
        "settings": settings,
        "given": sorted({name for own in arm.settings if not own.predicts for name in own.given}),
        "initial_q": None,  # runs are stored without what it would take to learn again
        "code": [f"the game {arm.env}", *_own_code(arm)],
        "checked_with": VERSION,
    }


def _own_code(arm: GameArm) -> dict[str, Any]:
    """The user's rules, features and fixed policies, by name."""
    found = {manifest.name_of_part(part): part for own in arm.settings for part in manifest.own_code(own)}
    return found | {f"player {p} of {arm.name}": policy for p, policy in arm.task.seating.policies.items()}


def fingerprints(result: GameComparison) -> dict[str, Fingerprint]:
    games = {f"the game {arm.env}": arm.task for arm in result}
    parts = {name: part for arm in result for name, part in _own_code(arm).items()}
    found = {name: fingerprint.of_game(task) for name, task in games.items()}
    return found | {name: manifest.fingerprint_of_part(part) for name, part in parts.items()}


def changed_request(old: Manifest, result: GameComparison, entries: list[Entry]) -> Iterator[str]:
    """A new arm may differ from the old ones only in what is swept, or in being another learner."""
    yield from manifest.changed_budget(old, result)
    peers = {(entry["env"], name): entry for entry in old["arms"] for name in (entry["game"]["name"], None)}
    known, swept = {entry["key"] for entry in old["arms"]}, {*old["swept"], *result.swept}
    for new in entries:
        peer = peers.get((new["env"], new["game"]["name"])) or peers.get((new["env"], None))
        if peer is None or new["key"] in known:
            continue
        is_namesake = peer["game"]["name"] == new["game"]["name"]
        names = {*peer["settings"], *new["settings"]} if is_namesake else _common(peer) | _common(new)
        for name in sorted(
            names - swept - {*(() if is_namesake else peer["game"]["own"] + new["game"]["own"])}
        ):
            was, now = (entry["settings"].get(name) for entry in (peer, new))
            if was != now if is_namesake else _learners_values(peer, name) != _learners_values(new, name):
                yield f"its {name} is {was} by player, not {now} (to add a value, list both)"


def _common(entry: Entry) -> set[str]:
    """The given settings that any algorithm may have."""
    return {*entry["given"]} & SETTINGS.keys()


def _learners_values(entry: Entry, name: str) -> set[str]:
    values, policies = entry["settings"].get(name, []), entry["settings"].get("target_policy")
    return {json.dumps(value) for player, value in enumerate(values) if not (policies and policies[player])}


def chosen(
    stored: redo.Stored, result: GameComparison, entries: list[Entry]
) -> list[tuple[Any, runs.Sample]]:
    """As `redo.chosen`, among the arms that are asked for again."""
    checked = {entry["key"]: entry.get("checked_with") for entry in stored.manifest["arms"]}
    picked = {}
    for entry, arm in zip(entries, result.arms, strict=True):
        if (sample := stored.samples.get(entry["key"])) is not None:
            group = tuple(entry["code"]) if checked.get(entry["key"]) == VERSION else entry["key"]
            picked[group] = arm.on_seeds([sample.seed]), sample
    redone = {arm.env for arm, _ in picked.values()}
    for arm in result:
        if arm.env in stored.manifest["envs"].keys() - redone and arm.task.repeated is None:
            raise ValueError(
                f"{stored.folder} cannot check that {arm.env} is unchanged: that takes redoing a stored run. "
                "List one of its learners too, or name a new folder"
            )
    return list(picked.values())


def describe(arm: GameArm) -> tuple[dict[str, Any], archive.Arrays]:
    """Only a repeated game is needed to read the results."""
    return stored_game.describe(arm.task.repeated)


def arms_in(folder: Path, saved: Manifest) -> dict[str, GameArm]:
    """The folder's arms by key, without their runs."""
    arms, tasks, seeds = {}, {}, manifest.seeds_of(saved)
    for entry in saved["arms"]:
        identity = Identity(**entry["game"])
        if entry["task"] not in tasks:
            with runs.reading(runs.data_file(folder, entry["task"])) as content:
                game: Any = stored_game.restore(*content)
            seating = Seating(None, (), {}, ())
            missing = GameTask(name=identity.env, players=(), seating=seating)
            tasks[entry["task"]] = missing if game is None else RepeatedTask.of(game, seating)
        budget = Budget(**saved["envs"][entry["env"]])
        arms[entry["key"]] = GameArm(tasks[entry["task"]], (), seeds, budget, identity)
    return arms
