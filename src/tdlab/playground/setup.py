"""Everything that the user chooses on the page: the maze, the two methods and their settings."""

import dataclasses
import shlex
from dataclasses import dataclass
from typing import Any, Self

from tdlab.base import checks
from tdlab.envs.maze.maze import Maze
from tdlab.mdp.grid import MOVES, Cell
from tdlab.playground import mazes
from tdlab.playground.methods import METHODS

SEEDS = 1000
RATES = ("alpha", "epsilon", "lam")
MAZE_SETTINGS = ("gamma", "slip", *mazes.REWARDS)


@dataclass(frozen=True)
class Setup:
    maze: Maze
    methods: tuple[str, ...] = ("sarsa", "q-learning")
    alpha: float = 0.3
    epsilon: float = 0.1
    lam: float = 0.0
    seed: int = 0
    episodes: int = 500
    """The episodes of each run in the comparison over many seeds."""
    preset: str = ""

    def __post_init__(self) -> None:
        mazes.check(self.maze)

    def with_number(self, name: object, value: Any) -> Self:
        name = checks.one_of("setting", name, [*RATES, *MAZE_SETTINGS, "seed"])
        if name in MAZE_SETTINGS:
            return dataclasses.replace(self, maze=self.maze.replace(**{name: value}))
        number: Any = (
            checks.number(name, value, 0, 1) if name in RATES else checks.whole(name, value, 0, 2**32)
        )
        return dataclasses.replace(self, **{name: number})

    def with_method(self, side: int, name: object) -> Self:
        methods = list(self.methods)
        methods[side] = checks.one_of("method", name, METHODS)
        return dataclasses.replace(self, methods=tuple(methods))

    def changeable(self, side: int) -> dict[str, Any]:
        """The settings of one side that can change while it learns."""
        return METHODS[self.methods[side]].settings(self.alpha, self.maze.gamma, self.epsilon, self.lam)

    def learner(self, side: int) -> tuple[str, dict[str, Any]]:
        """The algorithm of one side, and all its settings."""
        method = METHODS[self.methods[side]]
        given = {name: value for name, value in self.changeable(side).items() if value is not None}
        return method.algo, given | method.fixed

    def command(self) -> str:
        """The command that runs the page's comparison, or two commands if the learners' settings differ."""
        algos_by_flags: dict[tuple[str, ...], dict[str, None]] = {}
        for algo, settings in map(self.learner, range(len(self.methods))):
            given = settings | {"seeds": SEEDS, "episodes": self.episodes}
            flags = [word for name in given for word in (f"--{name.replace('_', '-')}", str(given[name]))]
            algos_by_flags.setdefault(tuple(flags), {})[algo] = None
        return "\n".join(
            shlex.join(["tdlab", "compare", *self._env_words(), "--algo", ",".join(algos), *flags])
            for flags, algos in algos_by_flags.items()
        )

    def _env_words(self) -> list[str]:
        """A built-in's name and what was changed, or else the file that the page downloads."""
        if (builtin := mazes.original(self.maze)) is None:
            return [mazes.FILE_NAME]
        usual = builtin.settings | {"gamma": self.maze.gamma}  # which has a flag of its own
        changed = [f"{name}={value}" for name, value in self.maze.settings.items() if value != usual[name]]
        return [self.maze.name, *(word for pair in changed for word in ("--env-arg", pair))]

    def plain(self) -> dict[str, Any]:
        """The setup as JSON data for the page."""
        maze = self.maze
        numbers = {name: getattr(self, name) for name in (*RATES, "seed")}
        numbers |= {name: getattr(maze, name) for name in MAZE_SETTINGS}
        numbers["hole_reward"] = maze.rewards[Cell.HOLE]
        return {
            "name": maze.name,
            "rows": str(maze.text).split(),
            "wind": maze.grid.wind,
            "moves": [{"name": move, "step": MOVES[move]} for move in maze.grid.moves],
            "methods": self.methods,
            "numbers": numbers,
            "preset": self.preset,
            "command": self.command(),
        }
