"""SARSA, Q-learning and their family: exact, compiled, and honest about the result."""

import importlib
from typing import TYPE_CHECKING, Any

from tdlab.base import interrupts, streams

if TYPE_CHECKING:
    from tdlab.agents.agent import Agent as Agent
    from tdlab.agents.agent import DoubleQLearning as DoubleQLearning
    from tdlab.agents.agent import ExpectedSarsa as ExpectedSarsa
    from tdlab.agents.agent import MonteCarlo as MonteCarlo
    from tdlab.agents.agent import QLearning as QLearning
    from tdlab.agents.agent import Sarsa as Sarsa
    from tdlab.config.features import Bins as Bins
    from tdlab.config.features import Fourier as Fourier
    from tdlab.config.features import Network as Network
    from tdlab.config.features import Rbf as Rbf
    from tdlab.config.features import Tiles as Tiles
    from tdlab.config.schedules import Exponential as Exponential
    from tdlab.config.schedules import Linear as Linear
    from tdlab.config.schedules import Visits as Visits
    from tdlab.dp.solver import Solution as Solution
    from tdlab.engine.batch import Diverged as Diverged
    from tdlab.engine.history import History as History
    from tdlab.engine.learners import TableFull as TableFull
    from tdlab.envs.maze.maze import Maze as Maze
    from tdlab.envs.simulator.simulator import Simulator as Simulator
    from tdlab.evaluation.evaluate import evaluate as evaluate
    from tdlab.evaluation.result import Evaluation as Evaluation
    from tdlab.evaluation.solve import solve as solve
    from tdlab.experiments.compare import compare as compare
    from tdlab.experiments.results.comparison import Comparison as Comparison
    from tdlab.experiments.store.load import load as load
    from tdlab.kernel.custom import Explorer as Explorer
    from tdlab.kernel.custom import Rule as Rule
    from tdlab.kernel.custom import table as table
    from tdlab.mdp.model import Model as Model
    from tdlab.offline.agent import fit as fit
    from tdlab.reproductions import reproduce as reproduce
    from tdlab.training.train import train as train
    from tdlab.views.animation.gif import gif as gif
    from tdlab.views.export.export import export as export
    from tdlab.views.html.report import report as report
    from tdlab.views.terminal.watch import watch as watch

__version__ = "0.1.0"

# Each name is imported when it is first used, so that `tdlab --help` does not wait for Numba.
_HOMES = {
    "agents.agent": "Agent DoubleQLearning ExpectedSarsa MonteCarlo QLearning Sarsa",
    "engine.batch": "Diverged",
    "evaluation.evaluate": "evaluate",
    "config.features": "Bins Fourier Network Rbf Tiles",
    "offline.agent": "fit",
    "envs.simulator.simulator": "Simulator",
    "views.export.export": "export",
    "engine.learners": "TableFull",
    "engine.history": "History",
    "config.schedules": "Exponential Linear Visits",
    "experiments.store.load": "load",
    "training.train": "train",
    "evaluation.result": "Evaluation",
    "envs.maze.maze": "Maze",
    "mdp.model": "Model",
    "evaluation.solve": "solve",
    "dp.solver": "Solution",
    "experiments.compare": "compare",
    "experiments.results.comparison": "Comparison",
    "kernel.custom": "Explorer Rule table",
    "reproductions": "reproduce",
    "views.animation.gif": "gif",
    "views.html.report": "report",
    "views.terminal.watch": "watch",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tdlab' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"tdlab.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


interrupts.exit_at_once_if_command()  # before the first slow import
streams.spell_out_missing_symbols()
importlib.import_module("tdlab.envs.builtin.registry").register()
