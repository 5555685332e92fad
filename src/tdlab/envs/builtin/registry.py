"""The envs that come with tdlab. Each is built when it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tdlab.base import checks
from tdlab.envs.builtin import textbook
from tdlab.envs.maze.maze import SETTINGS, Changing, Maze, check_names
from tdlab.mdp.model import Model


@dataclass(frozen=True)
class Builtin:
    """A built-in maze or model, with the function that builds it."""

    name: str
    summary: str
    build: Callable[..., Maze | Model | Changing]
    max_steps: int | None = None
    episodes: int = 500
    """How long a comparison runs by default."""
    changes: bool = False
    """Whether it changes during a run, which no Gymnasium env can follow."""

    def make(self, **args: Any) -> Maze | Model | Changing:
        """The env, with `args` overriding its settings."""
        return self.build(**{"name": self.name, "max_steps": self.max_steps, **args})

    @property
    def gymnasium_id(self) -> str | None:
        return None if self.changes else f"tdlab/{self.name.title().replace('-', '')}-v0"


def _maze(rows: str, **settings: Any) -> Callable[..., Maze]:
    return lambda **args: Maze(rows.split(), **settings).replace(**args)


def _changing(wall_before: str, wall_after: str, step: int) -> Callable[..., Changing]:
    def build(at: int = step, **args: Any) -> Changing:
        check_names(args, [*SETTINGS, "at"])
        before, after = (
            _maze(f"........G ......... ......... {wall} ......... ...S.....", **_DYNA)(**args)
            for wall in (wall_before, wall_after)
        )
        return Changing(before, after, checks.whole("at", at))

    return build


def _model(tabulate: Callable[[], Model]) -> Callable[..., Model]:
    def build(**args: Any) -> Model:
        check_names(args, ["gamma", "max_steps", "name"])
        return tabulate().replace(**{name: SETTINGS[name](name, value) for name, value in args.items()})

    return build


_TREASURE = """
    #########
    #S.X....#
    #...X.G.#
    #.......#
    #########
"""
_CLIFF = """
    ............
    ............
    ............
    SCCCCCCCCCCG
"""
_WINDY = """
    ..........
    ..........
    ..........
    S......G..
    ..........
    ..........
    ..........
"""
_DYNA_MAZE = """
    .......#G
    ..#....#.
    S.#....#.
    ..#......
    .....#...
    .........
"""
_RUSSELL_NORVIG = """
    ...G
    .#.H
    S...
"""
_DYNA = {"step_reward": 0, "goal_reward": 1, "gamma": 0.95}

_ALL = (
    Builtin(
        "treasure",
        "A treasure behind two traps: SARSA is timid and Q-learning bold",
        _maze(_TREASURE, step_reward=0, gamma=0.9),
        max_steps=50,
        episodes=200,
    ),
    Builtin(
        "treasure-open",
        "The treasure maze without its traps",
        _maze(_TREASURE.replace("X", "."), step_reward=0, gamma=0.9),
        max_steps=50,
        episodes=200,
    ),
    Builtin("cliff", "Cliff walking (Sutton & Barto, Example 6.6)", _maze(_CLIFF, goal_reward=-1)),
    Builtin(
        "windy",
        "The windy gridworld (Sutton & Barto, Example 6.5)",
        _maze(_WINDY, goal_reward=-1, wind="0,0,0,1,1,1,2,2,1,0"),
    ),
    Builtin("dyna-maze", "A maze for planning (Sutton & Barto, Figure 8.2)", _maze(_DYNA_MAZE, **_DYNA)),
    Builtin(
        "blocking-maze",
        "The short way closes at step 1,000 (Sutton & Barto, Figure 8.4)",
        _changing("########.", ".########", 1000),
        changes=True,
    ),
    Builtin(
        "shortcut-maze",
        "A shorter way opens at step 3,000 (Sutton & Barto, Figure 8.5)",
        _changing(".########", ".#######.", 3000),
        changes=True,
    ),
    Builtin(
        "russell-norvig",
        "The slippery 4×3 world (Russell & Norvig, 4th edition)",
        _maze(_RUSSELL_NORVIG, slip=0.1, step_reward=-0.04, goal_reward=1, hole_reward=-1),
    ),
    Builtin(
        "gridworld",
        "A 5×5 grid with two jumps and no end (Sutton & Barto, Example 3.5)",
        _model(textbook.gridworld),
    ),
    Builtin(
        "access-control",
        "Ten servers and an endless queue (Sutton & Barto, Example 10.2)",
        _model(textbook.access_control),
    ),
    Builtin(
        "maximisation-bias",
        "Noisy rewards that mislead Q-learning (Sutton & Barto, Example 6.7)",
        _model(textbook.maximisation_bias),
    ),
)
BUILTINS = {builtin.name: builtin for builtin in _ALL}


CONTINUOUS = {
    "mountain-car": "An underpowered car in a valley, with no time limit (Sutton & Barto, Example 10.1)",
    "robot": "A robot with range sensors in a new random room each episode (Rummery & Niranjan 1994)",
}
"""The built-ins with continuous observations, which `control` makes."""

GAMES = {
    "pricing": "Firms set prices round after round, and learn to collude (Calvano et al. 2020)",
    "prisoners-dilemma": "Two players cooperate or defect, and remember the last round",
    "tic-tac-toe": "Two players take turns to mark three in a row",
}
"""The built-ins with several players, which `make_game` makes."""


def register() -> None:
    """Make the built-ins known to `gymnasium.make`. A second call does nothing."""
    import gymnasium

    for builtin in BUILTINS.values():
        if builtin.gymnasium_id and builtin.gymnasium_id not in gymnasium.registry:
            gymnasium.register(
                builtin.gymnasium_id,
                entry_point="tdlab.envs.model_env:make",
                max_episode_steps=builtin.max_steps,
                kwargs={"name": builtin.name},
            )
