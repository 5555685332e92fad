"""`experiment.json`, which describes a folder's runs. An experiment may be extended, but not changed."""

import json
import reprlib
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.base import files
from tdlab.base.version import VERSION
from tdlab.config.policy_settings import PolicyFunction
from tdlab.config.settings import SETTINGS, Settings, worded
from tdlab.envs.task import Task
from tdlab.evaluation.tracking.request import Tracking
from tdlab.experiments.results.arm import Arm, Named
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.store import fingerprint, settings
from tdlab.experiments.store.fingerprint import Fingerprint, digest

FORMAT, NAME = 1, "experiment.json"
FIELDS = ("versions", "commands", "seeds", "swept", "last", "metric", "envs", "code", "arms")

Manifest = dict[str, Any]
Entry = dict[str, Any]
"""An arm, as the manifest lists it."""


def read(folder: Path) -> Manifest:
    path = folder / NAME
    try:
        saved: Manifest = json.loads(path.read_bytes())
        if (version := saved["format_version"]) <= FORMAT:
            optional = {"metric_is_function": saved.get("metric_is_function", False)}
            return {name: saved[name] for name in ("format_version", *FIELDS)} | optional
    except FileNotFoundError:
        raise ValueError(f"{folder} holds no experiment: it has no {NAME}") from None
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged, or is not tdlab's") from None
    raise ValueError(f"{folder} has format {version}, and this tdlab reads up to {FORMAT}; upgrade tdlab")


def write(folder: Path, manifest: Manifest) -> None:
    with files.replacing(folder / NAME) as file:
        file.write(json.dumps(manifest, indent=1, allow_nan=False).encode())


def entry_of(arm: Arm) -> Entry:
    """An arm's entry. `task` and `initial_q` name data files, and `key` names the arm in files of runs."""
    entry: dict[str, Any] = {"env": arm.env, "baseline": arm.label if arm.is_baseline else None}
    entry |= settings.describe(arm.settings)
    entry["initial_q"] = digest(arm.settings.initial_q) if np.ndim(arm.settings.initial_q) else None
    if others := {
        name: digest(table) for name, table in arm.settings.tables().items() if name != "initial_q"
    }:
        entry["tables"] = others
    identifying = ("env", "baseline", "algo", "settings", "initial_q", "tables")
    identity = json.dumps([entry[name] for name in identifying if name in entry], sort_keys=True)
    if arm.named is not None:
        entry["named"] = arm.named._asdict()
        identity += "" if arm.name == arm.settings.algo else arm.name
    if arm.tracking is not None:
        entry["tracked"] = {"measures": list(arm.tracking.measures), "checkpoints": arm.checkpoints.tolist()}
    entry["code"] = [env_name(arm), *map(name_of_part, own_code(arm.settings))]
    return {"key": digest(identity), "task": digest(_task_name(arm)), **entry, "checked_with": VERSION}


def named_of(entry: Entry) -> Named | None:
    return Named(**entry["named"]) if "named" in entry else None


def _name_and_own_settings(entry: Entry) -> Named:
    return named_of(entry) or Named(entry["algo"], [])


def tracking_of(entry: Entry) -> Tracking | None:
    """The columns and checkpoints of an arm's stored runs, without the means to measure them."""
    if (tracked := entry.get("tracked")) is None:
        return None
    return Tracking(dict.fromkeys(tracked["measures"]), tuple(tracked["checkpoints"]))


def env_name(arm: Arm) -> str:
    return f"the baseline {arm.label} on {arm.env}" if arm.is_baseline else f"the env {arm.env}"


def name_of_part(part: Any) -> str:
    return f"the function {worded(part)}" if callable(part) else f"the class {type(part).__name__}"


def own_code(chosen: Settings) -> list[Any]:
    return [*settings.parts_of(chosen).values(), *filter(callable, [chosen.features, chosen.target_policy])]


def _task_name(arm: Arm) -> str:
    """A name that is equal for all arms that share a task."""
    has_box = arm.settings.features is not None and arm.task.model_at() is None
    seen = f", {arm.task.states.describe()}" if has_box else ""
    return f"{env_name(arm)}, {arm.settings.max_steps}, {arm.settings.mask}{seen}"


def grown(
    old: Manifest | None, result: Comparison, entries: list[Entry], code: dict[str, Fingerprint]
) -> Manifest:
    """The folder's manifest once it also holds this comparison, whose fingerprints are `code`."""
    old = old or {"versions": result.origin.versions[0], "commands": [], "seeds": [], "swept": []}
    old = {"envs": {}, "code": {}, "arms": []} | old
    arms = {entry["key"]: entry for entry in [*old["arms"], *entries]}
    seeds = list(dict.fromkeys([*seeds_of(old), *result.seeds]))
    commands = result.origin.commands
    # This call covers every stored arm and seed.
    if (len(entries), len(result.seeds)) == (len(arms), len(seeds)):
        arms, seeds = {entry["key"]: entry for entry in entries}, list(result.seeds)
    elif (len(old["arms"]), len(seeds_of(old))) == (len(arms), len(seeds)):
        return old
    else:
        commands = [*old["commands"], *commands]
    return {
        "format_version": FORMAT,
        "versions": old["versions"],
        "commands": commands,
        "seeds": len(seeds) if seeds == list(range(len(seeds))) else seeds,
        "swept": list(dict.fromkeys([*old["swept"], *result.swept])),
        "last": result.asked_window,
        "metric": result.metric if isinstance(result.metric, str) else None,
        "metric_is_function": callable(result.metric),
        "envs": old["envs"] | {arm.env: arm.budget._asdict() for arm in result},
        "code": old["code"] | {name: _merged(old["code"].get(name, {}), code[name]) for name in code},
        "arms": list(arms.values()),
    }


def only(old: Manifest, keys: Collection[str]) -> Manifest | None:
    """The manifest reduced to these arms and what they need, or None if it has none of them."""
    arms = [entry for entry in old["arms"] if entry["key"] in keys]
    envs = {entry["env"]: old["envs"][entry["env"]] for entry in arms}
    code = {name: old["code"][name] for entry in arms for name in entry["code"]}
    return old | {"arms": arms, "envs": envs, "code": code} if arms else None


def has_games(manifest: Manifest) -> bool:
    return any("game" in entry for entry in manifest["arms"])


def seeds_of(manifest: Manifest) -> Sequence[int]:
    seeds: int | list[int] = manifest["seeds"]
    return range(seeds) if isinstance(seeds, int) else seeds


def _merged(old: Fingerprint, new: Fingerprint) -> Fingerprint:
    return {place: hashed and old.get(place, hashed) for place, hashed in new.items()}


def parts_of(result: Comparison) -> dict[str, Any]:
    """The user's rules, policies and feature functions, by the names that an entry's `code` lists."""
    return {name_of_part(part): part for arm in result for part in own_code(arm.settings)}


def tasks_of(result: Comparison) -> dict[str, Task]:
    """The envs and baselines by name. Envs come first, so that a changed env is reported as such."""
    return {env_name(arm): arm.source for arm in sorted(result, key=lambda arm: arm.is_baseline)}


def fingerprints(result: Comparison) -> dict[str, Fingerprint]:
    found = {name: fingerprint.of_task(task) for name, task in tasks_of(result).items()}
    return found | {name: fingerprint_of_part(part) for name, part in parts_of(result).items()}


def fingerprint_of_part(part: Any) -> Fingerprint:
    if isinstance(part, PolicyFunction):
        return fingerprint.of_code({"target_policy": part.given})
    return fingerprint.of_code({"features": part} if callable(part) else {type(part).__name__: type(part)})


def without_written(
    code: dict[str, Fingerprint], again: Callable[[], dict[str, Fingerprint]]
) -> dict[str, Fingerprint]:
    """These fingerprints, without the variables that runs have written to since they were taken."""
    if not any(fingerprint.is_variable(place) for places in code.values() for place in places):
        return code
    now = again()
    return {name: fingerprint.without_written(old, now.get(name, old)) for name, old in code.items()}


def changed_code(old: Manifest, code: dict[str, Fingerprint]) -> Iterator[str]:
    for name, found in code.items():
        if places := fingerprint.changed(old["code"].get(name, {}), found):
            yield f"{name} has changed ({', '.join(places[:3])})"


def changed_budget(old: Manifest, result: Any) -> Iterator[str]:
    if not old["envs"].keys() & {*result.envs}:
        yield f"it is on {', '.join(old['envs'])}; to add an env, list it with those"
    for arm in result:
        if (budget := old["envs"].get(arm.env)) not in (None, arm.budget._asdict()):
            yield f"its runs on {arm.env} have {budget['amount']:,} {budget['unit']}, not {arm.budget}"


def changed_request(old: Manifest, result: Comparison, entries: list[Entry]) -> Iterator[str]:
    yield from changed_budget(old, result)
    tracked = {entry["env"]: entry.get("tracked") for entry in old["arms"]}
    for entry in entries:
        if (was := tracked.get(entry["env"], now := entry.get("tracked"))) != now:
            yield f"its runs track {_worded_tracking(was)}, not {_worded_tracking(now)}"
    yield from _changed_settings(old, {*old["swept"], *result.swept}, entries)


def _worded_tracking(tracked: dict[str, Any] | None) -> str:
    if tracked is None:
        return "nothing"
    return f"{', '.join(tracked['measures'])} at the checkpoints {reprlib.repr(tracked['checkpoints'])}"


def _changed_settings(old: Manifest, swept: set[str], entries: list[Entry]) -> Iterator[str]:
    """A new arm may differ from the old ones only in what is swept, or in being another learner."""
    known = {entry["key"] for entry in old["arms"]}
    learners = [entry for entry in old["arms"] if entry["baseline"] is None]
    peers = {
        (each["env"], name): each for each in learners for name in (_name_and_own_settings(each).name, None)
    }
    for new in entries:
        learner = _name_and_own_settings(new)
        peer = peers.get((new["env"], learner.name)) or peers.get((new["env"], None))
        if peer is None or new["key"] in known or new["baseline"] is not None:
            continue
        same_algo = peer["algo"] == new["algo"]
        other = _name_and_own_settings(peer)
        if other.name == learner.name and not same_algo:
            yield f"its learner {learner.name!r} is {peer['algo']}, not {new['algo']}"
        free = swept if other.name == learner.name else {*swept, *other.settings, *learner.settings}
        own = [name for names in new["own"].values() for name in names if name in peer["settings"]]
        for name in sorted({*peer["given"], *new["given"], *own} - free):
            was, now = (entry["settings"].get(name) for entry in (peer, new))
            is_other_table = settings.table_files(peer).get(name) != settings.table_files(new).get(name)
            if (was != now or is_other_table) and (same_algo or name in SETTINGS):
                yield f"its {name} is {was}, not {now} (to add a value, list both)"
