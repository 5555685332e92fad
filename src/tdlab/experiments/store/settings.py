"""An arm's settings in an experiment's folder. Reading them back needs none of the user's code."""

import math
import types
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tdlab.checkpoint.archive import require
from tdlab.config import custom
from tdlab.config.policy_settings import PolicyFunction
from tdlab.config.settings import TABLES, Settings
from tdlab.experiments.store import runs
from tdlab.kernel.custom import Explorer, Rule


def parts_of(settings: Settings) -> dict[str, Any]:
    """The user's own rule and policy, if any."""
    parts = {"rule": settings.rule, "explore": settings.explore}
    return {kind: part for kind, part in parts.items() if not isinstance(part, str | None)}


def describe(settings: Settings) -> dict[str, Any]:
    return {
        "algo": settings.algo,
        "settings": settings.plain(),
        "given": list(settings.given),
        "on_policy": settings.on_policy,
        "own": {kind: list(custom.settings_of(part, {})) for kind, part in parts_of(settings).items()},
    }


def table_files(entry: Mapping[str, Any]) -> dict[str, str]:
    """For each setting that is an array, the name of its data file."""
    files = {"initial_q": entry["initial_q"], **entry.get("tables", {})}
    return {name: file for name, file in files.items() if file is not None}


def restore(folder: Path, entry: Mapping[str, Any], parts: Iterable[Any] = ()) -> Settings:
    """An arm's stored settings. To learn with them, `parts` must hold the custom parts that they name."""
    saved, algo = dict(entry["settings"]), entry["algo"]
    numbers = {kind: {name: saved[name] for name in names} for kind, names in entry["own"].items()}
    if "rule" in numbers:
        rule = _stand_in(algo, Rule, "next_value", numbers["rule"])
        rule.on_policy, algo = bool(entry["on_policy"]), rule
    if "explore" in numbers:
        saved["explore"] = _stand_in(saved["explore"], Explorer, "weight", numbers["explore"])
    if isinstance(name := saved.get("features"), str):
        saved["features"] = types.FunctionType((lambda *_: NotImplemented).__code__, {}, name)
    if str(name := saved.get("target_policy")).startswith("your "):
        given_as = types.SimpleNamespace(__name__=str(name).removeprefix("your "))
        saved["target_policy"] = PolicyFunction(given_as, lambda _: NotImplemented)
    for part in parts:
        if isinstance(part, Rule):
            algo = part
        elif isinstance(part, PolicyFunction):
            saved["target_policy"] = part
        else:
            saved["explore" if isinstance(part, Explorer) else "features"] = part
    for setting, file in table_files(entry).items():
        with runs.reading(runs.data_file(folder, file)) as (_, arrays):
            (saved[setting],) = (
                arrays[name] for name in TABLES if name in arrays
            )  # equal tables share a file
    given = {name: saved[name] for name in entry["given"] if name in saved}
    settings = Settings.of(algo, given, saved.get("gamma", 1))
    now = settings.plain()  # a default may have changed since
    drifted = {name: saved[name] for name, value in entry["settings"].items() if now.get(name) != value}
    return settings.replace(**drifted) if drifted else settings


def _stand_in(name: str, kind: type, method: str, numbers: dict[str, Any]) -> Any:
    """A placeholder with the name and settings of the user's class. It cannot learn."""
    require(all(map(str.isidentifier, numbers)), "a setting's name")
    return type(name, (kind,), {method: lambda *_: math.nan, **numbers})
