"""The exact answers that the learners are held against, worked out beside the learning."""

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
    """Of the best ε-greedy policy, which on-policy learners approach."""
    mean_return: float | None = None
    mean_length: float | None = None
    """Of an episode under the optimal policy."""
    note: str = ""
    """Why there is none."""


def solve(maze: Maze, epsilon: float) -> Optimum:
    try:
        best = solve_model(maze.model, maze.gamma, effort=QUICK)
        exploring = solve_model(maze.model, maze.gamma, epsilon=epsilon or None, effort=QUICK)
    except Unbounded as error:
        return Optimum(note=f"There is no optimum: {error}.")
    if not (best.exact and exploring.exact):
        return Optimum(note="The optimum would take too long to work out.")
    counting = maze.replace(**dict.fromkeys(REWARDS, 1))  # where the return is the number of steps
    means = [mean_return(each.model, best.policy, QUICK) for each in (maze, counting)]
    return Optimum(best.q, exploring.q, means[0], means[1])


class Solver:
    """Solves one question at a time on a thread, and skips those that were replaced meanwhile."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "tdlab-solver")
        self._question: tuple[Maze, float] | None = None
        self._answer: Future[Optimum] = Future()

    def answer(self, maze: Maze, epsilon: float) -> Optimum | None:
        """None until it is known. Ask again."""
        if self._question != (maze, epsilon):
            self._answer.cancel()
            self._question, self._answer = (maze, epsilon), self._pool.submit(solve, maze, epsilon)
        if not self._answer.done():
            return None
        error = self._answer.exception()
        return Optimum(note=f"The optimum is not known: {error}.") if error else self._answer.result()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
