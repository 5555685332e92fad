"""Grid worlds drawn as text."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, TypeVar

from tdlab.base import checks, files, from_text
from tdlab.base.markup import tag
from tdlab.envs.maze import dynamics, maze_file, parse, picture
from tdlab.envs.maze.legend import entries
from tdlab.mdp.grid import MOVES, Cell, Grid
from tdlab.mdp.model import Model
from tdlab.readers import formats

T = TypeVar("T")


def _setting(default: T, check: Callable[..., Any], *bounds: float) -> T:
    """A field with its check. None is valid only if it is the default."""

    def checked(name: str, value: object) -> Any:
        return None if value is None and default is None else check(name, value, *bounds)

    return dataclasses.field(default=default, metadata={"check": checked})


def _wind(name: str, value: Any) -> tuple[int, ...]:
    try:
        pushes = list(from_text.numbers(name, value) if isinstance(value, str) else value)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be a whole number for each column, as in 0,0,1, not {value!r}"
        ) from None
    return tuple(checks.whole(name, push, 0, parse.MAX_CELLS) for push in pushes)


def _string(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value


@dataclass(frozen=True, repr=False)
class Maze:
    """A grid world: `#` wall, `.` or `F` floor, `S` start, `G` goal, `X` trap, `H` hole, `C` cliff.

    Goals and holes end the episode, and a cliff leads back to a start. A move pays the reward of the cell it
    enters, or `step_reward` if that is floor or the agent stays where it is.
    """

    text: parse.MapText
    """The map, as a string or a list of rows. It is kept as a string in the letters above and in `legend`."""
    _: KW_ONLY
    legend: parse.LegendText = None
    """Further symbols: `{"T": "wall"}` or `"T=wall,a=goal:10"`, where 10 is that symbol's own reward.

    It is kept as a string with only the symbols that have their own rewards, or as None if there are none.
    """
    slip: float = _setting(0.0, checks.number, 0, 0.5)
    """The probability of each of the two sideways moves."""
    wind: Sequence[int] | str | None = _setting(None, _wind)
    """For each column, how many cells it pushes upward an agent that moves from it."""
    kings_moves: bool = _setting(False, checks.flag)
    step_reward: float = _setting(-1.0, checks.number)
    trap_reward: float = _setting(-5.0, checks.number)
    cliff_reward: float = _setting(-100.0, checks.number)
    goal_reward: float = _setting(100.0, checks.number)
    hole_reward: float | None = _setting(None, checks.number)
    """If None, it is set low enough that reaching the goal is better; `rewards` holds the number."""
    gamma: float = _setting(1.0, checks.number, 0, 1)
    max_steps: int | None = _setting(None, checks.whole, 1, checks.LONGEST)
    name: str = _setting("maze", _string)
    grid: Grid = dataclasses.field(init=False, compare=False)

    def __new__(cls, *args: Any, **given: Any) -> "Maze":
        # Python's own error for an unknown keyword would not suggest the right one.
        check_names(given.keys() - {"text", "legend"}, [*SETTINGS, "legend"])
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, check in SETTINGS.items():
            object.__setattr__(self, name, check(name, getattr(self, name)))
        cells, text, legend, rewards = parse.read(self.text, self.legend, self.name)
        wind, width = _wind("wind", self.wind or ()), cells.shape[1]
        if wind and len(wind) != width:
            raise ValueError(
                f"wind needs a number for each of the map's {width} columns, but has {len(wind)}"
            )
        moves = tuple(MOVES)[: 8 if self.kings_moves else 4]
        object.__setattr__(self, "grid", Grid(cells, moves, wind if any(wind) else (), rewards))
        object.__setattr__(self, "text", text)
        object.__setattr__(self, "legend", legend)

    @staticmethod
    def read(path: files.FilePath, *, legend: parse.LegendText = None, **settings: Any) -> "Maze":
        """The maze in a text, CSV, .xlsx or TOML file. Settings given here override the file's."""
        return from_file(path, {"legend": legend, **settings}, formats.read_text(path, maze_file.MAX_BYTES))

    @property
    def settings(self) -> dict[str, Any]:
        """Plain data such that `Maze(maze.text, **maze.settings)` is this maze."""
        wind = None if self.wind is None else list(self.wind)
        return {name: getattr(self, name) for name in SETTINGS} | {"wind": wind, "legend": self.legend}

    def replace(self, **settings: Any) -> "Maze":
        """The same map with other values for some settings. A `legend` is added to the maze's own."""
        check_names(settings, [*SETTINGS, "legend"])
        settings["legend"] = dict([*entries(self.legend), *entries(settings.get("legend"))])
        return dataclasses.replace(self, **settings)

    @functools.cached_property
    def rewards(self) -> dict[Cell, float]:
        """What entering each kind of cell pays, unless the legend says otherwise. A start pays as floor."""
        rewards = {
            Cell.FLOOR: self.step_reward,
            Cell.TRAP: self.trap_reward,
            Cell.CLIFF: self.cliff_reward,
            Cell.GOAL: self.goal_reward,
        }
        hole = self.hole_reward
        if hole is None:
            hole = dynamics.hole_reward(self.grid, rewards, self.slip, self.gamma)
        return rewards | {Cell.HOLE: hole}

    @functools.cached_property
    def model(self) -> Model:
        model = dynamics.build(self.grid, self.rewards, self.slip)
        return model.replace(gamma=self.gamma, max_steps=self.max_steps, name=self.name)

    def __repr__(self) -> str:
        height, width = self.grid.cells.shape
        changed = "".join(
            f", {name}={value}"
            for name, value in self.settings.items()
            if name not in ("name", "wind") and value != getattr(Maze, name)
        )
        return f"<Maze {self.name}: {height}x{width}{', wind' if self.grid.wind else ''}{changed}>"

    def __str__(self) -> str:
        """The map, or the top left corner of a large one."""
        rows = str(self.text).split("\n", picture.MOST_ROWS)[: picture.MOST_ROWS]
        corner = "\n".join(row[: picture.MOST_COLUMNS] for row in rows)
        return corner if corner == self.text else f"{corner}\n... of {self!r}"

    def _repr_html_(self) -> str:
        corner = "" if str(self) == self.text else "The top left corner of "
        return str(tag("div", picture.svg(self.grid), tag("p", corner, repr(self))))


SETTINGS = {field.name: field.metadata["check"] for field in dataclasses.fields(Maze) if field.metadata}
"""Each setting's check."""


def from_file(path: files.FilePath, given: dict[str, Any], content: str) -> Maze:
    """The maze in a file whose text is `content`. The `given` settings override the file's."""
    check_names(given, [*SETTINGS, "legend"])
    with files.naming(path):
        text, saved = maze_file.parse(path, content, given.get("legend"))
        check_names(saved, [*SETTINGS, "legend"])
        return Maze(text, **{"name": Path(path).name, **saved, **given, "legend": saved["legend"]})


def check_names(given: Iterable[str], known: Iterable[str]) -> None:
    for name in given:
        checks.one_of("setting", name, known)


@dataclass(frozen=True)
class Changing:
    """A maze that is `before` for the first `at` steps of a run, and `after` from then on."""

    before: Maze
    after: Maze
    at: int
