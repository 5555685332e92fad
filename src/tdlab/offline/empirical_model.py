"""The empirical model of a log, in which each logged outcome of an action is equally likely.

    p(s' | s, a) = n(s, a, s') / n(s, a),    r(s, a) = the mean of its logged rewards

Replaying the log for ever, with a step size that decays, converges to the values of this model.
"""

import numpy as np

from tdlab.dp.process import Flags, Floats
from tdlab.mdp.model import Model, from_rows
from tdlab.mdp.rows import ROW
from tdlab.offline.counts import TransitionCounts
from tdlab.offline.dataset import Dataset


class Empirical:
    """The model estimated from a tally of a log's rows, with only the `supported` state-action pairs.

    A state with no supported action is a dead end. Its value is `dead_end_value`: one number, or one for
    each state. In the model it has one action, which pays that value and terminates. One extra state
    stands for every termination. `penalty` is taken off the reward of each pair.
    """

    def __init__(
        self,
        log: Dataset,
        tally: TransitionCounts,
        supported: Flags,
        dead_end_value: float | Floats,
        penalty: float | Floats = 0.0,
    ) -> None:
        self.log, self.supported, self.dead_end_value = log, supported, dead_end_value
        self.tally = tally = tally.only(supported.ravel()[tally.pair])
        states, actions = log.shape
        self.counts: Floats = tally.counts
        self.reward: Floats = tally.mean(tally.reward) - penalty
        dead = np.flatnonzero(~supported.any(axis=1))
        table = np.zeros(len(tally.pair) + len(dead), ROW)
        logged, stubs = table[: len(tally.pair)], table[len(tally.pair) :]
        logged["state"], logged["action"] = np.divmod(tally.pair, actions)
        logged["probability"] = tally.seen / self.counts.ravel()[tally.pair]
        logged["next_state"], logged["reward"] = tally.target, self.reward.ravel()[tally.pair]
        stubs["state"], stubs["probability"] = dead, 1
        stubs["next_state"], stubs["reward"] = states, np.broadcast_to(dead_end_value, states)[dead]
        self.model: Model = from_rows(table, np.append(log.start, 0), actions, lambda row: "the log")

    def following(self, policy: Floats | None = None) -> Floats:
        """Probabilities for each state of the model, from those for the log's states and actions.

        What the policy does not put on supported actions goes to the logged policy, which is the default.
        """
        logged = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        own = np.zeros_like(logged) if policy is None else policy * self.supported
        rest = 1 - own.sum(axis=1, keepdims=True)
        shares = np.pad(own + np.where(rest > 1e-9, rest, 0) * logged, ((0, 1), (0, 0)))
        shares[:, 0] += ~shares.any(axis=1)
        return shares

    def next_values(self, values: Floats) -> Floats:
        """Σ p(s' | s, a) v(s'), for each state and action."""
        return self.tally.mean(values[self.tally.target])

    def action_values(self, values: Floats, gamma: float) -> Floats:
        """q(s, a) = r(s, a) + γ Σ p(s' | s, a) v(s'), and −inf where it is not supported."""
        return np.where(self.supported, self.reward + gamma * self.next_values(values), -np.inf)
