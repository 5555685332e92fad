"""A setup as the part of the page's address after "#", so that a reload or a link brings it back."""

import json
from typing import Any
from urllib.parse import parse_qsl, urlencode

from tdlab.base import checks
from tdlab.envs.maze.maze import Maze
from tdlab.playground.mazes import without_flags
from tdlab.playground.presets import PRESETS
from tdlab.playground.setup import RATES, Setup

NUMBERS = (*RATES, "seed", "episodes")
MAZE_DEFAULTS = Maze("SG").settings
TEXTS = ("preset", "methods", "name", "map", "legend")
"""The fields that are plain text. The others are JSON."""


def write(setup: Setup) -> str:
    """The map comes first and the methods last, so that a link that is cut short is not taken as whole."""
    maze = setup.maze
    fields = {"map": "/".join(str(maze.text).split())}
    fields |= {name: value for name, value in maze.settings.items() if value != MAZE_DEFAULTS[name]}
    fields |= {name: getattr(setup, name) for name in NUMBERS}
    fields |= {"preset": setup.preset, "methods": ",".join(setup.methods)}
    texts = {name: value if name in TEXTS else json.dumps(value) for name, value in fields.items()}
    return urlencode(texts, safe="/,", errors="replace")


def read(address: object) -> Setup:
    """Anyone may have written the address. It can give only what the page's controls and a maze can."""
    if not isinstance(address, str):
        raise TypeError("an address must be text")
    try:
        return _setup(_fields(address))
    except (TypeError, ValueError) as error:
        raise ValueError(f"this link cannot be opened: {without_flags(str(error))}") from None


def _fields(address: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, text in parse_qsl(address, keep_blank_values=True):
        if name not in (*TEXTS, *NUMBERS, *MAZE_DEFAULTS):
            raise ValueError(f"it has an unknown setting, {name[:40]!r}. Check that it was copied correctly")
        if name in fields:
            raise ValueError(f"it gives {name} twice")
        try:
            fields[name] = text if name in TEXTS else json.loads(text)
        except (ValueError, RecursionError):
            raise ValueError(f"its {name} is not a number") from None
    return fields


def _setup(fields: dict[str, Any]) -> Setup:
    methods = fields.get("methods", "").split(",")
    if "map" not in fields or len(methods) != 2:
        raise ValueError("it needs a map and two methods. Check that all of it was copied")
    settings = {name: fields[name] for name in MAZE_DEFAULTS if name in fields}
    preset = fields.get("preset", "") and checks.one_of("preset", fields["preset"], PRESETS)
    setup = Setup(Maze(fields["map"].split("/"), **settings), preset=preset)
    for side, method in enumerate(methods):
        setup = setup.with_method(side, method)
    for name in fields.keys() & NUMBERS:
        setup = setup.with_number(name, fields[name])
    return setup
