"""The mazes that the page offers, each with a hint on what to look for."""

from dataclasses import dataclass, field
from typing import Any

from tdlab.envs.maze.maze import Maze
from tdlab.playground import mazes
from tdlab.playground.setup import Setup


@dataclass(frozen=True)
class Preset:
    title: str
    look_for: str
    choices: dict[str, Any] = field(default_factory=dict)
    curve: str = "returns"
    """The learning curve that best shows the difference between the learners."""


PRESETS = {
    "treasure": Preset(
        "Treasure",
        "Steps are free and traps are not, so SARSA can learn to hide in a corner, while Q-learning pushes "
        "on to the treasure. Change the seed to see how often that happens, then run 1,000 of them.",
        {"alpha": 0.1, "episodes": 200},
    ),
    "cliff": Preset(
        "Cliff",
        "Q-learning finds the shortest path, along the edge, and keeps falling off as it explores. "
        "SARSA allows for its own random steps, takes the long way round, and earns more.",
    ),
    "windy": Preset(
        "Windy",
        "The wind pushes upward, so the best path overshoots the goal and comes back. "
        "Raise λ and start over: traces pass each error along the trail, and episodes get short sooner.",
        {"alpha": 0.5},
    ),
    "dyna-maze": Preset(
        "Dyna maze",
        "Only the goal gives a reward, so Q-learning learns one more cell per episode, while Dyna-Q "
        "replays what it has seen. Press Episode three times, then run, and paint a wall across the path.",
        {"methods": ("q-learning", "dyna-q"), "alpha": 0.5, "episodes": 50},
        curve="lengths",
    ),
}


def setup_for(maze: Maze) -> Setup:
    """The setup for a maze, with the preset's settings if the maze is a preset's."""
    if maze.name not in PRESETS or mazes.original(maze) is None:
        return Setup(maze)
    return Setup(maze, preset=maze.name, **PRESETS[maze.name].choices)
