"""Everything that the user chooses on the page: the maze, the two methods and their settings."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, Self

from tdlab.base import checks
from tdlab.config import command_line
from tdlab.dp.distance import has_goal, steps_to_goal
from tdlab.envs.maze import parse
from tdlab.envs.maze.maze import Maze
from tdlab.mdp.grid import MOVES, Cell
from tdlab.playground import mazes
from tdlab.playground.mazes import LARGEST_REWARD
from tdlab.playground.methods import METHODS

SEEDS = 1000
RATES = ("alpha", "epsilon", "lam")
MAZE_SETTINGS = ("gamma", "slip", *mazes.REWARDS)
NUMBERS: dict[str, tuple[str, Any, float, float]] = {
    "alpha": ("α", checks.number, 0, 1),
    "epsilon": ("ε", checks.number, 0, 1),
    "lam": ("λ", checks.number, 0, 1),
    "gamma": ("γ", checks.number, 0, 1),
    "slip": ("slip", checks.number, 0, 0.5),
    "seed": ("the seed", checks.whole, 0, 2**32),
    "episodes": ("the number of episodes", checks.whole, 1, 2000),
    **{
        name: (title, checks.number, -LARGEST_REWARD, LARGEST_REWARD) for name, title in mazes.REWARDS.items()
    },
}
"""Each number that can be set: what the page calls it, its check and its range."""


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
        name = checks.one_of("setting", name, NUMBERS)
        title, check, low, high = NUMBERS[name]
        if value is not None:
            value = check(title, value, low, high)
        elif name != "hole_reward":  # which is then automatic
            raise ValueError(f"{title} needs a number")
        if name in MAZE_SETTINGS:
            return dataclasses.replace(self, maze=self.maze.replace(**{name: value}))
        return dataclasses.replace(self, **{name: value})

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
        """The command that runs the page's comparison. Learners whose settings differ are named."""
        learners = {method: self.learner(side) for side, method in enumerate(self.methods)}
        first, second = (learners[method][1] for method in self.methods)
        shared = {name: value for name, value in first.items() if second.get(name) == value}
        named = {
            method: {"algo": algo} | {name: value for name, value in settings.items() if name not in shared}
            for method, (algo, settings) in learners.items()
        }
        algos = [algo for algo, _ in learners.values()] if first == second else named
        del shared["gamma"]  # it is given to the maze, whose automatic hole reward depends on it
        env, env_args = mazes.for_command(self.maze)
        options = {"env_args": env_args, **shared, "seeds": SEEDS, "episodes": self.episodes}
        return command_line.written("compare", env, algos, options)

    def obstacle(self) -> str:
        """Why no episode can reach a goal, or "" if one can."""
        model, limit = self.maze.model, self.maze.max_steps
        if not has_goal(model):
            return "This maze has no goal. Paint one."
        if (steps := steps_to_goal(model)) is None:
            return "The goal is out of reach: no way leads to it from the start. Paint a way, or press Undo."
        if limit and steps > limit:
            return f"The goal is out of reach: it is {steps:,} steps away, and episodes stop after {limit:,}."
        return ""

    @functools.cached_property
    def plain(self) -> dict[str, Any]:
        """The setup as JSON data for the page. It has the maze's file, which then needs no server."""
        maze = self.maze
        numbers = {name: getattr(self, name) for name in (*RATES, "seed")}
        numbers |= {name: getattr(maze, name) for name in MAZE_SETTINGS}
        return {
            "name": maze.name,
            "rows": parse.to_text(maze.grid.cells).split(),
            "ownRewards": mazes.own_rewards(maze),
            "wind": maze.grid.wind,
            "moves": [{"name": move, "step": MOVES[move]} for move in maze.grid.moves],
            "methods": self.methods,
            "numbers": numbers,
            "holeReward": maze.rewards[Cell.HOLE],
            "preset": self.preset,
            "command": self.command(),
            "obstacle": self.obstacle(),
            "file": {"name": mazes.file_name(maze), "text": mazes.as_toml(maze)},
        }
