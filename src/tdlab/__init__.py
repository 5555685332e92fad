"""SARSA, Q-learning and their family: exact, compiled, and honest about the result."""

import importlib
from typing import TYPE_CHECKING, Any

from tdlab import interrupts, streams

if TYPE_CHECKING:
    from tdlab.agents.agent import Agent as Agent
    from tdlab.agents.agent import DoubleQLearning as DoubleQLearning
    from tdlab.agents.agent import ExpectedSarsa as ExpectedSarsa
    from tdlab.agents.agent import MonteCarlo as MonteCarlo
    from tdlab.agents.agent import QLearning as QLearning
    from tdlab.agents.agent import Sarsa as Sarsa
    from tdlab.agents.batch import Diverged as Diverged
    from tdlab.agents.evaluation import evaluate as evaluate
    from tdlab.agents.features import Bins as Bins
    from tdlab.agents.features import Fourier as Fourier
    from tdlab.agents.features import Network as Network
    from tdlab.agents.features import Rbf as Rbf
    from tdlab.agents.features import Tiles as Tiles
    from tdlab.agents.fitted import fit as fit
    from tdlab.agents.history import History as History
    from tdlab.agents.learners import TableFull as TableFull
    from tdlab.agents.schedules import Exponential as Exponential
    from tdlab.agents.schedules import Linear as Linear
    from tdlab.agents.schedules import Visits as Visits
    from tdlab.agents.training import train as train
    from tdlab.agents.verdict import Evaluation as Evaluation
    from tdlab.envs.maze import Maze as Maze
    from tdlab.envs.model import Model as Model
    from tdlab.envs.simulator import Simulator as Simulator
    from tdlab.exact.solve import solve as solve
    from tdlab.exact.solver import Solution as Solution
    from tdlab.experiments.compare import compare as compare
    from tdlab.experiments.comparison import Comparison as Comparison
    from tdlab.experiments.loading import load as load
    from tdlab.kernel.own import Explorer as Explorer
    from tdlab.kernel.own import Rule as Rule
    from tdlab.kernel.own import table as table
    from tdlab.reproductions import reproduce as reproduce
    from tdlab.views.export import export as export
    from tdlab.views.gif import gif as gif
    from tdlab.views.report import report as report
    from tdlab.views.watch import watch as watch

__version__ = "0.1.0"

# Each name is imported when it is first used, so that `tdlab --help` does not wait for Numba.
_HOMES = {
    "agents.agent": "Agent DoubleQLearning ExpectedSarsa MonteCarlo QLearning Sarsa",
    "agents.batch": "Diverged",
    "agents.evaluation": "evaluate",
    "agents.features": "Bins Fourier Network Rbf Tiles",
    "agents.fitted": "fit",
    "envs.simulator": "Simulator",
    "views.export": "export",
    "agents.learners": "TableFull",
    "agents.history": "History",
    "agents.schedules": "Exponential Linear Visits",
    "experiments.loading": "load",
    "agents.training": "train",
    "agents.verdict": "Evaluation",
    "envs.maze": "Maze",
    "envs.model": "Model",
    "exact.solve": "solve",
    "exact.solver": "Solution",
    "experiments.compare": "compare",
    "experiments.comparison": "Comparison",
    "kernel.own": "Explorer Rule table",
    "reproductions": "reproduce",
    "views.gif": "gif",
    "views.report": "report",
    "views.watch": "watch",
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
importlib.import_module("tdlab.envs.builtins").register()
