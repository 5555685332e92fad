"""Opening, painting and downloading mazes for the page."""

import base64
import hashlib
import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.envs.builtin.registry import BUILTINS
from tdlab.envs.make import resolve
from tdlab.envs.maze import parse
from tdlab.envs.maze.maze import Maze
from tdlab.mdp.grid import Cell

LONGEST_SIDE, MOST_STARTS, LARGEST_REWARD, LONGEST_NAME = 60, 20, 1e6, 200
REWARDS = {f"{kind}_reward": f"the {kind} reward" for kind in ("step", "goal", "trap", "cliff", "hole")}
"""The maze's rewards, and what the page calls them."""
KINDS = {cell.name.lower(): cell for cell in Cell}
ADVICE = {
    ", or name it with --legend": "",
    ", or add --legend '=floor'": "",
    "name it with --legend": "use S for a start, G for a goal, # for a wall and . for floor",
}
"""Advice in error messages that names a command-line flag, and what the page says in its place."""


def check(maze: Maze) -> None:
    """Refuse a maze that is too large for the page to show, or to respond to quickly."""
    cells = maze.grid.cells
    if max(cells.shape) > LONGEST_SIDE:
        size = "{:,}×{:,}".format(*cells.shape)
        raise ValueError(f"this maze is {size}, and the playground takes up to {LONGEST_SIDE}×{LONGEST_SIDE}")
    if np.count_nonzero(cells == Cell.START) > MOST_STARTS:  # every cliff leads to each of them
        raise ValueError(f"the playground takes up to {MOST_STARTS} starts")
    if len(maze.name) > LONGEST_NAME:
        raise ValueError(f"a maze's name may have up to {LONGEST_NAME} characters")
    for name, title in REWARDS.items():
        checks.number(title, getattr(maze, name) or 0, -LARGEST_REWARD, LARGEST_REWARD)
    for reward in own_rewards(maze).values():
        checks.number("a reward in the legend", reward, -LARGEST_REWARD, LARGEST_REWARD)


def named(env: str, env_args: Mapping[str, Any] | None = None) -> Maze:
    """Load a built-in maze or a maze file. Text from the page must be checked before it is passed here."""
    task = resolve(env, env_args)
    if task.fixed_maze is None:
        raise ValueError(f"{task.name} is not a fixed maze; try tdlab play cliff, or a maze's file")
    return task.fixed_maze


def original(maze: Maze) -> Maze | None:
    """The built-in maze with the same name and map, if there is one."""
    builtin = BUILTINS[maze.name].make() if maze.name in BUILTINS else None
    if isinstance(builtin, Maze) and (builtin.text, builtin.legend) == (maze.text, maze.legend):
        return builtin
    return None


def for_command(maze: Maze) -> tuple[str, dict[str, Any]]:
    """The env and its arguments: a built-in and what was changed, or the file that the page downloads."""
    if (builtin := original(maze)) is None:
        return file_name(maze), {}
    usual = builtin.settings
    return maze.name, {name: value for name, value in maze.settings.items() if value != usual[name]}


def uploaded(content: object, name: object) -> Maze:
    """Read a maze from a file's bytes in base64, through a temporary file whose name we choose."""
    if not (isinstance(content, str) and isinstance(name, str)):
        raise TypeError("a file's name must be text, and its content base64 text")
    shown = name[-LONGEST_NAME:]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, Path(folder).name + (".toml" if name.lower().endswith(".toml") else ".txt"))
        path.write_bytes(base64.b64decode(content, validate=True))
        try:
            maze = Maze.read(path)
            return maze.replace(name=shown) if maze.name == path.name else maze
        except (TypeError, ValueError) as error:
            problem = str(error).replace(str(path), path.name).replace(path.name, shown)
    raise ValueError(without_flags(problem))


def without_flags(problem: str) -> str:
    for advice, for_the_page in ADVICE.items():
        problem = problem.replace(advice, for_the_page)
    return problem


def painted(maze: Maze, states: object, kind: object) -> Maze:
    if not isinstance(states, list):
        raise TypeError("the cells to paint must be a list")
    cells, cell = maze.grid.cells.copy(), KINDS[checks.one_of("kind of cell", kind, KINDS)]
    places = [checks.whole("a cell", state, 0, cells.size - 1) for state in states]
    cells.flat[places] = cell
    if Cell.START not in cells:
        raise ValueError("a maze needs a start; paint another one before you cover this one")
    letters = np.array([list(row) for row in str(maze.text).split()])  # which keep the legend's rewards
    letters.flat[places] = parse.LETTERS[cell]
    return Maze(["".join(row) for row in letters.tolist()], **maze.settings)


def own_rewards(maze: Maze) -> dict[int, float]:
    """The reward of each cell that has one of its own, from the legend."""
    if (rewards := maze.grid.rewards) is None:
        return {}
    return {state: float(rewards.flat[state]) for state in np.flatnonzero(~np.isnan(rewards)).tolist()}


def as_toml(maze: Maze) -> str:
    """The maze as a TOML file. Values are written as JSON, which for these types is also valid TOML."""
    settings = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}"
        for name, value in maze.settings.items()
        if value is not None
    ]
    text = "\n".join([*settings, 'map = """', str(maze.text), '"""', ""])
    return text.replace("\x7f", "\\u007f")  # the one character that JSON takes bare and TOML does not


def file_name(maze: Maze) -> str:
    """A name that changes with the file's content, so that a command never finds an older download."""
    words = re.findall(r"[A-Za-z0-9]+", Path(maze.name).stem[:40]) or ["maze"]
    digest = hashlib.sha256(as_toml(maze).encode(errors="replace")).hexdigest()
    return f"{'-'.join(words)}-{digest[:8]}.toml"
