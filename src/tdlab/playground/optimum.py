"""The exact solution that the learners are compared with, computed in the background."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from tdlab.base.arrays import Array
from tdlab.dp.policy_evaluation import mean_return
from tdlab.dp.solver import QUICK, Unbounded, solve_model
from tdlab.envs.maze.maze import Maze
from tdlab.playground.mazes import REWARDS


class Optimum(NamedTuple):
    q: Array | None = None
    exploring_q: Array | None = None
    """The action values of the best ε-greedy policy, which on-policy learners approach."""
    mean_return: float | None = None
    mean_length: float | None = None
    """The mean return and length of an episode under the optimal policy."""
    note: str = ""
    """Why no optimum is known, if none is."""


def solve(maze: Maze, epsilon: float) -> Optimum:
    try:
        best = solve_model(maze.model, maze.gamma, effort=QUICK)
        exploring = solve_model(maze.model, maze.gamma, epsilon=epsilon or None, effort=QUICK)
    except Unbounded as error:
        return Optimum(note=f"There is no optimum: {error}.")
    if not (best.exact and exploring.exact):
        return Optimum(note="The optimum would take too long to compute.")
    counting = maze.replace(**dict.fromkeys(REWARDS, 1))  # where the return is the number of steps
    means = [mean_return(each.model, best.policy, QUICK) for each in (maze, counting)]
    return Optimum(best.q, exploring.q, means[0], means[1])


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
