"""The best total reward among the policies that leak away or stop: policy iteration, helped by sweeps.

If v is a policy's value to within a residual ρ, and no action improves on v by more than ρ, then v is
within ρ × (the expected number of steps) of the optimum. Discounting bounds the steps by 1 / (1 − γ),
which gives the ρ to ask for. Without it, ρ is taken down to rounding.
"""

from typing import NamedTuple

import numpy as np

from tdlab.exact import linear, sweeps
from tdlab.exact.effort import SLICE, Budget
from tdlab.exact.graph import Graph, closed_classes
from tdlab.exact.process import Flags, Floats, Ints, Process, restrict

ACCURACY = 1e-9
ROUNDING = 1e-15


class Optimum(NamedTuple):
    values: Floats
    policy: Ints
    exact: bool


class PayingCycleError(Exception):
    """An improved policy never ends, and collects reward at `state` for ever."""

    def __init__(self, state: int) -> None:
        self.state = state


def tolerance_for(gamma: float) -> float:
    """The relative residual that gives `ACCURACY`."""
    return max(ROUNDING, ACCURACY * (1 - gamma))


class Iteration:
    """One problem: `process` is the graph's own but for its rewards, and `stops` may stop for nothing."""

    def __init__(self, graph: Graph, process: Process, stops: Flags, gamma: float, budget: Budget) -> None:
        self.graph, self.process, self.gamma, self.budget = graph, process, gamma, budget
        self.tolerance = tolerance_for(gamma)
        self.floor = np.where(stops, 0.0, -np.inf)
        self.values = np.zeros(process.states)
        self.order, self.layers = graph.layers(process.reward > -np.inf, _goals(process))
        budget.left -= 4 * process.size

    def optimise(self, policy: Ints, *, bounded: bool = True) -> Optimum:
        """Improve on a policy that ends. Unless known to be `bounded`, look out for a paying cycle."""
        settled = bounded and self._wave() and self._settle(2)
        previous, patience = None, 2
        while True:
            greedy, ends = self._improve(policy, bounded)
            if settled and ends and (self.gamma < 1 or self.process.size > 10_000):
                return Optimum(self.values, greedy, True)
            if previous is not None and not ends:  # a plain step from a policy's own values is safe
                self.values = previous
                greedy, _ = self._improve(policy, bounded)
            if previous is not None and np.array_equal(greedy, policy):
                return Optimum(previous, policy, True)
            policy, chain = greedy, restrict(self.process, greedy)
            plan = linear.envelope(chain, self.order[::-1].copy())
            if patience == 2 and bounded and not settled and not linear.is_cheap(chain, plan):
                patience = int(min(plan.work[-1] / self.process.size, len(self.layers))) + 3
                settled = self._settle(patience)
                continue
            values = linear.solve_chain(chain, plan, self.values, self.budget)
            if values is None or not self.budget.spend(4 * self.process.size):
                return self._finish_by_sweeps(policy, values, bounded)
            if previous is not None and not _rose(previous, values):
                return Optimum(values, policy, True)
            previous, self.values = values, values.copy()
            settled = False
            self._settle(patience)

    def evaluate(self) -> Floats | None:
        """The values of a chain with no closed class but those that may stop."""
        chain = restrict(self.process, np.where(self.floor == 0, -1, 0))
        plan = linear.envelope(chain, self.order[::-1].copy())
        if not linear.is_cheap(chain, plan) and self._wave() and self._settle(len(self.layers) + 16):
            return self.values
        return linear.solve_chain(chain, plan, np.zeros(chain.states), self.budget)

    def _wave(self) -> bool:
        """A first guess. A high one would last for ever on a cycle that pays nothing, so there it is 0."""
        if self.gamma == 1 and self.process.width > 1 and (self.process.reward >= 0).mean() > 0.9:
            return True
        known = np.zeros(self.process.states, np.bool_)
        per_state = self.process.size / self.process.states
        layer = low = 0
        while layer < len(self.layers) - 1:
            layer, low, visited = sweeps.wave(
                self.process, self.floor, self.values, known, self.order, self.layers,
                layer, low, int(SLICE / per_state) + 1, self.tolerance / 4,
            )  # fmt: skip
            if not self.budget.spend(visited * per_state):
                return False
        return True

    def _settle(self, most: int) -> bool:
        """Sweep until nothing moves (True), or `most` times, or until that stops paying."""
        before = np.inf
        for count in range(most):
            if not self.budget.spend(self.process.size):
                return False
            moved = sweeps.sweep(self.process, self.floor, self.values, self.order, self.tolerance)[1]
            if moved == 0:
                return True
            if count % 16 == 0:
                if moved > 0.9 * before:
                    return False
                before = moved
        return False

    def _improve(self, policy: Ints, bounded: bool) -> tuple[Ints, bool]:
        """The greedy policy, but with the old actions where it could never end; and whether it needs none."""
        greedy = sweeps.improve(self.process, self.floor, self.values, policy, 4 * ROUNDING)
        if self.gamma < 1:
            return greedy, True
        chain = restrict(self.process, greedy)
        stuck = Graph(chain).distance(np.ones(chain.states, np.bool_), chain.ends) < 0
        if not bounded and stuck.any():
            paying = (closed_classes(chain) >= 0) & (chain.reward > 0)
            if paying.any():
                raise PayingCycleError(int(paying.argmax()))
        if not stuck.any():
            return greedy, True
        # A cycle that pays nothing ties with the way out of it.
        rows, stops = sweeps.upholding(self.process, self.values, 4 * ROUNDING), self.floor >= self.values
        distance = self.graph.distance(rows, stops | self.process.any_row(rows & self.process.ends))
        way_out = np.where(stops, -1, sweeps.approach(self.process, rows, distance))
        return np.where(stuck, np.where(distance < 0, policy, way_out), greedy), bool(
            distance[stuck].min() >= 0
        )

    def _finish_by_sweeps(self, policy: Ints, values: Floats | None, bounded: bool) -> Optimum:
        """Spend what is too little for a linear solve."""
        if values is not None:
            self.values = values
        settled = False
        while not settled and self.budget.left >= self.process.size:
            settled = self._settle(64)
        policy, ends = self._improve(policy, bounded)
        return Optimum(self.values, policy, settled and ends)


def _goals(process: Process) -> Flags:
    """Where values spread from: the best of the ways to end or, if there are none, of all rows."""
    rows = (process.reward > -np.inf) & (process.steps > 0)
    if (rows & process.ends).any():
        rows &= process.ends
    return process.any_row(rows & (process.reward == process.reward.max(where=rows, initial=-np.inf)))


def _rose(before: Floats, after: Floats) -> bool:
    """Whether a new policy gained more than the noise of a linear solve, which can swap ties for ever."""
    return bool((after > before + 1e-13 * np.abs(before).max()).any())
