"""Policy iteration on a process, sped up by Gauss–Seidel sweeps.

    evaluate: solve v = r_π + W_π v        improve: π(s) = argmax over the rows of s of  r + W v

It considers only proper policies: those that leak away or stop with probability 1.

If v is a policy's value to within a Bellman residual ρ, and no action improves on v by more than ρ, then v
is within ρ × (the expected number of steps) of the optimum. Discounting bounds the steps by 1 / (1 − γ),
and a cost on every step bounds them too. The bound gives the ρ to aim for. With no bound, ρ is reduced to
rounding error.
"""

import functools
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tdlab.dp import gauss_seidel, linear_solve
from tdlab.dp.graph import Graph, closed_classes
from tdlab.dp.process import Flags, Floats, Ints, Process, gather, restrict
from tdlab.dp.work_limit import WorkLimit

ACCURACY = 1e-9
ROUNDING = 1e-15

SMALL = 10_000
"""A process of this size is quickly solved by elimination."""

DEEP = 32
"""With this many layers or more, plain sweeps spread the values too slowly."""

ROUGH_ROUNDS = 12

STRETCH = 400_000
"""How much of a process one call of the layer-by-layer sweep covers."""


class Optimum(NamedTuple):
    values: Floats
    policy: Ints
    exact: bool


class PayingCycleError(Exception):
    """An improved policy never terminates, and collects a positive reward at `state` for ever."""

    def __init__(self, state: int) -> None:
        self.state = state


def tolerance_for(gamma: float) -> float:
    """The relative residual that gives `ACCURACY`."""
    return max(ROUNDING, ACCURACY * (1 - gamma))


class Iteration:
    """Policy iteration on one problem.

    `process` has the transitions of `graph`, but may have other rewards. The states in `stops` may stop. A
    *layer* holds the states at one distance from where the values originate, usually the goal.
    """

    def __init__(self, graph: Graph, process: Process, stops: Flags, gamma: float, budget: WorkLimit) -> None:
        self.graph, self.process, self.gamma, self.budget = graph, process, gamma, budget
        self.step_cost, self.exit_reward = (
            _cost_and_exit_reward(process) if tolerance_for(gamma) < 1e-12 else (0.0, 0.0)
        )
        self.floor = np.where(stops, 0.0, -np.inf)
        self.values = np.zeros(process.states)
        budget.left -= 4 * process.size

    @functools.cached_property
    def _layered(self) -> tuple[Ints, Ints]:
        order, layers = self.graph.layers(
            self.process.reward > -np.inf, _seed_states(self.graph, self.process)
        )
        if len(layers) < DEEP:  # the layers are large, so sweep each in memory order
            for begin, end in pairwise(layers):
                order[begin:end].sort()
        return order, layers

    @property
    def order(self) -> Ints:
        """All states, layer by layer."""
        return self._layered[0]

    @property
    def layers(self) -> Ints:
        """Where in `order` each layer begins."""
        return self._layered[1]

    @property
    def is_shallow(self) -> bool:
        return len(self.layers) < DEEP

    def optimise(self, policy: Ints, *, bounded: bool = True) -> Optimum:
        """Improve a proper policy until it is optimal. Unless `bounded`, detect cycles of positive reward."""
        if bounded:
            self._wave()
        settled = bounded and self._settle(4)
        if not settled and self.gamma < 1 and self.process.size > SMALL and self.is_shallow:
            policy = self._rough_rounds(policy)
        previous, patience = None, 2
        while True:
            greedy, ends = self.improve(policy, bounded)
            if settled and ends and (self.gamma < 1 or self.process.size > SMALL):
                return Optimum(self.values, greedy, True)
            if previous is not None and not ends:  # improving on a policy's exact values keeps it proper
                self.values = previous
                greedy, _ = self.improve(policy, bounded)
            if previous is not None and np.array_equal(greedy, policy):
                return Optimum(previous, policy, True)
            policy, chain = greedy, restrict(self.process, greedy)
            plan = linear_solve.envelope(chain, self.order[::-1].copy())
            if patience == 2 and bounded and not settled and not linear_solve.is_cheap(chain, plan):
                patience = int(min(plan.work[-1] / self.process.size, len(self.layers))) + 3
                settled = self._settle(patience)
                continue
            values = linear_solve.solve_chain(chain, plan, self.values, self.budget)
            if values is None or not self.budget.spend(4 * self.process.size):
                return self._finish_by_sweeps(policy, values, bounded)
            if previous is not None and not improved(previous, values):
                return Optimum(values, policy, True)
            previous, self.values = values, values.copy()
            settled = False
            self._settle(patience)

    def evaluate(self) -> Floats | None:
        """The values of a chain with no closed class."""
        chain = self.process
        plan = linear_solve.envelope(chain, self.order[::-1].copy())
        if not linear_solve.is_cheap(chain, plan):
            self._wave()
            if self._settle(len(self.layers) + 16):
                return self.values
        return linear_solve.solve_chain(chain, plan, np.zeros(chain.states), self.budget)

    def _wave(self) -> None:
        """Initial values for a problem with many layers. Each run of layers is copied to be contiguous."""
        process, layers, width = self.process, self.layers, self.process.width
        if process.size <= SMALL or self.is_shallow:
            return
        known, per_state = np.zeros(process.states, np.bool_), process.size / process.states
        tolerance = max(self._tolerance(), ACCURACY / (4 * len(layers)) if self.step_cost else 0) / 2
        layers = np.pad(layers, (0, gauss_seidel.WINDOW), mode="edge")  # for the last layers to settle
        front = depth = 0
        while front < len(layers) - 1 and self.budget.left > 0:
            low = max(front - min(depth + 8, gauss_seidel.WINDOW), 0)
            end = min(int(np.searchsorted(layers, layers[front] + STRETCH / per_state)), len(layers) - 1)
            order = self.order[layers[low] : layers[end]]
            slab = gather(process, (order[:, None] * width + np.arange(width)).ravel(), width)
            depth, visited = gauss_seidel.wave(
                slab, self.floor, self.values, known, order, layers[low : end + 1] - layers[low],
                front - low, depth, tolerance,
            )  # fmt: skip
            self.budget.left -= visited * per_state
            front = end

    def _rough_rounds(self, policy: Ints) -> Ints:
        """Initial values for a problem with few layers: policy iteration with approximate evaluations."""
        for _ in range(ROUGH_ROUNDS):
            before, policy = policy, self.improve(policy)[0]
            if np.array_equal(policy, before) or not self.budget.spend(4 * self.process.size):
                break
            if (
                values := linear_solve.estimate(restrict(self.process, policy), self.values, self.budget)
            ) is None:
                break
            self.values = values
            self._settle(4)
        return policy

    def _tolerance(self) -> float:
        """The relative residual that gives `ACCURACY`, by the best bound on the number of steps."""
        tolerance = tolerance_for(self.gamma)
        if self.step_cost and self.values.any():
            steps = (self.exit_reward - self.values.min()) / self.step_cost + 1
            tolerance = max(tolerance, ACCURACY / max(steps, 1))
        return tolerance

    def _settle(self, most: int) -> bool:
        """Sweep at most `most` times, while sweeps make progress. True if the residual became small."""
        before = np.inf
        for count in range(most):
            if gauss_seidel.is_settled(self.process, self.floor, self.values, self._tolerance()):
                return True
            if not self.budget.spend(3 * self.process.size):  # a sweep out of memory order costs more
                return False
            moved = gauss_seidel.sweep(self.process, self.floor, self.values, self.order)
            if count % 16 == 0:
                if moved > 0.9 * before:
                    return False
                before = moved
        return False

    def improve(
        self, policy: Ints, bounded: bool = True, tolerance: float = 4 * ROUNDING
    ) -> tuple[Ints, bool]:
        """The greedy policy, and whether it is proper.

        Where it would never end, an equally good action that leads out is taken, or else the old action.
        """
        greedy = gauss_seidel.improve(self.process, self.floor, self.values, policy, tolerance)
        if self.gamma < 1:
            return greedy, True
        rows = (greedy[:, None] == np.arange(self.process.width)).ravel()
        stuck = self.graph.distance(rows, (greedy < 0) | self.process.any_row(rows & self.process.ends)) < 0
        if not stuck.any():
            return greedy, True
        if not bounded:
            chain = restrict(self.process, greedy)
            paying = (closed_classes(chain) >= 0) & (chain.reward > 0)
            if paying.any():
                raise PayingCycleError(int(paying.argmax()))
        # A cycle with zero reward has the same value as the action that leaves it.
        rows, stops = (
            gauss_seidel.value_preserving(self.process, self.values, 4 * ROUNDING),
            self.floor >= self.values,
        )
        distance = self.graph.distance(rows, stops | self.process.any_row(rows & self.process.ends))
        way_out = np.where(stops, -1, gauss_seidel.approach(self.process, rows, distance))
        return np.where(stuck, np.where(distance < 0, policy, way_out), greedy), bool(
            distance[stuck].min() >= 0
        )

    def _finish_by_sweeps(self, policy: Ints, values: Floats | None, bounded: bool) -> Optimum:
        """Spend the rest of the budget on sweeps, when it is too small for a linear solve."""
        if values is not None:
            self.values = values
        settled = False
        while not settled and self.budget.left >= 3 * self.process.size:
            settled = self._settle(64)
        policy, ends = self.improve(policy, bounded)
        return Optimum(self.values, policy, settled and ends)


def best_discounted(graph: Graph, gamma: float, budget: WorkLimit) -> Optimum:
    """The optimum of a process that `gamma` has discounted, so that every policy is proper."""
    states = graph.process.states
    iteration = Iteration(graph, graph.process, np.zeros(states, np.bool_), gamma, budget)
    return iteration.optimise(np.full(states, -1))


def _seed_states(graph: Graph, process: Process) -> Flags:
    """The states from which values spread: those with the best terminating rows.

    If no row terminates, they are the stopping states, or else the states with the best rows.
    """
    rows = (process.reward > -np.inf) & (process.steps > 0)
    if (rows & process.ends).any():
        rows &= process.ends
    elif (stops := process.any_row(process.ends) & (np.diff(graph.sources.first) > 0)).any():
        return stops
    return process.any_row(rows & (process.reward == process.reward.max(where=rows, initial=-np.inf)))


def _cost_and_exit_reward(process: Process) -> tuple[float, float]:
    """c and K such that each row pays at most K × leak − c, so steps ≤ (K − v) / c. c is 0 if none exist."""
    cost = -float(process.reward.max(where=~process.ends, initial=-np.inf))
    if not 0 < cost < np.inf:
        return 0, 0
    ends = process.ends
    return cost, float(((process.reward[ends] + cost) / process.leak[ends]).max(initial=0))


def improved(before: Floats, after: Floats) -> bool:
    """Whether a value rose by more than rounding error. Otherwise tied actions could alternate for ever."""
    return bool((after > before + 1e-13 * np.abs(before).max()).any())
