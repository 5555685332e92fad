"""The empirical model of a log, in which each logged outcome of an action is equally likely.

    p(s' | s, a) = n(s, a, s') / n(s, a),    r(s, a) = the mean of its logged rewards

Replaying the log for ever, with a step size that decays, converges to the values of this model.
"""

import numpy as np

from tdlab.dp.process import Flags, Floats, Ints
from tdlab.mdp.model import Model, from_rows
from tdlab.mdp.rows import ROW
from tdlab.offline.counts import TransitionCounts
from tdlab.offline.dataset import Log


class Empirical:
    """The model estimated from a tally of a log's rows, with only the `supported` state-action pairs.

    A state with no supported action is a dead end. Its value is `dead_end_value`: one number, or one for
    each state. In the model it has one action, which pays that value and terminates. One extra state
    stands for every termination.
    """

    def __init__(
        self, log: Log, tally: TransitionCounts, supported: Flags, dead_end_value: float | Floats
    ) -> None:
        self.log, self.supported = log, supported
        states, actions = log.shape
        self.counts: Ints = tally.counts * supported
        self.reward: Floats = tally.rewards / np.maximum(self.counts, 1)
        kept = supported.ravel()[tally.pair] & (tally.seen > 0)
        pairs, dead = tally.pair[kept], np.flatnonzero(~supported.any(axis=1))
        table = np.zeros(len(pairs) + len(dead), ROW)
        logged, stubs = table[: len(pairs)], table[len(pairs) :]
        logged["state"], logged["action"] = np.divmod(pairs, actions)
        logged["probability"] = tally.seen[kept] / self.counts.ravel()[pairs]
        logged["next_state"], logged["reward"] = tally.target[kept], self.reward.ravel()[pairs]
        stubs["state"], stubs["probability"] = dead, 1
        stubs["next_state"], stubs["reward"] = states, np.broadcast_to(dead_end_value, states)[dead]
        self.model: Model = from_rows(table, np.append(log.start, 0), actions, lambda row: "the log")

    def frequencies(self) -> Floats:
        """The logged policy, for each state of the model."""
        counts = np.pad(self.counts, ((0, 1), (0, 0)))
        counts[:, 0] += ~counts.any(axis=1)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def next_values(self, values: Floats) -> Floats:
        """Σ p(s' | s, a) v(s'), for each state and action."""
        model = self.model
        pairs = np.repeat(np.arange(model.present.size), np.diff(model.first))
        later = np.bincount(
            pairs, model.probability * values[model.outcomes["next_state"]], model.present.size
        )
        return np.asarray(later.reshape(model.present.shape)[:-1], float)

    def action_values(self, values: Floats, gamma: float) -> Floats:
        """q(s, a) = r(s, a) + γ Σ p(s' | s, a) v(s'), and −inf where it is not supported."""
        return np.where(self.supported, self.reward + gamma * self.next_values(values), -np.inf)

    def start_value(self, values: Floats) -> float | None:
        """The mean value of the log's start states, or None if it is not finite."""
        origins = np.flatnonzero(self.log.start)
        return (
            float(self.log.start[origins] @ values[origins]) if np.isfinite(values[origins]).all() else None
        )
