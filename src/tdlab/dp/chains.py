"""A Markov chain in the long run: its total reward or, where it never ends, its gain g and bias h.

    g = W g,    h = r − g × steps + W h,    and h averages 0 in each closed class.

Each closed class is *cut* at one reference state. By the renewal-reward theorem, its gain is the expected
reward of a round trip from that state, divided by the expected length of the trip.
"""

import numpy as np

from tdlab.dp.graph import Graph, closed_classes, matrix
from tdlab.dp.policy_iteration import ACCURACY, Iteration
from tdlab.dp.process import Flags, Floats, Process, restrict
from tdlab.dp.work_limit import WorkLimit


class OutOfEffortError(Exception):
    """An exact answer would exceed the limit on work."""


def total_reward(chain: Process, gamma: float, budget: WorkLimit) -> Floats:
    """The values of a chain to which the discount has been applied.

    They are ±inf where it can enter a closed class that gains or loses, and NaN where there is no limit.
    """
    if gamma < 1:
        return _until(chain, np.zeros(chain.states, np.bool_), gamma, budget)
    graph, rows = Graph(chain), np.ones(chain.states, np.bool_)
    stuck = graph.distance(rows, chain.ends) < 0
    free = graph.closed_rows(stuck & (chain.reward == 0))
    rising = falling = np.zeros(chain.states, np.bool_)
    if not np.array_equal(stuck, free):
        gains, loses = _gain_signs(chain, budget)
        rising, falling = graph.distance(rows, gains) >= 0, graph.distance(rows, loses) >= 0
    del graph  # it is as large as the one about to be made
    values = _until(chain, free | rising | falling, gamma, budget)
    values[rising], values[falling], values[rising & falling] = np.inf, -np.inf, np.nan
    return values


def _gain_signs(chain: Process, budget: WorkLimit) -> tuple[Flags, Flags]:
    """The recurrent states with a positive gain, and those with a negative one.

    A class whose rewards cancel is in both.
    """
    label = closed_classes(chain)
    gains, loses = (
        (label >= 0) & np.isin(label, label[rows]) for rows in (chain.reward > 0, chain.reward < 0)
    )
    mixed = gains & loses
    if mixed.any():
        cut = Classes(restrict(chain, np.where(mixed, 0, -1)), budget)
        net, magnitude = cut.round_trip(chain.reward * mixed), cut.round_trip(np.abs(chain.reward) * mixed)
        return gains & (net >= -ACCURACY * magnitude), loses & (net <= ACCURACY * magnitude)
    return gains, loses


def _until(chain: Process, stops: Flags, gamma: float, budget: WorkLimit) -> Floats:
    """The total reward before any of `stops`."""
    if stops.all():
        return np.zeros(chain.states)
    if stops.any():
        chain = restrict(chain, np.where(stops, -1, 0))
    values = Iteration(Graph(chain), chain, stops, gamma, budget).evaluate()
    if values is None:
        raise OutOfEffortError
    return values


class Classes:
    """A chain's closed classes, each cut at its most visited state."""

    def __init__(self, chain: Process, budget: WorkLimit) -> None:
        self.chain, self.budget = chain, budget
        self.weights, self.label = matrix(chain), closed_classes(chain)
        self.recurrent = self.label >= 0
        # Round trips from a rare state are so long that the bias would be lost in rounding.
        visits, backwards = self.recurrent.astype(float), self.weights.T
        rounds = min(chain.states, 200)
        if not budget.spend(rounds * chain.size):
            raise OutOfEffortError
        for _ in range(rounds):
            visits = (visits + backwards @ visits) / 2
        busiest = np.flatnonzero(self.recurrent)[np.argsort(-visits[self.recurrent], kind="stable")]
        self.cuts = busiest[np.unique(self.label[busiest], return_index=True)[1]]

    def before_cut(self, reward: Floats) -> Floats:
        """The total of `reward` until a cut state."""
        stops = np.zeros(self.chain.states, np.bool_)
        stops[self.cuts] = True
        return _until(self.chain._replace(reward=reward), stops, 1.0, self.budget)

    def round_trip(self, reward: Floats) -> Floats:
        """For each recurrent state, the total of `reward` from its class's cut back to it; else 0."""
        reward = np.where(self.recurrent, reward, 0.0)
        later = _until(self.chain._replace(reward=reward), self._outside(), 1.0, self.budget)
        totals = (reward + self.weights @ later)[self.cuts]
        return np.where(self.recurrent, totals[self.label], 0.0)

    def average(self, reward: Floats) -> Floats:
        """From each state, the long-run mean of `reward` per step."""
        time = self.round_trip(self.chain.steps.astype(float))
        rates = np.divide(self.round_trip(reward), time, out=np.zeros(len(time)), where=self.recurrent)
        if len(self.cuts) == 1:
            return np.full(len(rates), rates[self.cuts[0]])
        entering = self.chain._replace(reward=self.weights @ rates)
        return rates + _until(entering, self.recurrent, 1.0, self.budget)

    def bias(self, gain: Floats) -> Floats:
        relative = self.before_cut(self.chain.reward - gain * self.chain.steps)
        return relative - self.average(relative * self.chain.steps)

    def _outside(self) -> Flags:
        stops = ~self.recurrent
        stops[self.cuts] = True
        return stops
