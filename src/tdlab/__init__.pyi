# The public names. Type checkers read this file, and `__init__.py` imports each name from where it says.

from tdlab.agents.agent import Agent as Agent
from tdlab.agents.players import Players as Players
from tdlab.choices.fit import fit_choices as fit_choices
from tdlab.config.features import Bins as Bins
from tdlab.config.features import Fourier as Fourier
from tdlab.config.features import Network as Network
from tdlab.config.features import Rbf as Rbf
from tdlab.config.features import Tiles as Tiles
from tdlab.config.per_player import PerPlayer as PerPlayer
from tdlab.config.schedules import Exponential as Exponential
from tdlab.config.schedules import Harmonic as Harmonic
from tdlab.config.schedules import Linear as Linear
from tdlab.config.schedules import Visits as Visits
from tdlab.engine.batch import Diverged as Diverged
from tdlab.engine.history import History as History
from tdlab.engine.learners import TableFull as TableFull
from tdlab.envs.games.builtin import make_game as make_game
from tdlab.envs.games.game import Game as Game
from tdlab.envs.maze.maze import Maze as Maze
from tdlab.envs.simulator.simulator import Simulator as Simulator
from tdlab.evaluation.evaluate import evaluate as evaluate
from tdlab.evaluation.result import Evaluation as Evaluation
from tdlab.evaluation.solution import Solution as Solution
from tdlab.evaluation.solve import solve as solve
from tdlab.experiments.compare import compare as compare
from tdlab.experiments.results.comparison import Comparison as Comparison
from tdlab.experiments.results.game_comparison import GameComparison as GameComparison
from tdlab.experiments.store.load import load as load
from tdlab.kernel.custom import Explorer as Explorer
from tdlab.kernel.custom import Rule as Rule
from tdlab.kernel.custom import table as table
from tdlab.mdp.model import Model as Model
from tdlab.offline.agent import fit as fit
from tdlab.offline.evaluate import evaluate_log as evaluate_log
from tdlab.reproductions import reproduce as reproduce
from tdlab.training.train import train as train
from tdlab.views.export.export import export as export
from tdlab.views.html.report import report as report
from tdlab.views.plots.gif import gif as gif
from tdlab.views.terminal.watch import watch as watch

__version__: str

# At run time these are made from the declarations in config/algorithms.py.
class Sarsa(Agent): ...
class QLearning(Agent): ...
class ExpectedSarsa(Agent): ...
class DoubleQLearning(Agent): ...
class MonteCarlo(Agent): ...
class TD(Agent): ...
class TDC(Agent): ...
