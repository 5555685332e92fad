"""Bringing a saved agent of an older format up to date. A migration knows saved names only, never fields.

To add one, raise `archive.FORMAT`, and list it under the format that it starts from.
"""

import math
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.checkpoint.archive import Arrays, Migration, entry, member, parsing
from tdlab.config import schedules


def first_release_tiles(features: Any, dimensions: int) -> Any:
    """Saved features, given format 1's displacement (1, 3, 5, …) where today's default differs."""
    if not (isinstance(features, dict) and features.get("features") == "tiles"):
        return features
    tilings, odd = checks.whole("tilings", features["tilings"], 1), list(range(1, 2 * dimensions, 2))
    return features if all(math.gcd(step, tilings) == 1 for step in odd) else {"displacement": odd} | features


def _keep_displacement(header: dict[str, Any]) -> None:
    settings, states = entry(header, "settings", dict), entry(entry(header, "env", dict), "states", dict)
    if "features" in settings:
        with parsing("its features"):
            settings["features"] = first_release_tiles(settings["features"], len(entry(states, "low", list)))


def _add_trace_unit(header: dict[str, Any], arrays: Arrays) -> None:
    """Format 1 kept true online traces without α, which makes them multiples of the current one."""
    settings = entry(header, "settings", dict)
    if settings.get("trace") != "true-online":
        return
    with parsing("its settings"):
        alpha = schedules.rate("alpha", settings["alpha"], high=math.inf)
        if isinstance(alpha, schedules.Ramp):
            time = int(member(arrays, f"run.{alpha.unit}", np.int64, ()))
            unit = checks.number("alpha", alpha.at(time))
        else:
            unit = checks.number("alpha", alpha)
    rule = "credit.inner" if settings.get("average_reward") else "credit"
    under_way = member(arrays, "run.length", np.int64, ()) > 0
    arrays[f"{rule}.trace_unit"] = np.array(unit if under_way else 0.0)


def _from_format_1(header: dict[str, Any], arrays: Arrays) -> None:
    _keep_displacement(header)
    _add_trace_unit(header, arrays)
    if isinstance(maze := header["env"].get("maze"), dict):
        maze.setdefault("legend", None)


MIGRATIONS: dict[int, Migration] = {1: _from_format_1}
