"""The exact solution that the learners are compared with, computed in the background."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Array
from tdlab.dp.policy_evaluation import mean_return
from tdlab.dp.solver import QUICK, ModelSolution, Unbounded, solve_model
from tdlab.envs.maze.maze import Maze
from tdlab.mdp.model import Model


class Optimum(NamedTuple):
    q: Array | None = None
    exploring_q: Array | None = None
    """The action values of the best ε-greedy policy, which on-policy learners approach."""
    mean_return: float | None = None
    mean_length: float | None = None
    """The mean return and length of an episode, if all optimal policies agree on it."""
    note: str = ""
    """Why no optimum is known, if none is."""

    @property
    def largest_value(self) -> float:
        return 0.0 if self.q is None else float(np.abs(self.q[np.isfinite(self.q)]).max(initial=0))


def solve(maze: Maze, epsilon: float) -> Optimum:
    try:
        best = solve_model(maze.model, maze.gamma, effort=QUICK)
        exploring = solve_model(maze.model, maze.gamma, epsilon=epsilon or None, effort=QUICK)
    except Unbounded as error:
        cell = "({},{})".format(*divmod(error.state, maze.grid.cells.shape[1]))
        return Optimum(note=f"There is no optimum: at γ = 1 the return from {cell} has no limit. Lower γ.")
    if not (best.exact and exploring.exact):
        return Optimum(note="The optimum would take too long to compute.")
    outcomes = maze.model.outcomes.copy()
    outcomes["reward"] = 1  # so that the return is the number of steps
    counting = maze.model.replace(outcomes=outcomes)
    return Optimum(best.q, exploring.q, _agreed_return(maze.model, best), _agreed_return(counting, best))


def _agreed_return(model: Model, best: ModelSolution) -> float | None:
    """The mean return of the optimal policy, or None if choosing among tied actions at random changes it."""
    ties = np.isclose(best.q, best.q.max(axis=1, keepdims=True), rtol=1e-12, atol=0)
    chosen = mean_return(model, best.policy, QUICK)
    mixed = mean_return(model, ties / ties.sum(axis=1, keepdims=True), QUICK)
    return chosen if chosen is not None and mixed is not None and np.isclose(chosen, mixed) else None


class BackgroundSolver:
    """Solves one maze at a time on a thread, and skips any that a newer request has replaced."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "tdlab-solver")
        self._inputs: tuple[Maze, float] | None = None
        self._answer: Future[Optimum] = Future()

    def answer(self, maze: Maze, epsilon: float) -> Optimum | None:
        """The optimum, or None while it is being computed. Call again to get it."""
        if self._inputs != (maze, epsilon):
            self._answer.cancel()
            self._inputs, self._answer = (maze, epsilon), self._pool.submit(solve, maze, epsilon)
        if not self._answer.done():
            return None
        error = self._answer.exception()
        return Optimum(note=f"The optimum is not known: {error}.") if error else self._answer.result()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
